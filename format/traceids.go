package format

import (
	"encoding/hex"

	"github.com/tinylib/msgp/msgp"

	"kafka_go/format/byteview"
	"kafka_go/format/msgpack"
)

// idWriter turns OpenTelemetry's binary trace_id and span_id into the hex that tracing systems search by.
// Fluent Bit puts them in a map of the event's metadata, under otlp or the name that logs_metadata_key gives.
type idWriter struct {
	source []byte
	copied int // This much of source has been copied to out, or replaced.
	out    []byte
	digits []byte
}

// withHexIDs returns the metadata with its ids in hex. The result is valid until the next call.
func (w *idWriter) withHexIDs(metadata []byte) []byte {
	w.source, w.copied, w.out = metadata, 0, w.out[:0]
	for key, value := range msgpack.Entries(metadata) {
		w.replaceID(key, value)
		for innerKey, innerValue := range msgpack.Entries(value) {
			w.replaceID(innerKey, innerValue)
		}
	}
	if w.copied == 0 {
		return metadata
	}
	w.out = append(w.out, metadata[w.copied:]...)
	return w.out
}

func (w *idWriter) replaceID(key, value []byte) {
	if msgpack.KindOf(value) != msgpack.Binary {
		return
	}
	name, _ := msgpack.StringOf(key)
	if string(name) != "trace_id" && string(name) != "span_id" {
		return
	}
	at := byteview.SpanIn(w.source, value)
	w.digits = hex.AppendEncode(w.digits[:0], msgpack.Payload(value))
	w.out = msgp.AppendStringFromBytes(append(w.out, w.source[w.copied:at.Start]...), w.digits)
	w.copied = at.End
}
