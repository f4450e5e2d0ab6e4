package signals

import (
	"kafka_go/format/filter"
	"kafka_go/format/otlp"
)

// spanWriter converts the contexts of ctraces, whose layout is close to OTLP's.
type spanWriter struct {
	*common
	wire []byte // This is scratch space.
}

func (w *spanWriter) convertContext(context object) {
	for resourceSpans := range objectsIn(w.list(context.get("resourceSpans"))) {
		resource := objectOf(resourceSpans.get("resource"))
		w.startResource(resource.get("attributes"), resource.uint32("dropped_attributes_count"),
			resourceSpans.get("schema_url"))
		for scopeSpans := range objectsIn(w.list(resourceSpans.get("scope_spans"))) {
			w.convertScope(scopeSpans)
		}
	}
}

func (w *spanWriter) convertScope(scopeSpans object) {
	scope := objectOf(scopeSpans.get("scope"))
	w.startScope(scope, scope.get("attributes"), scopeSpans.get("schema_url"))
	for span := range objectsIn(w.list(scopeSpans.get("spans"))) {
		if len(span) == 0 {
			w.faults.Malformed++
			continue
		}
		w.startRecord()
		item := Item{Records: 1, Time: span.uint64("end_time_unix_nano")}
		id := item.TraceID[:copy(item.TraceID[:], w.idOf(span.get("trace_id"), traceIDSize))]
		w.wire = w.appendSpan(w.wire[:0], span, id)
		item.Content, item.TooDeep = w.wire, w.isTooDeep()
		w.sink.Add(item)
	}
}

func (w *spanWriter) appendSpan(dst []byte, span object, checkedTraceID []byte) []byte {
	const (
		traceID otlp.Field = iota + 1
		spanID
		traceState
		parentSpanID
		name
		kind
		startTime
		endTime
		attributes
		droppedAttributes
		events
		droppedEvents
		links
		droppedLinks
		status
	)
	dst = otlp.AppendBytes(dst, traceID, checkedTraceID)
	dst = otlp.AppendBytes(dst, spanID, w.idOf(span.get("span_id"), spanIDSize))
	dst = w.appendText(dst, traceState, span.get("trace_state"))
	dst = otlp.AppendBytes(dst, parentSpanID, w.idOf(span.get("parent_span_id"), spanIDSize))
	dst = w.appendText(dst, name, span.get("name"))
	dst = appendEnum(dst, kind, span.int32("kind"))
	dst = otlp.AppendFixed64(dst, startTime, span.uint64("start_time_unix_nano"))
	dst = otlp.AppendFixed64(dst, endTime, span.uint64("end_time_unix_nano"))
	dst = w.appendOwnAttributes(dst, attributes, droppedAttributes, span)
	for event := range objectsIn(span.get("events")) {
		dst = w.appendEvent(dst, events, event)
	}
	dst = otlp.AppendVarint(dst, droppedEvents, uint64(span.uint32("dropped_events_count")))
	for link := range objectsIn(span.get("links")) {
		dst = w.appendLink(dst, links, link)
	}
	dst = otlp.AppendVarint(dst, droppedLinks, uint64(span.uint32("dropped_links_count")))
	return w.appendStatus(dst, status, objectOf(span.get("status")))
}

// appendOwnAttributes appends the attributes of a span, an event or a link, and the count of those that were dropped.
func (w *spanWriter) appendOwnAttributes(dst []byte, attributes, dropped otlp.Field, from object) []byte {
	dst = w.appendAttributes(dst, attributes, filter.Record, from.get("attributes"))
	return otlp.AppendVarint(dst, dropped, uint64(from.uint32("dropped_attributes_count")))
}

func (w *spanWriter) appendEvent(dst []byte, field otlp.Field, event object) []byte {
	const time, name, attributes, droppedAttributes = 1, 2, 3, 4
	dst, start := otlp.Begin(dst, field)
	dst = otlp.AppendFixed64(dst, time, event.uint64("time_unix_nano"))
	dst = w.appendText(dst, name, event.get("name"))
	return otlp.End(w.appendOwnAttributes(dst, attributes, droppedAttributes, event), start)
}

func (w *spanWriter) appendLink(dst []byte, field otlp.Field, link object) []byte {
	const traceID, spanID, traceState, attributes, droppedAttributes = 1, 2, 3, 4, 5
	dst, start := otlp.Begin(dst, field)
	dst = w.appendIDs(dst, traceID, spanID, link)
	dst = w.appendText(dst, traceState, link.get("trace_state"))
	return otlp.End(w.appendOwnAttributes(dst, attributes, droppedAttributes, link), start)
}

func (w *spanWriter) appendStatus(dst []byte, field otlp.Field, status object) []byte {
	const message, code = 2, 3
	dst, start := otlp.Begin(dst, field)
	dst = w.appendText(dst, message, status.get("message"))
	return otlp.End(appendEnum(dst, code, status.int32("code")), start)
}
