// Package signals turns Fluent Bit's chunks of metrics and traces into OTLP's protobuf. It does no I/O.
//
// Such a chunk is a run of contexts, each a msgpack map that the library cmetrics or ctraces has written. A Converter
// reads them where they lie, and gives a Sink each resource, scope, metric and span. A record is a data point or a
// span.
//
// Hosts differ in which keys they write, so a key that is missing or of the wrong type counts as empty, and one that is
// not known is passed over.
package signals

import (
	"kafka_go/format/msgpack"
	"kafka_go/format/otlp"
)

// Of tells what a chunk holds, which Fluent Bit does not say to a Go output. Logs start with an array, and the other
// two with a map whose first key is their own. Anything else counts as logs, which are then found damaged.
func Of(chunk []byte) otlp.Signal {
	if !msgpack.HasHeader(chunk, msgpack.Map) {
		return otlp.Logs
	}
	_, entries := msgpack.Header(chunk)
	if msgpack.ScalarSize(entries) < 0 {
		return otlp.Logs
	}
	switch key, _ := msgpack.StringOf(entries); string(key) {
	case "meta":
		return otlp.Metrics
	case "resourceSpans":
		return otlp.Spans
	default:
		return otlp.Logs
	}
}

// eachContext visits the contexts of a chunk of metrics or traces. It returns how many bytes at the end cannot be read.
func eachContext(chunk []byte, visit func(context object)) (unread int) {
	for signal := Of(chunk); Of(chunk) == signal && signal != otlp.Logs; {
		size := msgpack.Skip(chunk)
		if size < 0 {
			salvaged, rest := salvageMap(nil, chunk, listsOf[signal])
			if len(salvaged) > 0 {
				visit(objectOf(salvaged))
			}
			return max(len(rest), 1) // A chunk that ends between two records has lost something too.
		}
		visit(objectOf(chunk[:size]))
		chunk = chunk[size:]
	}
	return len(chunk)
}

// Count returns how many records can be read from a chunk of metrics or traces.
func Count(chunk []byte) (records int) {
	eachContext(chunk, func(context object) {
		for metric := range msgpack.Items(context.get("metrics")) {
			records += msgpack.Length(msgpack.Entry(metric, "values"))
		}
		for resource := range msgpack.Items(context.get("resourceSpans")) {
			for scope := range msgpack.Items(msgpack.Entry(resource, "scope_spans")) {
				records += msgpack.Length(msgpack.Entry(scope, "spans"))
			}
		}
	})
	return records
}
