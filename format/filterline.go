package format

import (
	"bytes"
	"slices"
	"strings"

	"github.com/tinylib/msgp/msgp"
)

// messageKey is the name that the nested formats give the line, and that filters know it by in every format.
const messageKey = "message"

// lineRules is what the field filter does to the line. A record's own `message` is searched in the same way,
// since a consumer cannot tell the two apart.
type lineRules struct {
	key string // line_key

	line          selection
	besideMessage selection // for the line of a record that has its own `message`
	message       selection

	needles []needle // of all the patterns that may match inside a line
}

func newLineRules(record *selection, lineKey string) *lineRules {
	// Merge_Log copies a line's fields to the record, so what is excluded there has to go from the line too.
	// An included field does not bring the line with it: include_fields has to name the line.
	exclusions := selection{patterns: slices.DeleteFunc(slices.Clone(record.patterns), isInclusion)}
	named := func(from *selection, name string) selection {
		var scratch filter
		return scratch.selectEntry(from, []byte(name), noIndex, kindMap)
	}
	byKey, asMessage := named(record, lineKey), named(record, messageKey)
	rules := &lineRules{
		key:           lineKey,
		line:          union(exclusions, byKey, asMessage),
		besideMessage: union(exclusions, byKey, named(&exclusions, messageKey)),
		message:       union(exclusions, asMessage),
	}
	for _, p := range slices.Concat(rules.line.patterns, rules.besideMessage.patterns, rules.message.patterns) {
		if !slices.Contains(rules.needles, p.needle) {
			rules.needles = append(rules.needles, p.needle)
		}
	}
	return rules
}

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
	return string(name) == r.key || string(name) == messageKey
}

func (r *lineRules) selectionFor(name []byte, recordHasMessage bool) *selection {
	switch {
	case string(name) == messageKey:
		return &r.message
	case recordHasMessage:
		return &r.besideMessage
	default:
		return &r.line
	}
}

// mayMatchInside is a quick test that spares most lines from being parsed.
func (r *lineRules) mayMatchInside(line []byte) bool {
	if len(r.needles) == 0 || !startsWith(skipToObject(line), '{') {
		return false
	}
	text := viewString(line)
	for _, n := range r.needles {
		if n.isIn(text) {
			return true
		}
	}
	return strings.Contains(text, `\u`)
}

// filterLine returns what is left of a line, given and returned as msgpack.
func (f *filter) filterLine(value []byte, s *selection) []byte {
	if s.keepsNothing() {
		return nil
	}
	line := payload(value)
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
	case kindOf(value) == kindBinary:
		f.values = msgp.AppendBytes(f.values, f.line)
	default:
		f.values = msgp.AppendStringFromBytes(f.values, f.line)
	}
	return f.values[start:]
}

// lineFitsShape reports whether the filter treats the current record's line as it does plain text. A shape's
// stencils and roles are worked out for plain text, so they hold for no other record.
func (e *encoder) lineFitsShape() bool {
	rules, shape := e.filter.lines, e.record.shape
	if shape.lines == nil {
		shape.lines = []extent{}
		for _, f := range e.reader.fields() {
			if rules.isLineName(f.name) && !isContainer(kindOf(f.value)) {
				shape.lines = append(shape.lines, e.record.extentOf(f.value))
			}
		}
	}
	for _, at := range shape.lines {
		if line, isLine := stringOf(e.record.part(at)); !isLine || rules.mayMatchInside(line) {
			return false
		}
	}
	return true
}
