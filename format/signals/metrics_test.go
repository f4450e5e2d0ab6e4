package signals_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"go.opentelemetry.io/collector/pdata/pmetric"

	"kafka_go/format"
	"kafka_go/format/filter"
	"kafka_go/format/jsonenc"
	"kafka_go/format/signals"
	. "kafka_go/test/telemetry" // The chunks below read better without the package's name.
)

func TestMetricsGoOutAsTheyCameIn(t *testing.T) {
	for _, encoding := range encodings {
		f := formatter(t, keys{"format": encoding})
		for seed := range uint64(25) {
			metrics := NewSource(seed).Metrics(1 + int(seed%6))
			chunk := MetricsChunk(metrics)
			result := f.Format("tag", chunk)
			requests := requestsOf(t, result)
			sameRecords(t, recordsOf(requests), DataPoints(metrics))
			equal(t, result.Damage, nil)
			equal(t, format.Count(chunk), metrics.DataPointCount())
			equal(t, len(requests), 1)
			equal(t, requests[0].topic+" "+requests[0].header("otelcol.signal"), "otlp_metrics metrics")
		}
	}
}

func TestContextsOfOneResourceShareItAgain(t *testing.T) {
	for seed := range uint64(5) {
		metrics := NewSource(seed).Metrics(1)
		got, err := new(pmetric.ProtoUnmarshaler).UnmarshalMetrics(send(t, nil, MetricsChunk(metrics))[0].Value)
		equal(t, err, nil)
		equal(t, got.ResourceMetrics().Len(), metrics.ResourceMetrics().Len())
	}
}

func TestMetricsWhoseNamesDifferOnlyInCaseKeepTheirOwnNotes(t *testing.T) {
	metrics := pmetric.NewMetrics()
	list := metrics.ResourceMetrics().AppendEmpty().ScopeMetrics().AppendEmpty().Metrics()
	for i, name := range []string{"Queue", "queue"} {
		metric := list.AppendEmpty()
		metric.SetName(name)
		point := metric.SetEmptyGauge().DataPoints().AppendEmpty()
		point.SetDoubleValue(math.Inf(1))
		point.Exemplars().AppendEmpty().SetIntValue(int64(i))
	}
	sameRecords(t, recordsOf(send(t, nil, MetricsChunk(metrics))), DataPoints(metrics))
}

// These are the numbers of cmetrics' types.
const counter, gauge, histogram, summary, untyped = 0, 1, 2, 3, 4

// ownMetric is a metric as one of Fluent Bit's own inputs makes it. It has the label keys device and mode.
func ownMetric(metricType int, meta Map, samples ...Map) Packed {
	options := Map{{"ns", Text("node")}, {"ss", Text("disk")}, {"name", Text("io")}, {"desc", Text("Help.")}}
	meta = slices.Concat(meta, Map{
		{"type", Int(metricType)}, {"opts", options.Pack()}, {"labels", ArrayOf(Text, "device", "mode")},
	})
	return Map{{"meta", meta.Pack()}, {"values", ArrayOf(Map.Pack, samples...)}}.Pack()
}

func ownContext(metrics ...Packed) []byte { return Context(nil, nil, nil, metrics...) }

func number(value float64) Map { return Map{{"ts", Int(5)}, {"value", Float(value)}} }

func buckets(count int, counts ...int) Map {
	histogram := Map{{"buckets", ArrayOf(Int, counts...)}, {"sum", Float(0)}, {"count", Int(count)}}
	return Map{{"histogram", histogram.Pack()}}
}

func TestFluentBitsOwnMetrics(t *testing.T) {
	bounds := Map{{"buckets", ArrayOf(Float, 0.1, 1)}, {"aggregation_type", Int(0)}}
	quantiles := func(set int) Map {
		values := Map{
			{"quantiles_set", Int(set)}, {"quantiles", ArrayOf(Bits, 2.5)}, {"count", Int(4)}, {"sum", Bits(9)},
		}
		return Map{{"summary", values.Pack()}}
	}
	options := func(namespace, subsystem, description string) Map {
		all := Map{{"ns", Text(namespace)}, {"ss", Text(subsystem)}, {"name", Text("io")}, {"desc", Text(description)}}
		return Map{{"opts", all.Pack()}}
	}
	for name, c := range map[string]struct {
		metric Packed
		want   string
	}{
		"a counter is a monotonic sum": {ownMetric(counter, Map{{"aggregation_type", Int(2)}}, number(0)),
			`{"name":"node_disk_io","description":"Help.","sum":{"dataPoints":[{"timeUnixNano":"5","asDouble":0}],` +
				`"aggregationTemporality":2,"isMonotonic":true}}`},
		"an untyped metric is a gauge": {ownMetric(untyped, nil, number(math.NaN())),
			`"gauge":{"dataPoints":[{"timeUnixNano":"5","asDouble":"NaN"}]}`},
		"an unsigned value is an integer": {ownMetric(gauge, nil, number(7).With("value_uint64", Int(7))),
			`"asInt":"7"`},
		"unless it is too large": {
			ownMetric(gauge, nil, number(1<<63).With("value_uint64", Uint(uint64(1<<63)))),
			`"asDouble":9223372036854776000`},
		"a missing label is left out": {ownMetric(gauge, nil, number(1).With("labels", Array(Nil, Text("read")))),
			`"attributes":[{"key":"mode","value":{"stringValue":"read"}}]`},
		"buckets no longer include those below": {ownMetric(histogram, bounds, buckets(9, 2, 6, 9)),
			`"count":"9","sum":0,"bucketCounts":["2","4","3"],"explicitBounds":[0.1,1]}],"aggregationTemporality":2`},
		"buckets read during an observation do not wrap round": {ownMetric(histogram, bounds, buckets(3, 1, 4, 3)),
			`"bucketCounts":["1","3","0"]`},
		"buckets from OTLP are known without their mark": {ownMetric(histogram, bounds, buckets(17, 2, 6, 9)),
			`"bucketCounts":["2","6","9"]`},
		"a summary's doubles are bits": {ownMetric(summary, Map{{"quantiles", ArrayOf(Float, 0.5)}}, quantiles(1)),
			`{"count":"4","sum":9,"quantileValues":[{"quantile":0.5,"value":2.5}]}`},
		"quantiles that are not set": {ownMetric(summary, Map{{"quantiles", ArrayOf(Float, 0.5)}}, quantiles(0)),
			`{"count":"4","sum":9}`},
		"no namespace, and no help": {ownMetric(gauge, options("", "disk_", " "), number(1)),
			`{"name":"disk_io","gauge"`},
		"no subsystem": {ownMetric(gauge, options("node", "", "-"), number(1)), `{"name":"node_io","gauge"`},
	} {
		t.Run(name, func(t *testing.T) {
			contains(t, recordsOf(send(t, nil, ownContext(c.metric, ownMetric(gauge, nil)))).String(), c.want)
		})
	}
}

func TestStaticLabelsGoOnEveryDataPointAndYieldToItsOwn(t *testing.T) {
	static := []Packed{ArrayOf(Text, "cluster", "eu"), ArrayOf(Text, "device", "any")}
	metric := ownMetric(gauge, nil, number(1), number(2).With("labels", ArrayOf(Text, "sda")))
	records := recordsOf(send(t, nil, Context(nil, nil, static, metric)))
	const attributes = `"attributes":[{"key":"cluster","value":{"stringValue":"eu"}},` +
		`{"key":"device","value":{"stringValue":%q}}]`
	contains(t, records[0], fmt.Sprintf(attributes, "any"))
	contains(t, records[1], fmt.Sprintf(attributes, "sda"))
}

func TestAnIntegerFromJSONStaysOne(t *testing.T) {
	notes := One("datapoints", One("0:5", One("number_value_case", Text("int"))))
	external := Map{{"otlp", One("metrics", One("gauge", One("node_disk_io", notes)))}}
	chunk := Context(nil, external, nil, ownMetric(gauge, nil, number(3)))
	contains(t, recordsOf(send(t, nil, chunk)).String(), `"asInt":"3"`)
}

func TestAMalformedDataPointCostsNoOther(t *testing.T) {
	bounds := Map{{"buckets", ArrayOf(Float, 1)}}
	result := formatter(t, nil).Format("tag", ownContext(
		ownMetric(gauge, nil, number(1), Map{}, number(2).With("labels", ArrayOf(Text, "a", "b", "c")), number(3)),
		ownMetric(99, nil, number(4)),
		Text("no metric"),
		ownMetric(histogram, bounds, buckets(5, 5), buckets(6, 6, 6)),
	))
	records := recordsOf(requestsOf(t, result))
	equal(t, len(records), 3)
	contains(t, records.String(), `"asDouble":1`, `"asDouble":3`, `"count":"6"`)
	equal(t, fmt.Sprint(result.Damage), "5 of the chunk's metrics are malformed")
}

// measuringSink keeps only the size of its items, and the last one.
type measuringSink struct {
	size int
	last string
}

func (*measuringSink) StartResource(_, _ []byte) {}

func (*measuringSink) StartScope([]byte) {}

func (s *measuringSink) Add(item signals.Item) {
	s.size, s.last = s.size+len(item.Content), string(item.Content[:min(len(item.Content), 200)])
}

func TestLabelsCannotMakeARequestOutOfAllProportion(t *testing.T) {
	long := Text(strings.Repeat("k", 16<<10))
	samples := slices.Repeat([]Map{number(1).With("labels", ArrayOf(Text, "v"))}, 60)
	ordinary := ownContext(ownMetric(counter, nil, samples[0]))
	var json jsonenc.Writer
	fields := filter.New(filter.Compile(filter.Config{}), &json)
	converter := signals.NewConverter(&json, nil, &fields, nil)
	for name, context := range map[string][]byte{
		"a long key":          ownContext(ownMetric(gauge, Map{{"labels", Array(long)}}, samples...)),
		"a long static label": Context(nil, nil, []Packed{Array(Text("k"), long)}, ownMetric(gauge, nil, samples...)),
	} {
		var sink measuringSink
		faults := converter.Convert(append(slices.Repeat(context, 100), ordinary...), &sink)
		if sink.size < 64<<20 || sink.size > 70<<20 || faults.Malformed == 0 {
			t.Errorf("%s: got %d bytes and %+v, want 64 to 70 MiB and some left out", name, sink.size, faults)
		}
		contains(t, sink.last, "device")
	}
}
