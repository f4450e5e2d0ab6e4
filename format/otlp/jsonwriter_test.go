package otlp_test

import (
	"bytes"
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"kafka_go/format/otlp"
	"kafka_go/internal/message"
	"kafka_go/test/rig"
)

// sorted returns JSON with its members in order, and with one spelling for each number and string.
func sorted(t *testing.T, text []byte) string {
	t.Helper()
	var value any
	if err := json.Unmarshal(text, &value); err != nil {
		t.Fatalf("got %v, want valid JSON: %s", err, text)
	}
	text, err := json.MarshalIndent(value, "", "")
	rig.Check(t, err)
	return string(text)
}

// isAsTheCollectorWrites fails unless the JSON of a request has the same members and values as the Collector's.
func isAsTheCollectorWrites(t *testing.T, s otlp.Signal, request, got []byte) {
	t.Helper()
	want, err := otlp.CollectorJSON(s, request)
	if err != nil {
		t.Fatalf("got %s for %x, want the Collector's refusal: %v", got, request, err)
	}
	if difference := rig.Difference(sorted(t, got), sorted(t, want)); difference != "" {
		t.Fatalf("%s of %x: %s", s, request, difference)
	}
}

func isWrittenDirectly(t *testing.T, s otlp.Signal, request []byte) {
	t.Helper()
	got := otlp.AppendJSON(nil, s, request)
	if got == nil {
		t.Fatalf("got a refusal, want JSON for %s of %x", s, request)
	}
	isAsTheCollectorWrites(t, s, request, got)
}

func TestJSONIsTheCollectors(t *testing.T) {
	for _, s := range otlp.Signals {
		for seed := range uint64(20) {
			isWrittenDirectly(t, s, requestOf(t, s, seed, 3))
		}
	}
}

func TestJSONOfValuesThatTheSourceLacks(t *testing.T) {
	metrics := pmetric.NewMetrics()
	metric := metrics.ResourceMetrics().AppendEmpty().ScopeMetrics().AppendEmpty().Metrics().AppendEmpty()
	metric.Metadata().PutStr("", "no key")
	metric.Metadata().PutEmptyBytes("empty")
	point := metric.SetEmptyHistogram().DataPoints().AppendEmpty()
	point.ExplicitBounds().FromRaw([]float64{math.Inf(-1), math.Copysign(0, -1), 1e-9, 1 << 60, math.Inf(1)})
	point.BucketCounts().FromRaw([]uint64{0, 1e8, 1e16 + 1, math.MaxUint64})
	point.SetSum(math.NaN())
	point.SetMin(0)
	request, err := new(pmetric.ProtoMarshaler).MarshalMetrics(metrics)
	rig.Check(t, err)
	isWrittenDirectly(t, otlp.Metrics, request)

	traces := ptrace.NewTraces()
	span := traces.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans().AppendEmpty()
	span.SetFlags(math.MaxUint32)
	span.SetKind(-1)
	link := span.Links().AppendEmpty()
	link.SetFlags(1)
	link.TraceState().FromRaw("a=b")
	request, err = new(ptrace.ProtoMarshaler).MarshalTraces(traces)
	rig.Check(t, err)
	isWrittenDirectly(t, otlp.Spans, request)
}

func TestJSONOfAnotherProducersRequest(t *testing.T) {
	attribute := otlp.AppendBytes(nil, otlp.LogAttributes, otlp.AppendString(nil, 1, []byte("key")))
	time, unknown := otlp.AppendFixed64(nil, 1, 1), otlp.AppendVarint(nil, 99, 1)
	for _, record := range [][]byte{slices.Concat(attribute, time, attribute), slices.Concat(time, time), unknown} {
		request := otlp.AppendBytes(nil, otlp.RequestResources,
			otlp.AppendBytes(nil, otlp.ResourceScopes, otlp.AppendBytes(nil, otlp.ScopeItems, record)))
		got, err := otlp.AsJSON(&message.Message{Value: request, Flags: otlp.Flags(otlp.Logs, otlp.Proto)})
		rig.Check(t, err)
		isAsTheCollectorWrites(t, otlp.Logs, request, got)
	}
}

func isRefusedOrRight(t *testing.T, s otlp.Signal, request []byte) {
	t.Helper()
	if got := otlp.AppendJSON(nil, s, request); got != nil {
		isAsTheCollectorWrites(t, s, request, got)
	}
}

func TestJSONOfDamagedRequests(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for _, s := range otlp.Signals {
		for seed := range uint64(150) {
			request := bytes.Clone(requestOf(t, s, seed, 1))
			request[r.IntN(len(request))] = byte(r.Uint32())
			isRefusedOrRight(t, s, request)
		}
	}
}

func FuzzJSON(f *testing.F) {
	for i, s := range otlp.Signals {
		f.Add(uint8(i), requestOf(f, s, 1, 1))
	}
	f.Fuzz(func(t *testing.T, signal uint8, request []byte) {
		isRefusedOrRight(t, otlp.Signals[int(signal)%len(otlp.Signals)], request)
	})
}
