package protobuf

import (
	"kafka_go/format/msgpack"
	"kafka_go/format/schema"
)

// tagged is a field's tag, and one value.
type tagged struct {
	tag       []byte
	inner     schema.Type
	omitsZero bool // Readers cannot tell a zero in this field from its absence.
}

func (t *tagged) Shortcut() (schema.Shortcut, bool) {
	shortcut, ok := schema.ShortcutOf(t.inner, t.tag)
	shortcut.NotForZeros = t.omitsZero
	return shortcut, ok
}

func (t *tagged) Append(w *schema.Writer, dst, value []byte) []byte {
	out := t.inner.Append(w, append(dst, t.tag...), value)
	if t.omitsZero && schema.AllZeros(out[len(dst)+len(t.tag):]) {
		return out[:len(dst)]
	}
	return out
}

// maxNesting is one less than the readers for Java, C++ and Python allow. A Timestamp may be the last.
const maxNesting = 99

// mayNest reports whether one more message may be opened, and refuses the record if not.
func mayNest(w *schema.Writer) bool {
	if w.Nesting() >= maxNesting {
		w.RefuseBecause("needs 100 levels of messages, which is as deep as Protobuf's readers go")
	}
	return !w.Failed()
}

// embedded is a message inside another: its length, and its content.
type embedded struct{ content schema.Type }

func (e *embedded) Append(w *schema.Writer, dst, value []byte) []byte {
	if !mayNest(w) {
		return dst
	}
	return w.Close(e.content.Append(w, w.Open(dst), value))
}

// group is proto2's older form of that: its content, and a tag that ends it.
type group struct {
	content schema.Type
	endTag  []byte
}

func (g *group) Append(w *schema.Writer, dst, value []byte) []byte {
	return append(g.content.Append(w, dst, value), g.endTag...)
}

// repeated is a tag for each element, or else one tag and length for them all.
type repeated struct {
	packedTag []byte
	element   schema.Type
}

func (r *repeated) Append(w *schema.Writer, dst, value []byte) []byte {
	if msgpack.KindOf(value) != msgpack.Array {
		w.Refuse(value, "an array")
		return dst
	}
	count, body := msgpack.Header(value)
	packed := r.packedTag != nil && count > 0
	if packed {
		dst = w.Open(append(dst, r.packedTag...))
	}
	for i := 0; i < count && !w.Failed(); i++ {
		value, body = msgpack.Cut(body)
		dst = w.AppendElement(dst, r.element, i, value)
	}
	if packed {
		return w.Close(dst)
	}
	return dst
}

// mapField is a message for each entry, with the key as field 1 and the value as field 2.
type mapField struct {
	tag        []byte
	key, value *tagged
}

func (m *mapField) Append(w *schema.Writer, dst, value []byte) []byte {
	if msgpack.KindOf(value) != msgpack.Map {
		w.Refuse(value, "a map")
		return dst
	}
	members := w.Members(value)
	for i := 0; i < len(members) && mayNest(w); i++ {
		name := members[i].Name
		if dst = w.Open(append(dst, m.tag...)); m.key.inner == schema.String {
			dst = w.AppendString(append(dst, m.key.tag...), name)
		} else if dst = m.key.Append(w, dst, w.AsValue(name)); w.Failed() {
			w.RefuseBecause("has a key that does not fit the type of the map's keys")
		}
		dst = w.Close(w.AppendMember(dst, m.value, name, members[i].Value))
	}
	w.Release(members)
	return dst
}
