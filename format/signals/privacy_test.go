package signals_test

import (
	"slices"
	"strings"
	"testing"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"kafka_go/format/redact"
	"kafka_go/test/telemetry"
)

// everywhere returns a span and a data point that have text wherever there is room for some, and the attributes that
// fill gives wherever there are any. Each has five lists of attributes.
func everywhere(text string, fill func(pcommon.Map)) (ptrace.Traces, pmetric.Metrics) {
	describe := func(resource pcommon.Resource, scope pcommon.InstrumentationScope) {
		fill(resource.Attributes())
		fill(scope.Attributes())
		scope.SetName(text)
		scope.SetVersion(text)
	}
	traces := ptrace.NewTraces()
	resourceSpans := traces.ResourceSpans().AppendEmpty()
	scopeSpans := resourceSpans.ScopeSpans().AppendEmpty()
	describe(resourceSpans.Resource(), scopeSpans.Scope())
	resourceSpans.SetSchemaUrl(text)
	scopeSpans.SetSchemaUrl(text)
	span := scopeSpans.Spans().AppendEmpty()
	event, link := span.Events().AppendEmpty(), span.Links().AppendEmpty()
	// In hex, this id is a card number.
	span.SetSpanID(pcommon.SpanID{0x41, 0x11, 0x11, 0x11, 0x11, 0x11, 0x11, 0x11})
	span.SetName(text)
	span.TraceState().FromRaw(text)
	span.Status().SetMessage(text)
	event.SetName(text)
	link.TraceState().FromRaw(text)
	fill(span.Attributes())
	fill(event.Attributes())
	fill(link.Attributes())

	metrics := pmetric.NewMetrics()
	resourceMetrics := metrics.ResourceMetrics().AppendEmpty()
	scopeMetrics := resourceMetrics.ScopeMetrics().AppendEmpty()
	describe(resourceMetrics.Resource(), scopeMetrics.Scope())
	metric := scopeMetrics.Metrics().AppendEmpty()
	metric.SetName(text)
	metric.SetDescription(text)
	metric.SetUnit(text)
	point := metric.SetEmptyGauge().DataPoints().AppendEmpty()
	exemplar := point.Exemplars().AppendEmpty()
	point.SetIntValue(4111111111111111)
	exemplar.SetIntValue(4111111111111111)
	fill(metric.Metadata())
	fill(point.Attributes())
	fill(exemplar.FilteredAttributes())
	return traces, metrics
}

func with(keysAndValues ...string) func(pcommon.Map) {
	return func(attributes pcommon.Map) {
		for pair := range slices.Chunk(keysAndValues, 2) {
			attributes.PutStr(pair[0], pair[1])
		}
	}
}

func chunksOf(traces ptrace.Traces, metrics pmetric.Metrics) [][]byte {
	return [][]byte{telemetry.TracesChunk(traces), telemetry.MetricsChunk(metrics)}
}

func allRecords(traces ptrace.Traces, metrics pmetric.Metrics) telemetry.Records {
	return slices.Concat(telemetry.Spans(traces), telemetry.DataPoints(metrics))
}

func sendAll(t *testing.T, given keys, chunks [][]byte) (records telemetry.Records) {
	t.Helper()
	for _, chunk := range chunks {
		records = append(records, recordsOf(send(t, given, chunk))...)
	}
	return records
}

func TestRedactionCoversAllTextAndNothingElse(t *testing.T) {
	// The other keys are those that the chunks themselves use.
	given := keys{
		"redact_keys":     "password,name,value,values,labels,meta,*_id,status,attributes,ts",
		"redact_patterns": "email,card", "redact_with": "X",
	}
	chunks := chunksOf(everywhere("to ann@example.com",
		with("db.password", "hunter2", "user", "bo@example.com", "cy@example.com", "1", "kept", "yes")))
	want := allRecords(everywhere("to X", with("db.password", "X", "user", "X", "X", "1", "kept", "yes")))
	sameRecords(t, sendAll(t, given, chunks), want)
	for _, chunk := range chunks {
		equal(t, formatter(t, given).Format("tag", chunk).Redactions[redact.Key], 5)
	}
}

func TestStaticLabelsAreRedactedAndFiltered(t *testing.T) {
	static := []telemetry.Packed{
		telemetry.ArrayOf(telemetry.Text, "token", "hunter2"), telemetry.ArrayOf(telemetry.Text, "zone", "north"),
	}
	chunk := telemetry.Context(nil, nil, static, ownMetric(gauge, nil, number(1)))
	got := recordsOf(send(t, keys{"redact_keys": "token", "exclude_fields": "zone"}, chunk)).String()
	contains(t, got, `"attributes":[{"key":"token","value":{"stringValue":"[REDACTED]"}}]`)
}

func TestRoutingSeesTheResourceRedactedButNotFiltered(t *testing.T) {
	given := keys{"key": "{user}/{team}", "redact_keys": "user", "redact_with": "X", "exclude_fields": "team"}
	for _, chunk := range chunksOf(everywhere("", with("user", "ann", "team", "red"))) {
		equal(t, string(send(t, given, chunk)[0].Key), "X/red")
	}
}

func TestFiltersCoverEveryListOfAttributes(t *testing.T) {
	chunks := chunksOf(everywhere("text", with("http.url", "/a", "http.method", "GET", "name", "ann")))
	for _, given := range []keys{
		{"exclude_fields": "http.url,name"},
		{"exclude_fields": "**.url,**.name"},
		{"include_fields": "http.method"},
		{"include_fields": "http.*", "exclude_fields": "*.url"},
	} {
		sameRecords(t, sendAll(t, given, chunks), allRecords(everywhere("text", with("http.method", "GET"))))
	}
	for path, want := range map[string]int{
		"resource.attributes.name": 8, "event_group.*.attributes.name": 6, "event_metadata.otlp.attributes.name": 4,
	} {
		equal(t, strings.Count(sendAll(t, keys{"exclude_fields": path}, chunks).String(), "ann"), want)
	}
}

func TestReplaceDotsCoversEveryListOfAttributes(t *testing.T) {
	chunks := chunksOf(everywhere("a.b", with("http.method", "GET")))
	want := allRecords(everywhere("a.b", with("http_method", "GET")))
	sameRecords(t, sendAll(t, keys{"replace_dots": "on"}, chunks), want)
}
