package shrink

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	"github.com/tinylib/msgp/msgp"

	"kafka_go/format/avro"
	"kafka_go/format/byteview"
	"kafka_go/format/jsonenc"
	"kafka_go/format/protobuf"
	"kafka_go/format/schema"
	"kafka_go/internal/message"
)

// No consumer could read a part of a value in Avro or Protobuf. So one in our own log schema is decoded, and
// smaller records of that schema are written in its place.

// logRecord is a value in our own log schema. The tags are for the JSON that its decoders give.
type logRecord struct {
	Timestamp        json.RawMessage   `json:"timestamp"`
	Source           *string           `json:"source"`
	Host             *string           `json:"host"`
	AvroSeverity     *string           `json:"severityString"`
	ProtobufSeverity *string           `json:"severity_string"`
	Message          *string           `json:"message"`
	Extra            map[string]string `json:"extra"`

	schema *schema.Schema
	frame  []byte
}

// readLogRecord also returns the value as JSON. A message does not say which encoding it has or whether it is
// framed, so it is taken to be the one that reads it and writes it back at the same length.
func readLogRecord(value []byte) (r *logRecord, text []byte) {
	for _, s := range []*schema.Schema{avro.Language.LogRecord(), protobuf.Language.LogRecord()} {
		for _, framed := range []bool{true, false} {
			r = &logRecord{schema: s}
			text, err := s.Decode(value, framed)
			if err != nil || json.Unmarshal(text, r) != nil {
				continue
			}
			if framed {
				r.frame = value[:schema.FrameSize+len(s.MessageIndexes)]
			}
			if len(r.encode()) == len(value) {
				return r, text
			}
		}
	}
	return nil, nil
}

// encode returns nil if the record does not fit the schema.
func (r *logRecord) encode() []byte {
	extra := msgp.AppendMapHeader(nil, uint32(len(r.Extra)))
	for _, name := range slices.Sorted(maps.Keys(r.Extra)) {
		extra = msgp.AppendString(msgp.AppendString(extra, name), r.Extra[name])
	}
	members := []schema.Member{{Name: []byte("extra"), Value: extra}}
	timestamp := string(r.Timestamp) // Avro gives digits, and Protobuf a string.
	if text, err := strconv.Unquote(timestamp); err == nil {
		timestamp = text
	}
	for name, text := range map[string]*string{
		"timestamp": &timestamp, "source": r.Source, "host": r.Host, "message": r.Message,
		"severityString": r.AvroSeverity, "severity_string": r.ProtobufSeverity,
	} {
		if text != nil {
			members = append(members, schema.Member{Name: []byte(name), Value: msgp.AppendString(nil, *text)})
		}
	}
	const anySize = 1 << 30
	w, frame := schema.Writer{JSON: &jsonenc.Writer{}}, slices.Clone(r.frame)
	w.Start(frame, r.schema, schema.Limits{Size: anySize})
	if value := r.schema.Root.AppendRoot(&w, frame, members, nil); !w.Failed() {
		return value
	}
	return nil
}

// splitLogRecord returns the record's JSON, and the cutter for it. Each piece keeps the time, the source, the host and
// the severity, and has its part of that JSON as the extra field split_data.
func splitLogRecord(value []byte) (data []byte, cut pieceCutter) {
	r, data := readLogRecord(value)
	if r == nil {
		return nil, nil
	}
	const splitData, longerLengths = "split_data", 8
	r.Message, r.Extra = nil, map[string]string{splitData: ""}
	overhead := len(r.encode()) + longerLengths
	return data, func(data []byte, room int) (piece, rest []byte) {
		end := runeBoundary(data, max(room-overhead, 0))
		r.Extra[splitData] = string(data[:end])
		return r.encode(), data[end:]
	}
}

// truncateLogRecord shortens the message and the extra fields by excess bytes in all. It returns nil if it cannot.
func truncateLogRecord(m *message.Message, excess int) []byte {
	r, _ := readLogRecord(m.Value)
	if r == nil {
		return nil
	}
	var texts []byteview.Span
	for _, text := range r.Extra {
		texts = append(texts, byteview.Span{End: len(text)})
	}
	if r.Message != nil {
		texts = append(texts, byteview.Span{End: len(*r.Message)})
	}
	longest := longestToKeep(texts, excess, len(m.Value))
	if longest < 1 {
		return nil
	}
	shorten := func(text string) string { return text[:runeBoundary(byteview.Bytes(text), longest)] }
	for name, text := range r.Extra {
		r.Extra[name] = shorten(text)
	}
	if r.Message != nil {
		r.Message = new(shorten(*r.Message))
	}
	return r.encode()
}
