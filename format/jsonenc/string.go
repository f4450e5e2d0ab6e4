package jsonenc

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"unicode/utf8"
	"unsafe"

	"kafka_go/format/byteview"
)

// Strings are most of what is written, so they are copied a word at a time. That reads into
// the spare capacity of the source, and writes into that of the destination.

const (
	word     = 8
	eachByte = 0x0101010101010101
	highBits = 0x80 * eachByte

	// stringSlack is the room kept past a string: enough for a word of the longest escapes.
	stringSlack = word * word
)

// escapes holds each byte's text in JSON, with the text's length in the top byte.
var escapes = func() (table [256]uint64) {
	short := map[int]string{'"': `\"`, '\\': `\\`, '\b': `\b`, '\f': `\f`, '\n': `\n`, '\r': `\r`, '\t': `\t`}
	for c := range table {
		text := []byte{byte(c)}
		if short[c] != "" {
			text = []byte(short[c])
		} else if c < ' ' {
			text = fmt.Appendf(nil, `\u%04x`, c)
		}
		entry := [word]byte{word - 1: byte(len(text))}
		copy(entry[:], text)
		table[c] = binary.LittleEndian.Uint64(entry[:])
	}
	return table
}()

// EscapedSize returns the length of a byte inside a JSON string.
func EscapedSize(c byte) int { return int(escapes[c] >> 56) }

// unsafeBytes sets the high bit of the lowest byte of w that is a quote, a backslash, a control
// character or not ASCII. Bits above that one mean nothing. Flipping bit 1 puts the quote next to
// the control characters, and any byte that is not ASCII keeps its high bit in one term or the other.
func unsafeBytes(w uint64) uint64 {
	return (((w ^ 0x02*eachByte) - 0x21*eachByte) | ((w ^ '\\'*eachByte) - eachByte)) & highBits
}

// loadWord and storeWord have no bounds checks: their callers check the capacity.
func loadWord(b []byte, at int) uint64 {
	return binary.LittleEndian.Uint64((*[word]byte)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(b)), at))[:])
}

func storeWord(b []byte, at int, w uint64) {
	binary.LittleEndian.PutUint64((*[word]byte)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(b)), at))[:], w)
}

// AppendString appends s as a JSON string.
func AppendString(dst, s []byte) []byte {
	return append(AppendEscaped(append(dst, '"'), s), '"')
}

// AppendEscaped appends the inside of a JSON string.
func AppendEscaped(dst, s []byte) []byte {
	// Most keys and many values fit in two words.
	if len(s) <= 2*word && cap(s) >= 2*word && cap(dst)-len(dst) >= 2*word {
		low, high := loadWord(s, 0), loadWord(s, word)
		if mask := &byteview.LeadingBytes[len(s)]; unsafeBytes(low)&mask[0]|unsafeBytes(high)&mask[1] == 0 {
			storeWord(dst, len(dst), low)
			storeWord(dst, len(dst)+word, high)
			return dst[:len(dst)+len(s)]
		}
	}
	return appendEscapedLong(dst, s)
}

// So much text can be cleared for a plain copy faster than it can be escaped by the word.
const minBlock, maxBlock = 256, 1024

func appendEscapedLong(dst, s []byte) []byte {
	start, seen := len(dst), uint64(0)
	for rest := s; len(rest) > 0; {
		block := rest[:min(len(rest), maxBlock)]
		if rest = rest[len(block):]; len(block) >= minBlock && isPlain(block) {
			dst = append(dst, block...)
		} else {
			dst, seen = appendWords(dst, block, seen)
		}
	}
	if seen&highBits != 0 && !utf8.Valid(s) {
		return appendRepaired(dst[:start], s)
	}
	return dst
}

func isPlain(s []byte) bool {
	return bytes.IndexByte(s, '"') < 0 && isPrintable(s) && bytes.IndexByte(s, '\\') < 0
}

// isPrintable reports whether s, of at least four words, is ASCII with no control character.
func isPrintable(s []byte) bool {
	last := len(s) - 4*word
	seen := unprintableBytes(s, last) | unprintableBytes(s, last+2*word)
	for at := 0; at < last; at += 4 * word {
		seen |= unprintableBytes(s, at) | unprintableBytes(s, at+2*word)
	}
	return seen&highBits == 0
}

// unprintableBytes sets a high bit if two words have a byte that is below a space, or is not ASCII.
func unprintableBytes(s []byte, at int) uint64 {
	low, high := loadWord(s, at), loadWord(s, at+word)
	return (low - ' '*eachByte) | low | (high - ' '*eachByte) | high
}

// appendWords escapes s, and adds to seen the words that held more than plain text.
// It moves in fixed steps, so that no load waits on the word before it.
// Profile-guided builds must not inline it: inside its caller, the loop takes far more instructions.
//
//go:noinline
func appendWords(dst, s []byte, seen uint64) ([]byte, uint64) {
	dst = slices.Grow(dst, len(s)+stringSlack)
	end, whole := len(dst), len(s)&^(word-1)
	for at := 0; at <= whole; at += word {
		var w uint64
		for ; at < whole; at, end = at+word, end+word {
			if w = loadWord(s, at); unsafeBytes(w) != 0 {
				break
			}
			storeWord(dst, end, w)
		}
		if at == whole {
			if w = lastWord(s[at:]); unsafeBytes(w) == 0 {
				storeWord(dst, end, w)
				end += word
				break
			}
		}
		seen |= w
		dst = slices.Grow(dst[:end], len(s)-at+stringSlack)
		end = storeEscapes(dst, end, w)
	}
	return dst[:end-(whole+word-len(s))], seen
}

// lastWord pads fewer than eight bytes with spaces.
func lastWord(s []byte) uint64 {
	if cap(s) < word {
		var padded [word]byte
		s = padded[:copy(padded[:], s)]
	}
	mask := byteview.LeadingBytes[len(s)][0]
	return loadWord(s, 0)&mask | ' '*eachByte&^mask
}

func storeEscapes(dst []byte, end int, w uint64) int {
	for range word / 2 {
		first, second := escapes[byte(w)], escapes[byte(w>>8)]
		storeWord(dst, end, first)
		storeWord(dst, end+int(first>>56), second)
		end, w = end+int(first>>56)+int(second>>56), w>>16
	}
	return end
}

// appendRepaired is AppendEscaped with U+FFFD for each byte that is not UTF-8.
func appendRepaired(dst, s []byte) []byte {
	valid := 0
	for at := 0; at < len(s); {
		r, size := utf8.DecodeRune(s[at:])
		if r == utf8.RuneError && size == 1 {
			dst, valid = append(AppendEscaped(dst, s[valid:at]), "\uFFFD"...), at+1
		}
		at += size
	}
	return AppendEscaped(dst, s[valid:])
}

// StringEnd returns the index just past the JSON string that opens at text[start].
func StringEnd(text []byte, start int) int {
	at := start + 1
	for text[at] != '"' {
		if text[at] == '\\' {
			at++
		}
		at++
	}
	return at + 1
}

// AppendKeySpans lists the keys of the flat, compact JSON object at text[start:].
func AppendKeySpans(keys []byteview.Span, text []byte, start int) []byteview.Span {
	for at := start; at < len(text); at++ {
		if text[at] == '"' {
			end := StringEnd(text, at)
			if text[end] == ':' {
				keys = append(keys, byteview.Span{Start: at + 1, End: end - 1})
			}
			at = end - 1
		}
	}
	return keys
}
