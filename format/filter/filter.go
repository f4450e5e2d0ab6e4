// Package filter applies include_fields, exclude_fields and the removal of headers_key.
// It rewrites msgpack, so that every format gets the same filtered record.
package filter

import (
	"encoding/binary"
	"slices"

	"kafka_go/format/byteview"
	"kafka_go/format/chunk"
	"kafka_go/format/expr"
	"kafka_go/format/jsonenc"
	"kafka_go/format/msgpack"
)

// noIndex is the index of an entry in a map, which has a key instead.
const noIndex = -1

// selection is what the filter makes of one value.
type selection struct {
	included bool       // It stays, less what the patterns exclude inside it.
	excluded bool       // It goes, even if it is included.
	patterns []*pattern // These may still match inside it.
	depth    int        // It lies inside this many maps and arrays.
}

func (s *selection) keepsNothing() bool { return s.excluded || !s.included && len(s.patterns) == 0 }

// Config says what to filter.
type Config struct {
	Include, Exclude []*expr.Path
	HeadersKey       *expr.Path // This field is removed if it is a map.
	LineKey          string
}

// Rules is a compiled Config. Many filters may share it.
type Rules struct {
	record   selection
	metadata selection  // This is for event_metadata and event_group.
	lines    *lineRules // It is nil unless include_fields or exclude_fields is set.
}

// Filter applies Rules to one record at a time.
type Filter struct {
	Rules
	json *jsonenc.Writer

	stack  []*pattern // These are the patterns of each open container's selection, outermost first.
	fields []chunk.Field
	values []byte // These are the values that were rewritten for the current record.
	line   []byte // This is the text of the line that is being rewritten.
}

// New returns a filter that names keys with json, and reports there a record that is too deep to search.
func New(rules Rules, json *jsonenc.Writer) Filter { return Filter{Rules: rules, json: json} }

// Compile prepares the rules.
func Compile(cfg Config) Rules {
	includesAll := len(cfg.Include) == 0
	f := Rules{record: selection{included: includesAll}, metadata: selection{included: includesAll}}
	for act, paths := range [...][]*expr.Path{include: cfg.Include, exclude: cfg.Exclude} {
		for _, path := range paths {
			f.record.patterns = append(f.record.patterns, compilePattern(path.Steps, action(act)))
			f.metadata.patterns = append(f.metadata.patterns, metadataPatterns(path, action(act))...)
		}
	}
	if len(f.record.patterns) > 0 {
		f.lines = newLineRules(&f.record, cfg.LineKey)
	}
	if cfg.HeadersKey != nil {
		f.record.patterns = append(f.record.patterns, compilePattern(cfg.HeadersKey.Steps, excludeMap))
	}
	return f
}

// Apply returns the fields that belong in the value. They are valid until the next call.
func (f *Filter) Apply(fields []chunk.Field) []chunk.Field {
	if len(f.record.patterns) == 0 {
		return fields
	}
	f.fields, f.values = f.fields[:0], f.values[:0]
	hasMessage := f.lines != nil && chunk.Find(fields, MessageKey) >= 0
	for i := range fields {
		from := &fields[i]
		var value []byte
		if f.lines != nil && f.lines.isLineName(from.Name) && msgpack.IsText(msgpack.KindOf(from.Value)) {
			value = f.filterLine(from.Value, f.lines.selectionFor(from.Name, hasMessage))
		} else {
			value = f.filterField(from)
		}
		if len(value) > 0 {
			f.fields = append(f.fields, *from)
			f.fields[len(f.fields)-1].Value = value
		}
	}
	return f.fields
}

// ApplyToMetadata returns what is left of an event's metadata or group, which the value would have under name.
// That is a map with entries, or nil. If it has to be rewritten, it is kept in storage.
func (f *Filter) ApplyToMetadata(storage *[]byte, name, source []byte) []byte {
	return f.applyAt(storage, [][]byte{name}, source)
}

// filterField returns what is left of a top-level field's value.
func (f *Filter) filterField(from *chunk.Field) []byte {
	m := from.Repeated
	if m != nil && m.HasFiltered {
		return m.Filtered
	}
	f.stack = f.stack[:0]
	s := f.selectEntry(&f.record, from.Name, noIndex, msgpack.KindOf(from.Value))
	switch {
	case s.keepsNothing():
		return nil
	case len(s.patterns) == 0:
		return from.Value
	case m != nil:
		m.Filtered, _ = f.rewrite(m.Filtered[:0], from.Value, s)
		m.HasFiltered = !f.json.TooDeep // Each record has to be flagged.
		return m.Filtered
	default:
		start := len(f.values)
		f.values, _ = f.rewrite(f.values, from.Value, s)
		return f.values[start:]
	}
}

// selectEntry returns the selection for one entry of a container: the value of kind k at a key or an index.
func (f *Filter) selectEntry(outer *selection, name []byte, index int, k msgpack.Kind) selection {
	first, key, included := len(f.stack), byteview.String(name), outer.included
	for _, p := range outer.patterns {
		if p.action == include && included {
			continue
		}
		for i := range p.matchers {
			switch m := &p.matchers[i]; {
			case !m.matches(key, index):
			case m.rest != nil:
				if msgpack.IsContainer(k) && !slices.Contains(f.stack[first:], m.rest) {
					f.stack = append(f.stack, m.rest)
				}
			case p.action == include:
				included = true
			case p.action == exclude || k == msgpack.Map:
				return selection{excluded: true}
			}
		}
	}
	if len(f.stack) > first && outer.depth+1 >= msgpack.MaxDepth {
		// What cannot be searched must not be sent, not even in the dead letter that the record now becomes.
		f.json.TooDeep = true
		return selection{excluded: true}
	}
	return selection{included: included, patterns: f.stack[first:], depth: outer.depth + 1}
}

// rewrite appends the container at the start of src with only its surviving entries, and returns the rest of src.
// It appends nothing for one that was entered in search of an included field and held none.
func (f *Filter) rewrite(dst, src []byte, s selection) (out, rest []byte) {
	const array32, map32 = 0xdd, 0xdf
	start, isMap := len(dst), msgpack.KindOf(src) == msgpack.Map
	dst = append(dst, array32, 0, 0, 0, 0)
	if isMap {
		dst[start] = map32
	}
	count, rest := msgpack.Header(src)
	survivors, stacked := 0, len(f.stack)
	for index := range count {
		var key, name, value []byte
		if isMap {
			key, rest = msgpack.Cut(rest)
			name, index = f.json.KeyName(key), noIndex
		}
		f.stack = f.stack[:stacked]
		entry := f.selectEntry(&s, name, index, msgpack.KindOf(rest))
		before := len(dst)
		dst = append(dst, key...)
		switch {
		case entry.keepsNothing():
			_, rest = msgpack.Cut(rest)
		case len(entry.patterns) == 0:
			value, rest = msgpack.Cut(rest)
			dst = append(dst, value...)
		default:
			dst, rest = f.rewrite(dst, rest, entry)
		}
		if len(dst) == before+len(key) {
			dst = dst[:before]
		} else {
			survivors++
		}
	}
	if survivors == 0 && !s.included {
		return dst[:start], rest
	}
	binary.BigEndian.PutUint32(dst[start+1:], uint32(survivors))
	return dst, rest
}
