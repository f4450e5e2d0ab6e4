package format_test

import (
	"testing"

	"kafka_go/internal/bytepool"
	"kafka_go/test/workload"
)

// BenchmarkFormat is for profiling. The figures that count come from make bench.
func BenchmarkFormat(b *testing.B) {
	flat := keys{"format": "flattened"}
	for _, c := range []struct {
		name     string
		generate workload.Generator
		keys     keys
	}{
		{"kubernetes", workload.Kubernetes, nil}, {"plain", workload.PlainLine, nil}, {"nested", workload.NestedJSON, nil},
		{"mixed", workload.MixedPods, nil}, {"routed", workload.Kubernetes, workload.Routed}, {"mixed routed", workload.MixedPods, workload.Routed},
		{"kubernetes flattened", workload.Kubernetes, flat}, {"nested flattened", workload.NestedJSON, flat},
		{"varied", workload.VariedJSON, nil}, {"unique", workload.UniqueKeys, nil},
		{"raw", workload.Kubernetes, keys{"format": "raw"}}, {"gelf", workload.Kubernetes, keys{"format": "gelf"}},
		{"awkward", workload.AwkwardText(300), nil}, {"wide", workload.ManyKeys(500), nil}, {"long", workload.LongLine(10_000), nil},
	} {
		b.Run(c.name, func(b *testing.B) {
			records := min(2000, (2<<20)/len(workload.New(1, c.generate).Chunk(0, 1))) // a chunk is at most about 2 MB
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
