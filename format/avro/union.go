package avro

import (
	"encoding/binary"
	"slices"
	"strings"

	"kafka_go/format/msgpack"
	"kafka_go/format/schema"
)

// union is the index of a branch, and then the value. The branches that take the value as it is are tried first,
// then those that convert it, and a string last, since that takes anything.
type union struct {
	wants      string
	candidates [msgpack.Map + 1][]branch // For each kind of value, these are the branches to try, in order.
	only       *branch                   // It is set if there is just one branch that is not null.
}

type branch struct {
	schema.Type
	index []byte
}

func newUnion(branches []planned) *union {
	u := &union{}
	var names []string
	for _, t := range branches {
		names = append(names, t.name)
	}
	u.wants = "one of [" + strings.Join(names, ", ") + "]"
	for kind := range u.candidates {
		var byPreference [unsuitable + 1][]branch
		for i, t := range branches {
			at := &byPreference[preferenceOf(t, msgpack.Kind(kind))]
			*at = append(*at, branch{t.Type, binary.AppendVarint(nil, int64(i))})
		}
		u.candidates[kind] = slices.Concat(byPreference[:unsuitable]...)
	}
	isValue := func(t planned) bool { return t.traits&takesNull == 0 }
	if at := slices.IndexFunc(branches, isValue); at >= 0 && !slices.ContainsFunc(branches[at+1:], isValue) {
		u.only = &branch{branches[at].Type, binary.AppendVarint(nil, int64(at))}
	}
	return u
}

type preference uint8

const (
	asItIs preference = iota
	converted
	asText
	unsuitable
)

func preferenceOf(t planned, kind msgpack.Kind) preference {
	_, isScalar := t.Type.(*schema.Scalar)
	switch isNull := t.traits&takesNull != 0; {
	case t.natural&(1<<kind) != 0 || isNull && kind == msgpack.Nil:
		return asItIs
	case t.Type == schema.String:
		return asText
	case isScalar && !isNull && !msgpack.IsContainer(kind):
		return converted
	default:
		return unsuitable
	}
}

// Shortcut is that of the only branch beside null. A union with more has none.
func (u *union) Shortcut() (schema.Shortcut, bool) {
	if u.only == nil {
		return schema.Shortcut{}, false
	}
	return schema.ShortcutOf(u.only.Type, u.only.index)
}

func (u *union) Append(w *schema.Writer, dst, value []byte) []byte {
	kind := msgpack.KindOf(value)
	candidates := u.candidates[kind]
	if len(candidates) == 1 { // Its own misfit then says more than the union's would.
		return candidates[0].append(w, dst, value)
	}
	if msgpack.IsContainer(kind) {
		w.ChoosesByValue()
	}
	// Of the records that a map fits, the one that has a place for the most fields is taken.
	var best *branch
	fewestStrays, attempt := 0, w.Attempt(dst)
	for i := range candidates {
		b := &candidates[i]
		if best != nil && b.Type == schema.String {
			break
		}
		dst = b.append(w, dst, value)
		if strays := w.StraysSince(attempt); !w.Failed() && strays == 0 {
			return dst
		} else if !w.Failed() && (best == nil || strays < fewestStrays) {
			best, fewestStrays = b, strays
		}
		var mayGoOn bool
		if dst, mayGoOn = w.Undo(attempt, dst, value); !mayGoOn {
			return dst
		}
	}
	if best == nil {
		w.Refuse(value, u.wants)
		return dst
	}
	return best.append(w, dst, value)
}

func (b *branch) append(w *schema.Writer, dst, value []byte) []byte {
	return b.Append(w, append(dst, b.index...), value)
}
