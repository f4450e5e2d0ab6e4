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
	// needle is text that any JSON holding a match must contain, unless it has \u escapes. It may be empty.
	needle string
}

// move is one way for a pattern to match the next key or array index.
type move struct {
	glob    string
	isIndex bool
	index   int
	rest    *pattern // what has to match inside the value; nil if the whole pattern has matched
}

// compilePattern works from the last step back, because a key with dots in it can match several steps at once.
func compilePattern(steps []step, act action) *pattern {
	var rest *pattern
	var later []move // the moves of the step after the current one
	needle := ""
	for i, s := range slices.Backward(steps) {
		p := &pattern{action: act}
		switch {
		case s.names == nil:
			p.moves = []move{{isIndex: true, index: s.index, rest: rest}}
		case !s.isAnyDepth():
			p.moves = append(joinedMoves(s.names[0], later), move{glob: s.names[0], rest: rest})
			needle = longestLiteral(s.names[0], needle)
		case rest != nil:
			p.moves = slices.Concat(later, joinedMoves(anyKey, later), []move{{glob: anyKey, rest: p}})
		default:
			p.moves = []move{{glob: anyKey}}
		}
		p.needle, later = needle, p.moves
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
			joined = append(joined, move{glob: glob + "." + m.glob, rest: m.rest})
		}
	}
	return joined
}

// longestLiteral returns the longest run of glob with no wildcard and nothing that has a short escape in JSON,
// if that is longer than best.
func longestLiteral(glob, best string) string {
	breaksRun := func(r rune) bool { return r < ' ' || strings.ContainsRune(`"\/`, r) }
	for run := range strings.FieldsFuncSeq(glob, breaksRun) {
		if len(run) > len(best) {
			best = run
		}
	}
	return best
}

// matches tests a key, or an array index if that is not negative.
func (m *move) matches(key string, index int) bool {
	switch {
	case m.isIndex:
		return index >= 0 && (m.index == index || m.index == anyIndex)
	case index >= 0:
		return m.glob == anyKey
	default:
		return matchWildcards(m.glob, key)
	}
}

func matchWildcards(glob, key string) bool {
	star := strings.IndexByte(glob, wildcard)
	if star < 0 {
		return glob == key
	}
	key, ok := strings.CutPrefix(key, glob[:star])
	for glob = glob[star+1:]; ok; glob = glob[star+1:] {
		if star = strings.IndexByte(glob, wildcard); star < 0 {
			return strings.HasSuffix(key, glob)
		}
		_, key, ok = strings.Cut(key, glob[:star])
	}
	return false
}
