package schema

import (
	"bytes"
	"slices"
	"strconv"

	"kafka_go/format/byteview"
	"kafka_go/format/jsonenc"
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
	gap
}

type gap struct {
	action action
	// source is the index of one of the shape's scalars. If it is negative, its complement is that of an added value.
	source  int
	typ     Type
	prefix  int // For writeString, this many of the fixed bytes are the Type's StringPrefix.
	inExtra bool
}

type action uint8

const (
	writeString action = iota
	writeTyped
	writeJSON
	openLength
	closeLength
)

// stepCost is roughly its memory, beside the fixed bytes.
const stepCost = 112

// Append appends the value for one record of the shape. It reports false if the record has to be written in the
// ordinary way, which alone knows the paths of fields.
func (p *Prepared) Append(w *Writer, dst []byte, m *shape.Match, added [][]byte) ([]byte, bool) {
	w.path = append(w.path, pathStep{}) // Only an added value can be a container, and those lie one level deep.
	body, scalars := m.Body, m.Scalars
	for i := range p.steps {
		s := &p.steps[i]
		dst = s.fixed.AppendTo(dst)
		var value []byte
		if s.source >= 0 {
			value = body[scalars[s.source].Start:scalars[s.source].End]
		} else {
			value = added[^s.source]
		}
		switch s.action {
		case writeString:
			if text := shortText(value); len(text) > 0 {
				dst = w.AppendString(dst, text)
				continue
			}
			dst = dst[:len(dst)-s.prefix]
			fallthrough
		case writeTyped:
			w.inExtra = s.inExtra
			if dst = s.typ.Append(w, dst, value); w.Failed() || len(dst) > w.end {
				return dst, false
			}
		case writeJSON:
			if text := shortText(value); text != nil {
				dst = jsonenc.AppendString(dst, text)
			} else if s.source >= 0 {
				dst = jsonenc.AppendScalar(dst, value)
			} else {
				dst, _ = w.JSON.Value(dst, value, 1)
			}
		case openLength:
			dst = w.Open(dst)
		case closeLength:
			dst = w.Close(dst)
		}
	}
	dst = p.tail.AppendTo(dst)
	return dst, len(w.strays) == 0 && len(dst) <= w.end
}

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

// Prepare is AppendRoot for members whose scalars are each the marker and the number of a gap's source.
// It returns nil if the scalars of such records decide more than their own bytes, or if none of them can fit.
// It also returns how many bytes it wrote.
func (r *Record) Prepare(w *Writer, members []Member, extra *Field, marker string) (*Prepared, int) {
	w.recording = &recording{marker: []byte(marker)}
	written, recorded := r.AppendRoot(w, nil, members, extra), w.recording
	if w.recording = nil; w.Failed() || recorded.unusable {
		return nil, len(written)
	}
	p := &Prepared{Size: len(written) + stepCost*(len(recorded.gaps)+1)}
	done := 0
	for _, g := range recorded.gaps {
		fixed := slices.Clip(written[done:g.at])
		if done = g.at; g.action == openLength {
			done++ // The step leaves the byte for the length itself.
		}
		if prefix, always := StringPrefixOf(g.typ, nil); always {
			fixed, g.action, g.prefix = append(fixed, prefix...), writeString, len(prefix)
		}
		p.steps = append(p.steps, step{byteview.NewSnippet(fixed), g.gap})
	}
	p.tail = byteview.NewSnippet(written[done:])
	for _, stray := range w.strays {
		name := string(stray.Name[:min(len(stray.Name), LongestShownPath)])
		p.Unplaced, p.Size = append(p.Unplaced, name), p.Size+len(name)+stepCost/4
	}
	return p, len(written)
}

// recording collects the gaps while a marked record is written.
type recording struct {
	marker   []byte
	gaps     []placedGap
	unusable bool
}

type placedGap struct {
	gap
	at int // This is its place in the output.
}

// takes leaves a gap if value is a marker.
func (r *recording) takes(w *Writer, at int, t Type, value []byte) bool {
	text, _ := msgpack.StringOf(value)
	number, isMarker := bytes.CutPrefix(text, r.marker)
	if isMarker {
		source, _ := strconv.Atoi(string(number))
		r.gaps = append(r.gaps, placedGap{gap{action: writeTyped, source: source, typ: t, inExtra: w.inExtra}, at})
	}
	return isMarker
}

// takesLength leaves a gap for the length at start if the part that it measures has gaps.
func (r *recording) takesLength(start, end int) bool {
	first := len(r.gaps)
	for first > 0 && r.gaps[first-1].at > start {
		first--
	}
	if first == len(r.gaps) {
		return false
	}
	r.gaps = slices.Insert(r.gaps, first, placedGap{gap{action: openLength}, start})
	r.gaps = append(r.gaps, placedGap{gap{action: closeLength}, end})
	return true
}

// cutJSON puts gaps in place of the markers in the JSON at dst[start:].
func (r *recording) cutJSON(dst []byte, start int) []byte {
	pieces := bytes.Split(bytes.Clone(dst[start:]), append([]byte(`"`), r.marker...))
	dst = append(dst[:start], pieces[0]...)
	for _, piece := range pieces[1:] {
		number, after, _ := bytes.Cut(piece, []byte(`"`))
		source, _ := strconv.Atoi(string(number))
		r.gaps = append(r.gaps, placedGap{gap{action: writeJSON, source: source}, len(dst)})
		dst = append(dst, after...)
	}
	return dst
}

// count returns how many gaps there are, for forgetAfter. Both do nothing if no Prepared is being made.
func (r *recording) count() int {
	if r == nil {
		return 0
	}
	return len(r.gaps)
}

func (r *recording) forgetAfter(count int) {
	if r != nil {
		r.gaps = r.gaps[:count]
	}
}
