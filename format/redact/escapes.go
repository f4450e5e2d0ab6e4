package redact

import (
	"bytes"
	"encoding/hex"
	"unicode/utf16"
	"unicode/utf8"
)

// escapeSet gives the character that a backslash and each byte stand for, or 0. Every set also has \uXXXX.
type escapeSet [256]byte

var (
	jsonEscapes = &escapeSet{'"': '"', '\\': '\\', '/': '/', 'n': '\n', 'r': '\r', 't': '\t', 'b': '\b', 'f': '\f'}
	// likelyEscapes is for text that may not be escaped at all. There \b and \f are more often in a Windows path.
	likelyEscapes = &escapeSet{'"': '"', '\\': '\\', '/': '/', 'n': '\n', 'r': '\r', 't': '\t', '\'': '\''}
)

const unicodeEscapeSize = len(`\u0000`)

// read returns the character that an escape at the start of text stands for, and the escape's size, or 0 for none.
func (e *escapeSet) read(text []byte) (r rune, size int) {
	if len(text) < 2 || text[0] != '\\' {
		return 0, 0
	}
	if e[text[1]] != 0 {
		return rune(e[text[1]]), 2
	}
	r, ok := readUnicodeEscape(text)
	if !ok {
		return 0, 0
	}
	if !utf16.IsSurrogate(r) {
		return r, unicodeEscapeSize
	}
	low, _ := readUnicodeEscape(text[unicodeEscapeSize:])
	r = utf16.DecodeRune(r, low)
	if r == utf8.RuneError {
		return r, unicodeEscapeSize
	}
	return r, 2 * unicodeEscapeSize
}

func readUnicodeEscape(text []byte) (rune, bool) {
	if len(text) < unicodeEscapeSize || !hasPrefix(text, `\u`) {
		return 0, false
	}
	var code [2]byte
	_, err := hex.Decode(code[:], text[2:unicodeEscapeSize])
	return rune(code[0])<<8 | rune(code[1]), err == nil
}

// appendDecoded appends text with its escapes undone. The result is shorter if there were any.
func (e *escapeSet) appendDecoded(dst, text []byte) []byte {
	for {
		at := bytes.IndexByte(text, '\\')
		if at < 0 {
			return append(dst, text...)
		}
		r, size := e.read(text[at:])
		if size == 0 {
			r, size = '\\', 1
		}
		dst, text = utf8.AppendRune(append(dst, text[:at]...), r), text[at+size:]
	}
}

// locate moves ordered spans from the decoded form of text to text itself. No span then cuts an escape.
func (e *escapeSet) locate(spans []span, text []byte) {
	at, decodedAt := 0, 0
	sizes := func() (size, decodedSize int) {
		r, size := e.read(text[at:])
		if size == 0 {
			return 1, 1
		}
		return size, utf8.RuneLen(r)
	}
	for i := range spans {
		start := at
		for decodedAt < spans[i].end {
			if decodedAt <= spans[i].start {
				start = at
			}
			size, decodedSize := sizes()
			at, decodedAt = at+size, decodedAt+decodedSize
		}
		spans[i].start, spans[i].end = start, at
	}
}
