package format

import (
	"slices"
	"strings"
)

const (
	// anyKey is a step written *, and anyDepth is one written **.
	anyKey, anyDepth = string(wildcard), anyKey + anyKey
	// maxAnyDepths bounds the ** in one pattern, since each doubles the ways to match a key with dots in it.
	maxAnyDepths = 4
)

// action is what a pattern does to the fields that it matches.
type action uint8

const (
	include action = iota
	exclude
	excludeMap // headers_key removes its field only if that really held headers
)

// pattern is a compiled path of the field filter, or what is left of one further down a record.
type pattern struct {
	action action
	moves  []move
	needle needle
}

// move is one way for a pattern to match the next key or array index.
type move struct {
	glob     string
	literals []string // the parts of glob between its wildcards
	isIndex  bool
	index    int
	rest     *pattern // what has to match inside the value; nil if the whole pattern has matched
}

func keyMove(glob string, rest *pattern) move {
	return move{glob: glob, literals: strings.Split(glob, anyKey), rest: rest}
}

// compilePattern works from the last step back, because a key with dots in it can match several steps at once.
func compilePattern(steps []step, act action) *pattern {
	var rest *pattern
	var later []move // the moves of the step after the current one
	var sought needle
	for i, s := range slices.Backward(steps) {
		p := &pattern{action: act}
		switch {
		case s.names == nil:
			p.moves = []move{{isIndex: true, index: s.index, rest: rest}}
		case !s.isAnyDepth():
			p.moves = append(joinedMoves(s.names[0], later), keyMove(s.names[0], rest))
			sought = sought.orFrom(s.names[0])
		case rest != nil:
			p.moves = slices.Concat(later, joinedMoves(anyKey, later), []move{keyMove(anyKey, p)})
		default:
			p.moves = []move{keyMove(anyKey, nil)}
		}
		p.needle, later = sought, p.moves
		// A final ** may match no level, so the step before it completes the pattern.
		if rest != nil || !s.isAnyDepth() || i == 0 {
			rest = p
		}
	}
	return rest
}

func (s step) isAnyDepth() bool { return s.names != nil && s.names[0] == anyDepth }

// joinedMoves returns the moves for a key that is glob, a dot, and a key that one of later matches.
func joinedMoves(glob string, later []move) (joined []move) {
	for _, m := range later {
		if !m.isIndex {
			joined = append(joined, keyMove(glob+"."+m.glob, m.rest))
		}
	}
	return joined
}

// matches tests a key, or an array index if that is not negative.
func (m *move) matches(key string, index int) bool {
	switch {
	case m.isIndex:
		return index >= 0 && (m.index == index || m.index == anyIndex)
	case index >= 0:
		return m.glob == anyKey
	case len(m.literals) == 1:
		return key == m.glob
	}
	last := len(m.literals) - 1
	key, ok := strings.CutPrefix(key, m.literals[0])
	for i := 1; ok && i < last; i++ {
		_, key, ok = strings.Cut(key, m.literals[i])
	}
	return ok && strings.HasSuffix(key, m.literals[last])
}
