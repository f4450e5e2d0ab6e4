package format

import (
	"bytes"
	"strconv"
)

// flattener is the state for writing one record with dotted keys.
type flattener struct {
	start  int    // of the value in the output
	prefix []byte // the escaped keys above the current one, each followed by a separator
	top    siblings
	// mayCollide is set when two paths might have given the same dotted key.
	mayCollide bool
	keys       []span
}

// siblings notes what is among the entries of one map. Keys can collide only where
// one that holds a dot sits beside one that was expanded.
type siblings struct{ dotted, expanded bool }

func (f *flattener) begin(top siblings) {
	f.prefix, f.top, f.mayCollide = f.prefix[:0], top, false
}

// expands reports whether the first value of src becomes several members: a map with
// entries, or an array that holds a map or an array.
func expands(src []byte) bool {
	k := kindOf(src)
	if !isContainer(k) {
		return false
	}
	count, body := header(src)
	if k == kindMap {
		return count > 0
	}
	for range count {
		if isContainer(kindOf(body)) {
			return true
		}
		_, body = cut(body)
	}
	return false
}

func (e *encoder) appendFlatField(dst []byte, object *object, name, value []byte, m *memo) []byte {
	flat := &e.flat
	if m == nil || !expands(value) {
		dst, _ = e.appendFlat(dst, object, &flat.top, name, value, 1)
		return dst
	}
	start, repeated := len(dst), e.allowance.repeated
	if len(m.member) > 0 {
		if !e.allowance.repeat(m.repeated) {
			return dst
		}
		dst = appendEscaped(append(dst, '"'), name)
		e.json.note(object, name, start+1, start+1, len(dst))
		flat.top.expanded, flat.mayCollide = true, flat.mayCollide || m.mayCollide
		return append(dst[:start], m.member...)
	}
	dst, _ = e.appendFlat(dst, object, &flat.top, name, value, 1)
	if !e.json.tooDeep && !e.allowance.exceeded {
		m.member, m.mayCollide = append(m.member, dst[start:]...), flat.mayCollide || flat.top.dotted
		m.repeated = e.allowance.repeated - repeated
	}
	return dst
}

// appendFlat appends the members that one entry of object flattens to, and returns the rest of src.
// They all start with the entry's dotted key, so to dropRepeats they are one member.
func (e *encoder) appendFlat(dst []byte, object *object, among *siblings, name, src []byte, depth int) (out, rest []byte) {
	flat := &e.flat
	if !e.allowance.repeat(len(flat.prefix)) {
		_, rest = cut(src)
		return dst, rest
	}
	start, outer := len(dst), len(flat.prefix)
	if dst = append(dst, '"'); outer > 0 {
		dst = append(dst, flat.prefix...)
	}
	dst = appendEscaped(dst, name)
	e.json.note(object, name, start+1, start+1+outer, len(dst))
	among.dotted = among.dotted || bytes.IndexByte(name, '.') >= 0
	if !isContainer(kindOf(src)) || depth >= maxDepth || !expands(src) {
		dst, rest = e.json.value(append(dst, '"', ':'), src, depth)
		return append(dst, ','), rest
	}
	among.expanded = true
	flat.prefix = append(append(flat.prefix, dst[start+1+outer:]...), '.')
	dst, rest = e.appendFlatEntries(dst[:start], src, depth+1)
	flat.prefix = flat.prefix[:outer]
	return dst, rest
}

func (e *encoder) appendFlatEntries(dst, src []byte, depth int) (out, rest []byte) {
	var among siblings
	var digits [20]byte
	object := e.json.openObject()
	count, body := header(src)
	for i := range count {
		var name []byte
		if kindOf(src) == kindMap {
			name, body = e.json.cutKey(body)
		} else {
			name = strconv.AppendInt(digits[:0], int64(i), 10)
		}
		dst, body = e.appendFlat(dst, &object, &among, name, body, depth)
	}
	e.flat.mayCollide = e.flat.mayCollide || among.dotted && among.expanded
	object.suspect = object.suspect && !e.allowance.exceeded // its members may be missing
	return e.json.dropRepeats(dst, &object), body
}

// separateCollisions renames the second and later members with one key to key_2, key_3.
func (e *encoder) separateCollisions(dst []byte) []byte {
	flat, seen := &e.flat, &e.json.seen
	if e.allowance.exceeded || !flat.mayCollide && (!flat.top.dotted || !flat.top.expanded) {
		return dst
	}
	flat.keys = appendKeySpans(flat.keys[:0], dst, flat.start)
	seen.reset(len(flat.keys))
	repeats := flat.keys[:0]
	for _, key := range flat.keys {
		if _, added := seen.add(dst, key.start, key.end); !added {
			repeats = append(repeats, key)
		}
	}
	if len(repeats) == 0 {
		return dst
	}
	// New names are tried out past the end of the value, where the set can refer to them.
	end, copied, renamed := len(dst), flat.start, e.scratch[:0]
	for _, key := range repeats {
		original, _ := seen.add(dst, key.start, key.end)
		at := len(dst)
		for added := false; !added; {
			original.repeats++
			dst = append(append(dst[:at], dst[key.start:key.end]...), '_')
			dst = strconv.AppendInt(dst, int64(original.repeats+1), 10)
			_, added = seen.add(dst, at, len(dst))
		}
		renamed, copied = append(append(renamed, dst[copied:key.start]...), dst[at:]...), key.end
	}
	e.scratch = append(renamed, dst[copied:end]...)
	return append(dst[:flat.start], e.scratch...)
}

// appendKeySpans lists the keys of the flat, compact JSON object at text[start:].
func appendKeySpans(keys []span, text []byte, start int) []span {
	for at := start; at < len(text); at++ {
		if text[at] == '"' {
			end := stringEnd(text, at)
			if text[end] == ':' {
				keys = append(keys, span{at + 1, end - 1})
			}
			at = end - 1
		}
	}
	return keys
}
