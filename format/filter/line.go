package filter

import (
	"bytes"
	"slices"
	"strings"

	"github.com/tinylib/msgp/msgp"

	"kafka_go/format/byteview"
	"kafka_go/format/msgpack"
)

// MessageKey is the name that the nested formats give the line, and that filters know it by in every format.
const MessageKey = "message"

// lineRules is what the field filter does to the line. A record's own `message` is searched in the same way,
// since a consumer cannot tell the two apart.
type lineRules struct {
	key string // This is line_key.

	line          selection
	besideMessage selection // This is for the line of a record that has its own `message`.
	message       selection

	required []requiredText // These come from all the patterns that may match inside a line.
}

func newLineRules(record *selection, lineKey string) *lineRules {
	// Merge_Log copies a line's fields to the record, so what is excluded there has to go from the line too.
	// An included field does not bring the line with it: include_fields has to name the line.
	exclusions := selection{patterns: slices.DeleteFunc(slices.Clone(record.patterns), isInclusion)}
	named := func(from *selection, name string) selection {
		var scratch Filter
		return scratch.selectEntry(from, []byte(name), noIndex, msgpack.Map)
	}
	byKey, asMessage := named(record, lineKey), named(record, MessageKey)
	rules := &lineRules{
		key:           lineKey,
		line:          union(exclusions, byKey, asMessage),
		besideMessage: union(exclusions, byKey, named(&exclusions, MessageKey)),
		message:       union(exclusions, asMessage),
	}
	for _, p := range slices.Concat(rules.line.patterns, rules.besideMessage.patterns, rules.message.patterns) {
		if !slices.Contains(rules.required, p.required) {
			rules.required = append(rules.required, p.required)
		}
	}
	return rules
}

// ReadsLines reports whether the text of a line can decide what the filter does.
func (r *Rules) ReadsLines() bool { return r.lines != nil }

// IsLineName reports, for rules that read lines, whether a top-level field of this name is taken for a line.
func (r *Rules) IsLineName(name []byte) bool { return r.lines.isLineName(name) }

// MayMatchInside reports, for rules that read lines, whether a line may be treated as more than plain text.
func (r *Rules) MayMatchInside(line []byte) bool { return r.lines.mayMatchInside(line) }

func isInclusion(p *pattern) bool { return p.action == include }

// union is the selection for a line that answers to several names.
func union(selections ...selection) (all selection) {
	for _, s := range selections {
		all.included, all.excluded = all.included || s.included, all.excluded || s.excluded
		all.patterns = append(all.patterns, s.patterns...)
	}
	if all.included {
		all.patterns = slices.DeleteFunc(all.patterns, isInclusion)
	} else if !slices.ContainsFunc(all.patterns, isInclusion) {
		all.patterns = nil
	}
	return all
}

func (r *lineRules) isLineName(name []byte) bool {
	return string(name) == r.key || string(name) == MessageKey
}

func (r *lineRules) selectionFor(name []byte, recordHasMessage bool) *selection {
	switch {
	case string(name) == MessageKey:
		return &r.message
	case recordHasMessage:
		return &r.besideMessage
	default:
		return &r.line
	}
}

// mayMatchInside is a quick test that spares most lines from being parsed.
func (r *lineRules) mayMatchInside(line []byte) bool {
	if len(r.required) == 0 || !startsWith(skipToObject(line), '{') {
		return false
	}
	text := byteview.String(line)
	for _, n := range r.required {
		if n.isIn(text) {
			return true
		}
	}
	return strings.Contains(text, `\u`)
}

// filterLine returns what is left of a line, given and returned as msgpack.
func (f *Filter) filterLine(value []byte, s *selection) []byte {
	if s.keepsNothing() {
		return nil
	}
	line := msgpack.Payload(value)
	if !f.lines.mayMatchInside(line) {
		if s.included {
			return value
		}
		return nil
	}
	f.stack = f.stack[:0]
	f.line = f.rewriteLine(f.line[:0], line, s)
	start := len(f.values)
	switch {
	case len(f.line) == 0:
		return nil
	case bytes.Equal(f.line, line):
		return value
	case msgpack.KindOf(value) == msgpack.Binary:
		f.values = msgp.AppendBytes(f.values, f.line)
	default:
		f.values = msgp.AppendStringFromBytes(f.values, f.line)
	}
	return f.values[start:]
}
