package byteview

import "encoding/binary"

// word is the size of a uint64.
const word = 8

// LeadingBytes[n] masks the first n bytes of two words.
var LeadingBytes = func() (masks [2*word + 1][2]uint64) {
	for n := range masks {
		masks[n] = [2]uint64{1<<(8*min(n, word)) - 1, 1<<(8*max(n-word, 0)) - 1}
	}
	return masks
}()

// Snippet is fixed text that is compared or copied for every record. Most are about one key long,
// and a call to do either would cost more than the work.
type Snippet struct {
	text        string
	first, next [2 * word]byte // These hold its start, padded with zeros.
}

// NewSnippet copies text.
func NewSnippet(text []byte) Snippet {
	s := Snippet{text: string(text)}
	copy(s.next[:], text[copy(s.first[:], text):])
	return s
}

// Len returns the length of the text.
func (s *Snippet) Len() int { return len(s.text) }

// IsPrefixOf reports whether b, which is at least as long, starts with the snippet.
func (s *Snippet) IsPrefixOf(b []byte) bool {
	if len(s.text) > 2*word || len(b) < 2*word {
		return string(b[:len(s.text)]) == s.text
	}
	mask := &LeadingBytes[len(s.text)]
	return binary.LittleEndian.Uint64(b)&mask[0] == binary.LittleEndian.Uint64(s.first[:]) &&
		binary.LittleEndian.Uint64(b[word:])&mask[1] == binary.LittleEndian.Uint64(s.first[word:])
}

// AppendTo appends the text. It may overwrite spare capacity of dst.
func (s *Snippet) AppendTo(dst []byte) []byte {
	free := dst[len(dst):cap(dst)]
	if len(s.text) > 4*word || len(free) < 4*word {
		return append(dst, s.text...)
	}
	// One assignment of both would take them through the stack.
	*(*[2 * word]byte)(free) = s.first
	*(*[2 * word]byte)(free[2*word:]) = s.next
	return dst[:len(dst)+len(s.text)]
}
