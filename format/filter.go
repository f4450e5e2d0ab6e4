package format

import (
	"encoding/binary"
	"strings"
)

// rule is one pattern of the field filter.
type rule struct {
	exclude  bool
	onlyMaps bool // headers_key removes its field only if that really held headers
}

// cursor is a rule that has matched the way so far, with the steps it has left.
type cursor struct {
	rule
	steps []step
}

// filter applies include_fields, exclude_fields and the removal of headers_key. It rewrites
// msgpack, so that every format gets the same filtered record.
type filter struct {
	roots       []cursor
	includesAll bool
	json        *jsonWriter

	stack  []cursor // the live cursors of each open container, outermost first
	fields []field
	values []byte // the values that were rewritten for the current record
}

func newFilter(cfg *Config, json *jsonWriter) filter {
	f := filter{includesAll: len(cfg.Include) == 0, json: json}
	for _, path := range cfg.Include {
		f.roots = append(f.roots, cursor{steps: path.steps})
	}
	for _, path := range cfg.Exclude {
		f.roots = append(f.roots, cursor{rule{exclude: true}, path.steps})
	}
	if cfg.HeadersKey != nil {
		f.roots = append(f.roots, cursor{rule{exclude: true, onlyMaps: true}, cfg.HeadersKey.steps})
	}
	return f
}

// apply returns the fields that belong in the value. They are valid until the next call.
func (f *filter) apply(fields []field) []field {
	if len(f.roots) == 0 {
		return fields
	}
	f.fields, f.values = f.fields[:0], f.values[:0]
	for i := range fields {
		if value := f.field(&fields[i]); len(value) > 0 {
			f.fields = append(f.fields, fields[i])
			f.fields[len(f.fields)-1].value = value
		}
	}
	return f.fields
}

// field returns what is left of a top-level field's value.
func (f *filter) field(from *field) []byte {
	m := from.memo
	if m != nil && m.hasFiltered {
		return m.filtered
	}
	f.stack = f.stack[:0]
	inner, included, excluded := f.advance(f.roots, from.name, -1, from.value, f.includesAll)
	switch {
	case excluded || !included && len(inner) == 0:
		return nil
	case len(inner) == 0:
		return from.value
	case m != nil:
		m.filtered, m.hasFiltered = f.rewrite(m.filtered[:0], from.value, inner, included), true
		return m.filtered
	default:
		start := len(f.values)
		f.values = f.rewrite(f.values, from.value, inner, included)
		return f.values[start:]
	}
}

// advance moves cursors past one key, or one index if that is not negative. It returns those that
// reach further into value, and whether value is included or excluded as a whole.
func (f *filter) advance(cursors []cursor, name []byte, index int, value []byte, included bool) (inner []cursor, in, out bool) {
	first := len(f.stack)
	key := viewString(name)
	for _, c := range cursors {
		next := &c.steps[0]
		for joined := range max(len(next.names), 1) {
			switch rest := c.steps[joined+1:]; {
			case !next.matches(joined, key, index):
			case len(rest) > 0:
				if isContainer(kindOf(value)) && (c.exclude || !included) {
					f.stack = append(f.stack, cursor{c.rule, rest})
				}
			case !c.exclude:
				included = true
			case !c.onlyMaps || kindOf(value) == kindMap:
				return nil, false, true
			}
		}
	}
	return f.stack[first:], included, false
}

func (s *step) matches(joined int, key string, index int) bool {
	switch {
	case s.names == nil:
		return index >= 0 && (s.index == index || s.index == anyIndex)
	case index >= 0:
		return s.names[joined] == string(wildcard)
	default:
		return matchWildcards(s.names[joined], key)
	}
}

func matchWildcards(pattern, key string) bool {
	star := strings.IndexByte(pattern, wildcard)
	if star < 0 {
		return pattern == key
	}
	key, ok := strings.CutPrefix(key, pattern[:star])
	for pattern = pattern[star+1:]; ok; pattern = pattern[star+1:] {
		if star = strings.IndexByte(pattern, wildcard); star < 0 {
			return strings.HasSuffix(key, pattern)
		}
		_, key, ok = strings.Cut(key, pattern[:star])
	}
	return false
}

// rewrite appends a container with only its surviving entries. It appends nothing for one that
// was entered in search of an included field and held none.
func (f *filter) rewrite(dst, container []byte, cursors []cursor, included bool) []byte {
	const array32, map32 = 0xdd, 0xdf
	start, isMap := len(dst), kindOf(container) == kindMap
	dst = append(dst, array32, 0, 0, 0, 0)
	if isMap {
		dst[start] = map32
	}
	count, body := header(container)
	kept, depth := 0, len(f.stack)
	for index := range count {
		var key, name, value []byte
		if isMap {
			key, body = cut(body)
			name, index = f.json.keyName(key), -1
		}
		value, body = cut(body)
		f.stack = f.stack[:depth]
		inner, in, out := f.advance(cursors, name, index, value, included)
		if out || !in && len(inner) == 0 {
			continue
		}
		before := len(dst)
		if dst = append(dst, key...); len(inner) == 0 {
			dst = append(dst, value...)
		} else if dst = f.rewrite(dst, value, inner, in); len(dst) == before+len(key) {
			dst = dst[:before]
			continue
		}
		kept++
	}
	if kept == 0 && !included {
		return dst[:start]
	}
	binary.BigEndian.PutUint32(dst[start+1:], uint32(kept))
	return dst
}
