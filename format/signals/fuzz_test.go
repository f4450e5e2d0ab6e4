package signals_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"kafka_go/format"
	"kafka_go/format/otlp"
	"kafka_go/format/signals"
	"kafka_go/test/telemetry"
)

func seedChunks(signal otlp.Signal) [][]byte {
	traces, metrics := everywhere("ann@example.com", with("password", "a"))
	if signal == otlp.Spans {
		return [][]byte{telemetry.TracesChunk(traces), slices.Repeat(spansOf(service("cart"), span("a").Pack()), 2)}
	}
	everyType := telemetry.NewSource(4).Metrics(1)
	return [][]byte{
		telemetry.MetricsChunk(metrics), telemetry.MetricsChunk(everyType),
		ownContext(ownMetric(histogram, nil, buckets(1, 1)), ownMetric(counter, nil, number(1))),
	}
}

func FuzzMetrics(f *testing.F) { fuzzChunks(f, otlp.Metrics) }

func FuzzTraces(f *testing.F) { fuzzChunks(f, otlp.Spans) }

func fuzzChunks(f *testing.F, signal otlp.Signal) {
	for _, chunk := range seedChunks(signal) {
		f.Add(chunk)
	}
	f.Fuzz(chunkChecker(f, signal))
}

func TestChunksWithAFewWrongBytes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	// These start a value of each type, so that many changes leave the msgpack whole.
	const typeBytes = "\x00\x05\xff\x80\x81\x90\x91\xa0\xa1\xc0\xc1\xc2\xc4\xcb\xcf\xd3\xd4"
	for _, signal := range []otlp.Signal{otlp.Metrics, otlp.Spans} {
		check := chunkChecker(t, signal)
		for _, seed := range seedChunks(signal) {
			for range 60 {
				chunk := slices.Clone(seed)
				for range 1 + random.IntN(3) {
					chunk[random.IntN(len(chunk))] = typeBytes[random.IntN(len(typeBytes))]
				}
				check(t, chunk)
			}
		}
	}
}

// chunkChecker checks that every message decodes, that no record is lost unless the chunk is called damaged, and that a
// chunk gives the same messages each time, as a retry needs.
func chunkChecker(t testing.TB, signal otlp.Signal) func(*testing.T, []byte) {
	formatters := []*format.Formatter{
		formatter(t, nil),
		formatter(t, keys{
			"format": "otlp_json", "otlp_partition_by": "trace_id", "max_message_bytes": "2000",
			"topic": "{service.name}", "fallback_topic": "rest", "allowed_topics": "cart",
			"exclude_fields": "**.key.1", "replace_dots": "on",
			"redact_keys": "password", "redact_patterns": "email,card,private_key",
		}),
	}
	return func(t *testing.T, chunk []byte) {
		if signals.Of(chunk) != signal {
			return
		}
		for _, formatter := range formatters {
			result, again := formatter.Format("tag", chunk), formatter.Format("tag", chunk)
			records := recordsOf(requestsOf(t, result))
			if result.Damage == nil {
				equal(t, len(records), format.Count(chunk))
			}
			for i, set := range result.Sets {
				equal(t, string(again.Sets[i].Data), string(set.Data))
			}
		}
	}
}
