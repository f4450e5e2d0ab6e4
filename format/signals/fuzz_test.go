package signals_test

import (
	"slices"
	"testing"

	"kafka_go/format"
	"kafka_go/format/otlp"
	"kafka_go/format/signals"
	"kafka_go/test/telemetry"
)

func FuzzMetrics(f *testing.F) {
	f.Add(ownContext(ownMetric(histogram, nil, buckets(1, 1)), ownMetric(counter, nil, number(1))))
	_, metrics := everywhere("ann@example.com", with("password", "a"))
	f.Add(telemetry.MetricsChunk(metrics))
	f.Add(telemetry.MetricsChunk(telemetry.NewSource(4).Metrics(1)))
	fuzzChunks(f, otlp.Metrics)
}

func FuzzTraces(f *testing.F) {
	f.Add(slices.Repeat(spansOf(service("cart"), span("a").Pack()), 2))
	traces, _ := everywhere("ann@example.com", with("password", "a"))
	f.Add(telemetry.TracesChunk(traces))
	f.Add(telemetry.TracesChunk(telemetry.NewSource(4).Traces(1)))
	fuzzChunks(f, otlp.Spans)
}

// fuzzChunks checks that every message decodes, that no record is lost unless the chunk is called damaged, and that a
// chunk gives the same messages each time, as a retry needs.
func fuzzChunks(f *testing.F, signal otlp.Signal) {
	formatters := []*format.Formatter{
		formatter(f, nil),
		formatter(f, keys{
			"format": "otlp_json", "otlp_partition_by": "trace_id", "topic": "{service.name}", "fallback_topic": "rest",
			"allowed_topics": "cart", "exclude_fields": "**.key.1", "redact_keys": "password",
			"redact_patterns": "email,card,private_key", "max_message_bytes": "2000",
		}),
	}
	f.Fuzz(func(t *testing.T, chunk []byte) {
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
	})
}
