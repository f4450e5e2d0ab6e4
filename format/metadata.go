package format

import (
	"unsafe"

	"kafka_go/format/jsonenc"
)

var metadataName, groupName = []byte("event_metadata"), []byte("event_group")

// metadataWriter writes an event's metadata and its OpenTelemetry group, as event_metadata and event_group.
type metadataWriter struct {
	record *record

	// These are what the field filter leaves of the two. Each is a map with entries, or nil.
	metadata, group               []byte
	metadataStorage, groupStorage metadataStorage

	// The records of one group share these.
	groupStart   *byte // This is where the group lies in the chunk.
	groupTooDeep bool  // The filter could not search all of it.
	groupSize    int   // This is the most bytes that it has been seen to add to a value.
}

// metadataStorage holds the rewritten copies of an event's metadata or group.
type metadataStorage struct{ filtered, renamed []byte }

// forValue applies the field filter and replace_dots to the map that the value would have under name.
func (s *metadataStorage) forValue(r *record, name, source []byte) []byte {
	left := r.filter.ApplyToMetadata(&s.filtered, name, source)
	if r.dots != nil {
		return r.dots.InMap(&s.renamed, left)
	}
	return left
}

func (m *metadataWriter) startChunk() { m.groupStart = nil }

// filter filters the current record's metadata and group, and returns those of which something is left.
func (m *metadataWriter) filter() (left specialSet) {
	r := m.record
	m.metadata = m.metadataStorage.forValue(r, metadataName, r.metadata())
	if m.metadata != nil {
		left = left.with(metadataField)
	}
	if r.Group == nil {
		m.group, m.groupStart = nil, nil
		return left
	}
	tooDeep := r.json.TooDeep
	if start := unsafe.SliceData(r.Group); start != m.groupStart {
		r.json.TooDeep = false
		m.group = m.groupStorage.forValue(r, groupName, r.Group)
		m.groupStart, m.groupTooDeep, m.groupSize = start, r.json.TooDeep, 0
	}
	r.json.TooDeep = tooDeep || m.groupTooDeep
	if m.group != nil {
		left = left.with(groupField)
	}
	return left
}

// append appends what filter left. A group that is known not to fit is not written again for each of its records.
func (m *metadataWriter) append(dst []byte, object *jsonenc.Object, w *memberWriter) []byte {
	if m.metadata != nil {
		dst = w.appendField(dst, object, metadataName, m.metadata, nil)
	}
	start, repeated := len(dst), w.allowance.repeated
	if m.group == nil || !w.allowance.check(start-w.start+m.groupSize) {
		return dst
	}
	dst = w.appendField(dst, object, groupName, m.group, nil)
	m.groupSize = max(m.groupSize, len(dst)-start, w.allowance.repeated-repeated)
	return dst
}
