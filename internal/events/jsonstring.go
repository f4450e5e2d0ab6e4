package events

import (
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/tinylib/msgp/msgp"

	"kafka_go/format/byteview"
)

// endsPlainText marks the bytes that cannot stand for themselves in a string.
var endsPlainText = func() (table [256]bool) {
	for b := range table {
		table[b] = b < ' ' || b == '"' || b == '\\'
	}
	return table
}()

var shortEscapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// string converts the string that opens at the next byte. Bytes that are not UTF-8 are kept.
func (c *converter) string() bool {
	c.at++
	plain := c.plainText()
	if c.take('"') {
		c.out = msgp.AppendStringFromBytes(c.out, plain)
		return true
	}
	// The length is not known yet, so the text is gathered past the longest header, and then moved back.
	const longestHeader = 5
	start := len(c.out)
	c.out = append(append(c.out, make([]byte, longestHeader)...), plain...)
	for !c.take('"') {
		if !c.escape() {
			return false
		}
		c.out = append(c.out, c.plainText()...)
	}
	c.out = msgp.AppendStringFromBytes(c.out[:start], c.out[start+longestHeader:])
	return true
}

func (c *converter) plainText() []byte {
	text := c.text[c.at:]
	for i, b := range text {
		if endsPlainText[b] {
			text = text[:i]
			break
		}
	}
	c.at += len(text)
	return text
}

func (c *converter) escape() bool {
	rest := c.text[c.at:]
	if len(rest) >= 2 && rest[0] == '\\' && shortEscapes[rest[1]] != 0 {
		c.at, c.out = c.at+2, append(c.out, shortEscapes[rest[1]])
		return true
	}
	r, rest, ok := cutCodeUnit(rest)
	if utf16.IsSurrogate(r) {
		second, afterPair, _ := cutCodeUnit(rest)
		if r = utf16.DecodeRune(r, second); r != utf8.RuneError {
			rest = afterPair
		}
	}
	c.at, c.out = len(c.text)-len(rest), utf8.AppendRune(c.out, r)
	return ok
}

// cutCodeUnit reads an escape such as \u00e9.
func cutCodeUnit(text []byte) (unit rune, rest []byte, ok bool) {
	const size = len(`\u0000`)
	if len(text) < size || text[0] != '\\' || text[1] != 'u' {
		return 0, text, false
	}
	n, err := strconv.ParseUint(byteview.String(text[2:size]), 16, 16)
	return rune(n), text[size:], err == nil
}
