package workload

import (
	"fmt"
	"math"
	"time"

	"github.com/tinylib/msgp/msgp"

	"kafka_go/internal/events"
)

// ChunkWithMetadata is Chunk with the event metadata that Fluent Bit's opentelemetry input gives each record.
func (s *Source) ChunkWithMetadata(tag, records int) (chunk []byte) {
	for range records {
		event := s.Chunk(tag, 1)
		metadata := fmt.Sprintf(`{"otlp":{"observed_timestamp":%d,"severity_number":9,"severity_text":"INFO",`+
			`"trace_id":"%016x%016x","span_id":"%016x"}}`,
			s.at.UnixNano(), s.random.Uint64(), s.random.Uint64(), s.random.Uint64())
		chunk = appendEvent(chunk, s.at, encode(metadata), event[headerSize:])
	}
	return chunk
}

// ChunkInGroup is Chunk inside an OpenTelemetry group, which holds the records' resource and scope.
func (s *Source) ChunkInGroup(tag, records int) []byte {
	opens, closes := time.Unix(math.MaxUint32, 0), time.Unix(math.MaxUint32-1, 0)
	group := fmt.Sprintf(`{"resource":{"attributes":{"service.name":"app-%d","service.version":"1.42.0",`+
		`"host.name":"node1"}},"scope":{"name":"app.logger","version":"1.0"}}`, tag)
	chunk := appendEvent(nil, opens, encode(`{"schema":"otlp","resource_id":0,"scope_id":0}`), encode(group))
	return appendEvent(append(chunk, s.Chunk(tag, records)...), closes, encode("{}"), encode("{}"))
}

// headerSize is the length of an event with no metadata, up to its record.
var headerSize = len(events.AppendHeader(nil, time.Time{}))

// encode turns a JSON object into a msgpack map.
func encode(object string) []byte {
	event, ok := events.AppendJSON(nil, time.Time{}, []byte(object))
	if !ok {
		panic("not a JSON object: " + object)
	}
	return event[headerSize:]
}

func appendEvent(dst []byte, at time.Time, metadata, record []byte) []byte {
	dst = events.AppendTime(msgp.AppendArrayHeader(msgp.AppendArrayHeader(dst, 2), 2), at)
	return append(append(dst, metadata...), record...)
}
