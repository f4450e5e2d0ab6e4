package redact

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"
)

// longestMailbox is twice what SMTP allows before the @.
const longestMailbox = 128

var (
	mailboxBytes = classOf(alnumChars + "._%+-")
	labelBytes   = classOf(alnumChars + "-")
	// fileEndings follow an @ in names such as logo@2x.png and getty@tty1.service. None is a top-level domain.
	fileEndings = strings.Fields("png jpg jpeg gif svg webp js css service socket timer slice")
)

// findEmail finds the address around an @, or around the %40 that stands for one in a URL.
func findEmail(text []byte, first, last int) (start, end, resume int) {
	end = domainEnd(text, last+1)
	if end == 0 {
		return 0, 0, 0
	}
	start = mailboxStart(text, first)
	if start == first {
		return 0, 0, 0
	}
	return start, end, end
}

// isAccented reports whether r is a letter outside ASCII, in a script that puts spaces between its words.
func isAccented(r rune) bool { return r >= utf8.RuneSelf && r < 0x800 && unicode.IsLetter(r) }

func mailboxStart(text []byte, end int) int {
	start := end
	for start > 0 && end-start < longestMailbox {
		r, size := utf8.DecodeLastRune(text[:start])
		isApostrophe := r == '\'' && letters.at(text, start-2) && letters.at(text, start)
		if !mailboxBytes[text[start-1]] && !isAccented(r) && !isApostrophe {
			break
		}
		start -= size
	}
	if start > 0 {
		// The n of a \n is no part of the address.
		_, size := likelyEscapes.read(text[start-1:])
		if start-1+size < end {
			start = max(start, start-1+size)
		}
	}
	return start
}

// domainEnd returns the end of the domain name at start, or 0 if there is none.
func domainEnd(text []byte, start int) (end int) {
	for at := start; ; {
		label := text[at:labelEnd(text, at)]
		if len(label) == 0 {
			return end
		}
		if topLevel := topLevelPart(label); at > start && len(topLevel) >= 2 && !isOneOf(topLevel, fileEndings) {
			end = at + len(topLevel)
		}
		at += len(label)
		if byteAt(text, at) != '.' {
			return end
		}
		at++
	}
}

func labelEnd(text []byte, at int) int {
	for {
		at = labelBytes.runEnd(text, at)
		r, size := utf8.DecodeRune(text[at:])
		if !isAccented(r) {
			return at
		}
		at += size
	}
}

// topLevelPart returns as much of a label as could be a top-level domain.
func topLevelPart(label []byte) []byte {
	if hasPrefix(label, "xn--") {
		return label
	}
	return label[:len(label)-len(bytes.TrimLeftFunc(label, unicode.IsLetter))]
}
