package signals_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"kafka_go/format"
	"kafka_go/internal/message"
	. "kafka_go/test/telemetry" // The chunks below read better without the package's name.
)

func TestSpansGoOutAsTheyCameIn(t *testing.T) {
	for _, encoding := range encodings {
		f := formatter(t, keys{"format": encoding})
		for seed := range uint64(25) {
			source := NewSource(seed)
			first, second := source.Traces(3), source.Traces(1)
			chunk := slices.Concat(TracesChunk(first), TracesChunk(second))
			result := f.Format("tag", chunk)
			requests := requestsOf(t, result)
			equal(t, recordsOf(requests).String(), slices.Concat(Spans(first), Spans(second)).String())
			equal(t, result.Damage, nil)
			equal(t, format.Count(chunk), first.SpanCount()+second.SpanCount())
			equal(t, len(requests), 1)
			equal(t, requests[0].topic+" "+requests[0].header("otelcol.signal"), "otlp_spans traces")
		}
	}
}

const traceID, spanID = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"

func span(name string) Map {
	return Map{{"trace_id", Text(traceID)}, {"span_id", Text(spanID)}, {"name", Text(name)}}
}

// spansOf makes a context with one resource, which has these attributes, and one scope.
func spansOf(resource Map, spans ...Packed) []byte {
	scope := Map{{"scope", Nil}, {"spans", Array(spans...)}}.Pack()
	return One("resourceSpans", Array(
		Map{{"resource", One("attributes", resource.Pack())}, {"scope_spans", Array(scope)}}.Pack()))
}

func TestALinkKeepsItsTraceState(t *testing.T) {
	linked := span("a").With("links", Array(span("").With("trace_state", Text("k=v")).Pack()))
	contains(t, recordsOf(send(t, nil, spansOf(nil, linked.Pack()))).String(),
		`"links":[{"traceId":"`+traceID+`","spanId":"`+spanID+`","traceState":"k=v"}]`)
}

func TestAMalformedIDIsLeftOutAndCounted(t *testing.T) {
	for _, id := range []Packed{
		Text("abc"), Text(traceID + "00"), Text(strings.Repeat("z", 32)), Text(strings.Repeat("z", 16)),
		Bytes([]byte("short")), Int(7), Array(),
	} {
		bad := Map{{"trace_id", id}, {"span_id", id}}
		odd := slices.Concat(bad, Map{{"parent_span_id", id}, {"name", Text("odd")}, {"links", Array(bad.Pack())}})
		for _, encoding := range encodings {
			f := formatter(t, keys{"format": encoding, "otlp_partition_by": "trace_id"})
			result := f.Format("tag", spansOf(nil, odd.Pack(), span("good").Pack()))
			requests := requestsOf(t, result)
			equal(t, len(requests), 2)
			equal(t, string(requests[0].Key)+","+string(requests[1].Key), ","+traceID)
			contains(t, requests[0].records.String(), `"spans":[{"name":"odd","links":[{}]`)
			equal(t, result.Fallbacks[format.IDMalformed], 5)
			equal(t, result.Damage, nil)
		}
	}
}

func TestInvalidUTF8IsReplaced(t *testing.T) {
	bad := Text("a\xffb")
	attributes := Map{{"k\xff", bad}}
	odd := span("n\xff").With("attributes", attributes.Pack()).With("trace_state", bad).
		With("status", One("message", bad)).With("events", Array(One("name", bad)))
	metric := ownMetric(gauge, Map{
		{"opts", Map{{"name", bad}, {"desc", bad}, {"unit", bad}}.Pack()}, {"labels", Array(bad)},
	}, number(1).With("labels", Array(bad)))
	for chunk, want := range map[string]int{string(spansOf(attributes, odd.Pack())): 8, string(ownContext(metric)): 5} {
		equal(t, bytes.Count(send(t, nil, []byte(chunk))[0].Value, []byte("\uFFFD")), want)
	}
}

func TestAMalformedSpanCostsNoOther(t *testing.T) {
	whole := spansOf(nil, span("a").Pack(), Text("no span"), span("b").Pack())
	result := formatter(t, nil).Format("tag", whole)
	equal(t, len(recordsOf(requestsOf(t, result))), 2)
	equal(t, fmt.Sprint(result.Damage), "1 of the chunk's spans are malformed")
}

func TestTheRecordsBeforeDamageAreSent(t *testing.T) {
	sample := func(n string) Map { return number(1).With("labels", ArrayOf(Text, n)) }
	f, names := formatter(t, nil), []string{"first", "second", "third", "fourth"}
	for _, chunk := range [][]byte{
		slices.Concat(spansOf(nil, span(names[0]).Pack()),
			spansOf(service("cart"), span(names[1]).Pack(), span(names[2]).Pack(), span(names[3]).Pack())),
		slices.Concat(ownContext(ownMetric(gauge, nil, sample(names[0]))),
			ownContext(ownMetric(gauge, nil, sample(names[1])),
				ownMetric(gauge, nil, sample(names[2]), sample(names[3])))),
	} {
		all := recordsOf(send(t, nil, chunk))
		for size := bytes.Index(chunk, []byte(names[0])) + len(names[0]) + 1; size < len(chunk); size++ {
			whole := 0 // Each record ends with its name.
			for whole < len(names) && bytes.Contains(chunk[:size], []byte(names[whole])) {
				whole++
			}
			result := f.Format("tag", chunk[:size])
			equal(t, recordsOf(requestsOf(t, result)).String(), all[:whole].String())
			contains(t, fmt.Sprint(result.Damage), "the chunk is damaged at byte")
			lacks(t, fmt.Sprint(result.Damage), "malformed")
			equal(t, format.Count(chunk[:size]), whole)
		}
	}
}

func nested(depth int) Packed {
	return slices.Concat(bytes.Repeat([]byte("\x81\xa1k"), depth), Text("v"))
}

func TestOnlyWhatIsTooDeepIsADeadLetter(t *testing.T) {
	deep := One("deep", nested(2000))
	notes := One("datapoints", One("0:6", One("exemplars", Array(One("filtered_attributes", deep)))))
	external := Map{{"otlp", One("metrics", One("gauge", One("node_disk_io", notes)))}}
	for name, chunk := range map[string][]byte{
		"a span": spansOf(nil, span("a").Pack(), span("b").With("attributes", deep).Pack(),
			span("c").With("attributes", nested(60)).Pack()),
		"a resource": slices.Concat(spansOf(nil, span("a").Pack()), spansOf(Map{{"deep", deep}}, span("b").Pack()),
			spansOf(nil, span("c").Pack())),
		"an exemplar": Context(nil, external, nil,
			ownMetric(gauge, nil, number(1), number(2).With("ts", Int(6)), number(3))),
	} {
		t.Run(name, func(t *testing.T) {
			result := formatter(t, nil).Format("tag", chunk)
			var got []string
			for _, r := range requestsOf(t, result) {
				got = append(got, fmt.Sprint(r.Records, r.Flags&message.TooDeep != 0))
			}
			equal(t, strings.Join(got, ", "), "2 false, 1 true")
			equal(t, result.Misfits.DeadLetters, 1)
		})
	}
}

func TestPartitionByTraceID(t *testing.T) {
	for seed := range uint64(10) {
		traces := NewSource(seed).Traces(6)
		chunk := slices.Concat(TracesChunk(traces), TracesChunk(traces))
		requests, seen := send(t, keys{"otlp_partition_by": "trace_id"}, chunk), map[string]bool{}
		sameRecords(t, recordsOf(requests), slices.Concat(Spans(traces), Spans(traces)))
		for _, r := range requests {
			equal(t, seen[string(r.Key)], false)
			seen[string(r.Key)] = true
			for _, record := range r.records {
				contains(t, record, fmt.Sprintf(`"spans":[{"traceId":%q`, r.Key))
			}
		}
	}
	metrics := send(t, keys{"otlp_partition_by": "trace_id"}, MetricsChunk(NewSource(1).Metrics(1)))
	equal(t, fmt.Sprintf("%d %q", len(metrics), metrics[0].Key), `1 ""`)
}

func TestTracesCannotRepeatAHugeResourceWithoutEnd(t *testing.T) {
	var spans []Packed
	for i := range 1000 {
		spans = append(spans, span("a").With("trace_id", Text(fmt.Sprintf("%032x", i+1))).Pack())
	}
	chunk := spansOf(Map{{"huge", Text(strings.Repeat("x", 500_000))}}, spans...)
	result := formatter(t, keys{"otlp_partition_by": "trace_id"}).Format("tag", chunk)
	if size := len(result.Sets[0].Data); size > 20<<20 || result.Misfits.DeadLetters == 0 {
		t.Errorf("got %d bytes and %+v, want at most 20 MiB and dead letters", size, result.Misfits)
	}
	count := 0
	for m := range result.Sets[0].All {
		traces, err := new(ptrace.ProtoUnmarshaler).UnmarshalTraces(m.Value)
		equal(t, err, nil)
		count += traces.SpanCount()
	}
	equal(t, count, len(spans))
}
