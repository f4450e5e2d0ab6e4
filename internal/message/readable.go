package message

import (
	"encoding/base64"
	"errors"
	"reflect"
	"unicode/utf8"
	"unsafe"

	jsoniter "github.com/json-iterator/go"

	"kafka_go/format/jsonenc"
)

// Bytes is written to JSON as a string if it is UTF-8, and as {"base64": "..."} if not.
type Bytes []byte

type binaryBytes struct {
	Base64 *string `json:"base64"`
}

var plainJSON = jsoniter.Config{CaseSensitive: true}.Froze()

// MarshalJSON implements json.Marshaler.
func (b Bytes) MarshalJSON() ([]byte, error) { return b.appendJSON(nil), nil }

func (b Bytes) appendJSON(dst []byte) []byte {
	if utf8.Valid(b) {
		return jsonenc.AppendString(dst, b)
	}
	return append(jsonenc.AppendBase64(append(dst, `{"base64":`...), b), '}')
}

// Unlike a call to MarshalJSON, this encoder writes in place. That makes a line several times cheaper.
func init() {
	jsoniter.RegisterTypeEncoderFunc(reflect.TypeFor[Bytes]().String(),
		func(b unsafe.Pointer, to *jsoniter.Stream) { to.SetBuffer((*Bytes)(b).appendJSON(to.Buffer())) },
		func(b unsafe.Pointer) bool { return len(*(*Bytes)(b)) == 0 })
}

// UnmarshalJSON implements json.Unmarshaler.
func (b *Bytes) UnmarshalJSON(data []byte) error {
	var text string
	if plainJSON.Unmarshal(data, &text) == nil {
		*b = Bytes(text)
		return nil
	}
	var wrapped binaryBytes
	if plainJSON.Unmarshal(data, &wrapped) != nil || wrapped.Base64 == nil {
		return errors.New(`want a string or {"base64": "..."}`)
	}
	decoded, err := base64.StdEncoding.DecodeString(*wrapped.Base64)
	*b = decoded
	return err
}

// Readable is a message as a line of the dead-letter file, or of a preview, shows it.
type Readable struct {
	Topic     string           `json:"topic"`
	Reason    string           `json:"reason,omitempty"`
	Detail    string           `json:"detail,omitempty"`
	Partition *int32           `json:"partition,omitempty"`
	Time      int64            `json:"timestamp,omitempty"`
	Key       Bytes            `json:"key,omitempty"`
	Headers   []ReadableHeader `json:"headers,omitempty"`
	Encoding  string           `json:"encoding,omitempty"`
	Value     Bytes            `json:"value"`
}

// ReadableHeader is one header of a Readable.
type ReadableHeader struct {
	Name  Bytes `json:"name"`
	Value Bytes `json:"value"`
}

var (
	encodingNames = map[Flags]string{JSON: "json", Msgpack: "msgpack"}
	encodingFlags = map[string]Flags{"json": JSON, "msgpack": Msgpack}
)

// Readable describes m, which was on its way to topic. A dead letter shows the topic first meant for it.
func (m *Message) Readable(topic string) Readable {
	r := Readable{
		Topic: topic, Time: m.Time, Key: m.Key, Value: m.Value, Encoding: encodingNames[m.Flags&(JSON|Msgpack)],
	}
	if m.Partition != AnyPartition {
		r.Partition = new(m.Partition)
	}
	for name, value := range m.Headers.All {
		switch string(name) {
		case HeaderDeadLetterTopic:
			r.Topic = string(value)
		case HeaderDeadLetterReason:
			r.Reason = string(value)
		case HeaderDeadLetterDetail:
			r.Detail = string(value)
		default:
			r.Headers = append(r.Headers, ReadableHeader{name, value})
		}
	}
	return r
}

// Message returns the message that r describes, fit to be sent to r.Topic again.
func (r *Readable) Message() Message {
	m := Message{Key: r.Key, Value: r.Value, Time: r.Time, Partition: AnyPartition, Flags: encodingFlags[r.Encoding]}
	if r.Partition != nil {
		m.Partition = *r.Partition
	}
	for _, header := range r.Headers {
		m.Headers.Add(header.Name, header.Value)
	}
	return m
}

// AppendLine appends r as one line of JSON Lines.
func (r *Readable) AppendLine(dst []byte) ([]byte, error) {
	stream := plainJSON.BorrowStream(nil)
	defer plainJSON.ReturnStream(stream)
	stream.WriteVal(r)
	return append(append(dst, stream.Buffer()...), '\n'), stream.Error
}

// ParseLine is the reverse of AppendLine.
func ParseLine(line []byte) (Readable, error) {
	var r Readable
	if err := plainJSON.Unmarshal(line, &r); err != nil {
		return r, errors.New("not a JSON dead letter")
	}
	return r, CheckForeignTopic(r.Topic)
}
