package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"kafka_go/format/otlp"
	"kafka_go/test/rig"
	"kafka_go/test/telemetry"
)

const scrapedPage = `# HELP requests_total Requests served.
# TYPE requests_total counter
requests_total{code="200",path="/"} 7 1000
requests_total{code="500"} 1 1000
# TYPE latency_seconds histogram
latency_seconds_bucket{le="0.1"} 2 1000
latency_seconds_bucket{le="1"} 6 1000
latency_seconds_bucket{le="+Inf"} 9 1000
latency_seconds_sum 12.5 1000
latency_seconds_count 9 1000
# TYPE pause_seconds summary
pause_seconds{quantile="0.5"} 0.25 1000
pause_seconds_sum 3 1000
pause_seconds_count 4 1000
no_type 1.5 1000
`

func TestMetricsOfFluentBitsOwnInputs(t *testing.T) {
	needFluentBit(t)
	f := newFixture(t, 1, nil)
	exporter := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, scrapedPage)
	}))
	t.Cleanup(exporter.Close)
	exporterHost, exporterPort, _ := net.SplitHostPort(exporter.Listener.Addr().String())
	statsdInput, statsdAddress := listeningInput(t, "statsd")
	host := rig.StartFluentBit(t, rig.Setup{
		Inputs: []keys{
			{"name": "fluentbit_metrics", "scrape_interval": "1"},
			{"name": "node_exporter_metrics", "scrape_interval": "1", "metrics": "cpu,loadavg"},
			{"name": "prometheus_scrape", "scrape_interval": "1", "host": exporterHost, "port": exporterPort},
			statsdInput.With(keys{"metrics": "on"}),
		},
		Outputs: []keys{f.output(keys{"format": "otlp_proto"})},
	}).Ready()
	statsd, err := net.Dial("udp", statsdAddress)
	rig.Check(t, err)
	t.Cleanup(func() { _ = statsd.Close() })

	const at = `"timeUnixNano":"1000000000",`
	exactly := regexp.QuoteMeta
	for _, want := range []string{
		exactly(`{"name":"requests_total","description":"Requests served.","sum":{"dataPoints":[{"attributes":[` +
			`{"key":"code","value":{"stringValue":"500"}}],` + at +
			`"asDouble":1}],"aggregationTemporality":2,"isMonotonic":true}}`),
		exactly(`{"name":"latency_seconds","histogram":{"dataPoints":[{` + at +
			`"count":"9","sum":12.5,"bucketCounts":["2","4","3"],"explicitBounds":[0.1,1]}],` +
			`"aggregationTemporality":2}}`),
		exactly(`{"name":"pause_seconds","summary":{"dataPoints":[{` + at +
			`"count":"4","sum":3,"quantileValues":[{"quantile":0.5,"value":0.25}]}]}}`),
		exactly(`{"name":"no_type","gauge":{"dataPoints":[{` + at + `"asDouble":1.5}]}}`),
		`"name":"node_cpu_seconds_total".*"key":"mode","value":\{"stringValue":"idle"\}.*"isMonotonic":true`,
		`"name":"node_load1".*"gauge"`,
		`"name":"fluentbit_kafka_go_delivery_latency_seconds".*"bucketCounts".*"aggregationTemporality":2`,
		`\{"name":"queue.depth","gauge".*"key":"zone","value":\{"stringValue":"north"\}.*"asDouble":42\}`,
	} {
		rig.WaitFor(t, "a data point like "+want, func() (string, bool) {
			_, _ = fmt.Fprint(statsd, "queue.depth:42|g|#zone:north") // A datagram may be lost, so it is sent again.
			all := f.telemetryIn(f.topic, otlp.Metrics, otlp.Proto).String()
			name := regexp.MustCompile(`"name":"\w+`).FindString(want)
			return strings.Join(regexp.MustCompile(name+`.*`).FindAllString(all, 3), "\n"),
				regexp.MustCompile(want).MatchString(all)
		})
	}
	stop(t, host)
	wantAbsent(t, host.Log(), "malformed", "damaged")
}

// TestWhatFluentBitDrops keeps the list in docs/opentelemetry.md true. Each case changes a request in a way that
// does not get through, and says what comes out instead.
func TestWhatFluentBitDrops(t *testing.T) {
	needFluentBit(t)
	f := newFixture(t, 1, nil)
	template := f.topicsBySignal("")
	host := startForTelemetry(t, startRealFluentBit, f.output(keys{"format": "otlp_proto", "topic": template}))
	const at = `"timeUnixNano":"5",`
	var wantMetrics, wantSpans telemetry.Records
	for _, c := range [][2]string{
		{`"sum":{"dataPoints":[{"asInt":"1"}]}`, `"sum":{"dataPoints":[{"asInt":"1"}],"isMonotonic":true}`},
		{
			`"gauge":{"dataPoints":[{"asInt":"1","attributes":[{"key":"a","value":{"intValue":"200"}},` +
				`{"key":"b","value":{"boolValue":true}},{"key":"c","value":{"arrayValue":{}}}]}]}`,
			`"gauge":{"dataPoints":[{"asInt":"1","attributes":[{"key":"a","value":{"stringValue":"200"}},` +
				`{"key":"b","value":{"stringValue":"1"}}]}]}`,
		},
		{
			`"histogram":{"dataPoints":[{"bucketCounts":["0","0"],"explicitBounds":[1]},{` + at +
				`"bucketCounts":["0","0"],"explicitBounds":[2]}]}`,
			`"histogram":{"dataPoints":[{"bucketCounts":["0","0"],"explicitBounds":[1]},{` + at +
				`"bucketCounts":["0","0"],"explicitBounds":[1]}]}`,
		},
		{
			`"summary":{"dataPoints":[{"quantileValues":[{"quantile":0.5}]},{` + at +
				`"quantileValues":[{"quantile":1}]}]}`,
			`"summary":{"dataPoints":[{"quantileValues":[{"quantile":0.5}]},{` + at +
				`"quantileValues":[{"quantile":0.5}]}]}`,
		},
	} {
		host.sendMetrics(oneMetric(t, c[0]))
		wantMetrics = append(wantMetrics, telemetry.DataPoints(oneMetric(t, c[1]))...)
	}
	const ids = `"traceId":"0af7651916cd43dd8448eb211c80319c","spanId":"b7ad6b7169203331"`
	const kept = `{"key":"a","value":{"stringValue":"b"}}`
	for _, c := range [][2]string{
		{ids + `,"flags":257,"links":[{` + ids + `,"flags":1,"traceState":"k=v"}]`, ids + `,"links":[{` + ids + `}]`},
		{ids + `,"attributes":[` + kept + `,{"key":"c","value":{"bytesValue":"AQ=="}}]`, ids},
		{ids + `,"attributes":[` + kept + `,{"key":"c","value":{}}]`, ids},
	} {
		host.sendTraces(oneSpan(t, c[0]))
		wantSpans = append(wantSpans, telemetry.Spans(oneSpan(t, c[1]))...)
	}
	sameTelemetry(t, "metrics", f.awaitTelemetry(template, otlp.Metrics, otlp.Proto, len(wantMetrics)), wantMetrics)
	sameTelemetry(t, "spans", f.awaitTelemetry(template, otlp.Spans, otlp.Proto, len(wantSpans)), wantSpans)

	logs := plog.NewLogs()
	logs.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords().AppendEmpty().Body().SetInt(1<<32 + 7)
	host.sendLogs(logs)
	contains(t, f.awaitTelemetry(template, otlp.Logs, otlp.Proto, 1).String(), `"body":{"intValue":"7"}`)
	stop(t, host.Host)
}

// Fluent Bit has other decoders for requests in JSON, and they store some things in another way.
func TestMetricsAndTracesThatCameAsJSON(t *testing.T) {
	needFluentBit(t)
	f := newFixture(t, 1, nil)
	template := f.topicsBySignal("")
	host := startForTelemetry(t, startRealFluentBit, f.output(keys{"format": "otlp_proto", "topic": template}))
	const ids = `"traceId":"0af7651916cd43dd8448eb211c80319c","spanId":"b7ad6b7169203331"`
	const point = `"startTimeUnixNano":"4","timeUnixNano":"5","attributes":[{"key":"a","value":{"stringValue":"b"}}],` +
		`"exemplars":[{"timeUnixNano":"5","asDouble":0.5,` + ids + `}]`
	for _, members := range []string{
		`"unit":"By","gauge":{"dataPoints":[{"asInt":"3",` + point + `}]}`,
		`"sum":{"aggregationTemporality":1,"isMonotonic":true,"dataPoints":[{"asDouble":0.5,` + point + `}]}`,
		`"histogram":{"aggregationTemporality":2,"dataPoints":[{"count":"3","min":0.5,"bucketCounts":["1","2"],` +
			`"explicitBounds":[1],` + point + `}]}`,
	} {
		metrics := oneMetric(t, members)
		request, err := new(pmetric.JSONMarshaler).MarshalMetrics(metrics)
		rig.Check(t, err)
		host.deliver(otlp.Metrics, request, nil, telemetry.DataPoints(metrics))
	}
	// It has no status, since Fluent Bit refuses one whose code is a number.
	const span = ids + `,"kind":2,"startTimeUnixNano":"4","endTimeUnixNano":"5",` +
		`"links":[{` + ids + `,"traceState":"k=v"}]`
	host.deliver(otlp.Spans, spanInJSON(span), nil, telemetry.Spans(oneSpan(t, span)))
	for signal, want := range host.sent {
		sameTelemetry(t, signal.String(), f.awaitTelemetry(template, signal, otlp.Proto, len(want)), want)
	}
	stop(t, host.Host)
}

// oneMetric returns a request with one metric, which has these members in JSON.
func oneMetric(t *testing.T, members string) pmetric.Metrics {
	metrics, err := new(pmetric.JSONUnmarshaler).UnmarshalMetrics(
		[]byte(`{"resourceMetrics":[{"scopeMetrics":[{"metrics":[{"name":"m",` + members + `}]}]}]}`))
	rig.Check(t, err)
	return metrics
}

func spanInJSON(members string) []byte {
	return []byte(`{"resourceSpans":[{"resource":{},"scopeSpans":[{"spans":[{"name":"s",` + members + `}]}]}]}`)
}

func oneSpan(t *testing.T, members string) ptrace.Traces {
	traces, err := new(ptrace.JSONUnmarshaler).UnmarshalTraces(spanInJSON(members))
	rig.Check(t, err)
	return traces
}
