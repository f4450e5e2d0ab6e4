package format

import (
	"bytes"
	"strconv"
	"strings"

	"kafka_go/format/byteview"
	"kafka_go/format/chunk"
	"kafka_go/format/jsonenc"
	"kafka_go/format/msgpack"
)

// Flattened is Nested with dotted keys in place of nested maps.
var Flattened = &Kind{
	Name:       "flattened",
	Settings:   []SettingGroup{metaSettings, filterSettings},
	OwnFields:  metaFields,
	newEncoder: newFlattenedEncoder,
}

func newFlattenedEncoder(w *worker) recordEncoder {
	e := newNestedEncoder(w)
	initial := keyState{top: siblings{dotted: strings.Contains(e.time.key, ".")}}
	e.members.flat = &flattener{json: &w.record.json, allowance: &w.allowance, initial: initial}
	return withStyle(w, e)
}

// flattener writes fields with dotted keys.
type flattener struct {
	json      *jsonenc.Writer
	allowance *allowance
	initial   keyState // This is the state before a record's first field.

	keyState
	prefix  []byte // These are the escaped keys above the current one, each followed by a dot.
	keys    []byteview.Span
	seen    jsonenc.KeySet
	scratch []byte
}

// keyState is what the keys so far say about collisions.
type keyState struct {
	top siblings
	// mayCollide is set when two paths below the top might have given the same dotted key.
	mayCollide bool
}

// siblings notes what is among the entries of one map. Keys can collide only where
// one that holds a dot sits beside one that was expanded.
type siblings struct{ dotted, expanded bool }

func (f *flattener) begin(state keyState) { f.prefix, f.keyState = f.prefix[:0], state }

// expands reports whether the first value of src becomes several members: a map with
// entries, or an array that holds a map or an array.
func expands(src []byte) bool {
	k := msgpack.KindOf(src)
	if !msgpack.IsContainer(k) {
		return false
	}
	count, body := msgpack.Header(src)
	if k == msgpack.Map {
		return count > 0
	}
	for range count {
		if msgpack.IsContainer(msgpack.KindOf(body)) {
			return true
		}
		_, body = msgpack.Cut(body)
	}
	return false
}

// appendField appends the members that a top-level field flattens to. A map that repeats is encoded once per chunk.
func (f *flattener) appendField(dst []byte, object *jsonenc.Object, name, value []byte, m *chunk.RepeatedMap) []byte {
	if m == nil || !expands(value) {
		dst, _ = f.appendEntry(dst, object, &f.top, name, value, 1)
		return dst
	}
	start, repeated := len(dst), f.allowance.repeated
	if len(m.Encoded) > 0 {
		if !f.allowance.repeat(m.RepeatedKeyBytes) {
			return dst
		}
		dst = jsonenc.AppendEscaped(append(dst, '"'), name)
		f.json.Note(object, name, start+1, start+1, len(dst))
		f.top.expanded, f.mayCollide = true, f.mayCollide || m.KeysMayCollide
		return append(dst[:start], m.Encoded...)
	}
	dst, _ = f.appendEntry(dst, object, &f.top, name, value, 1)
	if !f.json.TooDeep && !f.allowance.exceeded {
		m.Encoded, m.KeysMayCollide = append(m.Encoded, dst[start:]...), f.mayCollide || f.top.dotted
		m.RepeatedKeyBytes = f.allowance.repeated - repeated
	}
	return dst
}

// appendEntry appends the members that one entry of object flattens to, and returns the rest of src.
// They all start with the entry's dotted key, so to DropRepeats they are one member.
func (f *flattener) appendEntry(dst []byte, object *jsonenc.Object, among *siblings, name, src []byte,
	depth int) (out, rest []byte) {
	if !f.allowance.repeat(len(f.prefix)) {
		_, rest = msgpack.Cut(src)
		return dst, rest
	}
	start, outer := len(dst), len(f.prefix)
	dst = append(dst, '"')
	if outer > 0 {
		dst = append(dst, f.prefix...)
	}
	dst = jsonenc.AppendEscaped(dst, name)
	f.json.Note(object, name, start+1, start+1+outer, len(dst))
	among.dotted = among.dotted || bytes.IndexByte(name, '.') >= 0
	if !msgpack.IsContainer(msgpack.KindOf(src)) || depth >= msgpack.MaxDepth || !expands(src) {
		dst, rest = f.json.Value(append(dst, '"', ':'), src, depth)
		return append(dst, ','), rest
	}
	among.expanded = true
	f.prefix = append(append(f.prefix, dst[start+1+outer:]...), '.')
	dst, rest = f.appendEntries(dst[:start], src, depth+1)
	f.prefix = f.prefix[:outer]
	return dst, rest
}

func (f *flattener) appendEntries(dst, src []byte, depth int) (out, rest []byte) {
	var among siblings
	var digits [20]byte
	object := f.json.OpenObject()
	count, body := msgpack.Header(src)
	for i := range count {
		var name []byte
		if msgpack.KindOf(src) == msgpack.Map {
			name, body = f.json.CutKey(body)
		} else {
			name = strconv.AppendInt(digits[:0], int64(i), 10)
		}
		dst, body = f.appendEntry(dst, &object, &among, name, body, depth)
	}
	f.mayCollide = f.mayCollide || among.dotted && among.expanded
	if f.allowance.exceeded {
		object.KeepRepeats()
	}
	return f.json.DropRepeats(dst, &object), body
}

// separateCollisions renames the second and later members with one key to key_2, key_3.
func (f *flattener) separateCollisions(dst []byte, valueStart int) []byte {
	seen := &f.seen
	if f.allowance.exceeded || !f.mayCollide && (!f.top.dotted || !f.top.expanded) {
		return dst
	}
	f.keys = jsonenc.AppendKeySpans(f.keys[:0], dst, valueStart)
	seen.Reset(len(f.keys))
	repeats := f.keys[:0]
	for _, key := range f.keys {
		if _, added := seen.Add(dst, key.Start, key.End); !added {
			repeats = append(repeats, key)
		}
	}
	if len(repeats) == 0 {
		return dst
	}
	// New names are tried out past the end of the value, where the set can refer to them.
	end, copied, renamed := len(dst), valueStart, f.scratch[:0]
	for _, key := range repeats {
		original, _ := seen.Add(dst, key.Start, key.End)
		at := len(dst)
		for added := false; !added; {
			original.Repeats++
			dst = append(append(dst[:at], dst[key.Start:key.End]...), '_')
			dst = strconv.AppendInt(dst, int64(original.Repeats+1), 10)
			_, added = seen.Add(dst, at, len(dst))
		}
		renamed, copied = append(append(renamed, dst[copied:key.Start]...), dst[at:]...), key.End
	}
	f.scratch = append(renamed, dst[copied:end]...)
	return append(dst[:valueStart], f.scratch...)
}
