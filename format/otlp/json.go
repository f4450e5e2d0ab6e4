package otlp

import (
	"bytes"
	"fmt"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"kafka_go/internal/bytepool"
	"kafka_go/internal/message"
)

// OTLP's JSON is not protobuf's usual JSON. jsonwriter.go writes it for our own requests. The Collector's library
// reads it, and writes it for the unusual requests that other producers may have put in a topic.

// encode returns a protobuf request in an encoding. JSON is in a new slice, which may be given to bytepool.
func encode(s Signal, e Encoding, request []byte) ([]byte, error) {
	if e == Proto {
		return request, nil
	}
	if value := appendJSON(bytepool.Get(e.growth()*len(request)), s, request); value != nil {
		return value, nil
	}
	return collectorJSON(s, request)
}

func collectorJSON(s Signal, request []byte) ([]byte, error) {
	switch s {
	case Logs:
		return convert(request, new(plog.ProtoUnmarshaler).UnmarshalLogs, new(plog.JSONMarshaler).MarshalLogs)
	case Metrics:
		return convert(request,
			new(pmetric.ProtoUnmarshaler).UnmarshalMetrics, new(pmetric.JSONMarshaler).MarshalMetrics)
	default:
		return convert(request, new(ptrace.ProtoUnmarshaler).UnmarshalTraces, new(ptrace.JSONMarshaler).MarshalTraces)
	}
}

// protobufOf returns a message's request as protobuf.
func protobufOf(m *message.Message) ([]byte, error) {
	switch s := SignalOf(m); {
	case EncodingOf(m) == Proto:
		return m.Value, nil
	case s == Logs:
		return convert(m.Value, new(plog.JSONUnmarshaler).UnmarshalLogs, new(plog.ProtoMarshaler).MarshalLogs)
	case s == Metrics:
		return convert(m.Value,
			new(pmetric.JSONUnmarshaler).UnmarshalMetrics, new(pmetric.ProtoMarshaler).MarshalMetrics)
	default:
		return convert(m.Value, new(ptrace.JSONUnmarshaler).UnmarshalTraces, new(ptrace.ProtoMarshaler).MarshalTraces)
	}
}

func convert[T plog.Logs | pmetric.Metrics | ptrace.Traces](
	value []byte, read func([]byte) (T, error), write func(T) ([]byte, error),
) ([]byte, error) {
	decoded, err := read(value)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errMalformed, err)
	}
	return write(decoded)
}

// Recognize gives a message that was read from Kafka the flags and the count of an export request, if it has
// SignalHeader and its value is one. It reports whether it did.
func Recognize(m *message.Message) bool {
	marked, encoding := *m, Proto
	if bytes.HasPrefix(m.Value, []byte("{")) { // No protobuf request starts with this byte.
		encoding = JSON
	}
	marked.Flags = 0
	for name, value := range m.Headers.All {
		for _, s := range Signals {
			if string(name) == SignalHeader && string(value) == s.HeaderValue() {
				marked.Flags = Flags(s, encoding)
			}
		}
	}
	if marked.Flags == 0 {
		return false
	}
	request, err := protobufOf(&marked)
	if err == nil {
		marked.Records, err = countRecords(request, pathTo(SignalOf(&marked)))
	}
	if err != nil || marked.Records == 0 {
		return false
	}
	*m = marked
	return true
}

// AsJSON returns the value of a message that is an export request, as OTLP's JSON on one line.
func AsJSON(m *message.Message) ([]byte, error) {
	if EncodingOf(m) == JSON {
		return m.Value, nil
	}
	return encode(SignalOf(m), JSON, m.Value)
}

// RecordsAsJSON is AsJSON with a request for each record.
func RecordsAsJSON(m *message.Message, yield func(request []byte) error) error {
	records, err := outlineOfMessage(m)
	for i := 0; err == nil && i < len(records); i++ {
		var value []byte
		if value, err = encode(SignalOf(m), JSON, records[i:i+1].request()); err == nil {
			err = yield(value)
		}
	}
	return err
}
