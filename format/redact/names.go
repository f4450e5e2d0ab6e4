package redact

import (
	"bytes"
	"fmt"
	"path"
	"strings"
	"unicode"
	"unicode/utf8"

	"kafka_go/format/byteview"
)

// Glob matches key names, ignoring case.
type Glob struct{ folded string }

// ParseGlob reads a glob with path.Match's syntax, except that a wildcard matches a slash too.
func ParseGlob(text string) (Glob, error) {
	folded := string(appendFolded(nil, []byte(text)))
	if isGlob(folded) {
		return Glob{folded}, nil
	}
	good := len(text) - 1
	for !isGlob(text[:good]) {
		good--
	}
	return Glob{}, fmt.Errorf("the glob %q is malformed from character %d, at %q",
		text, utf8.RuneCountInString(text[:good])+1, text[good:])
}

func isGlob(text string) bool {
	_, err := path.Match(text, "")
	return err == nil
}

// appendFolded appends a name in lower case. It hides slashes, at which path.Match's wildcards would stop.
func appendFolded(dst, name []byte) []byte {
	for _, r := range byteview.String(name) {
		if r == '/' {
			r = 0
		}
		dst = utf8.AppendRune(dst, unicode.ToLower(r))
	}
	return dst
}

// ending returns the last two characters of every name that g matches, or false if they vary or are not plain.
func (g Glob) ending() (string, bool) {
	ending := g.folded[max(len(g.folded)-2, 0):]
	isPlain := func(i int) bool { return ending[i] < utf8.RuneSelf && nameBytes[ending[i]] }
	return ending, len(ending) == 2 && isPlain(0) && isPlain(1)
}

// nameMatcher tells which names redact_keys covers.
type nameMatcher struct {
	globs    []Glob
	harmless recentNames
	folded   []byte // This is scratch space.
}

// matches tries the whole name, and what follows its last dot, since db.password is a password at a depth.
func (m *nameMatcher) matches(name []byte) bool {
	if len(m.globs) == 0 || m.harmless.has(name) {
		return false
	}
	m.folded = appendFolded(m.folded[:0], name)
	dot := bytes.LastIndexByte(m.folded, '.')
	if m.matchesFolded(m.folded) || dot >= 0 && m.matchesFolded(m.folded[dot+1:]) {
		return true
	}
	m.harmless.add(name)
	return false
}

func (m *nameMatcher) matchesFolded(name []byte) bool {
	for _, g := range m.globs {
		matched, _ := path.Match(g.folded, byteview.String(name)) // ParseGlob has checked the glob.
		if matched {
			return true
		}
	}
	return false
}

// assignmentTrigger returns the bytes that lead up to the = or : after any name that the globs match.
func assignmentTrigger(globs []Glob) []string {
	const signs, afterName = "=:", spaceChars + quoteChars + "]"
	var nextToLast, last string
	for _, g := range globs {
		ending, fixed := g.ending()
		if !fixed {
			return []string{signs}
		}
		nextToLast += ending[:1] + strings.ToUpper(ending[:1])
		last += ending[1:] + strings.ToUpper(ending[1:])
	}
	return []string{nextToLast + last + afterName, last + afterName, signs}
}

// recentNames is a set of short names that may forget any of them. It never allocates.
type recentNames [512]struct {
	size uint8
	text [31]byte
}

func nameSlot(name []byte) uint32 {
	sample := uint32(len(name)) | uint32(name[0])<<8 | uint32(name[len(name)/2])<<16 | uint32(name[len(name)-1])<<24
	return sample * 0x9e3779b1 >> 23
}

func (s *recentNames) has(name []byte) bool {
	if len(name) == 0 {
		return false
	}
	entry := &s[nameSlot(name)]
	return string(entry.text[:entry.size]) == string(name)
}

func (s *recentNames) add(name []byte) {
	if len(name) > 0 && len(name) <= len(s[0].text) {
		entry := &s[nameSlot(name)]
		entry.size = uint8(copy(entry.text[:], name))
	}
}
