package schema

import (
	"encoding/binary"
	"unicode/utf8"

	"github.com/tinylib/msgp/msgp"

	"kafka_go/format/byteview"
	"kafka_go/format/jsonenc"
	"kafka_go/format/msgpack"
)

// String is the string of both encodings: a length, and UTF-8. It takes any value but null, as its text or its JSON.
var String Type = stringType{}

type stringType struct{}

func (stringType) Shortcut() (Shortcut, bool) { return Shortcut{}, true }

func (stringType) Append(w *Writer, dst, value []byte) []byte {
	switch k := msgpack.KindOf(value); {
	case k == msgpack.String:
		return w.AppendString(dst, msgpack.Payload(value))
	case k == msgpack.Nil && !w.inExtra:
		w.Refuse(value, "a string")
		return dst
	case k < msgpack.String:
		return w.appendAsText(dst, value)
	case !msgpack.IsContainer(k):
		return w.Close(w.JSON.Text(w.Open(dst), value))
	}
	dst = w.Open(dst)
	start := len(dst)
	dst, _ = w.JSON.Value(dst, value, len(w.path))
	if w.recording != nil {
		dst = w.recording.cutJSON(dst, start)
	}
	return w.Close(dst)
}

// appendAsText appends a null, a boolean or a number as a string.
func (w *Writer) appendAsText(dst, value []byte) []byte {
	return w.fillLength(jsonenc.AppendScalar(append(dst, 0), value), len(dst))
}

const words, highBits = 16, 0x8080808080808080

// AppendString appends a length and text, with U+FFFD for each byte that is not UTF-8. Readers refuse any other.
func (w *Writer) AppendString(dst, text []byte) []byte {
	// Most strings fit in two words, which are moved whole. That uses the spare capacity of both slices.
	if free := dst[len(dst):cap(dst)]; len(text) <= words && cap(text) >= words && len(free) > words {
		whole, mask := (*[words]byte)(text[:words]), &byteview.LeadingBytes[len(text)]
		low, high := binary.LittleEndian.Uint64(whole[:]), binary.LittleEndian.Uint64(whole[words/2:])
		if (low&mask[0]|high&mask[1])&highBits == 0 {
			free[0], *(*[words]byte)(free[1:]) = byte(len(text))<<(w.lengthShift&1), *whole
			return dst[:len(dst)+1+len(text)]
		}
	}
	if !byteview.IsASCII(text) && !utf8.Valid(text) {
		dst = w.Open(dst)
		for _, r := range byteview.String(text) {
			dst = utf8.AppendRune(dst, r)
		}
		return w.Close(dst)
	}
	return append(binary.AppendUvarint(dst, uint64(len(text))<<(w.lengthShift&1)), text...)
}

// AsValue returns a map's key as a msgpack string. It is valid until the next call.
func (w *Writer) AsValue(name []byte) []byte {
	w.scratch = msgp.AppendStringFromBytes(w.scratch[:0], name)
	return w.scratch
}

// Symbols are the names of an enum, and their numbers.
type Symbols struct {
	exact, inLowerCase map[string]int32
}

// NewSymbols pairs names with numbers.
func NewSymbols(names []string, numberOf func(index int) int32) *Symbols {
	s := &Symbols{map[string]int32{}, map[string]int32{}}
	ambiguous := map[string]bool{}
	for i, name := range names {
		lower := string(appendLowerCase(nil, []byte(name)))
		if other, taken := s.inLowerCase[lower]; taken && other != numberOf(i) {
			ambiguous[lower] = true
		}
		s.exact[name], s.inLowerCase[lower] = numberOf(i), numberOf(i)
	}
	for lower := range ambiguous {
		delete(s.inLowerCase, lower)
	}
	return s
}

// Find returns the number for a string. Letter case counts only where two symbols differ in nothing else.
func (s *Symbols) Find(value []byte) (int32, bool) {
	text, isText := msgpack.StringOf(value)
	var space [64]byte
	number, found := s.exact[string(text)]
	if !found && len(text) <= len(space) {
		number, found = s.inLowerCase[string(appendLowerCase(space[:0], text))]
	}
	return number, found && isText
}

func appendLowerCase(dst, text []byte) []byte {
	for _, c := range text {
		if c >= 'A' && c <= 'Z' {
			c += 'a' - 'A'
		}
		dst = append(dst, c)
	}
	return dst
}
