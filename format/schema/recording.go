package schema

import (
	"bytes"
	"slices"
	"strconv"

	"kafka_go/format/byteview"
	"kafka_go/format/msgpack"
	"kafka_go/format/shape"
)

// Prepare is AppendRoot for members whose scalars are each the marker and the number of a gap's source.
// It returns nil if the scalars of such records decide more than their own bytes, or if none of them can fit.
// It also returns how many bytes it wrote.
func (r *Record) Prepare(w *Writer, members []Member, extra *Field, marker string) (*Prepared, int) {
	w.recording = &recording{marker: []byte(marker)}
	written, recorded := r.AppendRoot(w, nil, members, extra), w.recording
	if w.recording = nil; w.Failed() || recorded.unusable {
		return nil, len(written)
	}
	p := newPrepared(written, recorded.gaps)
	for _, stray := range w.strays {
		name := string(stray.Name[:min(len(stray.Name), LongestShownPath)])
		p.Unplaced, p.Size = append(p.Unplaced, name), p.Size+len(name)+stepCost/4
	}
	return p, len(written)
}

func newPrepared(written []byte, gaps []placedGap) *Prepared {
	p := &Prepared{Size: len(written) + stepCost*(len(gaps)+1)}
	var opens []int
	done := 0
	for _, g := range gaps {
		if g.action == openLength {
			opens = append(opens, g.at-done)
			continue
		}
		fixed := slices.Clip(written[done:g.at])
		if shortcut, ok := ShortcutOf(g.typ, nil); ok {
			fixed, g.action = append(fixed, shortcut.Prefix...), writeScalar
			g.prefix, g.write, g.notForZeros = len(shortcut.Prefix), shortcut.Write, shortcut.NotForZeros
			if g.write == nil {
				g.action = writeString
			}
		}
		for i, at := range opens {
			opens[i] = len(fixed) - at
		}
		p.add(step{fixed: byteview.NewSnippet(fixed), opens: opens, gap: g.gap})
		done, opens = g.at, nil
	}
	p.tail = byteview.NewSnippet(written[done:])
	return p
}

// add joins a step to the last one where it can, since each has a cost for every record.
func (p *Prepared) add(next step) {
	last := &step{gap: gap{action: writeTyped}}
	if len(p.steps) > 0 {
		last = &p.steps[len(p.steps)-1]
	}
	switch {
	case next.action == closeLength && next.fixed.Len() == 0:
		last.closes++
		last.isTextEntry = last.action == writeString && len(last.opens) == 1 && last.closes == 1
	case next.action == closeLength && last.action == writeJSON && last.closes == 0:
		last.jsonEnd, last.closes = &next.fixed, 1
	case next.action == writeJSON && last.action == writeJSON && last.closes == 0 && next.opens == nil:
		last.json = append(last.json, shape.JSONGap{Text: next.fixed, Scalar: next.source})
	case next.action == writeJSON:
		next.json = []shape.JSONGap{{Scalar: next.source}}
		fallthrough
	default:
		p.steps = append(p.steps, next)
	}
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
	r.gaps = append(r.gaps, placedGap{gap{action: closeLength, closes: 1}, end})
	return true
}

// cutJSON puts gaps in place of the markers in the JSON at dst[start:].
func (r *recording) cutJSON(dst []byte, start int) []byte {
	pieces := bytes.Split(bytes.Clone(dst[start:]), append([]byte(`"`), r.marker...))
	dst = append(dst[:start], pieces[0]...)
	for _, piece := range pieces[1:] {
		number, after, _ := bytes.Cut(piece, []byte(`"`))
		source, _ := strconv.Atoi(string(number))
		g := gap{action: writeJSON, source: source}
		if source < 0 {
			g.action = writeAddedJSON
		}
		r.gaps = append(r.gaps, placedGap{g, len(dst)})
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
