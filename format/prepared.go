package format

import (
	"bytes"
	"crypto/rand"
	"strconv"

	"github.com/tinylib/msgp/msgp"

	"kafka_go/format/byteview"
	"kafka_go/format/chunk"
	"kafka_go/format/shape"
)

// preparedJSON is the JSON members of a shape, with a gap for each scalar. It is made by writing, in the ordinary
// way, a record that has markers for scalars. So it follows the filter, the flattening and the rules for repeated
// keys without knowing them. For the same reason, a rule that changes values belongs in a chunk.Rewriter.
type preparedJSON struct {
	naming   naming // It holds only for this naming.
	usable   bool
	repeated int // Flattening repeats this many bytes of keys in it.
	gaps     []shape.JSONGap
	tail     byteview.Snippet

	// extensible is set if no member was dropped or renamed for its key. Only then may more members follow, since
	// they could have changed the outcome.
	extensible bool
	keys       keyState // This is the flattener's state at its end.
}

// gapCost is roughly the memory of a gap, beside the text.
const gapCost = 64

// marker opens each scalar of a marked record. It is never sent or logged, so no record's text can pose as one.
var marker = rand.Text()

// fill appends the members for one record of the shape.
func (p *preparedJSON) fill(dst []byte, m *shape.Match) []byte {
	return p.tail.AppendTo(m.AppendJSON(dst, p.gaps))
}

// cutAtMarkers sets the gaps and the tail from a marked record's JSON, and returns roughly their memory.
func (p *preparedJSON) cutAtMarkers(text []byte) (size int) {
	pieces := bytes.Split(text, []byte(`"`+marker))
	p.gaps, p.tail, size = make([]shape.JSONGap, 0, len(pieces)-1), byteview.NewSnippet(pieces[0]), len(pieces[0])
	for _, piece := range pieces[1:] {
		number, after, _ := bytes.Cut(piece, []byte(`"`))
		scalar, _ := strconv.Atoi(string(number))
		p.gaps = append(p.gaps, shape.JSONGap{Text: p.tail, Scalar: scalar})
		p.tail, size = byteview.NewSnippet(after), size+gapCost+len(after)
	}
	return size
}

// preparedFor returns the current shape's JSON for a naming, or nil if there is none and none can be made.
func (w *memberWriter) preparedFor(dst []byte, n naming) *preparedJSON {
	notes := w.record.shape
	if notes == nil || n.message == recordAsMessage {
		return nil
	}
	for _, p := range notes.prepared {
		if p.naming == n {
			return p
		}
	}
	if len(notes.prepared) > 0 && !w.record.shapes.MayGrow() {
		return nil
	}
	p := w.prepare(dst, n)
	notes.prepared = append(notes.prepared, p)
	return p
}

// prepare works in the space past the end of dst, since flattened keys may collide with those before it.
func (w *memberWriter) prepare(dst []byte, n naming) *preparedJSON {
	r, p := w.record, &preparedJSON{naming: n}
	var marked chunk.Index
	tooDeep, before := r.json.TooDeep, *w.allowance
	marked.Read(markedRecord(&r.shapes.Current), &r.json)

	object := r.json.OpenObject()
	text := w.appendFields(dst, &object, r.forValue(marked.Fields), n)
	unresolved := bytes.Clone(text[len(dst):])
	if w.flat != nil {
		p.keys = w.flat.keyState
	}
	text = w.resolveKeys(text, &object)[len(dst):]
	p.usable = !r.json.TooDeep && !w.allowance.exceeded && len(text) <= shape.MaxTreeSize
	p.extensible, p.repeated = bytes.Equal(text, unresolved), w.allowance.repeated-before.repeated
	r.json.TooDeep, *w.allowance, r.filtered = tooDeep, before, nil

	if p.usable {
		r.shapes.Charge(p.cutAtMarkers(text))
	} else {
		r.shapes.Charge(gapCost)
		r.shapes.ChargeWork(len(text))
	}
	return p
}

// markedRecord returns the record with the marker and a number in place of each scalar.
func markedRecord(m *shape.Match) []byte {
	marked := make([]byte, 0, len(m.Scalars)*2*len(marker))
	for i := 1; i < len(m.Scalars); i++ {
		marked = append(marked, m.Body[m.Scalars[i-1].End:m.Scalars[i].Start]...)
		marked = msgp.AppendString(marked, marker+strconv.Itoa(i))
	}
	return append(marked, m.Body[m.Scalars[len(m.Scalars)-1].End:]...)
}
