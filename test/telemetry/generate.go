// Package telemetry is OpenTelemetry's side of the tests. It makes up logs, metrics and traces, stores them in chunks
// as Fluent Bit does, and lists the records in export requests so that two can be compared.
package telemetry

import (
	"fmt"
	"math"
	"math/rand/v2"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// Source makes up telemetry. It uses every field that Fluent Bit 5.1 keeps, and no other.
type Source struct {
	random *rand.Rand
	serial int  // This numbers the names, so that no two records are equal.
	inLogs bool // Fluent Bit cuts the integers of logs to 32 bits.
}

// NewSource returns a source that gives the same telemetry for the same seed.
func NewSource(seed uint64) *Source { return &Source{random: rand.New(rand.NewPCG(seed, 0))} }

const schemaURL = "https://opentelemetry.io/schemas/1.30.0"

func (s *Source) sometimes() bool { return s.random.IntN(2) == 0 }

func (s *Source) smallCount() uint32 { return s.random.Uint32N(3) }

func (s *Source) name(stem string) string {
	s.serial++
	return fmt.Sprintf("%s.%d", stem, s.serial)
}

func (s *Source) text() string {
	texts := []string{"", "GET", "/orders/42", "naïve 世界 🙂", "a \"quoted\"\tline\n", fmt.Sprintf("%0200d", s.serial)}
	return texts[s.random.IntN(len(texts))]
}

func (s *Source) time() pcommon.Timestamp {
	return pcommon.Timestamp(1781026402e9 + s.random.Uint64N(3600e9))
}

func (s *Source) integer() int64 {
	return []int64{0, 1, -1, 300, math.MaxInt64, math.MinInt64, s.random.Int64()}[s.random.IntN(7)]
}

func (s *Source) float() float64 {
	return []float64{0, 1, -2.5, 1e300, s.random.NormFloat64()}[s.random.IntN(5)]
}

func (s *Source) bytes(size int) []byte {
	data := make([]byte, size)
	for i := range data {
		data[i] = byte(s.random.Uint32())
	}
	return data
}

func (s *Source) traceID() pcommon.TraceID { return pcommon.TraceID(s.bytes(16)) }

func (s *Source) spanID() pcommon.SpanID { return pcommon.SpanID(s.bytes(8)) }

func (s *Source) attributes(into pcommon.Map) { s.entries(into, 0) }

func (s *Source) entries(into pcommon.Map, depth int) {
	for i := range s.random.IntN(4) {
		s.value(into.PutEmpty(fmt.Sprint("key.", i)), depth)
	}
}

func (s *Source) value(into pcommon.Value, depth int) {
	switch kind := s.random.IntN(8); {
	case kind == 0 && s.inLogs:
		into.SetInt(int64(int32(s.integer())))
	case kind == 0:
		into.SetInt(s.integer())
	case kind == 1:
		into.SetDouble(s.float())
	case kind == 2:
		into.SetBool(s.sometimes())
	case kind == 3 && depth > 0: // Fluent Bit loses a span's attributes if one of them is bytes.
		into.SetEmptyBytes().FromRaw(s.bytes(5))
	case kind == 4 && depth < 2:
		s.entries(into.SetEmptyMap(), depth+1)
	case kind == 5 && depth < 2:
		items := into.SetEmptySlice()
		for range 1 + s.random.IntN(3) {
			s.value(items.AppendEmpty(), depth+1)
		}
	default:
		into.SetStr(s.text())
	}
}

func (s *Source) resource(into pcommon.Resource) {
	into.Attributes().PutStr("service.name", s.name("service"))
	s.attributes(into.Attributes())
	into.SetDroppedAttributesCount(s.smallCount())
}

func (s *Source) scope(into pcommon.InstrumentationScope) {
	into.SetName(s.name("scope"))
	into.SetVersion(s.text())
	s.attributes(into.Attributes())
	into.SetDroppedAttributesCount(s.smallCount())
}

func (s *Source) schemaURL() string {
	if s.sometimes() {
		return schemaURL
	}
	return ""
}

// Traces makes a few resources, each with a few scopes of so many spans. Several spans share each trace.
func (s *Source) Traces(spansPerScope int) ptrace.Traces {
	traces, ids := ptrace.NewTraces(), []pcommon.TraceID{s.traceID(), s.traceID(), s.traceID()}
	for range 1 + s.random.IntN(3) {
		resource := traces.ResourceSpans().AppendEmpty()
		s.resource(resource.Resource())
		resource.SetSchemaUrl(s.schemaURL())
		for range 1 + s.random.IntN(2) {
			scope := resource.ScopeSpans().AppendEmpty()
			s.scope(scope.Scope())
			scope.SetSchemaUrl(s.schemaURL())
			for range spansPerScope {
				s.span(scope.Spans().AppendEmpty(), ids[s.random.IntN(len(ids))])
			}
		}
	}
	return traces
}

func (s *Source) span(span ptrace.Span, trace pcommon.TraceID) {
	span.SetTraceID(trace)
	span.SetSpanID(s.spanID())
	if s.sometimes() {
		span.SetParentSpanID(s.spanID())
		span.TraceState().FromRaw("vendor=a,other=b")
	}
	span.SetName(s.name("span"))
	span.SetKind(ptrace.SpanKind(s.random.IntN(6)))
	span.SetStartTimestamp(s.time())
	span.SetEndTimestamp(s.time())
	s.attributes(span.Attributes())
	span.SetDroppedAttributesCount(s.smallCount())
	span.SetDroppedEventsCount(s.smallCount())
	span.SetDroppedLinksCount(s.smallCount())
	span.Status().SetCode(ptrace.StatusCode(s.random.IntN(3)))
	span.Status().SetMessage(s.text())
	for range s.smallCount() {
		event := span.Events().AppendEmpty()
		event.SetName(s.text())
		event.SetTimestamp(s.time())
		s.attributes(event.Attributes())
		event.SetDroppedAttributesCount(s.smallCount())
	}
	for range s.smallCount() {
		link := span.Links().AppendEmpty()
		link.SetTraceID(s.traceID())
		link.SetSpanID(s.spanID())
		s.attributes(link.Attributes())
		link.SetDroppedAttributesCount(s.smallCount())
	}
}

// Logs makes a few resources, each with a few scopes of so many log records.
func (s *Source) Logs(recordsPerScope int) plog.Logs {
	s.inLogs = true
	defer func() { s.inLogs = false }()
	logs := plog.NewLogs()
	for range 1 + s.random.IntN(3) {
		resource := logs.ResourceLogs().AppendEmpty()
		s.resource(resource.Resource())
		resource.SetSchemaUrl(s.schemaURL())
		for range 1 + s.random.IntN(2) {
			scope := resource.ScopeLogs().AppendEmpty()
			s.scope(scope.Scope())
			scope.SetSchemaUrl(s.schemaURL())
			for range recordsPerScope {
				s.logRecord(scope.LogRecords().AppendEmpty())
			}
		}
	}
	return logs
}

func (s *Source) logRecord(record plog.LogRecord) {
	record.SetTimestamp(s.time())
	record.SetObservedTimestamp(s.time())
	s.value(record.Body(), 1)
	if record.Body().Type() == pcommon.ValueTypeMap {
		record.Body().Map().PutStr("event", s.text()) // An empty map is stored as no body is.
	}
	s.attributes(record.Attributes())
	record.Attributes().PutStr("name", s.name("record"))
	if s.sometimes() {
		record.SetSeverityNumber(plog.SeverityNumber(1 + s.random.IntN(24)))
		record.SetSeverityText("Notice")
	}
	if s.sometimes() {
		record.SetTraceID(s.traceID())
		record.SetSpanID(s.spanID())
		record.SetFlags(plog.DefaultLogRecordFlags.WithIsSampled(true))
		record.SetEventName("order.placed")
	}
}
