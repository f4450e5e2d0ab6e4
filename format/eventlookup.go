package format

import (
	"unsafe"

	"github.com/tinylib/msgp/msgp"

	"kafka_go/format/expr"
)

// maxGroupValue is the size of the largest value that a path finds in a group. A group is in the chunk once, but what
// a template takes from it is copied for each of its records.
const maxGroupValue = 8 << 10

// lookup returns what a path finds for the current record, or nil. Beside the record's fields, a path can name the
// three that the nested format adds from the event: severityString, event_metadata and event_group.
// In an OTLP format, the resource's attributes come before all these. The result is valid until the next call.
func (r *record) lookup(path *expr.Path) []byte {
	if r.resource != nil {
		if value := r.resource.lookup(path); value != nil {
			return value
		}
	}
	value := r.lookupInEvent(path)
	if value != nil || len(path.Steps) > 1 || path.Steps[0].Names[0] != "severityString" {
		return value
	}
	r.varies = byRecord
	r.severityValue = msgp.AppendStringFromBytes(r.severityValue[:0], r.severity.text())
	return r.severityValue
}

// lookupInEvent is lookup without severityString.
func (r *record) lookupInEvent(path *expr.Path) []byte {
	if value := r.lookupField(path); value != nil {
		return value
	}
	switch path.Steps[0].Names[0] {
	case "event_metadata":
		r.varies = byRecord
		return expr.Descend(r.metadata(), path.Steps[1:])
	case "event_group":
		r.varies = byRecord
		return r.lookupInGroup(path)
	default:
		return nil
	}
}

func (r *record) lookupInGroup(path *expr.Path) []byte {
	if r.Group == nil {
		return nil
	}
	value := r.groupLookups.descend(path, unsafe.SliceData(r.Group), r.Group, path.Steps[1:])
	if len(value) > maxGroupValue {
		return nil
	}
	return value
}
