package telemetry

import "go.opentelemetry.io/collector/pdata/ptrace"

// TracesChunk returns the ctraces context in which Fluent Bit stores an export request.
func TracesChunk(traces ptrace.Traces) []byte {
	var resources []Packed
	for _, resource := range traces.ResourceSpans().All() {
		var scopes []Packed
		for _, scope := range resource.ScopeSpans().All() {
			scopes = append(scopes, packScopeSpans(scope))
		}
		resources = append(resources, Map{
			{"resource", Map{
				{"attributes", attributesOf(resource.Resource().Attributes()).Pack()},
				{"dropped_attributes_count", Uint(resource.Resource().DroppedAttributesCount())},
			}.Pack()},
			{"schema_url", Text(resource.SchemaUrl())},
			{"scope_spans", Array(scopes...)},
		}.Pack())
	}
	return One("resourceSpans", Array(resources...))
}

func packScopeSpans(scope ptrace.ScopeSpans) Packed {
	var spans []Packed
	for _, span := range scope.Spans().All() {
		spans = append(spans, packSpan(span))
	}
	return Map{
		{"scope", Map{
			{"name", Text(scope.Scope().Name())},
			{"version", Text(scope.Scope().Version())},
			{"attributes", attributesOf(scope.Scope().Attributes()).Pack()},
			{"dropped_attributes_count", Uint(scope.Scope().DroppedAttributesCount())},
		}.Pack()},
		{"spans", Array(spans...)},
		{"schema_url", Text(scope.SchemaUrl())},
	}.Pack()
}

func textOrNil(text string) Packed {
	if text == "" {
		return Nil
	}
	return Text(text)
}

func packSpan(span ptrace.Span) Packed {
	var events, links []Packed
	for _, event := range span.Events().All() {
		events = append(events, Map{
			{"time_unix_nano", Uint(event.Timestamp())},
			{"name", Text(event.Name())},
			{"attributes", attributesOf(event.Attributes()).Pack()},
			{"dropped_attributes_count", Uint(event.DroppedAttributesCount())},
		}.Pack())
	}
	for _, link := range span.Links().All() {
		links = append(links, Map{
			{"trace_id", textOrNil(link.TraceID().String())},
			{"span_id", textOrNil(link.SpanID().String())},
			{"trace_state", textOrNil(link.TraceState().AsRaw())},
			{"attributes", attributesOf(link.Attributes()).Pack()},
			{"dropped_attributes_count", Uint(link.DroppedAttributesCount())},
		}.Pack())
	}
	return Map{
		{"trace_id", textOrNil(span.TraceID().String())},
		{"span_id", textOrNil(span.SpanID().String())},
		{"parent_span_id", textOrNil(span.ParentSpanID().String())},
		{"trace_state", textOrNil(span.TraceState().AsRaw())},
		{"name", Text(span.Name())},
		{"kind", Int(span.Kind())},
		{"start_time_unix_nano", Uint(span.StartTimestamp())},
		{"end_time_unix_nano", Uint(span.EndTimestamp())},
		{"attributes", attributesOf(span.Attributes()).Pack()},
		{"dropped_attributes_count", Uint(span.DroppedAttributesCount())},
		{"dropped_events_count", Uint(span.DroppedEventsCount())},
		{"dropped_links_count", Uint(span.DroppedLinksCount())},
		{"events", Array(events...)},
		{"links", Array(links...)},
		{"schema_url", Nil},
		{"status", Map{{"code", Int(span.Status().Code())}, {"message", Text(span.Status().Message())}}.Pack()},
	}.Pack()
}
