package telemetry

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"kafka_go/format/otlp"
	"kafka_go/test/rig"
)

// Records has a line for each log record, data point or span: a request in JSON with only that record. So it says
// nothing of how they were grouped into requests.
type Records []string

// Decode returns the records of an export request, as the Collector reads them.
func Decode(signal otlp.Signal, encoding otlp.Encoding, request []byte) (Records, error) {
	var (
		logs    plog.Unmarshaler    = new(plog.ProtoUnmarshaler)
		metrics pmetric.Unmarshaler = new(pmetric.ProtoUnmarshaler)
		traces  ptrace.Unmarshaler  = new(ptrace.ProtoUnmarshaler)
	)
	if encoding == otlp.JSON {
		logs, metrics, traces = new(plog.JSONUnmarshaler), new(pmetric.JSONUnmarshaler), new(ptrace.JSONUnmarshaler)
	}
	switch signal {
	case otlp.Logs:
		return recordsOf(request, logs.UnmarshalLogs, LogRecords)
	case otlp.Metrics:
		return recordsOf(request, metrics.UnmarshalMetrics, DataPoints)
	default:
		return recordsOf(request, traces.UnmarshalTraces, Spans)
	}
}

func recordsOf[Data any](request []byte, read func([]byte) (Data, error), list func(Data) Records) (Records, error) {
	data, err := read(request)
	if err != nil {
		return nil, err
	}
	return list(data), nil
}

func (r *Records) add(request []byte, err error) {
	if err != nil {
		panic(err)
	}
	*r = append(*r, string(request))
}

// Difference shows the first record that differs, or is empty if none does. Order does not count.
func (r Records) Difference(want Records) string {
	got, want := slices.Sorted(slices.Values(r)), slices.Sorted(slices.Values(want))
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			return fmt.Sprintf("%s\n got %s\nwant %s", rig.Difference(got[i], want[i]), got[i], want[i])
		}
	}
	if len(got) != len(want) {
		return fmt.Sprintf("got %d records, want %d", len(got), len(want))
	}
	return ""
}

func (r Records) String() string { return strings.Join(r, "\n") }

// LogRecords lists the log records.
func LogRecords(logs plog.Logs) (records Records) {
	for _, resource := range logs.ResourceLogs().All() {
		for _, scope := range resource.ScopeLogs().All() {
			alone := plog.NewLogs()
			ownResource := alone.ResourceLogs().AppendEmpty()
			ownScope := ownResource.ScopeLogs().AppendEmpty()
			resource.Resource().CopyTo(ownResource.Resource())
			scope.Scope().CopyTo(ownScope.Scope())
			ownResource.SetSchemaUrl(resource.SchemaUrl())
			ownScope.SetSchemaUrl(scope.SchemaUrl())
			own := ownScope.LogRecords().AppendEmpty()
			for _, record := range scope.LogRecords().All() {
				record.CopyTo(own)
				records.add(new(plog.JSONMarshaler).MarshalLogs(alone))
			}
		}
	}
	return records
}

// Spans lists the spans.
func Spans(traces ptrace.Traces) (records Records) {
	for _, resource := range traces.ResourceSpans().All() {
		for _, scope := range resource.ScopeSpans().All() {
			alone := ptrace.NewTraces()
			ownResource := alone.ResourceSpans().AppendEmpty()
			ownScope := ownResource.ScopeSpans().AppendEmpty()
			resource.Resource().CopyTo(ownResource.Resource())
			scope.Scope().CopyTo(ownScope.Scope())
			ownResource.SetSchemaUrl(resource.SchemaUrl())
			ownScope.SetSchemaUrl(scope.SchemaUrl())
			own := ownScope.Spans().AppendEmpty()
			for _, span := range scope.Spans().All() {
				span.CopyTo(own)
				records.add(new(ptrace.JSONMarshaler).MarshalTraces(alone))
			}
		}
	}
	return records
}

// DataPoints lists the data points. Each has its attributes in the order of their keys, which Fluent Bit does not keep.
func DataPoints(metrics pmetric.Metrics) (records Records) {
	for _, resource := range metrics.ResourceMetrics().All() {
		for _, scope := range resource.ScopeMetrics().All() {
			alone := pmetric.NewMetrics()
			ownResource := alone.ResourceMetrics().AppendEmpty()
			ownScope := ownResource.ScopeMetrics().AppendEmpty()
			resource.Resource().CopyTo(ownResource.Resource())
			scope.Scope().CopyTo(ownScope.Scope())
			ownResource.SetSchemaUrl(resource.SchemaUrl())
			ownScope.SetSchemaUrl(scope.SchemaUrl())
			own := ownScope.Metrics().AppendEmpty()
			for _, metric := range scope.Metrics().All() {
				metric.CopyTo(own)
				withEachPointAlone(own, func() { records.add(new(pmetric.JSONMarshaler).MarshalMetrics(alone)) })
			}
		}
	}
	return records
}

// withEachPointAlone calls visit for each data point of a metric, while the metric has only that one.
func withEachPointAlone(metric pmetric.Metric, visit func()) {
	switch metric.Type() {
	case pmetric.MetricTypeGauge:
		isolate(metric.Gauge().DataPoints(), pmetric.NewNumberDataPointSlice(), visit)
	case pmetric.MetricTypeSum:
		isolate(metric.Sum().DataPoints(), pmetric.NewNumberDataPointSlice(), visit)
	case pmetric.MetricTypeHistogram:
		isolate(metric.Histogram().DataPoints(), pmetric.NewHistogramDataPointSlice(), visit)
	case pmetric.MetricTypeExponentialHistogram:
		isolate(metric.ExponentialHistogram().DataPoints(), pmetric.NewExponentialHistogramDataPointSlice(), visit)
	case pmetric.MetricTypeSummary:
		isolate(metric.Summary().DataPoints(), pmetric.NewSummaryDataPointSlice(), visit)
	}
}

type movablePoint[Point any] interface {
	point
	MoveTo(Point)
}

type pointSlice[Slice, Point any] interface {
	Len() int
	At(int) Point
	AppendEmpty() Point
	MoveAndAppendTo(Slice)
}

func isolate[Point movablePoint[Point], Slice pointSlice[Slice, Point]](points, spare Slice, visit func()) {
	points.MoveAndAppendTo(spare)
	only := points.AppendEmpty()
	for i := range spare.Len() {
		spare.At(i).MoveTo(only)
		sortKeys(only.Attributes())
		visit()
	}
}

func sortKeys(attributes pcommon.Map) {
	unsorted := pcommon.NewMap()
	attributes.MoveTo(unsorted)
	values := maps.Collect(unsorted.All())
	for _, key := range slices.Sorted(maps.Keys(values)) {
		values[key].CopyTo(attributes.PutEmpty(key))
	}
}
