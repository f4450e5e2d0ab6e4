// Package otlp writes OpenTelemetry's export requests as protobuf, cuts them between records, and turns them into JSON.
//
// A record is a log record, a data point or a span. The field numbers are those of opentelemetry-proto.
package otlp

import "kafka_go/internal/message"

// Signal is a kind of telemetry. Its values are the flags that mark a message as an export request of that kind.
type Signal message.Flags

// These are the signals.
const (
	Logs    = Signal(message.OTLPLogs)
	Metrics = Signal(message.OTLPMetrics)
	Spans   = Signal(message.OTLPSpans)
)

// Signals lists them all.
var Signals = []Signal{Logs, Metrics, Spans}

// SignalHeader is the header that tells a Collector which signal a message holds.
const SignalHeader = "otelcol.signal"

// SignalOf returns the signal of a message that is an export request.
func SignalOf(m *message.Message) Signal { return Signal(m.Flags & message.OTLP) }

// String returns the signal's name in a template, and in the Collector's default topics.
func (s Signal) String() string {
	switch s {
	case Logs:
		return "logs"
	case Metrics:
		return "metrics"
	default:
		return "spans"
	}
}

// HeaderValue returns the signal's name in SignalHeader.
func (s Signal) HeaderValue() string {
	if s == Spans {
		return "traces"
	}
	return s.String()
}

// Encoding is the form of a request in a message's value.
type Encoding uint8

// These are the encodings. Zero is for a format that is not OTLP.
const (
	Proto Encoding = iota + 1
	JSON
)

// growth returns how many times the size of its protobuf a record is expected to take, at most.
func (e Encoding) growth() int {
	if e == JSON {
		return 3
	}
	return 1
}

// EncodingOf returns the encoding of a message that is an export request.
func EncodingOf(m *message.Message) Encoding {
	if m.Flags&message.JSON != 0 {
		return JSON
	}
	return Proto
}

// Flags returns the flags of a message that is an export request.
func Flags(s Signal, e Encoding) message.Flags {
	if e == JSON {
		return message.Flags(s) | message.JSON
	}
	return message.Flags(s)
}
