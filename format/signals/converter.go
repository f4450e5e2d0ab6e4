package signals

import (
	"encoding/hex"

	"kafka_go/format/dots"
	"kafka_go/format/filter"
	"kafka_go/format/jsonenc"
	"kafka_go/format/msgpack"
	"kafka_go/format/otlp"
	"kafka_go/format/redact"
)

// Sink takes what a chunk holds, in order. What it is given is valid only during the call.
type Sink interface {
	// StartResource begins a resource. Its attributes are a msgpack map or nil, redacted but not filtered. Its fields
	// are those of a ResourceMetrics or a ResourceSpans, but for the scopes.
	StartResource(attributes, fields []byte)
	// StartScope begins a scope of that resource. Its fields are those of a ScopeMetrics or a ScopeSpans, but for the
	// items.
	StartScope(fields []byte)
	// Add adds a metric or a span to that scope.
	Add(Item)
}

// Item is a metric or a span.
type Item struct {
	Content []byte       // These are the fields of a Metric or a Span.
	Records int          // It holds so many data points, or is one span.
	TraceID otlp.TraceID // It is zero for a metric, and for a span that has none.
	Time    uint64       // This is that of its first record, in nanoseconds since 1970.
	// TooDeep is set if an attribute of its records, its scope or its resource is nested past the limit.
	TooDeep bool
}

// Faults counts what was wrong with a chunk.
type Faults struct {
	Unread    int // So many bytes at its end could not be read.
	Malformed int // So many records, or lists of them, were left out.
	BadIDs    int // So many trace and span ids were left out of their records.
}

// Converter converts one chunk after another. It is for one goroutine at a time.
type Converter struct {
	spans   spanWriter
	metrics metricWriter
	common  common
}

// NewConverter returns a converter. The filter reports to json what is too deep. redactor and renamer may be nil.
func NewConverter(
	json *jsonenc.Writer, redactor *redact.Redactor, fields *filter.Filter, renamer *dots.Replacer,
) *Converter {
	c := &Converter{common: common{
		json: json, values: otlp.NewWriter(json), redactor: redactor, filter: fields, renamer: renamer,
	}}
	c.spans, c.metrics = spanWriter{common: &c.common}, metricWriter{common: &c.common}
	return c
}

// Convert reads a chunk of metrics or traces.
func (c *Converter) Convert(chunk []byte, sink Sink) Faults {
	c.common.sink, c.common.faults = sink, Faults{}
	convertContext := c.spans.convertContext
	if Of(chunk) == otlp.Metrics {
		c.metrics.labels.startChunk()
		convertContext = c.metrics.convertContext
	}
	c.common.faults.Unread = eachContext(chunk, convertContext)
	return c.common.faults
}

// common writes what metrics and spans have in common. All of a chunk's text goes through it, and so is redacted.
// The chunk cannot be redacted as a whole, as one of logs is: its own keys and ids would be taken for the user's.
type common struct {
	json     *jsonenc.Writer
	values   *otlp.Writer
	redactor *redact.Redactor
	filter   *filter.Filter
	renamer  *dots.Replacer

	sink                          Sink
	faults                        Faults
	resourceTooDeep, scopeTooDeep bool

	fields, filtered, renamed []byte // These are scratch space.
	id                        [traceIDSize]byte
}

// redacted returns a value without its secrets. It is valid until the next call.
func (c *common) redacted(value []byte) []byte {
	if c.redactor == nil || value == nil {
		return value
	}
	if rewritten := c.redactor.RewritePart(value); rewritten != nil {
		return rewritten
	}
	return value
}

// text returns the redacted text of a value, or nil if it has none. It is valid until the next call.
func (c *common) text(value []byte) []byte {
	if !msgpack.IsText(msgpack.KindOf(value)) {
		return nil
	}
	return msgpack.Payload(c.redacted(value))
}

func (c *common) appendText(dst []byte, field otlp.Field, value []byte) []byte {
	return otlp.AppendString(dst, field, c.text(value))
}

// redactedMap returns a map without its secrets, or nil for any other value. It is valid until the next call.
func (c *common) redactedMap(value []byte) []byte {
	if msgpack.KindOf(value) != msgpack.Map {
		return nil
	}
	return c.redacted(value)
}

// forValue applies the field filter and replace_dots to a map or nil. The result is valid until the next call.
func (c *common) forValue(owner filter.Owner, attributes []byte) []byte {
	attributes = c.filter.ApplyToAttributes(&c.filtered, owner, attributes)
	if c.renamer != nil {
		return c.renamer.InMap(&c.renamed, attributes)
	}
	return attributes
}

// appendAttributes appends what redaction and the field filter leave of a map.
func (c *common) appendAttributes(dst []byte, field otlp.Field, owner filter.Owner, attributes []byte) []byte {
	return c.values.Attributes(dst, field, c.forValue(owner, c.redactedMap(attributes)))
}

// startResource takes the resource's attributes and schema URL as msgpack.
func (c *common) startResource(attributes []byte, droppedAttributes uint32, schemaURL []byte) {
	c.fields = c.appendText(c.fields[:0], otlp.SchemaURL, schemaURL)
	c.startRecord()
	attributes = c.redactedMap(attributes)
	filtered := c.forValue(filter.Resource, attributes)
	c.fields = c.values.Resource(c.fields, filtered, droppedAttributes)
	c.resourceTooDeep = c.json.TooDeep
	c.sink.StartResource(attributes, c.fields)
}

// startScope takes an object with the scope's name, version and dropped_attributes_count, and the rest as msgpack.
func (c *common) startScope(scope object, attributes, schemaURL []byte) {
	c.fields = c.appendText(c.fields[:0], otlp.SchemaURL, schemaURL)
	c.startRecord()
	name := append([]byte(nil), c.text(scope.get("name"))...)
	version := append([]byte(nil), c.text(scope.get("version"))...)
	attributes = c.forValue(filter.Scope, c.redactedMap(attributes))
	c.fields = c.values.Scope(c.fields, name, version, attributes, scope.uint32("dropped_attributes_count"))
	c.scopeTooDeep = c.json.TooDeep
	c.sink.StartScope(c.fields)
}

// startRecord starts afresh the watch for what is too deep.
func (c *common) startRecord() {
	c.json.StartRecord()
	c.json.TooDeep = false
}

// isTooDeep reports whether the record since startRecord is, or its scope or resource.
func (c *common) isTooDeep() bool { return c.json.TooDeep || c.scopeTooDeep || c.resourceTooDeep }

// list returns a list of records or of their containers. It counts a fault if the value is no list.
func (c *common) list(value []byte) []byte {
	if msgpack.KindOf(value) != msgpack.Array {
		c.faults.Malformed++
	}
	return value
}

const traceIDSize, spanIDSize = 16, 8

// idOf returns an id that is stored as bytes or as hex. It is valid until the next call. One of any other size is left
// out, since the Collector would refuse the whole request for it.
func (c *common) idOf(value []byte, size int) []byte {
	stored, isText := msgpack.StringOf(value)
	switch kind := msgpack.KindOf(value); {
	case kind == msgpack.Nil || isText && len(stored) == 0:
		return nil
	case kind == msgpack.Binary && len(stored) == size:
		return stored
	case kind == msgpack.String && len(stored) == hex.EncodedLen(size):
		if _, err := hex.Decode(c.id[:], stored); err == nil {
			return c.id[:size]
		}
	}
	c.faults.BadIDs++
	return nil
}

// appendIDs appends an object's trace_id and span_id.
func (c *common) appendIDs(dst []byte, traceField, spanField otlp.Field, from object) []byte {
	dst = otlp.AppendBytes(dst, traceField, c.idOf(from.get("trace_id"), traceIDSize))
	return otlp.AppendBytes(dst, spanField, c.idOf(from.get("span_id"), spanIDSize))
}
