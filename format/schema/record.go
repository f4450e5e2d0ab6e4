package schema

import (
	"slices"

	"kafka_go/format/byteview"
	"kafka_go/format/msgpack"
)

// Record is an Avro record, or the inside of a Protobuf message. It is written as its fields, one after the other.
type Record struct {
	// Wants completes the sentence "the schema wants …".
	Wants  string
	fields []*Field
	places map[string]place
}

// Field is one field of a Record.
type Field struct {
	Name string
	// Aliases are Avro's aliases, or Protobuf's JSON name.
	Aliases []string
	Type    Type

	// Missing is written if the record lacks the field, unless it is Required.
	Missing  []byte
	Required bool
	// Oneof names the group of which only one field may be set, if there is one.
	Oneof string

	TakesNull  bool // Otherwise a null counts as missing.
	TakesTime  bool // It has a timestamp type.
	TakesExtra bool // It can hold any map, and so can be the extra field.
}

// place is the field that a name stands for.
type place struct {
	field   int
	isAlias bool
}

// slot is the member that a field gets. Of several, it is the one with the highest rank.
type slot struct {
	member *Member
	rank   uint8
}

// SetFields completes a record. A field's type may refer to the record itself, so that has to exist first.
func (r *Record) SetFields(fields []*Field) {
	r.fields, r.places = fields, map[string]place{}
	for i, f := range fields {
		for _, alias := range f.Aliases {
			r.places[alias] = place{i, true}
		}
	}
	for i, f := range fields {
		r.places[f.Name] = place{i, false}
	}
}

// Field returns the field that answers to name, or nil.
func (r *Record) Field(name string) *Field {
	if p, found := r.places[name]; found {
		return r.fields[p.field]
	}
	return nil
}

// Append implements Type.
func (r *Record) Append(w *Writer, dst, value []byte) []byte {
	if msgpack.KindOf(value) != msgpack.Map {
		w.Refuse(value, r.Wants)
		return dst
	}
	members := w.Members(value)
	dst = r.AppendMembers(w, dst, members)
	w.Release(members)
	return dst
}

// AppendMembers is Append for a map that has been listed already.
func (r *Record) AppendMembers(w *Writer, dst []byte, members []Member) []byte {
	slots := r.match(w, members, -1)
	dst = appendFields(w, dst, r.fields, slots)
	w.slots = w.slots[:len(w.slots)-len(slots)]
	return dst
}

// AppendRoot appends a whole value. It may reorder members. If extra is not nil, that field takes whatever the
// schema does not name, at any depth.
func (r *Record) AppendRoot(w *Writer, dst []byte, members []Member, extra *Field) []byte {
	members, _ = w.separateRepeats(members)
	if w.hasExtra = extra != nil; extra == nil {
		return r.AppendMembers(w, dst, members)
	}
	at := r.places[extra.Name].field
	slots := r.match(w, members, at)
	dst = appendFields(w, dst, r.fields[:at], slots[:at])
	later, laterSlots := r.fields[at+1:], slots[at+1:]
	if slices.ContainsFunc(laterSlots, holdsContainer) {
		// The later fields may hold strays too, so they are written once just to find those.
		gaps := w.recording.count()
		dst = appendFields(w, dst, later, laterSlots)[:len(dst)]
		w.recording.forgetAfter(gaps)
	}
	dst = extra.appendExtra(w, dst)
	unplaced := len(w.strays)
	dst = appendFields(w, dst, later, laterSlots)
	w.strays = w.strays[:unplaced]
	return dst
}

func holdsContainer(s slot) bool {
	return s.member != nil && msgpack.IsContainer(msgpack.KindOf(s.member.Value))
}

// match returns a slot for each field. The members that get none become strays, as do those for the reserved field.
func (r *Record) match(w *Writer, members []Member, reserved int) []slot {
	start := len(w.slots)
	w.slots = slices.Grow(w.slots, len(r.fields))[:start+len(r.fields)]
	slots := w.slots[start:]
	clear(slots)
	for i := range members {
		p, found := r.places[string(members[i].Name)]
		if !found || p.field == reserved {
			w.addStray(members[i])
			continue
		}
		candidate, held := slot{member: &members[i]}, &slots[p.field]
		if members[i].Added {
			candidate.rank = 2
		} else if !p.isAlias {
			candidate.rank = 1
		}
		if held.member == nil || candidate.rank > held.rank {
			candidate, *held = *held, candidate
		}
		if candidate.member != nil {
			w.addStray(*candidate.member)
		}
	}
	return slots
}

func appendFields(w *Writer, dst []byte, fields []*Field, slots []slot) []byte {
	for i := 0; i < len(fields) && !w.Failed(); i++ {
		switch f, m := fields[i], slots[i].member; {
		case m == nil && f.Required:
			w.path = append(w.path, pathStep{name: byteview.Bytes(f.Name), index: -1})
			w.RefuseBecause("is missing, and the schema gives it no default")
		case m == nil:
			if dst = append(dst, f.Missing...); len(dst) > w.end {
				w.misfit.problem = tooLarge
			}
		case f.Oneof != "" && f.isSetBy(m) && isOneofSet(w, f.Oneof, fields[:i], slots):
			w.path = append(w.path, pathStep{name: m.Name, index: -1})
			w.RefuseBecause("is set together with another field of the oneof " + f.Oneof)
		default:
			dst = w.AppendMember(dst, f, m.Name, m.Value)
		}
	}
	return dst
}

// isOneofSet looks among the earlier fields. Those of one oneof are always declared together.
func isOneofSet(w *Writer, oneof string, earlier []*Field, slots []slot) bool {
	for i := len(earlier) - 1; i >= 0 && earlier[i].Oneof == oneof; i-- {
		if slots[i].member != nil && earlier[i].isSetBy(slots[i].member) {
			w.ChoosesByValue()
			return true
		}
	}
	return false
}

func (f *Field) isSetBy(m *Member) bool { return f.TakesNull || msgpack.KindOf(m.Value) != msgpack.Nil }

// Append implements Type.
func (f *Field) Append(w *Writer, dst, value []byte) []byte {
	if msgpack.KindOf(value) == msgpack.Nil && !f.TakesNull && !f.Required {
		return append(dst, f.Missing...)
	}
	return f.Type.Append(w, dst, value)
}

// Shortcut implements HasShortcut.
func (f *Field) Shortcut() (Shortcut, bool) { return ShortcutOf(f.Type, nil) }

func (f *Field) appendExtra(w *Writer, dst []byte) []byte {
	if w.Failed() {
		return dst
	}
	if len(w.strays) == 0 && !f.Required {
		return append(dst, f.Missing...)
	}
	w.inExtra = true
	dst = f.Type.Append(w, dst, w.takeStrays())
	w.inExtra = false
	return dst
}
