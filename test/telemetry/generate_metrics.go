package telemetry

import (
	"math"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

// point is what the data points of every type have in common.
type point interface {
	Attributes() pcommon.Map
	Timestamp() pcommon.Timestamp
	SetTimestamp(pcommon.Timestamp)
	StartTimestamp() pcommon.Timestamp
	SetStartTimestamp(pcommon.Timestamp)
	Flags() pmetric.DataPointFlags
	SetFlags(pmetric.DataPointFlags)
}

// distribution is a data point of either kind of histogram.
type distribution interface {
	point
	Exemplars() pmetric.ExemplarSlice
	HasSum() bool
	SetSum(float64)
	HasMin() bool
	Min() float64
	SetMin(float64)
	HasMax() bool
	Max() float64
	SetMax(float64)
}

// Metrics makes a few resources, each with a few scopes. A scope has a metric of every type, with so many data points.
func (s *Source) Metrics(pointsPerMetric int) pmetric.Metrics {
	metrics := pmetric.NewMetrics()
	for range 1 + s.random.IntN(3) {
		resource := metrics.ResourceMetrics().AppendEmpty()
		s.resource(resource.Resource())
		resource.SetSchemaUrl(s.schemaURL())
		for range 1 + s.random.IntN(2) {
			scope := resource.ScopeMetrics().AppendEmpty()
			s.scope(scope.Scope())
			scope.SetSchemaUrl(s.schemaURL())
			for _, fill := range []func(pmetric.Metric, int){s.gauge, s.sum, s.histogram, s.exponential, s.summary} {
				metric := scope.Metrics().AppendEmpty()
				metric.SetName(s.name("metric"))
				metric.SetDescription(s.text())
				metric.SetUnit([]string{"", "ms", "{request}"}[s.smallCount()])
				s.attributes(metric.Metadata())
				fill(metric, pointsPerMetric)
			}
		}
	}
	return metrics
}

func (s *Source) temporality() pmetric.AggregationTemporality {
	return pmetric.AggregationTemporality(s.smallCount())
}

// point gives many data points the same time, and the same values under different keys, as real ones have.
func (s *Source) point(p point) {
	p.SetTimestamp(1781026402e9 + pcommon.Timestamp(s.smallCount()))
	if s.sometimes() {
		p.SetStartTimestamp(s.time())
	}
	p.SetFlags(pmetric.DefaultDataPointFlags.WithNoRecordedValue(s.random.IntN(8) == 0))
	for _, key := range []string{"http.route", "method", "status"} {
		if s.sometimes() {
			p.Attributes().PutStr(key, s.text())
		}
	}
}

func (s *Source) exemplars(into pmetric.ExemplarSlice) {
	for range s.smallCount() {
		exemplar := into.AppendEmpty()
		exemplar.SetTimestamp(s.time())
		s.attributes(exemplar.FilteredAttributes())
		if s.sometimes() {
			exemplar.SetIntValue(s.integer())
		} else {
			exemplar.SetDoubleValue(s.float())
		}
		if s.sometimes() {
			exemplar.SetTraceID(s.traceID())
			exemplar.SetSpanID(s.spanID())
		}
	}
}

func (s *Source) gauge(metric pmetric.Metric, count int) {
	points := metric.SetEmptyGauge().DataPoints()
	for range count {
		s.number(points.AppendEmpty(), s.integer(), s.float())
	}
}

// sum makes a monotonic sum, or one that shows that it is not, since Fluent Bit keeps no flag for that.
func (s *Source) sum(metric pmetric.Metric, count int) {
	sum := metric.SetEmptySum()
	sum.SetAggregationTemporality(s.temporality())
	sum.SetIsMonotonic(s.sometimes())
	for i := range count {
		if i == count-1 && !sum.IsMonotonic() {
			s.number(sum.DataPoints().AppendEmpty(), -3, -0.5)
		} else {
			s.number(sum.DataPoints().AppendEmpty(), s.integer()&math.MaxInt64, math.Abs(s.float()))
		}
	}
}

func (s *Source) number(p pmetric.NumberDataPoint, integer int64, float float64) {
	s.point(p)
	s.exemplars(p.Exemplars())
	if s.sometimes() {
		p.SetIntValue(integer)
	} else {
		p.SetDoubleValue(float)
	}
}

func (s *Source) distribution(p distribution) {
	s.point(p)
	s.exemplars(p.Exemplars())
	for _, set := range []func(float64){p.SetSum, p.SetMin, p.SetMax} {
		if s.sometimes() {
			set(s.float())
		}
	}
}

func (s *Source) buckets(into pcommon.UInt64Slice, count int) (total uint64) {
	for range count {
		size := s.random.Uint64N(3) * s.random.Uint64N(1000)
		into.Append(size)
		total += size
	}
	return total
}

func (s *Source) histogram(metric pmetric.Metric, count int) {
	histogram, bounds := metric.SetEmptyHistogram(), []float64{0, 0.005, 2.5, 100}[:1+s.random.IntN(4)]
	histogram.SetAggregationTemporality(s.temporality())
	for range count {
		p := histogram.DataPoints().AppendEmpty()
		s.distribution(p)
		p.ExplicitBounds().FromRaw(bounds)
		p.SetCount(s.buckets(p.BucketCounts(), len(bounds)+1))
	}
}

func (s *Source) exponential(metric pmetric.Metric, count int) {
	histogram := metric.SetEmptyExponentialHistogram()
	histogram.SetAggregationTemporality(s.temporality())
	for range count {
		p := histogram.DataPoints().AppendEmpty()
		s.distribution(p)
		p.SetScale(s.random.Int32N(9) - 4)
		p.SetZeroCount(uint64(s.smallCount()))
		p.SetZeroThreshold(math.Abs(s.float()))
		p.SetCount(p.ZeroCount())
		for _, side := range []pmetric.ExponentialHistogramDataPointBuckets{p.Positive(), p.Negative()} {
			side.SetOffset(s.random.Int32N(200) - 100)
			p.SetCount(p.Count() + s.buckets(side.BucketCounts(), s.random.IntN(5)))
		}
	}
}

func (s *Source) summary(metric pmetric.Metric, count int) {
	points, quantiles := metric.SetEmptySummary().DataPoints(), []float64{0, 0.5, 0.99, 1}[:s.random.IntN(5)]
	for range count {
		p := points.AppendEmpty()
		s.point(p)
		p.SetCount(s.random.Uint64N(1000))
		p.SetSum(s.float())
		for _, quantile := range quantiles {
			value := p.QuantileValues().AppendEmpty()
			value.SetQuantile(quantile)
			value.SetValue(s.float())
		}
	}
}
