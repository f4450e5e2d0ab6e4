// Package dots replaces the dots in keys with underscores, for replace_dots.
//
// Elasticsearch reads a dot as a step into an object, so it refuses a record with both `app` and `app.kubernetes.io`.
// Where the new key is taken, it gets _2, _3 and so on. A key that had no dot always keeps its name.
package dots

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tinylib/msgp/msgp"

	"kafka_go/format/byteview"
	"kafka_go/format/chunk"
	"kafka_go/format/jsonenc"
	"kafka_go/format/msgpack"
)

// Replace returns what one key becomes, if it collides with none.
func Replace(name string) string { return strings.ReplaceAll(name, ".", "_") }

// Replacer holds only scratch space, reused between records.
type Replacer struct {
	json *jsonenc.Writer

	fields []chunk.Field
	values []byte // These are the values that were rewritten for the current record.

	keys    []key  // These belong to the maps now open, outermost first.
	renamed []key  // These are the keys to replace in the current value.
	names   []byte // This holds the names of the maps that have dots, both old and new.
	seen    jsonenc.KeySet
}

// key is one key of a map.
type key struct {
	name    []byte
	at      byteview.Span // This locates its msgpack in the value.
	newName []byte        // It is nil if the name has no dot.
}

// New returns a replacer that names keys with json.
func New(json *jsonenc.Writer) *Replacer { return &Replacer{json: json} }

// InFields returns the fields with new names and values. Each Key is left as it is in the chunk.
// The result is valid until the next call.
func (r *Replacer) InFields(fields []chunk.Field) []chunk.Field {
	r.fields, r.values, r.names, r.keys = append(r.fields[:0], fields...), r.values[:0], r.names[:0], r.keys[:0]
	for i := range fields {
		r.keys = append(r.keys, key{name: fields[i].Name})
	}
	r.rename(r.keys)
	for i := range r.fields {
		f := &r.fields[i]
		if r.keys[i].newName != nil {
			// What is cached for a repeated map may hold its name, which now depends on the record's other keys.
			f.Name, f.Repeated = r.keys[i].newName, nil
		}
		if msgpack.IsContainer(msgpack.KindOf(f.Value)) {
			r.values, f.Value = r.rewrite(r.values, f.Value)
		}
	}
	return r.fields
}

// InMap returns a map, or nil, with its keys replaced. If it has to be rewritten, it is kept in storage.
func (r *Replacer) InMap(storage *[]byte, value []byte) []byte {
	if value != nil {
		names := len(r.names)
		*storage, value = r.rewrite((*storage)[:0], value)
		r.names = r.names[:names]
	}
	return value
}

// rewrite returns the value with its keys replaced. If any was, the result has been appended to dst.
func (r *Replacer) rewrite(dst, value []byte) (out, result []byte) {
	r.renamed = r.renamed[:0]
	r.walk(value, 0, 1)
	if len(r.renamed) == 0 {
		return dst, value
	}
	slices.SortFunc(r.renamed, func(a, b key) int { return cmp.Compare(a.at.Start, b.at.Start) })
	start, copied := len(dst), 0
	for _, k := range r.renamed {
		dst = msgp.AppendStringFromBytes(append(dst, value[copied:k.at.Start]...), k.newName)
		copied = k.at.End
	}
	dst = append(dst, value[copied:]...)
	return dst, dst[start:]
}

// walk notes the keys to replace in the item that starts at value[at], and returns where that ends.
func (r *Replacer) walk(value []byte, at, depth int) (end int) {
	kind := msgpack.KindOf(value[at:])
	if !msgpack.IsContainer(kind) || depth >= msgpack.MaxDepth {
		return at + msgpack.SizeOf(value[at:])
	}
	count, body := msgpack.Header(value[at:])
	at = len(value) - len(body)
	first := len(r.keys)
	for range count {
		if kind == msgpack.Map {
			name, rest := r.json.CutKey(value[at:])
			keyEnd := len(value) - len(rest)
			r.keys, at = append(r.keys, key{name: name, at: byteview.Span{Start: at, End: keyEnd}}), keyEnd
		}
		at = r.walk(value, at, depth+1)
	}
	r.rename(r.keys[first:])
	for _, k := range r.keys[first:] {
		if k.newName != nil {
			r.renamed = append(r.renamed, k)
		}
	}
	r.keys = r.keys[:first]
	return at
}

func hasDot(k key) bool { return bytes.IndexByte(k.name, '.') >= 0 }

// rename sets the new names of one map's keys. A key that is repeated gets the same one each time.
func (r *Replacer) rename(keys []key) {
	if !slices.ContainsFunc(keys, hasDot) {
		return
	}
	r.seen.Reset(2 * len(keys))
	r.names = append(r.names, 0) // The set cannot hold an empty name at the very start.
	for _, k := range keys {
		if !hasDot(k) {
			r.add(k.name)
		}
	}
	for i := range keys {
		if !hasDot(keys[i]) {
			continue
		}
		// An old name has a dot, so it is no new one. Its slot's count holds the index of its first key.
		slot, isFirst := r.add(keys[i].name)
		if isFirst {
			slot.Repeats, keys[i].newName = i, r.addFreeName(keys[i].name)
		} else {
			keys[i].newName = keys[slot.Repeats].newName
		}
	}
}

func (r *Replacer) add(name []byte) (slot *jsonenc.KeySlot, added bool) {
	r.names = append(r.names, name...)
	return r.seen.Add(r.names, len(r.names)-len(name), len(r.names))
}

// addFreeName returns name with its dots replaced, and with a number after it if that is taken.
func (r *Replacer) addFreeName(name []byte) []byte {
	start := len(r.names)
	for _, c := range name {
		if c == '.' {
			c = '_'
		}
		r.names = append(r.names, c)
	}
	end := len(r.names)
	wanted, added := r.seen.Add(r.names, start, end)
	for !added {
		wanted.Repeats++
		r.names = strconv.AppendInt(append(r.names[:end], '_'), int64(wanted.Repeats+1), 10)
		_, added = r.seen.Add(r.names, start, len(r.names))
	}
	return r.names[start:]
}
