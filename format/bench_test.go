package format_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"kafka_go/internal/bytepool"
	"kafka_go/test/workload"
)

// jsonLine is a Kubernetes record whose line is an application's JSON.
func jsonLine(r *rand.Rand, pod, n int) string {
	_, metadata, _ := strings.Cut(workload.Kubernetes(r, pod, n), `,"kubernetes":`)
	return `{"log":` + marshal(workload.NestedJSON(r, pod, n)) + `,"kubernetes":` + metadata
}

// textLine is an application's line, with its time, thread and level before the message.
func textLine(r *rand.Rand, pod, n int) string {
	prefix := `{"log":"2026-06-09 17:33:22.592 [main] INFO  com.example.App - `
	return strings.Replace(workload.PlainLine(r, pod, n), `{"log":"`, prefix, 1)
}

// BenchmarkFormat is for profiling. The figures that count come from make bench.
func BenchmarkFormat(b *testing.B) {
	flat, otlp := keys{"format": "flattened"}, keys{"format": "otlp_proto"}
	avro, protobuf := keys{"format": "avro"}, keys{"format": "protobuf"}
	for _, c := range []struct {
		name     string
		generate workload.Generator
		keys     keys
	}{
		{"kubernetes", workload.Kubernetes, nil}, {"plain", workload.PlainLine, nil},
		{"nested", workload.NestedJSON, nil},
		{"mixed", workload.MixedPods, nil}, {"routed", workload.Kubernetes, workload.Routed},
		{"mixed routed", workload.MixedPods, workload.Routed},
		{"kubernetes flattened", workload.Kubernetes, flat}, {"nested flattened", workload.NestedJSON, flat},
		{"json lines", jsonLine, nil}, {"json lines routed", jsonLine, workload.Routed},
		{"text lines", textLine, nil},
		{"json lines rewritten", jsonLine, keys{"exclude_fields": "**.roles"}},
		{"varied", workload.VariedJSON, nil}, {"unique", workload.UniqueKeys, nil},
		{"raw", workload.Kubernetes, keys{"format": "raw"}}, {"gelf", workload.Kubernetes, keys{"format": "gelf"}},
		{"kubernetes avro", workload.Kubernetes, avro}, {"kubernetes protobuf", workload.Kubernetes, protobuf},
		{"nested avro", workload.NestedJSON, avro}, {"nested protobuf", workload.NestedJSON, protobuf},
		{"plain avro", workload.PlainLine, avro}, {"plain protobuf", workload.PlainLine, protobuf},
		{"varied avro", workload.VariedJSON, avro}, {"unique avro", workload.UniqueKeys, avro},
		{"kubernetes avro schema", workload.Kubernetes, workload.WithSchema("avro", workload.KubernetesAvro)},
		{"kubernetes protobuf schema", workload.Kubernetes,
			workload.WithSchema("protobuf", workload.KubernetesProtobuf)},
		{"nested avro schema", workload.NestedJSON, workload.WithSchema("avro", workload.NestedAvro)},
		{"nested protobuf schema", workload.NestedJSON, workload.WithSchema("protobuf", workload.NestedProtobuf)},
		{"awkward", workload.AwkwardText(300), nil}, {"wide", workload.ManyKeys(500), nil},
		{"long", workload.LongLine(10_000), nil},
		{"kubernetes otlp", workload.Kubernetes, otlp}, {"plain otlp", workload.PlainLine, otlp},
		{"nested otlp", workload.NestedJSON, otlp}, {"mixed otlp", workload.MixedPods, otlp},
		{"kubernetes otlp_json", workload.Kubernetes, keys{"format": "otlp_json"}},
		{"redacted", workload.WithRareSecrets(workload.Kubernetes), workload.Redacting},
	} {
		b.Run(c.name, func(b *testing.B) {
			// A chunk is at most about 2 MB.
			records := min(2000, (2<<20)/len(workload.New(1, c.generate).Chunk(0, 1)))
			f, chunk := formatter(b, c.keys), workload.New(1, c.generate).Chunk(0, records)
			b.ReportAllocs()
			for b.Loop() {
				for _, set := range f.Format("tag", chunk).Sets {
					bytepool.Put(set.Data)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*records), "ns/record")
		})
	}
}
