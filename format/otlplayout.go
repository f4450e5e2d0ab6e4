package format

import (
	"bytes"
	"slices"

	"kafka_go/format/chunk"
	"kafka_go/format/otlp"
	"kafka_go/format/shape"
)

// logLayout says where the records of one shape have the parts of a LogRecord. It is for those with no metadata, and
// saves indexing, filtering and naming their fields.
type logLayout struct {
	usable bool // It is not if a filter rewrites a value, which then no longer lies in the record.

	body, kubernetes shape.Location // Each is zero if there is none.
	// fixedKubernetes is the map, if all the records have the same. Its address then tells that it has not changed.
	fixedKubernetes []byte
	attributes      []attributeLayout
}

type attributeLayout struct {
	key   otlp.Key
	id    otlp.IDKind
	value shape.Location
}

// attributeLayoutCost is roughly its memory, beside the key.
const attributeLayoutCost = 96

// layoutOfShape returns the layout for the current record, or nil if it has none that can be used.
func (w *logRecordWriter) layoutOfShape() *logLayout {
	notes := w.record.shape
	if notes == nil || w.record.Metadata != nil {
		return nil
	}
	if notes.logLayout == nil {
		notes.logLayout = w.newLayout()
	}
	if !notes.logLayout.usable {
		return nil
	}
	return notes.logLayout
}

func (w *logRecordWriter) newLayout() *logLayout {
	r, layout := w.record, &logLayout{usable: true}
	locate := func(f *chunk.Field) shape.Location {
		inChunk := f.ValueInChunk()
		layout.usable = layout.usable && &inChunk[0] == &f.Value[0]
		return r.shapes.Current.Locate(inChunk)
	}
	w.kubernetes = w.findKubernetes()
	if w.kubernetes != nil {
		layout.kubernetes = r.shapes.Current.Locate(w.kubernetes)
		if layout.kubernetes.IsFixed() {
			layout.fixedKubernetes = bytes.Clone(w.kubernetes)
		}
	}
	fields, size := r.fields(), attributeLayoutCost+len(layout.fixedKubernetes)
	body, names := w.findBody(fields), map[string]bool{}
	if body != nil {
		layout.body = locate(body)
	}
	for i := range fields {
		if f := &fields[i]; w.isAttribute(f, body) {
			key := otlp.NewKey(f.Name)
			layout.usable = layout.usable && !names[key.String()] // Repeated keys are left to the ordinary way.
			names[key.String()], size = true, size+attributeLayoutCost+len(f.Name)
			layout.attributes = append(layout.attributes, attributeLayout{key, otlp.IDNamed(f.Name), locate(f)})
		}
	}
	layout.usable, layout.attributes = layout.usable && !r.json.TooDeep, slices.Clip(layout.attributes)
	r.shapes.Charge(size)
	return layout
}

// kubernetesIn returns a record's kubernetes map, or nil.
func (l *logLayout) kubernetesIn(record *shape.Match) []byte {
	if l.fixedKubernetes != nil || l.kubernetes == (shape.Location{}) {
		return l.fixedKubernetes
	}
	return record.At(l.kubernetes)
}
