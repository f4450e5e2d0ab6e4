package schema

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"kafka_go/format/jsonenc"
	"kafka_go/format/msgpack"
)

// Limits bound what one record may cost.
type Limits struct {
	// Size is the most bytes that the value may have. Defaults can make it far larger than its record.
	Size int
	// Retries is how many bytes may be read or written in vain, to find the branches of unions.
	Retries int
}

// Writer holds the state of the value that is being written, and scratch space that is reused between values.
type Writer struct {
	// JSON writes whatever is not a string into a string.
	JSON *jsonenc.Writer

	limits      Limits
	end         int   // The output may grow to this length.
	lengthShift uint8 // It is 1 for zigzag lengths.
	misfit      misfit
	path        path  // It leads to the current value, and after a misfit to the value that did not fit.
	lengths     []int // These are the places in the output of the lengths that are still open.

	members []Member // These two are stacks, with a part for each open map.
	slots   []slot
	order   []int

	hasExtra bool
	inExtra  bool     // A null is then text like any other value, so that its field is not lost.
	strays   []Member // These are the fields that the schema does not name, each under its whole path.
	names    []byte   // This holds those paths.
	extra    []byte
	scratch  []byte

	recording *recording // It is nil unless a Prepared is being made.
}

// Start readies the writer for a value that is to be appended to dst.
func (w *Writer) Start(dst []byte, s *Schema, limits Limits) {
	w.limits, w.end, w.lengthShift, w.misfit.problem = limits, len(dst)+limits.Size, 0, none
	if s.ZigzagLengths {
		w.lengthShift = 1
	}
	w.path, w.lengths, w.members, w.slots = w.path[:0], w.lengths[:0], w.members[:0], w.slots[:0]
	w.strays, w.names, w.inExtra = w.strays[:0], w.names[:0], false
}

// AppendMember appends the value of a map's member as t.
func (w *Writer) AppendMember(dst []byte, t Type, name, value []byte) []byte {
	return w.appendPart(dst, t, pathStep{name: name, index: -1}, value)
}

// AppendElement appends the element of an array as t.
func (w *Writer) AppendElement(dst []byte, t Type, index int, value []byte) []byte {
	return w.appendPart(dst, t, pathStep{index: index}, value)
}

func (w *Writer) appendPart(dst []byte, t Type, step pathStep, value []byte) []byte {
	if w.Failed() || w.recording != nil && w.recording.takes(w, len(dst), t, value) {
		return dst
	}
	w.path = append(w.path, step)
	if len(w.path) >= msgpack.MaxDepth && msgpack.IsContainer(msgpack.KindOf(value)) {
		w.misfit.problem = tooDeep
		return dst
	}
	if dst = t.Append(w, dst, value); len(dst) > w.end {
		w.misfit.problem = tooLarge
	}
	if !w.Failed() {
		w.path = w.path[:len(w.path)-1]
	}
	return dst
}

// Open starts a part whose length comes before it. Close ends it.
func (w *Writer) Open(dst []byte) []byte {
	w.lengths = append(w.lengths, len(dst))
	return append(dst, 0)
}

// Close fills in the length of the innermost open part. Only one byte was left for it, since most parts are short.
func (w *Writer) Close(dst []byte) []byte {
	at := w.lengths[len(w.lengths)-1]
	w.lengths = w.lengths[:len(w.lengths)-1]
	if w.recording != nil && w.recording.takesLength(at, len(dst)) {
		return dst
	}
	return w.fillLength(dst, at)
}

func (w *Writer) fillLength(dst []byte, at int) []byte {
	length := uint64(len(dst)-at-1) << (w.lengthShift & 1)
	if length >= 0x80 {
		return fillLongLength(dst, at, length)
	}
	dst[at] = byte(length)
	return dst
}

func fillLongLength(dst []byte, at int, length uint64) []byte {
	if length < 1<<14 { // Nearly all that are left take two bytes.
		dst = append(dst, 0)
		copy(dst[at+2:], dst[at+1:])
		dst[at], dst[at+1] = byte(length)|0x80, byte(length>>7)
		return dst
	}
	more, end := (bits.Len64(length)-1)/7, len(dst)
	dst = slices.Grow(dst, more)[:end+more]
	copy(dst[at+1+more:], dst[at+1:end])
	binary.PutUvarint(dst[at:], length)
	return dst
}

// Nesting returns how many parts are open.
func (w *Writer) Nesting() int { return len(w.lengths) }

// ChoosesByValue is called by a Type that looks at the scalars inside a container to decide how to write it.
func (w *Writer) ChoosesByValue() {
	if w.recording != nil {
		w.recording.unusable = true
	}
}

// Attempt is the writer's state before a branch of a union is tried.
type Attempt struct{ output, path, lengths, strays, names int }

// Attempt notes the state that Undo goes back to.
func (w *Writer) Attempt(dst []byte) Attempt {
	return Attempt{len(dst), len(w.path), len(w.lengths), len(w.strays), len(w.names)}
}

// StraysSince returns how many fields have found no place since the attempt began.
func (w *Writer) StraysSince(a Attempt) int { return len(w.strays) - a.strays }

// Undo takes back an attempt to write value, and its misfit. It reports false if no more attempts may be made.
func (w *Writer) Undo(a Attempt, dst, value []byte) ([]byte, bool) {
	if w.misfit.problem.isLimit() {
		return dst, false
	}
	if msgpack.IsContainer(msgpack.KindOf(value)) {
		w.limits.Retries -= len(value) + len(dst) - a.output + len(w.names) - a.names
	}
	w.path, w.lengths = w.path[:a.path], w.lengths[:a.lengths]
	w.strays, w.names = w.strays[:a.strays], w.names[:a.names]
	if w.misfit.problem = none; w.limits.Retries < 0 {
		w.misfit.problem = tooManyRetries
	}
	return dst[:a.output], !w.Failed()
}

// Failed reports whether the record has been found not to fit.
func (w *Writer) Failed() bool { return w.misfit.problem != none }

// Refuse says that value is not what the schema wants.
func (w *Writer) Refuse(value []byte, wants string) {
	w.misfit = misfit{problem: wrongValue, got: msgpack.KindOf(value), detail: wants}
}

// RefuseBecause says what is wrong with the current field, in words that follow its name.
func (w *Writer) RefuseBecause(reason string) {
	w.misfit = misfit{problem: otherProblem, detail: reason}
}

// TooLarge reports whether the value was given up at Limits.Size.
func (w *Writer) TooLarge() bool { return w.misfit.problem == tooLarge }

// Misfit says in a sentence why the record does not fit. It names the field, but never repeats its value.
func (w *Writer) Misfit() string { return w.misfit.describe(w.path) }
