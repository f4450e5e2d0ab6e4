package telemetry

import (
	"math"
	"slices"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"kafka_go/internal/events"
)

// LogsChunk returns the events in which Fluent Bit stores an export request: a group for each scope.
func LogsChunk(logs plog.Logs) (chunk []byte) {
	groupStart, groupEnd := time.Unix(math.MaxUint32, 0), time.Unix(math.MaxUint32-1, 0)
	for i, resource := range logs.ResourceLogs().All() {
		for j, scope := range resource.ScopeLogs().All() {
			ids := Map{{"schema", Text("otlp")}, {"resource_id", Int(i)}, {"scope_id", Int(j)}}
			chunk = append(chunk, event(groupStart, ids.Pack(), packGroup(resource, scope))...)
			for _, record := range scope.LogRecords().All() {
				chunk = append(chunk, packLogRecord(record)...)
			}
			chunk = append(chunk, event(groupEnd, Map{}.Pack(), Map{}.Pack())...)
		}
	}
	return chunk
}

func event(at time.Time, metadata, record Packed) Packed {
	return Array(Array(events.AppendTime(nil, at), metadata), record)
}

// withoutEmpty packs the entries that Fluent Bit writes only if they have something.
func withoutEmpty(entries Map) Packed {
	return slices.DeleteFunc(entries, func(entry Entry) bool {
		return slices.Contains([]string{"\x00", "\x80", "\xa0"}, string(entry.Value))
	}).Pack()
}

func packGroup(resource plog.ResourceLogs, scope plog.ScopeLogs) Packed {
	return Map{
		{"resource", withoutEmpty(Map{
			{"attributes", attributesOf(resource.Resource().Attributes()).Pack()},
			{"dropped_attributes_count", Uint(resource.Resource().DroppedAttributesCount())},
			{"schema_url", Text(resource.SchemaUrl())},
		})},
		{"scope", withoutEmpty(Map{
			{"schema_url", Text(scope.SchemaUrl())},
			{"name", Text(scope.Scope().Name())},
			{"version", Text(scope.Scope().Version())},
			{"attributes", attributesOf(scope.Scope().Attributes()).Pack()},
			{"dropped_attributes_count", Uint(scope.Scope().DroppedAttributesCount())},
		})},
	}.Pack()
}

func packLogRecord(record plog.LogRecord) Packed {
	metadata := Map{
		{"observed_timestamp", Uint(record.ObservedTimestamp())},
		{"timestamp", Uint(record.Timestamp())},
		{"severity_number", Int(record.SeverityNumber())},
		{"severity_text", Text(record.SeverityText())},
		{"attributes", attributesOf(record.Attributes()).Pack()},
		{"trace_flags", Uint(record.Flags())},
		{"event_name", Text(record.EventName())},
	}
	if trace, span := record.TraceID(), record.SpanID(); !trace.IsEmpty() {
		metadata = metadata.With("trace_id", Bytes(trace[:])).With("span_id", Bytes(span[:]))
	}
	body := packValue(record.Body())
	if record.Body().Type() != pcommon.ValueTypeMap {
		body = One("log", body)
	}
	return event(record.Timestamp().AsTime(), One("otlp", withoutEmpty(metadata)), body)
}
