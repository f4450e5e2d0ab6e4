package filter

import (
	"slices"
	"strings"

	"kafka_go/format/expr"
)

// action is what a pattern does to the fields that it matches.
type action uint8

const (
	include action = iota
	exclude
	excludeMap // headers_key removes its field only if that really held headers.
)

// pattern is a compiled path of the field filter, or what is left of one further down a record.
type pattern struct {
	action   action
	matchers []matcher
	required requiredText
}

// matcher is one way for a pattern to match the next key or array index.
type matcher struct {
	glob     string
	literals []string // These are the parts of glob between its wildcards.
	isIndex  bool
	index    int
	rest     *pattern // This has to match inside the value. It is nil if the whole pattern has matched.
}

func keyMatcher(glob string, rest *pattern) matcher {
	return matcher{glob: glob, literals: strings.Split(glob, expr.AnyKey), rest: rest}
}

// compilePattern works from the last step back, because a key with dots in it can match several steps at once.
func compilePattern(steps []expr.Step, act action) *pattern {
	var rest *pattern
	var later []matcher // These belong to the step after the current one.
	var sought requiredText
	for i, s := range slices.Backward(steps) {
		p := &pattern{action: act}
		switch {
		case s.Names == nil:
			p.matchers = []matcher{{isIndex: true, index: s.Index, rest: rest}}
		case !s.IsAnyDepth():
			p.matchers = append(joinedMatchers(s.Names[0], later), keyMatcher(s.Names[0], rest))
			sought = sought.orFrom(s.Names[0])
		case rest != nil:
			p.matchers = slices.Concat(later, joinedMatchers(expr.AnyKey, later), []matcher{keyMatcher(expr.AnyKey, p)})
		default:
			p.matchers = []matcher{keyMatcher(expr.AnyKey, nil)}
		}
		p.required, later = sought, p.matchers
		// A final ** may match no level, so the step before it completes the pattern.
		if rest != nil || !s.IsAnyDepth() || i == 0 {
			rest = p
		}
	}
	return rest
}

// joinedMatchers returns the matchers for a key that is glob, a dot, and a key that one of later matches.
func joinedMatchers(glob string, later []matcher) (joined []matcher) {
	for _, m := range later {
		if !m.isIndex {
			joined = append(joined, keyMatcher(glob+"."+m.glob, m.rest))
		}
	}
	return joined
}

// matches tests a key, or an array index if that is not negative.
func (m *matcher) matches(key string, index int) bool {
	switch {
	case m.isIndex:
		return index >= 0 && (m.index == index || m.index == expr.AnyIndex)
	case index >= 0:
		return m.glob == expr.AnyKey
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
