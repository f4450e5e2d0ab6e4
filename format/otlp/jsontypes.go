package otlp

import (
	"sync"

	"google.golang.org/protobuf/encoding/protowire"

	"kafka_go/format/byteview"
)

// valueKind says how a field's value is stored in protobuf, and so how JSON writes it.
type valueKind uint8

// They are in the order of their wire types, which wireType relies on.
const (
	messageKind valueKind = iota
	stringKind
	bytesKind
	traceIDKind
	spanIDKind

	boolKind
	enumKind
	uint32Kind
	sint32Kind
	int64Kind
	uint64Kind

	fixed64Kind
	sfixed64Kind
	doubleKind

	fixed32Kind
)

func (k valueKind) wireType() protowire.Type {
	switch {
	case k < boolKind:
		return protowire.BytesType
	case k < fixed64Kind:
		return protowire.VarintType
	case k < fixed32Kind:
		return protowire.Fixed64Type
	default:
		return protowire.Fixed32Type
	}
}

// presence says how often a field may occur, and when JSON has it.
type presence uint8

const (
	unlessZero presence = iota
	optional            // It is written even if it is zero.
	oneOf               // It is optional, and excludes the message's other such fields.
	always              // It is a message, which is written empty if it is absent.
	repeated
	packed
)

// fieldType is a field of one of OTLP's messages.
type fieldType struct {
	opening  byteview.Snippet // This is its JSON up to the first value.
	kind     valueKind
	presence presence
	wireType protowire.Type
	bit      uint32 // This stands for it in a set of fields. Those that exclude each other have the same.
	message  *messageType
}

// messageType is one of OTLP's messages.
type messageType struct {
	fields     [highestField + 1]*fieldType // The index is the field's number.
	always     uint32                       // These are the bits of the fields that are always written.
	isKeyValue bool
}

const highestField = 16

type fields map[Field]*fieldType

func newMessageType(all fields) *messageType { return new(messageType).with(all) }

// with adds fields to the message.
func (m *messageType) with(more fields) *messageType {
	for number, declared := range more {
		f := *declared
		if f.bit = 1 << number; f.presence == oneOf {
			f.bit = 1 // No field has the number 0.
		}
		if m.fields[number] = &f; f.presence == always {
			m.always |= f.bit
		}
	}
	return m
}

func field(p presence, name string, kind valueKind) *fieldType {
	f, opening := &fieldType{kind: kind, presence: p, wireType: kind.wireType()}, `"`+name+`":`
	if p == repeated || p == packed {
		opening += "["
	}
	if f.opening = byteview.NewSnippet([]byte(opening)); p == packed {
		f.wireType = protowire.BytesType
	}
	return f
}

func plain(name string, kind valueKind) *fieldType { return field(unlessZero, name, kind) }

func embedded(p presence, name string, message *messageType) *fieldType {
	f := field(p, name, messageKind)
	f.message = message
	return f
}

// requestTypes has the export request of each signal. It is made when it is first needed, since few need it.
var requestTypes = sync.OnceValue(func() map[Signal]*messageType {
	t := newCommonTypes()
	return map[Signal]*messageType{
		Logs:    t.request("Logs", embedded(repeated, "logRecords", t.logRecord())),
		Metrics: t.request("Metrics", embedded(repeated, "metrics", t.metric())),
		Spans:   t.request("Spans", embedded(repeated, "spans", t.span())),
	}
})

// commonTypes has the messages and fields that several messages have.
type commonTypes struct {
	anyValue, keyValue                                    *messageType
	name, attributes, dropped, start, time, trace, spanID *fieldType
}

func newCommonTypes() *commonTypes {
	anyValue := new(messageType)
	keyValue := newMessageType(fields{
		keyField: plain("key", stringKind), valueField: embedded(always, "value", anyValue),
	})
	keyValue.isKeyValue = true
	listOf := func(item *messageType) *messageType {
		return newMessageType(fields{listItems: embedded(repeated, "values", item)})
	}
	anyValue.with(fields{
		stringValue: field(oneOf, "stringValue", stringKind), boolValue: field(oneOf, "boolValue", boolKind),
		intValue: field(oneOf, "intValue", int64Kind), doubleValue: field(oneOf, "doubleValue", doubleKind),
		arrayValue:  embedded(oneOf, "arrayValue", listOf(anyValue)),
		kvlistValue: embedded(oneOf, "kvlistValue", listOf(keyValue)),
		bytesValue:  field(oneOf, "bytesValue", bytesKind),
	})
	return &commonTypes{
		anyValue: anyValue, keyValue: keyValue, name: plain("name", stringKind),
		attributes: embedded(repeated, "attributes", keyValue), dropped: plain("droppedAttributesCount", uint32Kind),
		start: plain("startTimeUnixNano", fixed64Kind), time: plain("timeUnixNano", fixed64Kind),
		trace: plain("traceId", traceIDKind), spanID: plain("spanId", spanIDKind),
	}
}

func (t *commonTypes) request(signal string, items *fieldType) *messageType {
	schemaURL := plain("schemaUrl", stringKind)
	scope := newMessageType(fields{1: t.name, 2: plain("version", stringKind), 3: t.attributes, 4: t.dropped})
	ofScope := newMessageType(fields{
		ScopeField: embedded(always, "scope", scope), ScopeItems: items, SchemaURL: schemaURL,
	})
	ofResource := newMessageType(fields{
		ResourceField:  embedded(always, "resource", newMessageType(fields{1: t.attributes, 2: t.dropped})),
		ResourceScopes: embedded(repeated, "scope"+signal, ofScope), SchemaURL: schemaURL,
	})
	return newMessageType(fields{RequestResources: embedded(repeated, "resource"+signal, ofResource)})
}

func (t *commonTypes) logRecord() *messageType {
	return newMessageType(fields{
		logTime: t.time, logObservedTime: plain("observedTimeUnixNano", fixed64Kind),
		logSeverityNumber: plain("severityNumber", enumKind), logSeverityText: plain("severityText", stringKind),
		LogBody: embedded(always, "body", t.anyValue), LogAttributes: t.attributes, logDroppedAttributes: t.dropped,
		logFlags: plain("flags", fixed32Kind), logTraceID: t.trace, logSpanID: t.spanID,
		logEventName: plain("eventName", stringKind),
	})
}

func (t *commonTypes) span() *messageType {
	state, flags := plain("traceState", stringKind), plain("flags", fixed32Kind)
	event := newMessageType(fields{1: t.time, 2: t.name, 3: t.attributes, 4: t.dropped})
	link := newMessageType(fields{1: t.trace, 2: t.spanID, 3: state, 4: t.attributes, 5: t.dropped, 6: flags})
	status := newMessageType(fields{2: plain("message", stringKind), 3: plain("code", enumKind)})
	return newMessageType(fields{
		1: t.trace, 2: t.spanID, 3: state, 4: plain("parentSpanId", spanIDKind), 5: t.name, 6: plain("kind", enumKind),
		7: t.start, 8: plain("endTimeUnixNano", fixed64Kind), 9: t.attributes, 10: t.dropped,
		11: embedded(repeated, "events", event), 12: plain("droppedEventsCount", uint32Kind),
		13: embedded(repeated, "links", link), 14: plain("droppedLinksCount", uint32Kind),
		15: embedded(always, "status", status), 16: flags,
	})
}

func (t *commonTypes) metric() *messageType {
	asDouble, asInt := field(oneOf, "asDouble", doubleKind), field(oneOf, "asInt", sfixed64Kind)
	exemplars := embedded(repeated, "exemplars", newMessageType(fields{
		2: t.time, 3: asDouble, 4: t.spanID, 5: t.trace, 6: asInt,
		7: embedded(repeated, "filteredAttributes", t.keyValue),
	}))
	flags, count := plain("flags", uint32Kind), plain("count", fixed64Kind)
	sum, least, most := field(optional, "sum", doubleKind), field(optional, "min", doubleKind),
		field(optional, "max", doubleKind)
	buckets := newMessageType(fields{1: plain("offset", sint32Kind), 2: field(packed, "bucketCounts", uint64Kind)})
	quantile := newMessageType(fields{1: plain("quantile", doubleKind), 2: plain("value", doubleKind)})

	points := func(own fields) *fieldType {
		return embedded(repeated, "dataPoints", newMessageType(fields{2: t.start, 3: t.time}).with(own))
	}
	numbers := points(fields{4: asDouble, 5: exemplars, 6: asInt, 7: t.attributes, 8: flags})
	histograms := points(fields{
		4: count, 5: sum, 6: field(packed, "bucketCounts", fixed64Kind), 7: field(packed, "explicitBounds", doubleKind),
		8: exemplars, 9: t.attributes, 10: flags, 11: least, 12: most,
	})
	exponentials := points(fields{
		1: t.attributes, 4: count, 5: sum, 6: plain("scale", sint32Kind), 7: plain("zeroCount", fixed64Kind),
		8: embedded(always, "positive", buckets), 9: embedded(always, "negative", buckets), 10: flags, 11: exemplars,
		12: least, 13: most, 14: plain("zeroThreshold", doubleKind),
	})
	summaries := points(fields{
		4: count, 5: plain("sum", doubleKind), 6: embedded(repeated, "quantileValues", quantile), 7: t.attributes,
		8: flags,
	})

	data := func(name string, own fields) *fieldType { return embedded(oneOf, name, newMessageType(own)) }
	temporality := plain("aggregationTemporality", enumKind)
	return newMessageType(fields{
		1: t.name, 2: plain("description", stringKind), 3: plain("unit", stringKind),
		5:  data("gauge", fields{1: numbers}),
		7:  data("sum", fields{1: numbers, 2: temporality, 3: plain("isMonotonic", boolKind)}),
		9:  data("histogram", fields{1: histograms, 2: temporality}),
		10: data("exponentialHistogram", fields{1: exponentials, 2: temporality}),
		11: data("summary", fields{1: summaries}),
		12: embedded(repeated, "metadata", t.keyValue),
	})
}
