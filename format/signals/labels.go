package signals

import (
	"encoding/binary"

	"kafka_go/format/msgpack"
)

// A chunk has a label's key once for each metric, and a static label once for each context, but a request repeats them
// in every data point. A data point's attributes may have ownFactor times the size of its sample, and the chunk has a
// reserve for those that need more.
const ownFactor, reserve = 16, 64 << 20

// labels joins a sample's label values with their keys, so that filters and redaction see them as any other attributes.
type labels struct {
	static      []byte // These are the context's static labels, as the entries of a msgpack map.
	staticCount int
	keys        [][]byte // These are the metric's, as msgpack.
	reserve     int      // This is what is left of it.
	attributes  []byte
}

func (l *labels) startChunk() { l.reserve = reserve }

// startContext takes the static labels, which are pairs of a key and a value.
func (l *labels) startContext(static []byte) {
	l.static, l.staticCount = l.static[:0], 0
	for pair := range msgpack.Items(static) {
		if msgpack.Length(pair) == 2 {
			_, keyAndValue := msgpack.Header(pair)
			l.static, l.staticCount = append(l.static, keyAndValue...), l.staticCount+1
		}
	}
}

func (l *labels) startMetric(keys []byte) {
	l.keys = l.keys[:0]
	for key := range msgpack.Items(keys) {
		l.keys = append(l.keys, key)
	}
}

// attributesOf returns a sample's labels as a msgpack map, which is valid until the next call. It reports false if
// they do not match the keys, or are out of all proportion to the sample's size.
func (l *labels) attributesOf(values []byte, sampleSize int) ([]byte, bool) {
	own := ownFactor * sampleSize
	allowed := own + l.reserve
	if msgpack.Length(values) > len(l.keys) || len(l.static) > allowed {
		return nil, false
	}
	// The static labels come first, so that the sample's own win.
	l.attributes = append(append(l.attributes[:0], map32, 0, 0, 0, 0), l.static...)
	count, keys := l.staticCount, l.keys
	for value := range msgpack.Items(values) {
		key := keys[0]
		keys = keys[1:]
		if msgpack.KindOf(value) == msgpack.Nil || msgpack.KindOf(key) == msgpack.Nil {
			continue // The sample lacks this label.
		}
		if len(l.attributes)+len(key) > allowed {
			l.reserve = 0
			return nil, false
		}
		l.attributes, count = append(append(l.attributes, key...), value...), count+1
	}
	l.reserve = max(l.reserve-max(len(l.attributes)-own, 0), 0)
	binary.BigEndian.PutUint32(l.attributes[1:], uint32(count))
	return l.attributes, true
}
