package format

import (
	"bytes"

	"kafka_go/format/byteview"
	"kafka_go/format/chunk"
	"kafka_go/format/filter"
	"kafka_go/format/msgpack"
	"kafka_go/format/otlp"
	"kafka_go/format/severity"
	"kafka_go/format/shape"
)

// defaultBodyKey is where the opentelemetry input puts a body that is not a map, unless logs_body_key is set.
const defaultBodyKey = "log"

// logRecordWriter writes the current record as an OTLP LogRecord.
type logRecordWriter struct {
	record   *record
	values   *otlp.Writer
	bodyKeys [3]string // These are in order of preference.
	storage  metadataStorage

	// start fills these.
	layout     *logLayout // It is nil if the record has to be read field by field.
	otlpKey    []byte     // This names the opentelemetry input's map in the metadata. It is nil for other records.
	kubernetes []byte     // This is the map that becomes the resource, or nil.

	fields otlp.LogFields // append fills it.
}

func newLogRecordWriter(w *worker, values *otlp.Writer) logRecordWriter {
	bodyKeys := [...]string{w.config.LineKey, filter.MessageKey, "msg"}
	return logRecordWriter{record: &w.record, values: values, bodyKeys: bodyKeys}
}

// start tells what kind of record the current one is, before any filter.
func (w *logRecordWriter) start() {
	w.layout, w.otlpKey = w.layoutOfShape(), nil
	if w.layout != nil {
		w.kubernetes = w.layout.kubernetesIn(&w.record.shapes.Current)
		return
	}
	w.otlpKey, w.kubernetes = otlp.MetadataKey(w.record.Metadata), nil
	if w.otlpKey == nil {
		w.kubernetes = w.findKubernetes()
	}
}

func (w *logRecordWriter) findKubernetes() []byte {
	fields := w.record.allFields()
	if at := chunk.Find(fields, otlp.KubernetesKey); at >= 0 && msgpack.KindOf(fields[at].Value) == msgpack.Map {
		return fields[at].Value
	}
	return nil
}

// append appends the content of the LogRecord.
func (w *logRecordWriter) append(dst []byte) []byte {
	w.fields = otlp.LogFields{}
	if w.otlpKey != nil {
		dst = w.appendAsItCame(dst)
		return w.fields.Append(dst)
	}
	w.fields.Time = otlp.Nanoseconds(w.record.Time)
	w.readSeverity()
	if w.layout != nil {
		dst = w.appendFromLayout(dst)
	} else {
		dst = w.appendFields(dst)
	}
	if w.fields.TraceID == (otlp.TraceID{}) {
		w.fields.SpanID = otlp.SpanID{} // It means nothing outside a trace.
	}
	return w.fields.Append(dst)
}

// appendAsItCame undoes what the opentelemetry input did to a record.
func (w *logRecordWriter) appendAsItCame(dst []byte) []byte {
	attributes := w.values.OpenList(dst, otlp.LogAttributes)
	dst, cameAsProtobuf := w.appendMetadata(dst, &attributes)
	dst = w.values.CloseList(dst, &attributes)

	// The input keeps the time of a JSON record only as the event's. It gives that the observed time if there is none.
	eventTime, f := otlp.Nanoseconds(w.record.Time), &w.fields
	if f.Time == 0 && (f.ObservedTime != eventTime || !cameAsProtobuf) {
		f.Time = eventTime
	}
	switch fields := w.record.fields(); {
	case w.wrapsBody() && len(fields) == 1:
		return w.values.AnyValue(dst, otlp.LogBody, fields[0].Value)
	case len(fields) > 0 || cameAsProtobuf && len(w.record.allFields()) == 0:
		return w.values.FieldsAsValue(dst, otlp.LogBody, fields)
	default:
		return dst
	}
}

// wrapsBody reports whether the record is a field that the input put around the body. It puts none around a map,
// unless logs_body_key is set.
func (w *logRecordWriter) wrapsBody() bool {
	fields := w.record.allFields()
	if len(fields) != 1 {
		return false
	}
	if string(fields[0].Name) == defaultBodyKey {
		return msgpack.KindOf(fields[0].Value) != msgpack.Map
	}
	return chunk.Find(w.record.fields(), w.bodyKeys[0]) == 0
}

// appendMetadata reads the opentelemetry input's map, and makes an attribute of any other entry of the metadata.
func (w *logRecordWriter) appendMetadata(dst []byte, attributes *otlp.List) (out []byte, cameAsProtobuf bool) {
	r := w.record
	metadata := w.storage.forValue(r, metadataName, r.Metadata)
	if fields := otlp.UsualMetadata(metadata); fields != nil && string(w.otlpKey) == otlp.UsualKey {
		return w.values.ReadMetadata(dst, attributes, &w.fields, fields) // This saves a pass to find its end.
	}
	for key, value := range msgpack.Entries(metadata) {
		name := r.json.KeyName(key)
		if w.otlpKey != nil && bytes.Equal(name, w.otlpKey) && msgpack.KindOf(value) == msgpack.Map {
			dst, cameAsProtobuf = w.values.ReadMetadata(dst, attributes, &w.fields, value)
		} else {
			dst = w.values.Add(dst, attributes, name, value)
		}
	}
	return dst, cameAsProtobuf
}

// appendFields makes the body of a record's line, and attributes of its other fields.
func (w *logRecordWriter) appendFields(dst []byte) []byte {
	attributes := w.values.OpenList(dst, otlp.LogAttributes)
	if w.record.Metadata != nil {
		dst, _ = w.appendMetadata(dst, &attributes)
	}
	fields := w.record.fields()
	body := w.findBody(fields)
	for i := range fields {
		if f := &fields[i]; w.isAttribute(f, body) {
			w.readID(otlp.IDNamed(f.Name), f.Value)
			dst = w.values.Add(dst, &attributes, f.Name, f.Value)
		}
	}
	dst = w.values.CloseList(dst, &attributes)
	if body == nil {
		return dst
	}
	return w.values.AnyValue(dst, otlp.LogBody, body.Value)
}

// appendFromLayout is appendFields for a record whose layout is known.
func (w *logRecordWriter) appendFromLayout(dst []byte) []byte {
	record := &w.record.shapes.Current
	for i := range w.layout.attributes {
		attribute := &w.layout.attributes[i]
		if attribute.id != otlp.NoID {
			w.readID(attribute.id, record.At(attribute.At))
		}
		dst = w.values.Planned(dst, otlp.LogAttributes, &attribute.Plan, record)
	}
	if w.layout.body == (shape.Location{}) {
		return dst
	}
	return w.values.AnyValue(dst, otlp.LogBody, record.At(w.layout.body))
}

func (w *logRecordWriter) isAttribute(f, body *chunk.Field) bool {
	isResource := w.kubernetes != nil && string(f.Name) == otlp.KubernetesKey
	return !isResource && (body == nil || !bytes.Equal(f.Name, body.Name))
}

func (w *logRecordWriter) findBody(fields []chunk.Field) *chunk.Field {
	for _, key := range w.bodyKeys {
		if at := chunk.Find(fields, key); at >= 0 {
			return &fields[at]
		}
	}
	return nil
}

// readID takes the first field that is named for an id and holds one.
func (w *logRecordWriter) readID(kind otlp.IDKind, value []byte) {
	switch f := &w.fields; {
	case kind == otlp.TraceIDKind && f.TraceID == otlp.TraceID{}:
		otlp.ReadHexID(f.TraceID[:], value)
	case kind == otlp.SpanIDKind && f.SpanID == otlp.SpanID{}:
		otlp.ReadHexID(f.SpanID[:], value)
	}
}

// readSeverity leaves the severity unset if there is nothing to go by, since OTLP can say that.
func (w *logRecordWriter) readSeverity() {
	s := &w.record.severity
	if level := s.level(); level != severity.None {
		w.fields.SeverityNumber, w.fields.SeverityText = otlp.SeverityNumber(level), byteview.Bytes(level.String())
	} else if s.unknown != nil {
		w.fields.SeverityText = s.unknownInLowerCase()
	}
}
