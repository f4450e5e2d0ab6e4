package format

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unicode/utf8"
	"unsafe"
)

const (
	word      = 8
	eachByte  = 0x0101010101010101
	highBits  = 0x80 * eachByte
	hexDigits = "0123456789abcdef"

	// stringSlack is the room kept past a string: a whole word, after the longest escape.
	stringSlack = 2 * word
)

var shortEscapes = [utf8.RuneSelf]byte{'"': '"', '\\': '\\', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't'}

// unsafeBytes sets the high bit of the lowest byte of w that is a quote, a backslash, a control
// character or not ASCII. Bits above that one mean nothing.
func unsafeBytes(w uint64) uint64 {
	return ((w - 0x20*eachByte) | ((w ^ '"'*eachByte) - eachByte) | ((w ^ '\\'*eachByte) - eachByte) | w) & highBits
}

// wordAt is b[at:at+8] without the bounds check, for callers that have checked b's capacity.
func wordAt(b []byte, at int) []byte {
	return (*[word]byte)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(b)), at))[:]
}

// appendString appends s as a JSON string.
func appendString(dst, s []byte) []byte {
	return append(appendEscaped(append(dst, '"'), s), '"')
}

// appendEscaped appends the inside of a JSON string. It copies a word at a time, and may read
// into the spare capacity of s and write into that of dst.
func appendEscaped(dst, s []byte) []byte {
	if cap(dst)-len(dst) < len(s)+stringSlack {
		dst = slices.Grow(dst, len(s)+stringSlack)
	}
	start, done := len(dst), 0
	for done+word <= cap(s) {
		w := binary.LittleEndian.Uint64(wordAt(s, done))
		binary.LittleEndian.PutUint64(wordAt(dst, start+done), w)
		if found := unsafeBytes(w); found != 0 {
			done += bits.TrailingZeros64(found) / 8
			break
		}
		if done += word; done >= len(s) {
			break
		}
	}
	if done >= len(s) {
		return dst[:start+len(s)]
	}
	return appendEscapedRest(dst[:start+done], s[done:])
}

// appendEscapedRest goes on where plain copying had to stop. dst has room for s and stringSlack.
func appendEscapedRest(dst, s []byte) []byte {
	for at := 0; at < len(s); {
		c := s[at]
		switch {
		case c >= utf8.RuneSelf:
			if end := at + validRunes(s[at:]); end > at {
				dst, at = append(dst, s[at:end]...), end
				continue
			}
			dst = append(dst, "\uFFFD"...)
		case shortEscapes[c] != 0:
			dst = append(dst, '\\', shortEscapes[c])
		case c < ' ':
			dst = append(dst, '\\', 'u', '0', '0', hexDigits[c>>4], hexDigits[c&0x0f])
		case at+word > len(s):
			dst, at = append(dst, c), at+1
			continue
		default:
			w := binary.LittleEndian.Uint64(wordAt(s, at))
			binary.LittleEndian.PutUint64(wordAt(dst, len(dst)), w)
			plain := bits.TrailingZeros64(unsafeBytes(w)) / 8
			dst, at = dst[:len(dst)+plain], at+plain
			continue
		}
		at++
		dst = slices.Grow(dst, len(s)-at+stringSlack)
	}
	return dst
}

// validRunes returns the length of the run of valid multi-byte characters that starts s.
func validRunes(s []byte) int {
	at := 0
	for at < len(s) && s[at] >= utf8.RuneSelf {
		_, size := utf8.DecodeRune(s[at:])
		if size == 1 {
			break
		}
		at += size
	}
	return at
}

// stringEnd returns the index just past the JSON string that opens at text[start].
func stringEnd(text []byte, start int) int {
	at := start + 1
	for text[at] != '"' {
		if text[at] == '\\' {
			at++
		}
		at++
	}
	return at + 1
}
