package telemetry

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

// MetricsChunk returns the cmetrics contexts in which Fluent Bit 5.1 stores an export request: one for each scope.
func MetricsChunk(metrics pmetric.Metrics) (chunk []byte) {
	for _, resource := range metrics.ResourceMetrics().All() {
		for _, scope := range resource.ScopeMetrics().All() {
			chunk = append(chunk, packContext(resource, scope)...)
		}
	}
	return chunk
}

// Context packs a cmetrics context. Each static label is an array of a key and a value.
func Context(internal, external Map, staticLabels []Packed, metrics ...Packed) Packed {
	processing := One("static_labels", Array(staticLabels...))
	meta := Map{{"cmetrics", internal.Pack()}, {"external", external.Pack()}, {"processing", processing}}
	return Map{{"meta", meta.Pack()}, {"metrics", Array(metrics...)}}.Pack()
}

func packContext(resource pmetric.ResourceMetrics, scope pmetric.ScopeMetrics) Packed {
	var metrics []Packed
	var notes tree
	for _, metric := range scope.Metrics().All() {
		metrics = append(metrics, packMetric(metric, &notes))
	}
	described := func(metadata, attributes Map) Packed {
		return Map{{"metadata", metadata.Pack()}, {"attributes", attributes.Pack()}}.Pack()
	}
	external := Map{
		{"scope", described(Map{
			{"name", Text(scope.Scope().Name())}, {"version", Text(scope.Scope().Version())},
			{"dropped_attributes_count", Uint(scope.Scope().DroppedAttributesCount())},
		}, attributesOf(scope.Scope().Attributes()))},
		{"scope_metrics", One("metadata", One("schema_url", Text(scope.SchemaUrl())))},
		{"otlp", One("metrics", notes.pack())},
		{"resource", described(Map{{"dropped_attributes_count", Uint(resource.Resource().DroppedAttributesCount())}},
			attributesOf(resource.Resource().Attributes()))},
		{"resource_metrics", One("metadata", One("schema_url", Text(resource.SchemaUrl())))},
	}
	return Context(Map{{"producer", Text("opentelemetry")}}, external, nil, metrics...)
}

// tree is one of Fluent Bit's nested lists. It finds a branch whatever the key's case, and adds leaves even if their
// keys repeat.
type tree struct {
	key      string
	branches []*tree
	leaves   Map
}

func (t *tree) branch(key string) *tree {
	at := slices.IndexFunc(t.branches, func(branch *tree) bool { return strings.EqualFold(branch.key, key) })
	if at < 0 {
		at, t.branches = len(t.branches), append(t.branches, &tree{key: key})
	}
	return t.branches[at]
}

func (t *tree) pack() Packed {
	entries := slices.Clone(t.leaves)
	for _, branch := range t.branches {
		entries = append(entries, Entry{branch.key, branch.pack()})
	}
	return entries.Pack()
}

// family is a metric on its way to msgpack.
type family struct {
	name      string
	labelKeys []string
	samples   []Packed
	notes     *tree
}

func packMetric(metric pmetric.Metric, notes *tree) Packed {
	f := family{name: metric.Name()}
	var meta Map
	start := func(code int, typeName string, more Map) {
		meta, f.notes = more.With("type", Int(code)), notes.branch(typeName).branch(f.name)
	}
	switch metric.Type() {
	case pmetric.MetricTypeSum:
		start(0, "counter", Map{{"aggregation_type", Int(metric.Sum().AggregationTemporality())}})
		f.addNumbers(metric.Sum().DataPoints())
	case pmetric.MetricTypeGauge:
		start(1, "gauge", nil)
		f.addNumbers(metric.Gauge().DataPoints())
	case pmetric.MetricTypeHistogram:
		start(2, "histogram", Map{
			{"buckets", ArrayOf(Float, metric.Histogram().DataPoints().At(0).ExplicitBounds().AsRaw()...)},
			{"aggregation_type", Int(metric.Histogram().AggregationTemporality())},
		})
		f.addHistograms(metric.Histogram().DataPoints())
	case pmetric.MetricTypeSummary:
		var quantiles []float64
		for _, value := range metric.Summary().DataPoints().At(0).QuantileValues().All() {
			quantiles = append(quantiles, value.Quantile())
		}
		start(3, "summary", Map{{"quantiles", ArrayOf(Float, quantiles...)}})
		f.addSummaries(metric.Summary().DataPoints())
	default:
		histogram := metric.ExponentialHistogram()
		start(5, "exp_histogram", Map{{"aggregation_type", Int(histogram.AggregationTemporality())}})
		f.addExponentials(histogram.DataPoints())
	}
	if metric.Metadata().Len() > 0 {
		metadata := f.notes.branch("metadata")
		metadata.leaves = append(metadata.leaves, attributesOf(metric.Metadata())...)
	}
	options := Map{
		{"ns", Text("")}, {"ss", Text("")}, {"name", Text(f.name)},
		{"desc", Text(cmp.Or(metric.Description(), "-"))}, {"unit", Text(metric.Unit())},
	}
	meta = slices.Concat(Map{
		{"ver", Int(2)}, meta[len(meta)-1], {"opts", options.Pack()}, {"labels", ArrayOf(Text, f.labelKeys...)},
	}, meta[:len(meta)-1])
	return Map{{"meta", meta.Pack()}, {"values", Array(f.samples...)}}.Pack()
}

// add adds a sample with these values, and the notes on what a sample has no place for.
func (f *family) add(p point, values, notes Map) {
	sample := Map{{"ts", Uint(p.Timestamp())}}
	if p.StartTimestamp() != 0 {
		sample = sample.With("start_ts", Uint(p.StartTimestamp()))
	}
	sample = append(sample, values...)
	var hash uint64
	if p.Attributes().Len() > 0 {
		labels, joined := f.labelsOf(p)
		sample, hash = sample.With("labels", labels), xxh3.HashString(f.name+joined)
	}
	f.samples = append(f.samples, sample.With("hash", Uint(hash)).Pack())

	all := f.notes.branch("datapoints").branch(fmt.Sprintf("%x:%d", hash, uint64(p.Timestamp())))
	common := Map{{"start_time_unix_nano", Uint(p.StartTimestamp())}, {"flags", Uint(p.Flags())}}
	all.leaves = slices.Concat(all.leaves, common, notes)
}

// labelsOf returns a value for each key that the metric has had so far, and the values' text.
func (f *family) labelsOf(p point) (labels Packed, joined string) {
	for key := range p.Attributes().All() {
		if !slices.Contains(f.labelKeys, key) {
			f.labelKeys = append(f.labelKeys, key)
		}
	}
	return ArrayOf(func(key string) Packed {
		value, found := p.Attributes().Get(key)
		if !found {
			return Nil
		}
		joined += value.AsString()
		return Text(value.AsString())
	}, f.labelKeys...), joined
}

func (f *family) addNumbers(points pmetric.NumberDataPointSlice) {
	for _, p := range points.All() {
		values, valueCase := Map{{"value", Float(p.DoubleValue())}}, "double"
		if p.ValueType() == pmetric.NumberDataPointValueTypeInt {
			values = Map{
				{"value", Float(float64(p.IntValue()))}, {"value_type", Int(1)}, {"value_int64", Int(p.IntValue())},
			}
			valueCase = "int"
		}
		f.add(p, values, withExemplars(Map{{"number_value_case", Text(valueCase)}}, p.Exemplars()))
	}
}

func (f *family) addHistograms(points pmetric.HistogramDataPointSlice) {
	for _, p := range points.All() {
		buckets := make([]uint64, p.ExplicitBounds().Len()+1)
		copy(buckets, p.BucketCounts().AsRaw())
		histogram := Map{{"buckets", ArrayOf(Uint, buckets...)}, {"sum", Float(p.Sum())}, {"count", Uint(p.Count())}}
		f.add(p, Map{{"histogram", histogram.Pack()}}, distributionNotes(p))
	}
}

func (f *family) addExponentials(points pmetric.ExponentialHistogramDataPointSlice) {
	for _, p := range points.All() {
		sumSet := 0
		if p.HasSum() {
			sumSet = 1
		}
		histogram := Map{
			{"scale", Int(p.Scale())}, {"zero_count", Uint(p.ZeroCount())},
			{"zero_threshold", Float(p.ZeroThreshold())},
			{"positive_offset", Int(p.Positive().Offset())},
			{"positive_buckets", ArrayOf(Uint, p.Positive().BucketCounts().AsRaw()...)},
			{"negative_offset", Int(p.Negative().Offset())},
			{"negative_buckets", ArrayOf(Uint, p.Negative().BucketCounts().AsRaw()...)},
			{"count", Uint(p.Count())}, {"sum_set", Int(sumSet)}, {"sum", Bits(p.Sum())},
		}
		f.add(p, Map{{"exp_histogram", histogram.Pack()}}, distributionNotes(p))
	}
}

func (f *family) addSummaries(points pmetric.SummaryDataPointSlice) {
	for _, p := range points.All() {
		var values []float64
		for _, value := range p.QuantileValues().All() {
			values = append(values, value.Value())
		}
		summary := Map{
			{"quantiles_set", Int(1)}, {"quantiles", ArrayOf(Bits, values...)},
			{"count", Uint(p.Count())}, {"sum", Bits(p.Sum())},
		}
		f.add(p, Map{{"summary", summary.Pack()}}, nil)
	}
}

// Bits packs a double as the integer that has the same bits, as cmetrics does for some.
func Bits(value float64) Packed { return Uint(math.Float64bits(value)) }

func distributionNotes(p distribution) Map {
	notes := Map{{"has_sum", Bool(p.HasSum())}}
	if p.HasMin() {
		notes = notes.With("has_min", Bool(true)).With("min", Float(p.Min()))
	}
	if p.HasMax() {
		notes = notes.With("has_max", Bool(true)).With("max", Float(p.Max()))
	}
	return withExemplars(notes, p.Exemplars())
}

func withExemplars(notes Map, exemplars pmetric.ExemplarSlice) Map {
	var packed []Packed
	for _, exemplar := range exemplars.All() {
		entries := Map{{"time_unix_nano", Uint(exemplar.Timestamp())}}
		if span, trace := exemplar.SpanID(), exemplar.TraceID(); !span.IsEmpty() {
			entries = entries.With("span_id", Bytes(span[:])).With("trace_id", Bytes(trace[:]))
		}
		if exemplar.ValueType() == pmetric.ExemplarValueTypeInt {
			entries = entries.With("as_int", Int(exemplar.IntValue()))
		} else {
			entries = entries.With("as_double", Float(exemplar.DoubleValue()))
		}
		if exemplar.FilteredAttributes().Len() > 0 {
			entries = entries.With("filtered_attributes", attributesOf(exemplar.FilteredAttributes()).Pack())
		}
		packed = append(packed, entries.Pack())
	}
	if packed == nil {
		return notes
	}
	return notes.With("exemplars", Array(packed...))
}
