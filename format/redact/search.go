package redact

import (
	"cmp"
	"math/bits"
	"slices"
)

// maxEscaping is how many times over a text may have been escaped, or put in a JSON string, and still be decoded.
const maxEscaping = 8

// span is a secret's place in a text.
type span struct {
	start, end int
	rule       Rule
	needsQuote bool  // It is a JSON value other than a string, so its replacement has to become one.
	escapings  uint8 // It is inside this many JSON strings, and its replacement has to be escaped for each.
}

// searcher finds the secrets in text.
type searcher struct {
	triggers  automaton
	backslash uint64 // This is the automaton's bit for a backslash.
	names     nameMatcher
	regex     *Expression

	spans   []span
	decoded [maxEscaping][]byte // This is scratch space for each depth.
}

func (s *searcher) init(cfg *Config) {
	s.names.globs, s.regex = cfg.Keys, cfg.Regex
	s.backslash = s.triggers.add(trigger{steps: []string{`\`}})
	if len(cfg.Keys) > 0 {
		s.triggers.add(trigger{Key, assignmentTrigger(cfg.Keys), s.findAssignment})
	}
	for _, t := range patternTriggers {
		if slices.Contains(cfg.Patterns, t.rule) {
			s.triggers.add(t)
		}
	}
}

// find returns the secrets in text, in order and apart. They are valid until the next call.
func (s *searcher) find(text []byte) []span {
	s.spans = s.spans[:0]
	s.search(text, 0)
	return s.spans
}

// add returns what find last returned, and one more secret unless that is empty.
func (s *searcher) add(secret span) []span {
	if secret.start < secret.end {
		s.spans = append(s.spans, secret)
		s.merge(0)
	}
	return s.spans
}

// search appends the secrets in text, which has been decoded depth times, to s.spans.
func (s *searcher) search(text []byte, depth int) {
	at, state := s.triggers.next(text, 0, 0)
	if at == len(text) && s.regex == nil {
		return
	}
	known := len(s.spans)
	hasBackslash := s.runFinders(text, at, state)
	if len(s.spans) == known && !hasBackslash && s.regex == nil {
		return
	}
	if depth < maxEscaping && isJSON(text) {
		// What the finders saw may cross JSON's own punctuation, so each string is searched afresh.
		s.spans = s.spans[:known]
		s.searchJSON(text, depth)
	} else {
		s.spans = s.regex.appendMatches(s.spans, text)
		// Nothing says whether a backslash here is an escape, so the text is read both ways.
		if hasBackslash && depth < maxEscaping {
			s.searchDecoded(text, depth, likelyEscapes)
		}
	}
	s.merge(known)
}

// runFinders calls the finder of each trigger in text. The first ends at at, with the automaton in state.
func (s *searcher) runFinders(text []byte, at int, state uint64) (hasBackslash bool) {
	var resume [ruleCount]int
	for at < len(text) {
		hasBackslash = hasBackslash || state&s.backslash != 0
		for ended := state & s.triggers.last &^ s.backslash; ended != 0; ended &= ended - 1 {
			t := &s.triggers.endingAt[bits.TrailingZeros64(ended)]
			if at < resume[t.rule] {
				continue
			}
			start, end, next := t.find(text, at+1-len(t.steps), at)
			resume[t.rule] = next
			if start < end {
				s.spans = append(s.spans, span{start: start, end: end, rule: t.rule})
			}
			if t.rule == URLPassword && start < end {
				resume[Email] = end + 1 // The password and the host only look like an address.
			}
		}
		at, state = s.triggers.next(text, at+1, state&^s.triggers.last)
	}
	return hasBackslash
}

// searchDecoded searches text with its escapes undone, if it has any.
func (s *searcher) searchDecoded(text []byte, depth int, escapes *escapeSet) {
	decoded := escapes.appendDecoded(s.decoded[depth][:0], text)
	s.decoded[depth] = decoded
	if len(decoded) == len(text) {
		return
	}
	known := len(s.spans)
	s.search(decoded, depth+1)
	escapes.locate(s.spans[known:], text)
}

// merge sorts the spans after the first known, and joins those that touch. The earliest and longest gives the rule.
func (s *searcher) merge(known int) {
	found := s.spans[known:]
	if len(found) < 2 {
		return
	}
	slices.SortFunc(found, func(a, b span) int { return cmp.Or(a.start-b.start, b.end-a.end, int(a.rule)-int(b.rule)) })
	s.spans = s.spans[:known+1]
	for _, next := range found[1:] {
		last := &s.spans[len(s.spans)-1]
		if next.start <= last.end {
			last.end = max(last.end, next.end)
		} else {
			s.spans = append(s.spans, next)
		}
	}
}
