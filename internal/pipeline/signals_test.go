package pipeline_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"kafka_go/format/otlp"
	"kafka_go/internal/pipeline"
	"kafka_go/internal/stats"
	"kafka_go/test/rig"
	"kafka_go/test/telemetry"
)

func TestAFormatForLogsDiscardsOtherSignalsEvenWhenItsBufferIsFull(t *testing.T) {
	cluster := clusterWith(t, 1, 1, "logs")
	cluster.Each((*rig.Proxy).Down)
	o := start(t, cluster, keys{"buffer_dir": t.TempDir(), "buffer_size": "4M", "flush_timeout": "10ms"})
	logs := rig.Numbered(0, 5000)
	rig.Eventually(t, "the buffer to fill", func() bool { return o.flush(logs) == pipeline.Retry })
	before := o.Status()

	source := telemetry.NewSource(1)
	metrics, traces := source.Metrics(2), source.Traces(2)
	for _, chunk := range [][]byte{
		telemetry.MetricsChunk(metrics), telemetry.TracesChunk(traces), telemetry.TracesChunk(traces)[:50],
	} {
		equal(t, o.flush(chunk), pipeline.Safe)
	}
	equal(t, o.count(stats.Ignored, "", "metrics"), int64(metrics.DataPointCount()))
	equal(t, o.count(stats.Ignored, "", "spans"), int64(traces.SpanCount()))
	equal(t, o.Status().Total(stats.Accepted), before.Total(stats.Accepted))
	equal(t, o.Status().Total(stats.Dropped), 0)
	equal(t, strings.Count(o.logText(), "discards all metrics and traces"), 1)
}

func TestADisabledOutputCountsWhatItDiscards(t *testing.T) {
	cluster, traces := clusterWith(t, 1, 1), telemetry.NewSource(1).Traces(2)
	for format, counter := range map[string]stats.Counter{"otlp_proto": stats.Dropped, "json": stats.Ignored} {
		o := start(t, cluster, keys{"enabled": "off", "format": format})
		equal(t, o.flush(telemetry.TracesChunk(traces)), pipeline.Safe)
		equal(t, o.Status().Total(counter), int64(traces.SpanCount()))
	}
}

func TestMetricsAndSpansSurviveAnOutageAndALowerLimit(t *testing.T) {
	inBothModes(t, func(t *testing.T, mode keys) {
		cluster, source := rig.StartFake(t, 1), telemetry.NewSource(5)
		metrics, traces := source.Metrics(8), source.Traces(40)
		sent := map[otlp.Signal]telemetry.Records{
			otlp.Metrics: telemetry.DataPoints(metrics), otlp.Spans: telemetry.Spans(traces),
		}
		for signal := range sent {
			cluster.CreateTopic(t, signal.String(), 2, keys{"max.message.bytes": "8000"})
		}
		cluster.Each((*rig.Proxy).Down)
		o := start(t, cluster, mode.With(keys{"format": "otlp_proto", "topic": "{signal}", "flush_timeout": "50ms"}))
		chunks := [][]byte{telemetry.MetricsChunk(metrics), telemetry.TracesChunk(traces)}
		chunks = slices.DeleteFunc(chunks, func(chunk []byte) bool { return o.flush(chunk) == pipeline.Safe })
		cluster.Each((*rig.Proxy).Up)
		for _, chunk := range chunks {
			equal(t, o.persist(chunk), pipeline.Safe)
		}
		o.awaitPending(0)
		for signal, want := range sent {
			var got telemetry.Records
			cluster.Scan(t, signal.String(), func(record *kgo.Record) {
				records, err := telemetry.Decode(signal, otlp.Proto, record.Value)
				rig.Check(t, err)
				got = append(got, records...)
			})
			equal(t, got.Difference(want), "")
			awaitAtLeast(t, "delivered records", int64(len(want)), func() int64 {
				return o.count(stats.Delivered, signal.String(), "")
			})
			equal(t, o.count(stats.Accepted, signal.String(), ""), int64(len(want)))
		}
	})
}

func TestASpanThatCannotBeSentIsTheOnlyDeadLetter(t *testing.T) {
	cluster := clusterWith(t, 1, 1, "logs", "dead")
	traces := telemetry.NewSource(1).Traces(4)
	spans := traces.ResourceSpans().At(0).ScopeSpans().At(0).Spans()
	spans.At(1).Attributes().PutStr("large", strings.Repeat("x", 30_000))
	deep := spans.At(2).Attributes()
	for range 200 {
		deep = deep.PutEmptyMap("deep")
	}
	o := start(t, cluster, keys{"format": "otlp_proto", "dead_letter_topic": "dead", "max_message_bytes": "20000"})
	o.persist(telemetry.TracesChunk(traces))
	o.awaitPending(0)
	equal(t, o.count(stats.Delivered, "logs", ""), int64(traces.SpanCount()-2))
	equal(t, o.count(stats.DeadLettered, "logs", stats.Oversize), 1)
	equal(t, o.count(stats.DeadLettered, "logs", stats.TooDeep), 1)
}
