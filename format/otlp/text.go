package otlp

import (
	"unicode/utf8"

	"kafka_go/format/byteview"
)

// Most keys and many values are so short that a call to check or copy them would cost more than the work. They are
// handled as two words, which reads into the spare capacity of the source, and writes into that of the destination.
const shortText = 16

// oneByteLength is the first length that takes a second byte.
const oneByteLength = 0x80

// validText returns text, or a copy with U+FFFD for each byte that is not UTF-8. Most decoders refuse such a string.
func validText(text []byte) []byte {
	if byteview.IsASCII(text) {
		return text
	}
	return repairedText(text)
}

func repairedText(text []byte) []byte {
	if utf8.Valid(text) {
		return text
	}
	repaired := make([]byte, 0, 2*len(text))
	for _, r := range byteview.String(text) {
		repaired = utf8.AppendRune(repaired, r)
	}
	return repaired
}

// appendText is append, without the call for a short text.
func appendText(dst, text []byte) []byte {
	if len(text) > shortText || cap(text) < shortText || cap(dst)-len(dst) < shortText {
		return append(dst, text...)
	}
	*(*[shortText]byte)(dst[len(dst):cap(dst)]) = [shortText]byte(text[:shortText])
	return dst[:len(dst)+len(text)]
}

// appendTextValue appends an AnyValue field for valid text.
func appendTextValue(dst []byte, field Field, text []byte) []byte {
	dst = AppendHeader(dst, field, EmbeddedSize(len(text)))
	return appendText(AppendHeader(dst, stringValue, len(text)), text)
}

// appendTextAttribute appends a KeyValue field for a valid name and text. Knowing their sizes saves moving them.
func appendTextAttribute(dst []byte, field Field, name, text []byte) []byte {
	const framing = 6 // The key, the value and its string each have a tag and a length.
	if size := len(name) + len(text) + framing; size < oneByteLength && field < oneByteField {
		dst = appendText(append(dst, bytesTag(field), byte(size), bytesTag(keyField), byte(len(name))), name)
		dst = append(dst, bytesTag(valueField), byte(len(text)+2), bytesTag(stringValue), byte(len(text)))
		return appendText(dst, text)
	}
	dst = AppendHeader(dst, field, EmbeddedSize(len(name))+EmbeddedSize(EmbeddedSize(len(text))))
	return appendTextValue(appendText(AppendHeader(dst, keyField, len(name)), name), valueField, text)
}
