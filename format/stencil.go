package format

import (
	"bytes"
	"crypto/rand"
	"strconv"

	"github.com/tinylib/msgp/msgp"
)

// stencil is the JSON members of a shape, with a gap for each leaf. It is cut by writing a probe,
// a record with markers for leaves, in the ordinary way. So it follows the filter, the flattening
// and the rules for repeated keys without knowing them.
type stencil struct {
	naming   naming // that it was cut for
	usable   bool
	repeated int // the bytes of keys that flattening repeats in it
	gaps     []gap
	tail     snippet
}

// gap is a leaf, and the text that comes before it.
type gap struct {
	text snippet
	leaf int
}

// gapCost is roughly its memory, beside the text.
const gapCost = 64

// marker opens each leaf of a probe. It is never sent or logged, so no record's text can pose as one.
var marker = rand.Text()

// appendMembers appends the record's fields as JSON members, each followed by a comma.
func (e *encoder) appendMembers(dst []byte, n naming) []byte {
	s := e.stencilFor(dst, n)
	if s == nil || !s.usable {
		return e.appendFields(dst, e.fields(), n)
	}
	if s.repeated > 0 && !e.allowance.repeat(s.repeated) {
		return dst
	}
	return s.fill(dst, e.record.body, e.record.leaves)
}

func (s *stencil) fill(dst, body []byte, leaves []span) []byte {
	for i := range s.gaps {
		g := &s.gaps[i]
		leaf := leaves[g.leaf]
		if dst = g.text.appendTo(dst); isShortString(body[leaf.start]) {
			dst = appendString(dst, body[leaf.start+1:leaf.end])
		} else {
			dst = appendScalar(dst, body[leaf.start:leaf.end])
		}
	}
	return s.tail.appendTo(dst)
}

func (e *encoder) stencilFor(dst []byte, n naming) *stencil {
	shape := e.record.shape
	if shape == nil || n.message == recordAsMessage {
		return nil
	}
	for _, s := range shape.stencils {
		if s.naming == n {
			return s
		}
	}
	if shapes := e.reader.shapes; len(shape.stencils) > 0 && (shapes.credit <= 0 || !shapes.hasRoom()) {
		return nil
	}
	s := e.cutStencil(dst, n)
	shape.stencils = append(shape.stencils, s)
	return s
}

// cutStencil works in the space past the end of dst, since flattened keys may collide with those before it.
func (e *encoder) cutStencil(dst []byte, n naming) *stencil {
	s := &stencil{naming: n}
	probe := chunkReader{json: &e.json}
	probe.readFields(e.record.probe())
	tooDeep, before := e.json.tooDeep, e.allowance
	text := e.appendFields(dst, e.filter.apply(probe.record.fields), n)[len(dst):]
	s.usable = !e.json.tooDeep && !e.allowance.exceeded && len(text) <= maxTreeSize
	s.repeated = e.allowance.repeated - before.repeated
	e.json.tooDeep, e.allowance, e.filtered = tooDeep, before, nil
	if !s.usable {
		e.reader.shapes.charge(gapCost)
		e.reader.shapes.credit -= min(len(text), maxCredit) // for the work
		return s
	}
	pieces := bytes.Split(text, []byte(`"`+marker))
	s.gaps, s.tail = make([]gap, 0, len(pieces)-1), newSnippet(pieces[0])
	size := len(pieces[0])
	for _, piece := range pieces[1:] {
		number, after, _ := bytes.Cut(piece, []byte(`"`))
		leaf, _ := strconv.Atoi(string(number))
		s.gaps, s.tail, size = append(s.gaps, gap{s.tail, leaf}), newSnippet(after), size+gapCost+len(after)
	}
	e.reader.shapes.charge(size)
	return s
}

// probe returns the record with a marker and a number in place of each leaf.
func (r *record) probe() []byte {
	probe := make([]byte, 0, len(r.leaves)*2*len(marker))
	for i := 1; i < len(r.leaves); i++ {
		probe = append(probe, r.body[r.leaves[i-1].end:r.leaves[i].start]...)
		probe = msgp.AppendString(probe, marker+strconv.Itoa(i))
	}
	return append(probe, r.body[r.leaves[len(r.leaves)-1].end:]...)
}
