package redact

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"
)

// One search is linear, but it may read far past the match that it returns, as a(.*z)? does. Finding every match can
// then be quadratic. So a text gets a few plain searches, and later ones may together read it only so many times.
const plainSearches, maxReadings = 8, 8

// Expression is a compiled redact_regex.
type Expression struct {
	plain *regexp.Regexp
	// resumed takes one character before it searches, so that \b and ^ see what came before. Its first group is the
	// match.
	resumed *regexp.Regexp
	group   int // This is the group to replace, or 0 for the whole match.
}

// ParseExpression compiles an RE2 expression.
func ParseExpression(text string) (*Expression, error) {
	tree, err := syntax.Parse(text, syntax.Perl)
	if bad, ok := errors.AsType[*syntax.Error](err); ok {
		before, _, _ := strings.Cut(text, bad.Expr)
		return nil, fmt.Errorf("%s from character %d, at `%s`", bad.Code, utf8.RuneCountInString(before)+1, bad.Expr)
	}
	plain, err := regexp.Compile(text)
	if err != nil {
		return nil, err
	}
	resumed, err := regexp.Compile(`\A(?s:.+?)(` + tree.String() + `)`)
	if err != nil {
		return nil, err
	}
	return &Expression{plain: plain, resumed: resumed, group: min(plain.NumSubexp(), 1)}, nil
}

// appendMatches appends what e would replace in text. A nil e matches nothing.
func (e *Expression) appendMatches(spans []span, text []byte) []span {
	if e == nil {
		return spans
	}
	matches := e.plain.FindAllSubmatchIndex(text, plainSearches)
	for _, match := range matches {
		spans = e.appendMatch(spans, match, 0)
	}
	if len(matches) < plainSearches {
		return spans
	}
	return e.appendLaterMatches(spans, text, matches[plainSearches-1][1])
}

func (e *Expression) appendLaterMatches(spans []span, text []byte, at int) []span {
	const lookahead = 16 // A search reads a few characters past even the simplest match.
	var reader bytes.Reader
	for allowed := maxReadings * len(text); at < len(text); allowed += lookahead {
		if allowed < 0 {
			return append(spans, span{start: at, end: len(text), rule: Limit})
		}
		_, size := utf8.DecodeLastRune(text[:at])
		from := at - size
		reader.Reset(text[from:])
		match := e.resumed.FindReaderSubmatchIndex(&reader)
		if match == nil {
			break
		}
		allowed -= len(text) - from - reader.Len()
		spans = e.appendMatch(spans, match[2:], from)
		_, size = utf8.DecodeRune(text[at:])
		at = max(from+match[3], at+size)
	}
	return spans
}

func (e *Expression) appendMatch(spans []span, match []int, offset int) []span {
	start, end := match[2*e.group], match[2*e.group+1]
	if start == end {
		return spans
	}
	return append(spans, span{start: offset + start, end: offset + end, rule: Regex})
}
