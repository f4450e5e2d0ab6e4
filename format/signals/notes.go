package signals

import (
	"strconv"
	"strings"

	"kafka_go/format/byteview"
	"kafka_go/format/msgpack"
)

// notes has what an OTLP request had and a metric of cmetrics has no place for: its metadata, and a data point's
// exemplars, flags, minimum and maximum. From 5.0, Fluent Bit keeps them in the context, as
//
//	TYPE: {NAME: {metadata: {...}, datapoints: {"HASH:TIME": {...}}}}
//
// The hash is of the label values, without their keys, so two data points can have the same. Their notes then follow
// each other in one map, in the order of the samples.
type notes struct {
	metrics map[metricKey]*metricNotes
	key     []byte // This is scratch space.
	point   object // These are the notes that were last taken.
}

// metricKey has the name in lower case, since Fluent Bit ignores its case when it files a note.
type metricKey struct{ typeName, name string }

// metricNotes holds the notes of one metric that have not been taken yet. It is nil if there never were any.
type metricNotes struct {
	metadata []byte
	points   map[string][]byte // A value has the entries of a msgpack map, without its header.
}

func keyOf(typeName string, name []byte) metricKey {
	return metricKey{typeName, strings.Map(lowerASCII, byteview.String(name))}
}

func lowerASCII(r rune) rune {
	if 'A' <= r && r <= 'Z' {
		return r - 'A' + 'a'
	}
	return r
}

// read forgets the last context's notes, and finds these.
func (n *notes) read(byType []byte) {
	n.metrics = map[metricKey]*metricNotes{}
	for _, ofType := range objectOf(byType) {
		for _, ofMetric := range objectOf(ofType.value) {
			n.metrics[keyOf(ofType.key, byteview.Bytes(ofMetric.key))] = readMetricNotes(objectOf(ofMetric.value))
		}
	}
}

func readMetricNotes(stored object) *metricNotes {
	points := objectOf(stored.get("datapoints"))
	m := &metricNotes{metadata: stored.get("metadata"), points: make(map[string][]byte, len(points))}
	for _, point := range points {
		if msgpack.KindOf(point.value) == msgpack.Map {
			_, m.points[point.key] = msgpack.Header(point.value)
		}
	}
	return m
}

func (n *notes) find(typeName string, name []byte) *metricNotes {
	if len(n.metrics) == 0 {
		return nil
	}
	return n.metrics[keyOf(typeName, name)]
}

func (m *metricNotes) takeMetadata() (metadata []byte) {
	if m != nil {
		metadata, m.metadata = m.metadata, nil
	}
	return metadata
}

// takePoint returns a sample's notes, which are valid until the next call.
func (n *notes) takePoint(m *metricNotes, sample object) object {
	if m == nil {
		return nil
	}
	n.key = append(strconv.AppendUint(n.key[:0], sample.uint64("hash"), 16), ':')
	n.key = strconv.AppendUint(n.key, sample.uint64("ts"), 10)
	entries := m.points[string(n.key)]
	n.point = n.point[:0]
	for len(entries) > 0 && len(n.point) < usualEntries {
		key, rest := cutKey(entries)
		// The start time comes first, if it is there at all.
		if n.point.has(key) || key == "start_time_unix_nano" && len(n.point) > 0 {
			break
		}
		value, rest := cutValue(rest)
		n.point, entries = append(n.point, entry{key, value}), rest
	}
	if len(entries) > 0 {
		m.points[string(n.key)] = entries
	} else {
		delete(m.points, string(n.key))
	}
	return n.point
}
