package signals

import (
	"encoding/binary"
	"math"

	"kafka_go/format/msgpack"
	"kafka_go/format/otlp"
)

// family is what the samples of one metric share. It writes their values.
type family struct {
	*metricType
	cameAsOTLP  bool
	temporality uint64
	// bounds has the bits of a histogram's upper bounds, or of a summary's quantiles.
	bounds      []uint64
	hasNegative bool     // One of its numbers is below zero.
	buckets     []uint64 // This is scratch space.
}

// cumulative is a temporality. cmetrics and OTLP number them alike.
const cumulative = 2

func (f *family) start(t *metricType, meta object, cameAsOTLP bool) {
	f.metricType, f.cameAsOTLP, f.hasNegative = t, cameAsOTLP, false
	// Fluent Bit's own histograms are cumulative, but do not say so. Nor does any histogram before 5.0.
	temporality, isStored := msgpack.UintOf(meta.get("aggregation_type"))
	if !isStored || temporality > cumulative || temporality == 0 && !cameAsOTLP {
		temporality = cumulative
	}
	f.temporality, f.bounds = temporality, f.bounds[:0]
	bounds := meta.get("buckets")
	if t.data == summaryData {
		bounds = meta.get("quantiles")
	}
	for bound := range msgpack.Items(bounds) {
		f.bounds = append(f.bounds, math.Float64bits(floatOf(bound)))
	}
}

// appendAggregation appends the fields that lie beside the data points, once they have all been written.
func (f *family) appendAggregation(dst []byte) []byte {
	const temporality, isMonotonic = 2, 3
	if f.data == gaugeData || f.data == summaryData {
		return dst
	}
	dst = otlp.AppendVarint(dst, temporality, f.temporality)
	// A chunk does not say whether a sum is monotonic. Only a negative value shows that it is not.
	if f.data == sumData && !f.hasNegative {
		dst = otlp.AppendVarint(dst, isMonotonic, 1)
	}
	return dst
}

// appendValue appends the fields of a data point that depend on its type. It reports false for a malformed sample.
func (f *family) appendValue(dst []byte, sample, notes object) ([]byte, bool) {
	switch f.data {
	case histogramData:
		return f.appendHistogram(dst, objectOf(sample.get("histogram")), notes)
	case exponentialData:
		return appendExponential(dst, objectOf(sample.get("exp_histogram")), notes)
	case summaryData:
		return f.appendSummary(dst, objectOf(sample.get("summary")))
	default:
		return f.appendNumber(dst, sample, notes)
	}
}

func (f *family) appendNumber(dst []byte, sample, notes object) ([]byte, bool) {
	const asDouble, asInt = 4, 6
	value := sample.float("value")
	f.hasNegative = f.hasNegative || value < 0
	n, isInt := msgpack.IntOf(sample.get("value_int64"))
	if !isInt {
		n, isInt = msgpack.IntOf(sample.get("value_uint64"))
	}
	if !isInt && string(notes.text("number_value_case")) == "int" {
		// An integer from a request in JSON is stored as a double.
		n, isInt = msgpack.WholeNumberOf(sample.get("value"))
	}
	if isInt {
		return appendBits(dst, asInt, uint64(n)), true
	}
	return appendDouble(dst, asDouble, value), sample.has("value")
}

// These are fields of a data point of either kind of histogram, and of a summary.
const countField, sumField otlp.Field = 4, 5

func (f *family) appendHistogram(dst []byte, histogram, notes object) ([]byte, bool) {
	const bucketCounts, explicitBounds, minimum, maximum = 6, 7, 11, 12
	if msgpack.Length(histogram.get("buckets")) != len(f.bounds)+1 {
		return nil, false
	}
	count := histogram.uint64("count")
	dst = otlp.AppendFixed64(dst, countField, count)
	if !notes.isFalse("has_sum") {
		dst = appendDouble(dst, sumField, histogram.float("sum"))
	}
	dst = appendPacked(dst, bucketCounts, f.bucketCounts(histogram.get("buckets"), count))
	dst = appendPacked(dst, explicitBounds, f.bounds)
	return appendExtremes(dst, minimum, maximum, notes), true
}

// bucketCounts returns the observations in each bucket alone, as OTLP wants them.
//
// That is how they are stored if they came as OTLP. In any other histogram a bucket includes those below it, as in
// Prometheus. A processor may lose the mark of where they came from, but only the first kind adds up to the count.
func (f *family) bucketCounts(stored []byte, count uint64) []uint64 {
	var total uint64
	f.buckets = f.buckets[:0]
	for bucket := range msgpack.Items(stored) {
		n := uintOf(bucket)
		f.buckets, total = append(f.buckets, n), total+n
	}
	if f.cameAsOTLP || total == count {
		return f.buckets
	}
	var below uint64
	for i, upToHere := range f.buckets {
		upToHere = max(upToHere, below) // Another thread may have been counting when the buckets were read.
		f.buckets[i], below = upToHere-below, upToHere
	}
	return f.buckets
}

func appendExtremes(dst []byte, minimum, maximum otlp.Field, notes object) []byte {
	if notes.has("min") {
		dst = appendDouble(dst, minimum, notes.float("min"))
	}
	if notes.has("max") {
		dst = appendDouble(dst, maximum, notes.float("max"))
	}
	return dst
}

func appendExponential(dst []byte, histogram, notes object) ([]byte, bool) {
	const scale, zeroCount, positive, negative, minimum, maximum, zeroThreshold = 6, 7, 8, 9, 12, 13, 14
	dst = otlp.AppendFixed64(dst, countField, histogram.uint64("count"))
	if histogram.uint64("sum_set") != 0 {
		dst = appendBits(dst, sumField, histogram.uint64("sum")) // It is stored as its bits.
	}
	dst = appendSint32(dst, scale, histogram.int32("scale"))
	dst = otlp.AppendFixed64(dst, zeroCount, histogram.uint64("zero_count"))
	dst = appendBuckets(dst, positive, histogram.int32("positive_offset"), histogram.get("positive_buckets"))
	dst = appendBuckets(dst, negative, histogram.int32("negative_offset"), histogram.get("negative_buckets"))
	dst = otlp.AppendFixed64(dst, zeroThreshold, math.Float64bits(histogram.float("zero_threshold")))
	return appendExtremes(dst, minimum, maximum, notes), len(histogram) > 0
}

// appendBuckets appends one side of an exponential histogram.
func appendBuckets(dst []byte, field otlp.Field, offset int32, counts []byte) []byte {
	const offsetField, countsField = 1, 2
	dst, start := otlp.Begin(dst, field)
	dst = appendSint32(dst, offsetField, offset)
	if msgpack.Length(counts) > 0 {
		var packed int
		dst, packed = otlp.Begin(dst, countsField)
		for count := range msgpack.Items(counts) {
			dst = binary.AppendUvarint(dst, uintOf(count))
		}
		dst = otlp.End(dst, packed)
	}
	return otlp.End(dst, start)
}

// appendSummary reads the sum and the values, which are stored as their bits.
func (f *family) appendSummary(dst []byte, summary object) ([]byte, bool) {
	const quantileValues, quantileField, valueField = 6, 1, 2
	dst = otlp.AppendFixed64(dst, countField, summary.uint64("count"))
	dst = otlp.AppendFixed64(dst, sumField, summary.uint64("sum"))
	if summary.uint64("quantiles_set") == 0 {
		return dst, len(summary) > 0
	}
	if msgpack.Length(summary.get("quantiles")) != len(f.bounds) {
		return nil, false
	}
	quantiles := f.bounds
	for value := range msgpack.Items(summary.get("quantiles")) {
		var start int
		dst, start = otlp.Begin(dst, quantileValues)
		dst = otlp.AppendFixed64(dst, quantileField, quantiles[0])
		dst, quantiles = otlp.End(otlp.AppendFixed64(dst, valueField, uintOf(value)), start), quantiles[1:]
	}
	return dst, true
}
