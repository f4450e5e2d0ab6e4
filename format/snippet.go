package format

import "encoding/binary"

var littleEndian = binary.LittleEndian

// snippet is fixed text that is compared or copied for every record. Most are about one key long,
// and a call to do either would cost more than the work.
type snippet struct {
	text        string
	first, next [2 * word]byte // its start, padded with zeros
}

func newSnippet(text []byte) snippet {
	s := snippet{text: string(text)}
	copy(s.next[:], text[copy(s.first[:], text):])
	return s
}

// begins reports whether b, which is at least as long, starts with the snippet.
func (s *snippet) begins(b []byte) bool {
	if len(s.text) > 2*word || len(b) < 2*word {
		return string(b[:len(s.text)]) == s.text
	}
	mask := &leadingBytes[len(s.text)]
	return littleEndian.Uint64(b)&mask[0] == littleEndian.Uint64(s.first[:]) && littleEndian.Uint64(b[word:])&mask[1] == littleEndian.Uint64(s.first[word:])
}

func (s *snippet) appendTo(dst []byte) []byte {
	free := dst[len(dst):cap(dst)]
	if len(s.text) > 4*word || len(free) < 4*word {
		return append(dst, s.text...)
	}
	*(*[2 * word]byte)(free), *(*[2 * word]byte)(free[2*word:]) = s.first, s.next
	return dst[:len(dst)+len(s.text)]
}
