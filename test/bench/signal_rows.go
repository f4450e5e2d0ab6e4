package main

import (
	"kafka_go/format/otlp"
	"kafka_go/test/rig"
	"kafka_go/test/telemetry"
	"kafka_go/test/workload"
)

// signalRows compare the two outputs on metrics and traces. A record is a data point or a span.
func (s *saturationSuite) signalRows() (rows []*row) {
	for _, c := range []struct {
		name     string
		signal   otlp.Signal
		records  int
		generate func(*telemetry.Source, int) []byte
		// inJSON is set if recordsInRequests can count the JSON, which it can if a record has one timeUnixNano.
		inJSON bool
	}{
		{"metrics from OTLP", otlp.Metrics, 100_000, (*telemetry.Source).WebMetrics, false},
		{"metrics of a node", otlp.Metrics, 300_000, (*telemetry.Source).NodeMetrics, true},
		{"spans", otlp.Spans, 100_000, (*telemetry.Source).WebSpans, true},
	} {
		source, input := telemetry.NewSource(s.seed), bulk(c.name, c.records, 400, 1, workload.PlainLine)
		input.chunk = func(_ *workload.Source, _, records int) []byte { return c.generate(source, records) }
		add := func(format string) {
			// The built-in output makes one message of a whole chunk.
			peerKeys := rig.Keys{"format": format, "rdkafka.message.max.bytes": "100000000"}
			broker := network{signal: c.signal}
			rows = append(rows, s.row(c.name+", "+format, input, broker, peerKeys, rig.Keys{"format": format}, 1, 0))
		}
		add("otlp_proto")
		if c.inJSON {
			add("otlp_json")
		}
	}
	return rows
}
