package otlp

import (
	"bytes"
	"math"

	"kafka_go/format/byteview"
	"kafka_go/format/msgpack"
)

// This file reads what Fluent Bit's opentelemetry input makes of a log record: a map in the event's metadata, and a
// group with the resource and scope. Processors and other senders may have put anything there.

// UsualKey is the default of the opentelemetry input's logs_metadata_key.
const UsualKey = "otlp"

// UsualMetadata returns the opentelemetry input's map, if an event's metadata is just that under its usual key.
func UsualMetadata(metadata []byte) []byte {
	if !isMap(metadata) {
		return nil
	}
	count, entries := msgpack.Header(metadata)
	if value, isUsual := bytes.CutPrefix(entries, []byte("\xa4"+UsualKey)); count == 1 && isUsual && isMap(value) {
		return value
	}
	return nil
}

// MetadataKey returns the key of the map that the opentelemetry input put in an event's metadata, or nil. That is
// otlp, or else the name in logs_metadata_key, whose map always has trace_flags.
func MetadataKey(metadata []byte) (found []byte) {
	if metadata == nil {
		return nil
	}
	if UsualMetadata(metadata) != nil {
		return byteview.Bytes(UsualKey)
	}
	for key, value := range msgpack.Entries(metadata) {
		name, isText := msgpack.StringOf(key)
		if isText && msgpack.KindOf(value) == msgpack.Map && (string(name) == UsualKey || hasFlags(value)) {
			found = name
		}
	}
	return found
}

func hasFlags(fields []byte) bool { return msgpack.Entry(fields, "trace_flags") != nil }

// ReadMetadata fills f from the opentelemetry input's map, and adds its attributes to a list. An entry that cannot be
// the field that it is named for, such as an id of the wrong length, becomes an attribute too.
// It reports whether the map has trace_flags, which every record that came as protobuf has.
func (w *Writer) ReadMetadata(dst []byte, list *List, f *LogFields, fields []byte) (out []byte, hasFlags bool) {
	count, rest := msgpack.Header(fields)
	for range count {
		var name, value []byte
		if name, rest = w.json.CutKey(rest); string(name) == "attributes" && isMap(rest) {
			dst, rest = w.addEntries(dst, list, rest, valueLevels)
			continue
		}
		value, rest = msgpack.Cut(rest)
		ok := false
		switch string(name) {
		case "timestamp":
			f.Time, ok = unsignedOf(value, math.MaxUint64)
		case "observed_timestamp":
			f.ObservedTime, ok = unsignedOf(value, math.MaxUint64)
		case "severity_number":
			f.SeverityNumber, ok = unsignedOf(value, highestSeverity)
		case "severity_text":
			f.SeverityText, ok = msgpack.StringOf(value)
		case "event_name":
			f.EventName, ok = msgpack.StringOf(value)
		case "trace_flags":
			f.Flags, ok = uint32Of(value)
			hasFlags = true
		case "dropped_attributes_count":
			f.DroppedAttributes, ok = uint32Of(value)
		case "trace_id":
			ok = readID(f.TraceID[:], value)
		case "span_id":
			ok = readID(f.SpanID[:], value)
		}
		if !ok {
			dst = w.Add(dst, list, name, value)
		}
	}
	return dst, hasFlags
}

const highestSeverity = 24

// unsignedOf returns a value if it is a whole number from 0 to most, and otherwise 0. A Lua filter makes it a float.
func unsignedOf(value []byte, most uint64) (uint64, bool) {
	n, ok := msgpack.UintOf(value)
	if !ok {
		signed, isWhole := msgpack.WholeNumberOf(value)
		n, ok = uint64(signed), isWhole && signed >= 0
	}
	if !ok || n > most {
		return 0, false
	}
	return n, true
}

func uint32Of(value []byte) (uint32, bool) {
	n, ok := unsignedOf(value, math.MaxUint32)
	return uint32(n), ok
}

// readID takes an id as bytes, or as hex.
func readID(id, value []byte) bool {
	if msgpack.KindOf(value) == msgpack.Binary && len(msgpack.Payload(value)) == len(id) {
		copy(id, msgpack.Payload(value))
		return true
	}
	return ReadHexID(id, value)
}

// ResourceAttributes returns the attributes of a group's resource, or nil.
func ResourceAttributes(group []byte) []byte {
	if attributes := msgpack.Entry(msgpack.Entry(group, "resource"), "attributes"); isMap(attributes) {
		return attributes
	}
	return nil
}

func isMap(value []byte) bool { return msgpack.KindOf(value) == msgpack.Map }

// Source encodes the resource and scope of a group, which may be nil. attributes take the place of the resource's own.
func (w *Writer) Source(group, attributes []byte) Source {
	resource, scope := msgpack.Entry(group, "resource"), msgpack.Entry(group, "scope")
	text := func(in []byte, name string) []byte {
		text, _ := msgpack.StringOf(msgpack.Entry(in, name))
		return text
	}
	dropped := func(in []byte) uint32 {
		count, _ := uint32Of(msgpack.Entry(in, "dropped_attributes_count"))
		return count
	}
	encoded := AppendString(w.Resource(nil, attributes, dropped(resource)), SchemaURL, text(resource, "schema_url"))
	source := Source{Resource: string(encoded)}
	name, version := text(scope, "name"), text(scope, "version")
	encoded = w.Scope(encoded[:0], name, version, msgpack.Entry(scope, "attributes"), dropped(scope))
	source.Scope = string(AppendString(encoded, SchemaURL, text(scope, "schema_url")))
	return source
}
