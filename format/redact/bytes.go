package redact

import (
	"bytes"

	"kafka_go/format/byteview"
)

// class is a set of bytes.
type class [256]bool

const (
	digitChars = "0123456789"
	upperChars = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	lowerChars = "abcdefghijklmnopqrstuvwxyz"
	alnumChars = digitChars + upperChars + lowerChars
	hexChars   = digitChars + "abcdefABCDEF"
	spaceChars = " \t\r\n"
	quoteChars = "\"'`"
)

var (
	digits  = classOf(digitChars)
	letters = classOf(upperChars + lowerChars)
	alnums  = classOf(alnumChars)
	blanks  = classOf(" \t")
	spaces  = classOf(spaceChars)
	quotes  = classOf(quoteChars)
)

func classOf(chars string) *class {
	var c class
	for i := range len(chars) {
		c[chars[i]] = true
	}
	return &c
}

// withNonASCII adds every byte that is not ASCII.
func (c *class) withNonASCII() *class {
	for b := 0x80; b < len(c); b++ {
		c[b] = true
	}
	return c
}

// inverse returns the bytes that are not in c.
func (c *class) inverse() *class {
	var others class
	for b, in := range c {
		others[b] = !in
	}
	return &others
}

// at reports whether text has a byte at i, and it is in c.
func (c *class) at(text []byte, i int) bool { return uint(i) < uint(len(text)) && c[text[i]] }

// runEnd returns the end of the run of c's bytes that starts at i.
func (c *class) runEnd(text []byte, i int) int {
	for c.at(text, i) {
		i++
	}
	return i
}

// runStart returns the start of the run of c's bytes that ends before i.
func (c *class) runStart(text []byte, i int) int {
	for c.at(text, i-1) {
		i--
	}
	return i
}

// byteAt returns text[i], or 0 if there is none.
func byteAt(text []byte, i int) byte {
	if uint(i) < uint(len(text)) {
		return text[i]
	}
	return 0
}

// continuesWord reports whether a letter or digit comes before i, other than one that ends a URL's escape such as %3D.
func continuesWord(text []byte, i int) bool { return alnums.at(text, i-1) && byteAt(text, i-3) != '%' }

func hasPrefix(text []byte, prefix string) bool { return bytes.HasPrefix(text, byteview.Bytes(prefix)) }

// hasSuffixFold ignores letter case.
func hasSuffixFold(text []byte, suffix string) bool {
	return len(text) >= len(suffix) && bytes.EqualFold(text[len(text)-len(suffix):], byteview.Bytes(suffix))
}

// isOneOf ignores letter case.
func isOneOf(word []byte, words []string) bool {
	for _, w := range words {
		if len(w) == len(word) && hasSuffixFold(word, w) {
			return true
		}
	}
	return false
}
