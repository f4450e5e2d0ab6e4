package schema

import "slices"

// Type is one type of a compiled schema.
type Type interface {
	// Append appends one msgpack value. If that does not fit, it tells the writer, and what it returns is of no use.
	// It hands the parts of a container to the writer's AppendMember or AppendElement, which Prepared relies on.
	Append(w *Writer, dst, value []byte) []byte
}

// Scalar is a Type that takes no container.
type Scalar struct {
	// Wants completes the sentence "the schema wants …".
	Wants string
	Write func(dst, value []byte) (out []byte, fits bool)
}

// Append implements Type.
func (s *Scalar) Append(w *Writer, dst, value []byte) []byte {
	out, fits := s.Write(dst, value)
	if !fits {
		w.Refuse(value, s.Wants)
		return dst
	}
	return out
}

// Shortcut implements HasShortcut.
func (s *Scalar) Shortcut() (Shortcut, bool) { return Shortcut{Write: s.Write}, true }

// Shortcut is what a Type does with its usual values, without the fields, unions and tags that lie in between.
// A Prepared asks the Type itself only about the other values.
type Shortcut struct {
	Prefix []byte
	// Write appends what follows the prefix, for each value but null that it finds to fit.
	// If it is nil, the shortcut is for strings that are not empty, which follow as String writes them.
	Write func(dst, value []byte) (out []byte, fits bool)
	// NotForZeros leaves a value to the Type if Write gives nothing but zeros for it.
	NotForZeros bool
}

// HasShortcut is for a Type that may have a Shortcut.
type HasShortcut interface {
	Shortcut() (Shortcut, bool)
}

// ShortcutOf returns the shortcut of a Type that writes prefix, and then leaves the rest to inner.
func ShortcutOf(inner Type, prefix []byte) (Shortcut, bool) {
	t, ok := inner.(HasShortcut)
	if !ok {
		return Shortcut{}, false
	}
	shortcut, ok := t.Shortcut()
	shortcut.Prefix = slices.Concat(prefix, shortcut.Prefix)
	return shortcut, ok
}

// AllZeros reports whether b has no other byte.
func AllZeros(b []byte) bool {
	for _, c := range b {
		if c != 0 {
			return false
		}
	}
	return true
}
