package schema

import (
	"kafka_go/format/byteview"
	"kafka_go/format/msgpack"
	"kafka_go/format/shape"
)

// Prepared is the value of a shape, with a gap for each scalar. It is made by writing, in the ordinary way, a record
// that has markers for scalars. So it follows every rule for names, defaults and the extra field without knowing them.
type Prepared struct {
	steps []step
	tail  byteview.Snippet
	// Unplaced has the paths of the fields that the schema has no place for.
	Unplaced []string
	// Size is roughly its memory.
	Size int
}

// step is some fixed bytes, and then what depends on the record.
type step struct {
	fixed byteview.Snippet
	opens []int // A length starts so many bytes before the end of the fixed ones.
	gap
	// isTextEntry is for a string that ends the one length which its step opens, as in an entry of a Protobuf map.
	isTextEntry bool

	json    []shape.JSONGap   // For writeJSON, these are a whole run of gaps,
	jsonEnd *byteview.Snippet // and this, unless it is nil, is the text after them.
}

type gap struct {
	action  action
	inExtra bool
	// source is the index of one of the shape's scalars. If it is negative, its complement is that of an added value.
	source int
	closes int // This many lengths end after it.
	typ    Type

	// These are from the Type's Shortcut, whose prefix is the last of the fixed bytes.
	prefix      int
	write       func(dst, value []byte) ([]byte, bool)
	notForZeros bool
}

type action uint8

const (
	writeString action = iota
	writeScalar
	writeTyped
	writeJSON
	writeAddedJSON
	openLength // It becomes one of the next step's opens.
	closeLength
)

// stepCost is roughly its memory, beside the fixed bytes.
const stepCost = 184

// Append appends the value for one record of the shape. It reports false if the record has to be written in the
// ordinary way, which alone knows the paths of fields.
func (p *Prepared) Append(w *Writer, dst []byte, m *shape.Match, added [][]byte) ([]byte, bool) {
	w.path = append(w.path, pathStep{}) // Only an added value can be a container, and those lie one level deep.
	body, scalars, steps := m.Body, m.Scalars, p.steps
	for i := range steps {
		s := &steps[i]
		dst = s.fixed.AppendTo(dst)
		var value []byte
		if s.source >= 0 {
			value = body[scalars[s.source].Start:scalars[s.source].End]
		} else {
			value = added[^s.source]
		}
		if s.isTextEntry && len(shortText(value)) > 0 {
			dst = w.fillLength(w.AppendString(dst, shortText(value)), len(dst)-s.opens[0])
			continue
		}
		for _, back := range s.opens {
			w.lengths = append(w.lengths, len(dst)-back)
		}
		done := true
		switch s.action {
		case writeString:
			if text := shortText(value); len(text) > 0 {
				dst = w.AppendString(dst, text)
			} else if done = s.inExtra && value[0] != null && msgpack.KindOf(value) < msgpack.String; done {
				dst = w.appendAsText(dst, value)
			}
		case writeScalar:
			out, fits := s.write(dst, value)
			if done = fits && value[0] != null && (!s.notForZeros || !AllZeros(out[len(dst):])); done {
				dst = out
			}
		case writeJSON:
			if dst = m.AppendJSON(dst, s.json); s.jsonEnd != nil {
				dst = s.jsonEnd.AppendTo(dst)
			}
		case writeAddedJSON:
			dst, _ = w.JSON.Value(dst, value, 1)
		case closeLength:
		default:
			done = false
		}
		if !done {
			w.inExtra = s.inExtra
			if dst = s.typ.Append(w, dst[:len(dst)-s.prefix], value); w.Failed() || len(dst) > w.end {
				return dst, false
			}
		}
		for range s.closes {
			last := len(w.lengths) - 1
			at := w.lengths[last]
			if length := uint64(len(dst)-at-1) << (w.lengthShift & 1); length < 0x80 { // This is Close, without a call.
				dst[at] = byte(length)
			} else {
				dst = fillLongLength(dst, at, length)
			}
			w.lengths = w.lengths[:last]
		}
	}
	dst = p.tail.AppendTo(dst)
	return dst, len(w.strays) == 0 && len(dst) <= w.end
}

// null is msgpack's.
const null = 0xc0

// shortText returns the text of a string of up to 255 bytes, and nil for any other value.
func shortText(value []byte) []byte {
	switch first := value[0]; {
	case msgpack.IsShortString(first):
		return value[1:]
	case first == msgpack.String8:
		return value[2:]
	default:
		return nil
	}
}
