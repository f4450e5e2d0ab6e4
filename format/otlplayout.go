package format

import (
	"bytes"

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
	otlp.Plan
	id otlp.IDKind
}

// layoutCost is roughly the memory of an empty layout.
const layoutCost = 128

// largestPlannedRecord bounds the memory that planning takes, which can be many times the record's size.
const largestPlannedRecord = 64 << 10

// layoutOfShape returns the layout for the current record, or nil if it has none that can be used.
func (w *logRecordWriter) layoutOfShape() *logLayout {
	notes := w.record.shape
	if notes == nil || w.record.Metadata != nil || w.record.size > largestPlannedRecord {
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
	tooDeep := r.json.TooDeep
	inChunk := func(f *chunk.Field) []byte {
		value := f.ValueInChunk()
		layout.usable = layout.usable && &value[0] == &f.Value[0]
		return value
	}
	w.kubernetes = w.findKubernetes()
	if w.kubernetes != nil {
		layout.kubernetes = r.shapes.Current.Locate(w.kubernetes)
		if layout.kubernetes.IsFixed() {
			layout.fixedKubernetes = bytes.Clone(w.kubernetes)
		}
	}
	fields, size := r.fields(), layoutCost+len(layout.fixedKubernetes)
	body, names := w.findBody(fields), map[string]bool{}
	if body != nil {
		layout.body = r.shapes.Current.Locate(inChunk(body))
	}
	for i := range fields {
		if f := &fields[i]; w.isAttribute(f, body) {
			plan := w.values.NewPlan(&r.shapes.Current, f.Name, inChunk(f))
			layout.usable = layout.usable && !names[plan.Name()] // Repeated keys are left to the ordinary way.
			names[plan.Name()], size = true, size+plan.Size()
			layout.attributes = append(layout.attributes, attributeLayout{plan, otlp.IDNamed(f.Name)})
		}
	}
	layout.usable = layout.usable && !r.json.TooDeep && size <= shape.MaxTreeSize
	r.json.TooDeep, r.filtered = tooDeep, nil // If it is too deep, the ordinary way finds that again.
	if !layout.usable {
		r.shapes.Charge(layoutCost)
		r.shapes.ChargeWork(size)
		return &logLayout{}
	}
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
