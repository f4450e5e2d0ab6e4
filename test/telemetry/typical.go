package telemetry

import (
	"fmt"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// The chunks in this file are for benchmarks. Each is one context, like those that real programs give.

func (s *Source) webService(resource pcommon.Resource, scope pcommon.InstrumentationScope) {
	attributes := resource.Attributes()
	attributes.PutStr("service.name", "checkout")
	attributes.PutStr("service.version", "1.24.0")
	attributes.PutStr("k8s.namespace.name", "shop")
	attributes.PutStr("k8s.pod.name", s.name("checkout-7d9f8"))
	attributes.PutStr("telemetry.sdk.language", "go")
	attributes.PutStr("telemetry.sdk.name", "opentelemetry")
	scope.SetName("go.opentelemetry.io/contrib/instrumentation/net/http/otelhttp")
	scope.SetVersion("0.60.0")
}

func (s *Source) webRequest(attributes pcommon.Map, route int) {
	attributes.PutStr("http.request.method", []string{"GET", "POST", "PUT"}[s.smallCount()])
	attributes.PutStr("http.route", fmt.Sprintf("/api/v1/resource-%d/{id}", route))
	attributes.PutInt("http.response.status_code", 200)
	attributes.PutStr("url.scheme", "https")
}

// WebSpans makes a web service's spans. Each has eight attributes and one event, and five make a trace.
func (s *Source) WebSpans(count int) []byte {
	traces, trace := ptrace.NewTraces(), s.traceID()
	resource := traces.ResourceSpans().AppendEmpty()
	scope := resource.ScopeSpans().AppendEmpty()
	s.webService(resource.Resource(), scope.Scope())
	for i := range count {
		if i%5 == 0 {
			trace = s.traceID()
		}
		span := scope.Spans().AppendEmpty()
		span.SetTraceID(trace)
		span.SetSpanID(s.spanID())
		span.SetParentSpanID(s.spanID())
		span.SetName("GET /api/v1/orders/{id}")
		span.SetKind(ptrace.SpanKindServer)
		span.SetStartTimestamp(s.time())
		span.SetEndTimestamp(s.time())
		s.webRequest(span.Attributes(), i%20)
		span.Attributes().PutStr("url.path", s.name("/api/v1/orders/id"))
		span.Attributes().PutStr("client.address", fmt.Sprint("10.0.3.", i%256))
		span.Attributes().PutStr("user_agent.original", "Mozilla/5.0 (X11; Linux x86_64) Gecko/20100101 Firefox/140.0")
		span.Attributes().PutInt("http.response.body.size", s.random.Int64N(100_000))
		event := span.Events().AppendEmpty()
		event.SetName("response.written")
		event.SetTimestamp(s.time())
	}
	return TracesChunk(traces)
}

// pointsPerMetric divides the counts that WebMetrics and NodeMetrics take.
const pointsPerMetric = 10

// WebMetrics makes the data points that a web service sends as OTLP. One metric in four is a histogram, with exemplars.
func (s *Source) WebMetrics(count int) []byte {
	metrics, now := pmetric.NewMetrics(), s.time()
	resource := metrics.ResourceMetrics().AppendEmpty()
	scope := resource.ScopeMetrics().AppendEmpty()
	s.webService(resource.Resource(), scope.Scope())
	for i := range count / pointsPerMetric {
		metric := scope.Metrics().AppendEmpty()
		metric.SetName(fmt.Sprint("http.server.measure_", i))
		metric.SetDescription("One of the measures of the server's requests.")
		metric.SetUnit("s")
		if i%4 == 0 {
			metric.SetEmptyHistogram().SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
		} else {
			metric.SetEmptySum().SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
		}
		for route := range pointsPerMetric {
			p := s.addWebPoint(metric)
			p.SetStartTimestamp(now - 3600e9)
			p.SetTimestamp(now)
			s.webRequest(p.Attributes(), route)
		}
	}
	return MetricsChunk(metrics)
}

func (s *Source) addWebPoint(metric pmetric.Metric) point {
	if metric.Type() == pmetric.MetricTypeSum {
		p := metric.Sum().DataPoints().AppendEmpty()
		p.SetIntValue(s.random.Int64N(1e6))
		return p
	}
	p := metric.Histogram().DataPoints().AppendEmpty()
	p.ExplicitBounds().Append(.005, .01, .025, .05, .075, .1, .25, .5, .75, 1, 2.5, 5, 7.5, 10)
	p.SetCount(s.buckets(p.BucketCounts(), p.ExplicitBounds().Len()+1))
	p.SetSum(1000 * s.random.Float64())
	exemplar := p.Exemplars().AppendEmpty()
	exemplar.SetDoubleValue(s.random.Float64())
	exemplar.SetTimestamp(s.time())
	exemplar.SetTraceID(s.traceID())
	exemplar.SetSpanID(s.spanID())
	return p
}

// NodeMetrics makes counters with two labels, as Fluent Bit's node_exporter_metrics does.
func (s *Source) NodeMetrics(count int) []byte {
	var metrics []Packed
	now := s.time()
	for i := range count / pointsPerMetric {
		var samples []Packed
		for device := range pointsPerMetric {
			samples = append(samples, Map{
				{"ts", Uint(now)}, {"value", Float(1e6 * s.random.Float64())},
				{"labels", ArrayOf(Text, fmt.Sprint("nvme0n", device), "read")}, {"hash", Uint(s.random.Uint64())},
			}.Pack())
		}
		options := Map{
			{"ns", Text("node")}, {"ss", Text("disk")}, {"name", Text(fmt.Sprintf("measure_%d_total", i))},
			{"desc", Text("One of the measures of the node's disks.")}, {"unit", Text("")},
		}
		meta := Map{
			{"ver", Int(2)}, {"type", Int(0)}, {"opts", options.Pack()}, {"labels", ArrayOf(Text, "device", "mode")},
			{"aggregation_type", Int(2)},
		}
		metrics = append(metrics, Map{{"meta", meta.Pack()}, {"values", Array(samples...)}}.Pack())
	}
	return Context(nil, nil, nil, metrics...)
}
