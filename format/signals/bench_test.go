package signals_test

import (
	"testing"

	"kafka_go/internal/message"
	"kafka_go/test/telemetry"
)

func BenchmarkSignals(b *testing.B) {
	const records = 400
	source := telemetry.NewSource(1)
	for name, chunk := range map[string][]byte{
		"otlp metrics": source.WebMetrics(records), "node metrics": source.NodeMetrics(records),
		"spans": source.WebSpans(records),
	} {
		for _, encoding := range encodings {
			b.Run(name+"/"+encoding, func(b *testing.B) {
				f := formatter(b, keys{"format": encoding})
				b.ReportAllocs()
				for b.Loop() {
					message.Recycle(f.Format("tag", chunk).Sets)
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*records), "ns/record")
			})
		}
	}
}
