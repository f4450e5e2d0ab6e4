package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"kafka_go/test/rig"
)

// contender is one output, as the keys of its section.
type contender rig.Keys

func null() contender { return contender{"name": "null"} }

func ours(keys rig.Keys) contender {
	return contender(rig.Keys{"name": "kafka_go", "topic": "logs"}.With(keys))
}

// builtin gives the same guarantees on the wire as kafka_go. Its queue is raised so that it never sleeps on it.
func builtin(linger string, keys rig.Keys) contender {
	return contender(rig.Keys{
		"name": "kafka", "topics": "logs", "rdkafka.acks": "all", "rdkafka.enable.idempotence": "true",
		"rdkafka.linger.ms": linger, "rdkafka.queue.buffering.max.messages": "2000000",
	}.With(keys))
}

// peerWithZstd is a Fluent Bit whose librdkafka has zstd, which the official build's lacks.
var peerWithZstd = os.Getenv("FLUENT_BIT_WITH_ZSTD")

// onDisk, as the value of buffer_dir, stands for a new directory.
const onDisk = "new"

// keys is the contender's whole section, for sending to this broker.
func (c contender) keys(t rig.T, s *sink) rig.Keys {
	keys := rig.Keys{"workers": "1"}.With(rig.Keys(c))
	switch keys["name"] {
	case "kafka_go":
		keys["brokers"] = s.address
		if s.ca != "" {
			keys = keys.With(rig.Keys{
				"tls_ca_cert": s.ca, "sasl_mechanism": "SCRAM-SHA-512",
				"sasl_username": user, "sasl_password": password,
			})
		}
		if keys["buffer_dir"] == onDisk {
			keys["buffer_dir"] = filepath.Join(t.TempDir(), "buffer")
		}
	case "kafka":
		keys["brokers"] = s.address
		if s.ca != "" {
			keys = keys.With(rig.Keys{
				"rdkafka.security.protocol": "SASL_SSL", "rdkafka.ssl.ca.location": s.ca,
				"rdkafka.sasl.mechanism": "SCRAM-SHA-512", "rdkafka.sasl.username": user,
				"rdkafka.sasl.password": password,
			})
		}
	}
	return keys
}

// start runs Fluent Bit with the contender as its only output.
func (c contender) start(t rig.T, s *sink, setup rig.Setup) *rig.Host {
	keys := c.keys(t, s)
	setup.Outputs, setup.WithoutPlugin = []rig.Keys{keys}, keys["name"] != "kafka_go"
	if keys["rdkafka.compression.type"] == "zstd" {
		setup.Binary = peerWithZstd
	} else if keys["name"] == "kafka" && keys["format"] == "avro" {
		setup.Binary = peerWithAvro
	}
	setup.Service = rig.Keys{"http_server": "off"}.With(setup.Service)
	host := rig.StartFluentBit(t, setup).Ready()
	requireConfigured(t, host.Log())
	return host
}

// requireConfigured stops if the built-in output went on without a property: the comparison would mean nothing.
func requireConfigured(t rig.T, log string) {
	if _, complaint, found := strings.Cut(log, "cannot configure"); found {
		t.Fatalf("the built-in output cannot configure%s", strings.SplitN(complaint, "\n", 2)[0])
	}
}

// sample is one run, or the median of several.
type sample struct {
	cpu       float64 // This is in nanoseconds a record, for the whole process.
	perSecond float64
	wireBytes float64 // This is per record.
	peak      float64 // This is the most resident memory, in bytes.
}

// trial is one thing to measure. Rows share the trials that they have in common.
type trial struct {
	input   *feed
	network network
	output  contender
	samples []sample
}

const flushInterval = 20 * time.Millisecond

func (tr *trial) run() sample {
	var t rig.Script
	defer t.Close()
	w, s, isNull := tr.input, startSink(&t, tr.network), tr.output["name"] == "null"
	host := tr.output.start(&t, s, rig.Setup{Service: rig.Keys{"flush": fmt.Sprint(flushInterval.Seconds())}})
	await := func(records int) {
		host.Ingested()
		if isNull {
			awaitQuiet(host)
		}
		deadline := time.Now().Add(rig.Patience)
		for !isNull && s.records.Load() < int64(records) {
			if time.Now().After(deadline) {
				t.Fatalf("%v delivered %d of %d records:\n%s", tr.output, s.records.Load(), records, host.Tail())
			}
			time.Sleep(time.Millisecond)
		}
	}
	// One message goes first, so that connecting is not part of the measurement.
	host.Send(w.sends[0].tag, w.sends[0].chunk)
	await(w.perSend)

	startCPU, startBytes, start := host.CPU(), s.bytes.Load(), time.Now()
	for i := range w.records / w.perSend {
		next := w.sends[i%len(w.sends)]
		host.Send(next.tag, next.chunk)
		if (i+1)%w.tags == 0 {
			time.Sleep(w.pace)
		}
	}
	await(w.perSend + w.records)
	took, records := time.Since(start), float64(w.records)
	awaitQuiet(host) // The last acknowledgements and the freeing of the chunks count too.
	return sample{
		cpu:       float64(host.CPU()-startCPU) / records,
		perSecond: records / took.Seconds(),
		wireBytes: float64(s.bytes.Load()-startBytes) / records,
		peak:      float64(host.Memory("VmHWM")),
	}
}

// awaitQuiet returns once the host has been nearly idle for two flush intervals.
func awaitQuiet(host *rig.Host) {
	const span = 2 * flushInterval
	for before := -span; host.CPU()-before > span/10; time.Sleep(span) {
		before = host.CPU()
	}
}

func medianOf[S sample | nodeSample](samples []S, field func(S) float64) float64 {
	var values []float64
	for _, s := range samples {
		values = append(values, field(s))
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

func (tr *trial) median() sample {
	of := func(field func(sample) float64) float64 { return medianOf(tr.samples, field) }
	return sample{
		of(func(s sample) float64 { return s.cpu }), of(func(s sample) float64 { return s.perSecond }),
		of(func(s sample) float64 { return s.wireBytes }), of(func(s sample) float64 { return s.peak }),
	}
}
