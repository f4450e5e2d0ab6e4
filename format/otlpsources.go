package format

import (
	"bytes"
	"unsafe"

	"kafka_go/format/chunk"
	"kafka_go/format/otlp"
)

// A log record's resource and scope come from its group and its kubernetes map. Few of those are in use at a time,
// so each is encoded once, and kept from chunk to chunk.

// mostSourceBytes bounds what one worker keeps, and sourceCost is roughly an entry's memory beside its text.
const mostSourceBytes, sourceCost = 4 << 20, 256

// logSource is the resource and scope of some log records.
type logSource struct {
	otlp.Source
	routed  routedResource
	tooDeep bool
}

// logSources finds the source of each record.
type logSources struct {
	record  *record
	values  *otlp.Writer
	storage metadataStorage

	known map[string]groupSources // The key is the group.
	size  int

	// These are for the last record.
	groupStart *byte // This is where its group lies in the chunk.
	ofGroup    groupSources
	kubernetes []byte
	last       *logSource
}

// groupSources has the sources of one group. The key is the kubernetes map.
type groupSources map[string]*logSource

func (s *logSources) startChunk() {
	s.ofGroup, s.kubernetes, s.last = nil, nil, nil
	if s.known == nil {
		s.known = map[string]groupSources{}
	}
}

// endChunk forgets everything once there is too much, to be rid of the pods that have gone.
func (s *logSources) endChunk() {
	if s.size > mostSourceBytes {
		s.known, s.size, s.ofGroup, s.last = nil, 0, nil, nil
	}
}

// find returns the source of the current record, given its kubernetes map or nil. It returns nil if that is not known.
func (s *logSources) find(kubernetes []byte) *logSource {
	group := s.record.Group
	if start := unsafe.SliceData(group); start != s.groupStart || s.ofGroup == nil {
		s.groupStart, s.ofGroup, s.last = start, s.known[string(group)], nil
	}
	if s.ofGroup == nil {
		s.ofGroup, s.size = groupSources{}, s.size+sourceCost+len(group)
		s.known[string(group)] = s.ofGroup
	}
	if s.last == nil || !bytes.Equal(s.kubernetes, kubernetes) {
		s.last = s.ofGroup[string(kubernetes)]
	}
	s.kubernetes = kubernetes
	return s.last
}

// add encodes the source that find has just failed on.
func (s *logSources) add(kubernetes []byte) *logSource {
	r := s.record
	recordTooDeep := r.json.TooDeep
	source := &logSource{}
	source.routed.attributes = bytes.Clone(s.values.WithKubernetes(otlp.ResourceAttributes(r.Group), kubernetes))

	r.json.TooDeep = false
	group := s.storage.forValue(r, groupName, r.Group)
	attributes := s.values.WithKubernetes(otlp.ResourceAttributes(group), s.filtered(kubernetes))
	source.Source = s.values.Source(group, attributes)
	source.tooDeep, r.json.TooDeep = r.json.TooDeep, recordTooDeep

	s.size += sourceCost + len(kubernetes) + len(source.routed.attributes) + source.Size()
	s.ofGroup[string(kubernetes)], s.last = source, source
	return source
}

// filtered returns what the field filter leaves of a kubernetes map, or nil.
func (s *logSources) filtered(kubernetes []byte) []byte {
	if kubernetes == nil {
		return nil
	}
	s.record.filtered = nil // The filter's last result is about to be overwritten.
	name := []byte(otlp.KubernetesKey)
	if left := s.record.forValue([]chunk.Field{{Name: name, Value: kubernetes}}); len(left) > 0 {
		return left[0].Value
	}
	return nil
}
