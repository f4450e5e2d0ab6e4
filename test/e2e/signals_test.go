package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"kafka_go/format/otlp"
	"kafka_go/test/rig"
	"kafka_go/test/telemetry"
)

var otlpEncodings = map[string]otlp.Encoding{"otlp_proto": otlp.Proto, "otlp_json": otlp.JSON}

// telemetryHost is a host that takes all three signals. It remembers the records that it was sent.
type telemetryHost struct {
	*rig.Host
	t    *testing.T
	url  string // This is that of Fluent Bit's opentelemetry input.
	sent map[otlp.Signal]telemetry.Records
}

// listeningInput returns the section of an input that listens on a free port, and its address.
func listeningInput(t *testing.T, name string) (input keys, address string) {
	address = rig.FreeAddress(t)
	host, port, _ := net.SplitHostPort(address)
	return keys{"name": name, "listen": host, "port": port}, address
}

func startForTelemetry(t *testing.T, start setupStarter, outputs ...keys) *telemetryHost {
	input, address := listeningInput(t, "opentelemetry")
	host := start(t, rig.Setup{Inputs: []keys{input}, Outputs: outputs}).Ready()
	return &telemetryHost{host, t, "http://" + address, map[otlp.Signal]telemetry.Records{}}
}

func startRealFluentBit(t *testing.T, setup rig.Setup) *rig.Host { return rig.StartFluentBit(t, setup) }

func startLatestTestHost(t *testing.T, setup rig.Setup) *rig.Host {
	return rig.StartTestHostAs(t, rig.LatestVersion, setup)
}

// deliver posts a request to Fluent Bit. The test host has no inputs, and gets the chunk that would have been made.
func (h *telemetryHost) deliver(signal otlp.Signal, request, chunk []byte, records telemetry.Records) {
	h.t.Helper()
	h.sent[signal] = append(h.sent[signal], records...)
	if !h.IsReal() {
		h.Send("v1_"+signal.HeaderValue(), chunk)
		return
	}
	contentType := "application/x-protobuf"
	if bytes.HasPrefix(request, []byte("{")) {
		contentType = "application/json"
	}
	client := http.Client{Timeout: rig.Patience, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Post(h.url+"/v1/"+signal.HeaderValue(), contentType, bytes.NewReader(request))
	rig.Check(h.t, err)
	answer, _ := io.ReadAll(response.Body)
	rig.Check(h.t, response.Body.Close())
	if response.StatusCode/100 != 2 {
		h.t.Fatalf("posting %s: got %s %q, want success:\n%s", signal, response.Status, answer, h.Tail())
	}
}

func (h *telemetryHost) sendMetrics(metrics pmetric.Metrics) {
	request, err := new(pmetric.ProtoMarshaler).MarshalMetrics(metrics)
	rig.Check(h.t, err)
	h.deliver(otlp.Metrics, request, telemetry.MetricsChunk(metrics), telemetry.DataPoints(metrics))
}

func (h *telemetryHost) sendTraces(traces ptrace.Traces) {
	request, err := new(ptrace.ProtoMarshaler).MarshalTraces(traces)
	rig.Check(h.t, err)
	h.deliver(otlp.Spans, request, telemetry.TracesChunk(traces), telemetry.Spans(traces))
}

func (h *telemetryHost) sendLogs(logs plog.Logs) {
	request, err := new(plog.ProtoMarshaler).MarshalLogs(logs)
	rig.Check(h.t, err)
	h.deliver(otlp.Logs, request, telemetry.LogsChunk(logs), telemetry.LogRecords(logs))
}

// sendEverySignal sends so many requests of each.
func (h *telemetryHost) sendEverySignal(requests int) {
	source := telemetry.NewSource(1)
	for range requests {
		h.sendLogs(source.Logs(5))
		h.sendMetrics(source.Metrics(4))
		h.sendTraces(source.Traces(5))
	}
}

// topicsBySignal creates a topic for each signal, and returns the template that names them.
func (f *fixture) topicsBySignal(suffix string) (template string) {
	template = f.topic + suffix + "-{signal}"
	for _, signal := range otlp.Signals {
		f.CreateTopic(f.t, topicFor(template, signal), 3, nil)
	}
	return template
}

func topicFor(template string, signal otlp.Signal) string {
	return strings.Replace(template, "{signal}", signal.String(), 1)
}

// telemetryIn returns the records in the topic of a signal.
func (f *fixture) telemetryIn(template string, signal otlp.Signal, e otlp.Encoding) (records telemetry.Records) {
	f.Scan(f.t, topicFor(template, signal), func(record *kgo.Record) {
		equal(f.t, rig.Header(record, otlp.SignalHeader), signal.HeaderValue())
		decoded, err := telemetry.Decode(signal, e, record.Value)
		rig.Check(f.t, err)
		records = append(records, decoded...)
	})
	return records
}

// awaitTelemetry waits until the topic of a signal has at least so many records, and returns them all.
func (f *fixture) awaitTelemetry(template string, signal otlp.Signal, e otlp.Encoding, least int) telemetry.Records {
	var records telemetry.Records
	rig.WaitFor(f.t, fmt.Sprint(least, " records of ", signal), func() (int, bool) {
		records = f.telemetryIn(template, signal, e)
		return len(records), len(records) >= least
	})
	return records
}

func sameTelemetry(t *testing.T, what string, got, want telemetry.Records) {
	t.Helper()
	if difference := got.Difference(want); difference != "" {
		t.Errorf("%s: %s", what, difference)
	}
}

func TestEverySignalGoesOutAsItCameIn(t *testing.T) {
	underEachHostWithSetup(t, func(t *testing.T, start setupStarter) {
		f := newFixture(t, 1, nil)
		templates := map[string]string{"otlp_proto": f.topicsBySignal("-proto"), "otlp_json": f.topicsBySignal("-json")}
		host := startForTelemetry(t, start,
			f.output(keys{"format": "otlp_proto", "topic": templates["otlp_proto"], "buffer_dir": t.TempDir()}),
			f.output(keys{"format": "otlp_json", "topic": templates["otlp_json"], "max_message_bytes": "20000"}))
		host.sendEverySignal(6)
		total := len(host.sent[otlp.Logs]) + len(host.sent[otlp.Metrics]) + len(host.sent[otlp.Spans])
		awaitMetricSum(t, host.Host, "delivered_records_total", len(templates)*total)
		stop(t, host.Host)
		for name, template := range templates {
			for signal, want := range host.sent {
				got := f.telemetryIn(template, signal, otlpEncodings[name])
				sameTelemetry(t, fmt.Sprint(signal, " in ", name), got, want)
			}
		}
	})
}

func TestSectionsForLogsDiscardTheOtherSignals(t *testing.T) {
	underEachHostWithSetup(t, func(t *testing.T, start setupStarter) {
		f := newFixture(t, 1, nil)
		builtinTopic := f.topic + "-builtin"
		f.CreateTopic(t, builtinTopic, 1, nil)
		host := startForTelemetry(t, start, f.output(keys{"redact_patterns": "email"}),
			f.output(keys{"topic": "", "topics": builtinTopic}))
		source := telemetry.NewSource(2)
		for i := range 3 {
			host.sendMetrics(source.Metrics(2))
			host.sendTraces(source.Traces(2))
			host.Send("app", rig.Numbered(i*10, (i+1)*10))
		}
		others := len(host.sent[otlp.Metrics]) + len(host.sent[otlp.Spans])
		awaitMetricSum(t, host.Host, "ignored_records_total", 2*others)
		awaitMetricSum(t, host.Host, "accepted_records_total", 60)
		wantAbsent(t, host.Metrics(), "kafka_go_dropped_records_total{", "damaged_chunk")
		f.AwaitCount(t, builtinTopic, 30)
		equal(t, f.expect(host.Host, 30), rig.Audit{})
		equal(t, f.Audit(t, builtinTopic, 30), rig.Audit{})
		equal(t, strings.Count(host.Log(), "discards all metrics and traces"), 2)
		wantAbsent(t, host.Log(), "cannot be retried", "failed to flush", "cannot come")
	})
}

func TestOnlyHostsWithEventTypesPassMetricsAndTraces(t *testing.T) {
	t.Parallel()
	for version, passes := range map[string]bool{
		"0.0.0": false, "3.0.1": false, "4.2.2": false, "4.2.3": true, "5.1.0": true, "9.0.0": true,
	} {
		t.Run(version, func(t *testing.T) {
			host := startAs(t, version, outputWithoutBroker(t, keys{"format": "otlp_proto", "buffer_dir": t.TempDir()}))
			traces := telemetry.NewSource(1).Traces(1)
			host.Ready().Send("traces", telemetry.TracesChunk(traces))
			if passes {
				awaitMetricSum(t, host, "accepted_records_total", traces.SpanCount())
			} else {
				host.Await("a chunk has no route", 1)
			}
			equal(t, strings.Contains(host.Log(), "metrics and traces cannot come"), !passes)
			stop(t, host)
		})
	}
}

func TestAnOldFluentBitIsSaidToPassOnlyLogs(t *testing.T) {
	t.Parallel()
	host := rig.StartFluentBit(t, rig.Setup{
		Binary: needOldFluentBit(t), Outputs: []keys{outputWithoutBroker(t, keys{"format": "otlp_proto"})},
	}).Ready()
	contains(t, host.Log(), "metrics and traces cannot come")
	stop(t, host)
}
