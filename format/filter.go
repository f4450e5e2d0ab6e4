package format

import (
	"encoding/binary"
	"slices"
)

// noIndex is the index of an entry in a map, which has a key instead.
const noIndex = -1

// selection is what the filter makes of one value.
type selection struct {
	included bool       // it stays, less what the patterns exclude inside it
	excluded bool       // it goes, even if it is included
	patterns []*pattern // those that may still match inside it
	depth    int        // how many maps and arrays it lies in
}

func (s *selection) keepsNothing() bool { return s.excluded || !s.included && len(s.patterns) == 0 }

// filterRules is the compiled field filter. A formatter's encoders share it.
type filterRules struct {
	record   selection
	metadata selection  // for event_metadata and event_group
	lines    *lineRules // nil unless include_fields or exclude_fields is set
}

// filter applies include_fields, exclude_fields and the removal of headers_key. It rewrites
// msgpack, so that every format gets the same filtered record.
type filter struct {
	filterRules
	json *jsonWriter

	stack  []*pattern // the patterns of each open container's selection, outermost first
	fields []field
	values []byte // the values that were rewritten for the current record
	line   []byte // the text of the line that is being rewritten
}

func newFilterRules(cfg *Config) filterRules {
	includesAll := len(cfg.Include) == 0
	f := filterRules{record: selection{included: includesAll}, metadata: selection{included: includesAll}}
	for act, paths := range [...][]*Path{include: cfg.Include, exclude: cfg.Exclude} {
		for _, path := range paths {
			f.record.patterns = append(f.record.patterns, compilePattern(path.steps, action(act)))
			f.metadata.patterns = append(f.metadata.patterns, metadataPatterns(path, action(act))...)
		}
	}
	if len(f.record.patterns) > 0 {
		f.lines = newLineRules(&f.record, cfg.LineKey)
	}
	if cfg.HeadersKey != nil {
		f.record.patterns = append(f.record.patterns, compilePattern(cfg.HeadersKey.steps, excludeMap))
	}
	return f
}

// apply returns the fields that belong in the value. They are valid until the next call.
func (f *filter) apply(fields []field) []field {
	if len(f.record.patterns) == 0 {
		return fields
	}
	f.fields, f.values = f.fields[:0], f.values[:0]
	hasMessage := f.lines != nil && find(fields, messageKey) >= 0
	for i := range fields {
		from := &fields[i]
		var value []byte
		if f.lines != nil && f.lines.isLineName(from.name) && isText(kindOf(from.value)) {
			value = f.filterLine(from.value, f.lines.selectionFor(from.name, hasMessage))
		} else {
			value = f.filterField(from)
		}
		if len(value) > 0 {
			f.fields = append(f.fields, *from)
			f.fields[len(f.fields)-1].value = value
		}
	}
	return f.fields
}

// filterField returns what is left of a top-level field's value.
func (f *filter) filterField(from *field) []byte {
	m := from.memo
	if m != nil && m.hasFiltered {
		return m.filtered
	}
	f.stack = f.stack[:0]
	s := f.selectEntry(&f.record, from.name, noIndex, kindOf(from.value))
	switch {
	case s.keepsNothing():
		return nil
	case len(s.patterns) == 0:
		return from.value
	case m != nil:
		m.filtered, _ = f.rewrite(m.filtered[:0], from.value, s)
		m.hasFiltered = !f.json.tooDeep // each record has to be flagged
		return m.filtered
	default:
		start := len(f.values)
		f.values, _ = f.rewrite(f.values, from.value, s)
		return f.values[start:]
	}
}

// selectEntry returns the selection for one entry of a container: the value of kind k at a key or an index.
func (f *filter) selectEntry(outer *selection, name []byte, index int, k kind) selection {
	first, key, included := len(f.stack), viewString(name), outer.included
	for _, p := range outer.patterns {
		if p.action == include && included {
			continue
		}
		for i := range p.moves {
			switch m := &p.moves[i]; {
			case !m.matches(key, index):
			case m.rest != nil:
				if isContainer(k) && !slices.Contains(f.stack[first:], m.rest) {
					f.stack = append(f.stack, m.rest)
				}
			case p.action == include:
				included = true
			case p.action == exclude || k == kindMap:
				return selection{excluded: true}
			}
		}
	}
	if len(f.stack) > first && outer.depth+1 >= maxDepth {
		// What cannot be searched must not be sent, not even in the dead letter that the record now becomes.
		f.json.tooDeep = true
		return selection{excluded: true}
	}
	return selection{included: included, patterns: f.stack[first:], depth: outer.depth + 1}
}

// rewrite appends the container at the start of src with only its surviving entries, and returns the rest of src.
// It appends nothing for one that was entered in search of an included field and held none.
func (f *filter) rewrite(dst, src []byte, s selection) (out, rest []byte) {
	const array32, map32 = 0xdd, 0xdf
	start, isMap := len(dst), kindOf(src) == kindMap
	dst = append(dst, array32, 0, 0, 0, 0)
	if isMap {
		dst[start] = map32
	}
	count, rest := header(src)
	kept, stacked := 0, len(f.stack)
	for index := range count {
		var key, name, value []byte
		if isMap {
			key, rest = cut(rest)
			name, index = f.json.keyName(key), noIndex
		}
		f.stack = f.stack[:stacked]
		entry := f.selectEntry(&s, name, index, kindOf(rest))
		before := len(dst)
		dst = append(dst, key...)
		switch {
		case entry.keepsNothing():
			_, rest = cut(rest)
		case len(entry.patterns) == 0:
			value, rest = cut(rest)
			dst = append(dst, value...)
		default:
			dst, rest = f.rewrite(dst, rest, entry)
		}
		if len(dst) == before+len(key) {
			dst = dst[:before]
		} else {
			kept++
		}
	}
	if kept == 0 && !s.included {
		return dst[:start], rest
	}
	binary.BigEndian.PutUint32(dst[start+1:], uint32(kept))
	return dst, rest
}
