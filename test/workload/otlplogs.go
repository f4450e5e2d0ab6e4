package workload

import (
	"fmt"
	"slices"

	"github.com/tinylib/msgp/msgp"
)

// ChunkFromOTLP is Chunk as the opentelemetry input would give it: in a group, and with all of its metadata.
func (s *Source) ChunkFromOTLP(tag, records int) []byte {
	markers := s.ChunkInGroup(tag, 0)
	afterOpening, _ := msgp.Skip(markers)
	chunk := slices.Clone(markers[:len(markers)-len(afterOpening)])
	for range records {
		event := s.Chunk(tag, 1)
		metadata := fmt.Sprintf(`{"otlp":{"observed_timestamp":%[1]d,"timestamp":%[1]d,"severity_number":9,`+
			`"severity_text":"INFO","attributes":{"thread.id":%d,"http.route":"/api/v1/%s"},`+
			`"trace_id":"%016x%016x","span_id":"%016x","trace_flags":1}}`, s.at.UnixNano(),
			s.random.IntN(64), pick(s.random, words...), s.random.Uint64(), s.random.Uint64(), s.random.Uint64())
		chunk = appendEvent(chunk, s.at, encode(metadata), event[headerSize:])
	}
	return append(chunk, afterOpening...)
}
