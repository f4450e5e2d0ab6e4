package kafka_test

import (
	"testing"
	"time"

	"kafka_go/buffer"
	"kafka_go/format"
	"kafka_go/internal/bytepool"
	"kafka_go/internal/logs"
	"kafka_go/internal/message"
	"kafka_go/internal/settings"
	"kafka_go/internal/stats"
	"kafka_go/kafka"
	"kafka_go/test/rig"
	"kafka_go/test/workload"
)

type keys = rig.Keys

// BenchmarkBatches times the way from the buffer to a finished batch.
// A codec's own cost is its figure less that of none.
func BenchmarkBatches(b *testing.B) {
	for _, codec := range []string{"none", "snappy", "lz4", "zstd", "gzip"} {
		for _, input := range []struct {
			name     string
			generate workload.Generator
		}{{"kubernetes", workload.Kubernetes}, {"plain", workload.PlainLine}, {"nested", workload.NestedJSON}} {
			b.Run(codec+"/"+input.name, func(b *testing.B) {
				benchmarkBatches(b, keys{"compression": codec}, input.generate)
			})
		}
	}
	b.Run("none/keyed", func(b *testing.B) { benchmarkBatches(b, keys{"key_field": "trace_id"}, workload.NestedJSON) })
}

func benchmarkBatches(b *testing.B, given keys, generate workload.Generator) {
	const records = 4000
	given = given.With(keys{"topic": "logs"})
	s, err := settings.Load(settings.Section{Get: func(key string) string { return given[key] }, NoConnection: true})
	rig.Check(b, err)
	buf, err := buffer.Open(s.Buffer, stats.NewLedger(1), logs.New(0, nil))
	rig.Check(b, err)
	writer, err := kafka.NewOffline(s.Kafka, buf)
	rig.Check(b, err)
	set, size := format.New(s.Format).Format("tag", workload.New(1, generate).Chunk(0, records)).Sets[0], 0
	for b.Loop() {
		fresh := message.Set{Topic: set.Topic, Count: set.Count, Data: append(bytepool.Get(len(set.Data)), set.Data...)}
		_, err := buf.Offer([]message.Set{fresh}, time.Now(), nil)
		rig.Check(b, err)
		size = writer.Drain()
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*records), "ns/record")
	b.ReportMetric(float64(size)/records, "B/record")
}
