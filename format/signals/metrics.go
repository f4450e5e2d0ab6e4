package signals

import (
	"bytes"

	"github.com/tinylib/msgp/msgp"

	"kafka_go/format/filter"
	"kafka_go/format/msgpack"
	"kafka_go/format/otlp"
)

// metricType is one of the types of cmetrics, and what it becomes in OTLP.
type metricType struct {
	name string // The notes are filed under this.
	// data is its field in a Metric. The other three are fields of its data points; exemplars is 0 if they have none.
	data, attributes, exemplars, flags otlp.Field
}

// These are the fields of a Metric that hold its data.
const gaugeData, sumData, histogramData, exponentialData, summaryData otlp.Field = 5, 7, 9, 10, 11

// metricTypes is in the order of the numbers that cmetrics gives them.
var metricTypes = []metricType{
	{name: "counter", data: sumData, attributes: 7, exemplars: 5, flags: 8},
	{name: "gauge", data: gaugeData, attributes: 7, exemplars: 5, flags: 8},
	{name: "histogram", data: histogramData, attributes: 9, exemplars: 8, flags: 10},
	{name: "summary", data: summaryData, attributes: 7, flags: 8},
	{name: "untyped", data: gaugeData, attributes: 7, exemplars: 5, flags: 8},
	{name: "exp_histogram", data: exponentialData, attributes: 1, exemplars: 11, flags: 10},
}

// metricWriter converts the contexts of cmetrics. That library is modelled on Prometheus: a metric has label keys and
// samples. What else an OTLP request had is kept beside the metrics (notes.go), and a context holds one scope.
type metricWriter struct {
	*common
	notes  notes
	labels labels
	family family

	head []byte // This has the current metric's fields but for its data.
	// These gather its data points. Those that are too deep are kept apart, so that they cost the others nothing.
	points, deepPoints     Item
	name, packedName, wire []byte // These are scratch space.
}

func (w *metricWriter) convertContext(context object) {
	meta := objectOf(context.get("meta"))
	external := objectOf(meta.get("external"))
	resource, scope := objectOf(external.get("resource")), objectOf(external.get("scope"))
	w.startResource(resource.get("attributes"), objectOf(resource.get("metadata")).uint32("dropped_attributes_count"),
		descend(external.get("resource_metrics"), "metadata", "schema_url"))
	w.startScope(objectOf(scope.get("metadata")), scope.get("attributes"),
		descend(external.get("scope_metrics"), "metadata", "schema_url"))

	w.notes.read(descend(external.get("otlp"), "metrics"))
	w.labels.startContext(descend(meta.get("processing"), "static_labels"))
	cameAsOTLP := string(objectOf(meta.get("cmetrics")).text("producer")) == "opentelemetry"
	for metric := range objectsIn(w.list(context.get("metrics"))) {
		w.convertMetric(metric, cameAsOTLP)
	}
}

func (w *metricWriter) convertMetric(metric object, cameAsOTLP bool) {
	meta, samples := objectOf(metric.get("meta")), w.list(metric.get("values"))
	number, hasType := msgpack.UintOf(meta.get("type"))
	if !hasType || number >= uint64(len(metricTypes)) {
		w.faults.Malformed += msgpack.Length(samples)
		return
	}
	if msgpack.Length(samples) == 0 {
		return
	}
	w.family.start(&metricTypes[number], meta, cameAsOTLP)
	w.labels.startMetric(meta.get("labels"))
	options := objectOf(meta.get("opts"))
	w.name = appendFullName(w.name[:0], options)
	noted := w.notes.find(w.family.name, w.name)
	w.startRecord()
	w.head = w.appendHead(w.head[:0], options, noted.takeMetadata())
	headTooDeep := w.json.TooDeep

	w.points, w.deepPoints = Item{Content: w.points.Content[:0]}, Item{Content: w.deepPoints.Content[:0], TooDeep: true}
	for sample, size := range objectsIn(samples) {
		points := &w.points
		w.startRecord()
		point, ok := w.appendPoint(w.wire[:0], sample, size, noted)
		if !ok {
			w.faults.Malformed++
			continue
		}
		if headTooDeep || w.isTooDeep() {
			points = &w.deepPoints
		}
		if points.Records == 0 {
			points.Time = sample.uint64("ts")
		}
		w.wire, points.Content, points.Records = point, append(points.Content, point...), points.Records+1
	}
	w.addMetric(w.points)
	w.addMetric(w.deepPoints)
}

// appendFullName joins a metric's namespace, subsystem and name, as cmetrics does.
func appendFullName(dst []byte, options object) []byte {
	if namespace := options.text("ns"); len(namespace) > 0 {
		dst = append(append(dst, namespace...), '_')
	}
	if subsystem := options.text("ss"); len(subsystem) > 0 {
		dst = append(append(dst, bytes.TrimSuffix(subsystem, []byte("_"))...), '_')
	}
	return append(dst, options.text("name")...)
}

func (w *metricWriter) appendHead(dst []byte, options object, metadata []byte) []byte {
	const nameField, descriptionField, unitField, metadataField = 1, 2, 3, 12
	w.packedName = msgp.AppendStringFromBytes(w.packedName[:0], w.name)
	dst = w.appendText(dst, nameField, w.packedName)
	// cmetrics needs a description, so its decoders put one of these in place of none.
	if description := string(options.text("desc")); description != "-" && description != " " {
		dst = w.appendText(dst, descriptionField, options.get("desc"))
	}
	dst = w.appendText(dst, unitField, options.get("unit"))
	return w.appendAttributes(dst, metadataField, filter.Record, metadata)
}

// appendPoint appends the data point for a sample that takes size bytes of the chunk. It reports false for one that
// is malformed.
func (w *metricWriter) appendPoint(dst []byte, sample object, size int, noted *metricNotes) ([]byte, bool) {
	const dataPoints, startTime, time = 1, 2, 3
	f := &w.family
	notes := w.notes.takePoint(noted, sample)
	attributes, ok := w.labels.attributesOf(sample.get("labels"), size)
	if !ok {
		return nil, false
	}
	dst, start := otlp.Begin(dst, dataPoints)
	dst = w.appendAttributes(dst, f.attributes, filter.Record, attributes)
	// Fluent Bit 5.0.0 has the start only in the notes.
	dst = otlp.AppendFixed64(dst, startTime, max(sample.uint64("start_ts"), notes.uint64("start_time_unix_nano")))
	dst = otlp.AppendFixed64(dst, time, sample.uint64("ts"))
	dst, ok = f.appendValue(dst, sample, notes)
	if !ok {
		return nil, false
	}
	if f.exemplars != 0 {
		for exemplar := range objectsIn(notes.get("exemplars")) {
			dst = w.appendExemplar(dst, f.exemplars, exemplar)
		}
	}
	return otlp.End(otlp.AppendVarint(dst, f.flags, uint64(notes.uint32("flags"))), start), true
}

func (w *metricWriter) appendExemplar(dst []byte, field otlp.Field, exemplar object) []byte {
	const time, asDouble, spanID, traceID, asInt, attributes = 2, 3, 4, 5, 6, 7
	dst, start := otlp.Begin(dst, field)
	dst = otlp.AppendFixed64(dst, time, exemplar.uint64("time_unix_nano"))
	if n, isInt := msgpack.IntOf(exemplar.get("as_int")); isInt {
		dst = appendBits(dst, asInt, uint64(n))
	} else if exemplar.has("as_double") {
		dst = appendDouble(dst, asDouble, exemplar.float("as_double"))
	}
	dst = w.appendIDs(dst, traceID, spanID, exemplar)
	return otlp.End(w.appendAttributes(dst, attributes, filter.Record, exemplar.get("filtered_attributes")), start)
}

// addMetric gives the sink the current metric with these data points, if there are any.
func (w *metricWriter) addMetric(item Item) {
	if item.Records == 0 {
		return
	}
	wire, data := otlp.Begin(append(w.wire[:0], w.head...), w.family.data)
	w.wire = otlp.End(w.family.appendAggregation(append(wire, item.Content...)), data)
	item.Content = w.wire
	w.sink.Add(item)
}
