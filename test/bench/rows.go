package main

import (
	"fmt"
	"slices"
	"time"

	"kafka_go/test/rig"
	"kafka_go/test/workload"
)

// row compares kafka_go with the built-in output on one case.
type row struct {
	name             string
	null, peer, ours *trial
	cheaper, faster  float64 // These are the targets, or 0 for none.
	nested           *trial  // If it is set, the row must cost no more than this, the default format.
	sameSize         bool    // The bytes on the wire must be within 10% of the peer's.
	tenfold          *row    // This is the same case at ten times the size, without a peer.
	perRecordGrowth  float64 // Linear growth would multiply the cost per record in tenfold by this.
}

func (r *row) trials() []*trial {
	trials := []*trial{r.null, r.peer, r.ours}
	if r.nested != nil {
		trials = append(trials, r.nested)
	}
	if r.tenfold != nil {
		trials = append(trials, r.tenfold.null, r.tenfold.ours)
	}
	return trials
}

func (r *row) outputCPU(of *trial) float64 { return of.median().cpu - r.null.median().cpu }

func (s *saturationSuite) row(
	name string, input *feed, n network, peerKeys, ourKeys rig.Keys, cheaper, faster float64,
) *row {
	return &row{
		name: name, cheaper: cheaper, faster: faster, null: s.trial(input, network{}, null()),
		peer: s.trial(input, n, builtin(s.linger, peerKeys)), ours: s.trial(input, n, ours(ourKeys)),
	}
}

func bulk(name string, records, perSend, tags int, generate workload.Generator) *feed {
	return &feed{name: name, records: records, perSend: perSend, tags: tags, generate: generate}
}

var (
	kubernetesInput = bulk("Kubernetes", 300_000, 1000, workload.Pods, workload.Kubernetes)
	plainInput      = bulk("plain line", 1_000_000, 4000, 1, workload.PlainLine)
	nestedInput     = bulk("nested JSON", 300_000, 2000, 1, workload.NestedJSON)
)

func (s *saturationSuite) rows() []*row {
	var rows []*row
	inputs := []*feed{kubernetesInput, plainInput, nestedInput}
	for _, codec := range []string{"none", "snappy", "lz4", "zstd", "gzip"} {
		if codec == "zstd" && peerWithZstd == "" {
			fmt.Println("The zstd rows are left out: " +
				"name a Fluent Bit built with -DWITH_ZSTD=ON in FLUENT_BIT_WITH_ZSTD.")
			continue
		}
		for _, input := range inputs {
			r := s.row(input.name+", "+codec, input, network{},
				rig.Keys{"rdkafka.compression.type": codec}, rig.Keys{"compression": codec}, 4, 2)
			switch codec {
			case "none":
				r = s.row(input.name, input, network{}, nil, nil, 4, 2)
			case "zstd", "gzip":
				r.cheaper, r.faster, r.sameSize = 2.5, 0, true
			}
			rows = append(rows, r)
		}
	}
	for _, input := range inputs {
		rows = append(rows,
			s.row(input.name+", disk buffer", input, network{}, nil, rig.Keys{"buffer_dir": onDisk}, 2, 0))
	}
	rows = append(rows,
		s.row("Kubernetes, flattened", kubernetesInput, network{}, nil, rig.Keys{"format": "flattened"}, 3, 0),
		s.row("nested JSON, flattened", nestedInput, network{}, nil, rig.Keys{"format": "flattened"}, 3, 0),
		s.row("Kubernetes, routed", kubernetesInput, network{}, nil, workload.Routed, 3, 0),
		s.row("Kubernetes, routed, pods mixed in one tag", bulk("mixed", 200_000, 1000, 1, workload.MixedPods),
			network{}, nil, workload.Routed, 0, 0),
		s.row("varied JSON", bulk("varied", 300_000, 2000, 1, workload.VariedJSON), network{}, nil, nil, 0, 0),
		s.row("varied JSON from 50 pods", bulk("merged", 200_000, 1000, workload.Pods, workload.MergedJSON),
			network{}, nil, nil, 0, 0),
		s.row("nested JSON, new keys in every record", bulk("unique", 200_000, 2000, 1, workload.UniqueKeys),
			network{}, nil, nil, 0, 0),
		s.row("Kubernetes, SASL_SSL", kubernetesInput, network{secure: true}, nil, nil, 3, 0),
	)
	rows = slices.Concat(rows, s.otlpLogRows(), s.signalRows())
	rows = append(rows, s.schemaRows()...)
	return slices.Concat(rows, s.redactionRows(), s.telemetryRows(), s.formatRows(), s.extremeRows(), s.distantRows())
}

// redactionRows give kafka_go five keys and every pattern. The built-in output redacts nothing.
func (s *saturationSuite) redactionRows() (rows []*row) {
	for _, usual := range []*feed{kubernetesInput, plainInput, nestedInput} {
		generate := workload.WithRareSecrets(usual.generate)
		input := bulk(usual.name+" with secrets", usual.records, usual.perSend, usual.tags, generate)
		rows = append(rows, s.row(usual.name+", redacted", input, network{}, nil, workload.Redacting, 2, 0))
	}
	// Each of the usual lines starts with its client's address.
	const everyRecord = "plain line, redacted, a secret in every record"
	return append(rows, s.row(everyRecord, plainInput, network{}, nil, workload.Redacting, 0, 0))
}

// telemetryRows add to nested JSON what the opentelemetry input adds. Only kafka_go sends the additions.
func (s *saturationSuite) telemetryRows() []*row {
	withMetadata := bulk("metadata", 200_000, 2000, 1, workload.NestedJSON)
	inGroup := bulk("group", 200_000, 2000, 1, workload.NestedJSON)
	withMetadata.chunk, inGroup.chunk = (*workload.Source).ChunkWithMetadata, (*workload.Source).ChunkInGroup
	return []*row{
		s.row("nested JSON, with event metadata", withMetadata, network{}, nil, nil, 0, 0),
		s.row("nested JSON, in an OpenTelemetry group", inGroup, network{}, nil, nil, 0, 0),
	}
}

// formatRows compare like with like where the built-in output has the format, and otherwise with its JSON.
func (s *saturationSuite) formatRows() (rows []*row) {
	for _, format := range []struct{ ours, peer rig.Keys }{
		{rig.Keys{"format": "json"}, nil},
		{rig.Keys{"format": "envelope"}, nil},
		{rig.Keys{"format": "template", "template": "{timestamp} {kubernetes.pod_name} {log}"}, nil},
		{rig.Keys{"format": "raw"}, rig.Keys{"format": "raw", "raw_log_key": "log"}},
		{rig.Keys{"format": "msgpack"}, rig.Keys{"format": "msgpack"}},
		{rig.Keys{"format": "gelf", "gelf_short_message_key": "log"},
			rig.Keys{"format": "gelf", "gelf_short_message_key": "log"}},
	} {
		name := "Kubernetes, format " + format.ours["format"]
		rows = append(rows, s.row(name, kubernetesInput, network{}, format.peer, format.ours, 0, 0))
	}
	return rows
}

func (s *saturationSuite) extremeRows() []*row {
	pair := func(name string, small, large *feed, n, largeN network, peerKeys, ourKeys rig.Keys, growth float64) *row {
		r := s.row(name, small, n, peerKeys, ourKeys, 1, 0)
		r.tenfold, r.perRecordGrowth = s.row(name, large, largeN, peerKeys, ourKeys, 0, 0), growth
		return r
	}
	tiny := func(tags int) *feed {
		return &feed{
			name: fmt.Sprint(tags, " tags"), records: 80_000, perSend: 5, tags: tags,
			pace: time.Duration(tags/200) * 2 * flushInterval, generate: workload.Kubernetes,
		}
	}
	var local network
	return []*row{
		pair("200 tags, chunks of 5", tiny(200), tiny(2000), local, local, nil, nil, 1),
		pair("1,000 partitions, keyed", nestedInput, nestedInput,
			network{partitions: 1000}, network{partitions: 10_000},
			rig.Keys{"message_key_field": "trace_id"}, rig.Keys{"key_field": "trace_id"}, 10),
		pair("100 KB records", bulk("100 KB", 3000, 10, 1, workload.LongLine(99_000)),
			bulk("1 MB", 300, 1, 1, workload.LongLine(990_000)), local, local, nil, nil, 10),
		pair("escapes and non-ASCII", bulk("awkward", 300_000, 2000, 1, workload.AwkwardText(300)),
			bulk("awkward, long", 30_000, 200, 1, workload.AwkwardText(3000)), local, local, nil, nil, 10),
		pair("500 keys", bulk("500 keys", 10_000, 100, 1, workload.ManyKeys(500)),
			bulk("5,000 keys", 1000, 10, 1, workload.ManyKeys(5000)), local, local, nil, nil, 10),
	}
}

var distant = network{roundTrip: 20 * time.Millisecond}

func (s *saturationSuite) distantRows() []*row {
	return []*row{
		s.row("Kubernetes, 20 ms away, disk buffer", kubernetesInput, distant,
			nil, rig.Keys{"buffer_dir": onDisk}, 0, 1),
		s.row("Kubernetes, 20 ms away, memory", kubernetesInput, distant, nil, nil, 0, 0),
	}
}
