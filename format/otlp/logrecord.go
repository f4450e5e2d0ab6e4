package otlp

import (
	"encoding/hex"
	"math"

	"kafka_go/format/msgpack"
	"kafka_go/format/severity"
)

// These are the fields of LogRecord.
const (
	logTime              Field = 1
	logSeverityNumber    Field = 2
	logSeverityText      Field = 3
	LogBody              Field = 5
	LogAttributes        Field = 6
	logDroppedAttributes Field = 7
	logFlags             Field = 8
	logTraceID           Field = 9
	logSpanID            Field = 10
	logObservedTime      Field = 11
	logEventName         Field = 12
)

// TraceID and SpanID are all zero if a record has none.
type (
	TraceID [16]byte
	SpanID  [8]byte
)

// LogFields is all of a log record but its body and attributes. Its text points into the event.
type LogFields struct {
	Time, ObservedTime       uint64 // These are in nanoseconds since 1970, or 0 if not known.
	SeverityNumber           uint64
	SeverityText, EventName  []byte
	Flags, DroppedAttributes uint32
	TraceID                  TraceID
	SpanID                   SpanID
}

// Append appends the fields that are set.
func (f *LogFields) Append(dst []byte) []byte {
	dst = AppendFixed64(dst, logTime, f.Time)
	if f.SeverityNumber != 0 || f.SeverityText != nil {
		dst = AppendString(AppendVarint(dst, logSeverityNumber, f.SeverityNumber), logSeverityText, f.SeverityText)
	}
	// Only a record that came as OTLP has these, so one test spares the others four calls.
	if f.ObservedTime != 0 || f.EventName != nil || f.Flags != 0 || f.DroppedAttributes != 0 {
		dst = AppendString(AppendFixed64(dst, logObservedTime, f.ObservedTime), logEventName, f.EventName)
		dst = AppendVarint(AppendFixed32(dst, logFlags, f.Flags), logDroppedAttributes, uint64(f.DroppedAttributes))
	}
	if f.TraceID != (TraceID{}) {
		dst = AppendBytes(dst, logTraceID, f.TraceID[:])
	}
	if f.SpanID != (SpanID{}) {
		dst = AppendBytes(dst, logSpanID, f.SpanID[:])
	}
	return dst
}

// Nanoseconds returns a time as OTLP has it. That is 0, for unknown, if it is before 1970 or after 2554.
func Nanoseconds(t msgpack.Time) uint64 {
	if t.Seconds < 0 || t.Seconds >= math.MaxUint64/1_000_000_000 {
		return 0
	}
	return uint64(t.Seconds)*1e9 + uint64(t.Nanos)
}

// SeverityNumber returns the lowest of the four numbers that OTLP has for a level, or 0 for none.
func SeverityNumber(level severity.Level) uint64 {
	if level == severity.None {
		return 0
	}
	return 4*uint64(level-severity.Trace) + 1
}

// IDKind is the kind of id that a field of a record is named for.
type IDKind uint8

// These are the kinds.
const (
	NoID IDKind = iota
	TraceIDKind
	SpanIDKind
)

// IDNamed knows the names that logging libraries and OpenTelemetry's bridges give to the ids.
func IDNamed(name []byte) IDKind {
	switch string(name) {
	case "trace_id", "traceId", "traceID", "traceid", "TraceId", "TraceID", "trace.id", "otelTraceID":
		return TraceIDKind
	case "span_id", "spanId", "spanID", "spanid", "SpanId", "SpanID", "span.id", "otelSpanID":
		return SpanIDKind
	default:
		return NoID
	}
}

// ReadHexID fills id from a value that is text of exactly its size in hex, and reports whether it is.
// Otherwise id is zero.
func ReadHexID(id, value []byte) bool {
	if text, _ := msgpack.StringOf(value); len(text) == hex.EncodedLen(len(id)) {
		if _, err := hex.Decode(id, text); err == nil {
			return true
		}
	}
	clear(id)
	return false
}
