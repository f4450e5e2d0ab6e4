package recovery

import (
	"bytes"
	"context"
	"encoding/json"
	"unicode/utf8"

	"kafka_go/format"
	"kafka_go/format/jsonenc"
	"kafka_go/format/otlp"
	"kafka_go/internal/message"
	"kafka_go/internal/registry"
)

// Decoder turns the values of an output's format into JSON.
type Decoder struct {
	Options
	schemas *registry.Decoder // It is nil until it is needed.
	json    jsonenc.Writer
	compact bytes.Buffer
}

// Decode calls yield with the value as JSON on one line, or once for each record if it is an export request.
// It reports false, and does not call yield, for text and for a value that is not in the format.
func (d *Decoder) Decode(ctx context.Context, record *Record, yield func(json []byte) error) (bool, error) {
	m, kind := record.Message, d.Settings.Format.Kind
	_, isPlain := m.Headers.Last(message.HeaderDeadLetterFormat)
	switch {
	case otlp.Recognize(&m):
		return true, otlp.RecordsAsJSON(&m, yield)
	case isText(kind) && !isPlain:
		return false, nil
	case d.compactObject(m.Value):
		return true, yield(d.compact.Bytes())
	case kind == format.Msgpack && isMsgpackMap(m.Value):
		d.json.StartRecord()
		d.compact.Reset()
		text, _ := d.json.Value(d.compact.AvailableBuffer(), m.Value, 0)
		return true, yield(text)
	case kind.Language != nil && m.Value != nil:
		return d.decodeBySchema(ctx, record, yield)
	default:
		return false, nil
	}
}

func (d *Decoder) decodeBySchema(ctx context.Context, record *Record, yield func(json []byte) error) (bool, error) {
	if d.schemas == nil {
		d.schemas = registry.NewDecoder(&d.Settings.Schemas)
	}
	text, err := d.schemas.JSON(ctx, record.Message.Value)
	if err != nil {
		d.Log.Warnf("topic %s has a value that is shown undecoded: %v", record.Topic, err)
		return false, ctx.Err()
	}
	return true, yield(bytes.ToValidUTF8(text, []byte("\uFFFD")))
}

func (d *Decoder) compactObject(value []byte) bool {
	d.compact.Reset()
	return bytes.HasPrefix(value, []byte("{")) && utf8.Valid(value) && json.Compact(&d.compact, value) == nil
}
