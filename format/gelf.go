package format

import (
	"bytes"
	"strconv"

	"kafka_go/format/byteview"
	"kafka_go/format/chunk"
	"kafka_go/format/jsonenc"
	"kafka_go/format/msgpack"
	"kafka_go/internal/message"
)

// GELF is Graylog's format.
var GELF = &Kind{
	Name: "gelf",
	Settings: []SettingGroup{
		{"gelf_short_message_key", "gelf_full_message_key", "gelf_host_key", "gelf_level_key", "gelf_timestamp_key"},
		filterSettings,
	},
	readsEveryField: true,
	newEncoder:      newGELFEncoder,
}

type gelfEncoder struct {
	keys      GELFKeys
	lineKey   string
	record    *record
	json      *jsonenc.Writer
	allowance *allowance
	prefix    []byte // This is the name of the field that is being flattened.
	scratch   []byte
}

func newGELFEncoder(w *worker) recordEncoder {
	return withStyle(w, &gelfEncoder{
		keys: w.config.GELF, lineKey: w.config.LineKey,
		record: &w.record, json: &w.record.json, allowance: &w.allowance,
	})
}

// GELFKeys name the fields that fill GELF's own.
type GELFKeys struct{ Timestamp, Host, ShortMessage, FullMessage, Level string }

// gelfName returns the GELF field that a record's field fills, or "" for an additional one.
func (k *GELFKeys) gelfName(name []byte) string {
	switch string(name) {
	case k.Host:
		return "host"
	case k.ShortMessage:
		return "short_message"
	case k.Timestamp:
		return "timestamp"
	case k.Level:
		return "level"
	case k.FullMessage:
		return "full_message"
	default:
		return ""
	}
}

// encode writes GELF 1.1 as the built-in output does: maps flatten to _a_b, arrays and
// booleans become strings, floats have six decimals, and nulls and `id` are left out.
func (e *gelfEncoder) encode(dst []byte, _ string) ([]byte, message.Flags, error) {
	fields := e.record.fields()
	dst = append(dst, `{"version":"1.1",`...)
	object := e.json.OpenObject()
	var hasTime, hasMessage bool
	for i := range fields {
		name, value := fields[i].Name, fields[i].Value
		own := e.keys.gelfName(name)
		switch {
		case msgpack.KindOf(value) == msgpack.Nil || own == "" && string(name) == "id":
		case own == "" || msgpack.KindOf(value) == msgpack.Map:
			dst = e.appendAdditional(dst, &object, &fields[i])
		case own == "level":
			dst = append(e.appendLevel(e.json.Key(dst, &object, byteview.Bytes(own)), value), ',')
		default:
			hasTime, hasMessage = hasTime || own == "timestamp", hasMessage || own == "short_message"
			dst = append(e.appendValue(e.json.Key(dst, &object, byteview.Bytes(own)), value), ',')
		}
	}
	dst = e.json.DropRepeats(dst, &object)
	if !hasMessage { // GELF requires one. The built-in output discards the record.
		dst = append(dst, `"short_message":`...)
		dst = append(jsonenc.AppendString(dst, e.lineOrRecord(fields)), ',')
	}
	if !hasTime {
		dst = strconv.AppendInt(append(dst, `"timestamp":`...), e.record.Time.Seconds, 10)
		dst = jsonenc.AppendPadded(append(dst, '.'), e.record.Time.Nanos/1e6, 3)
	}
	return jsonenc.CloseWith(dst, '}'), message.JSON, nil
}

// lineOrRecord returns the record's line, or else its JSON.
func (e *gelfEncoder) lineOrRecord(fields []chunk.Field) []byte {
	if at := chunk.Find(fields, e.lineKey); at >= 0 {
		if line, isText := msgpack.StringOf(fields[at].Value); isText {
			return line
		}
	}
	e.scratch = appendPlainRecord(e.scratch[:0], e.json, fields)
	return e.scratch
}

// appendAdditional appends the members that a field gives. A map that repeats is encoded once per chunk.
func (e *gelfEncoder) appendAdditional(dst []byte, object *jsonenc.Object, f *chunk.Field) []byte {
	start, repeated, m := len(dst), e.allowance.repeated, f.Repeated
	if m != nil && len(m.Encoded) > 0 {
		if !e.allowance.repeat(m.RepeatedKeyBytes) {
			return dst
		}
		for _, key := range m.EncodedKeys {
			e.json.Note(object, m.Encoded[key.Start:key.End], start+key.Start, start+key.Start, start+key.End)
		}
		return append(dst, m.Encoded...)
	}
	e.prefix = e.prefix[:0]
	dst = e.appendField(dst, object, f.Name, f.Value, 1)
	if m != nil && !e.json.TooDeep && !e.allowance.exceeded {
		m.Encoded, m.RepeatedKeyBytes = append(m.Encoded, dst[start:]...), e.allowance.repeated-repeated
		m.EncodedKeys = jsonenc.AppendKeySpans(m.EncodedKeys[:0], m.Encoded, 0)
	}
	return dst
}

func (e *gelfEncoder) appendField(dst []byte, object *jsonenc.Object, name, value []byte, depth int) []byte {
	outer := len(e.prefix)
	e.prefix = appendGELFName(append(e.prefix, '_'), name)
	switch {
	case !e.allowance.repeat(outer):
	case msgpack.KindOf(value) == msgpack.Map && depth < msgpack.MaxDepth:
		count, body := msgpack.Header(value)
		for range count {
			var item []byte
			name, body = e.json.CutKey(body)
			item, body = msgpack.Cut(body)
			dst = e.appendField(dst, object, name, item, depth+1)
		}
	case msgpack.KindOf(value) == msgpack.Map:
		e.json.TooDeep = true
		dst = append(jsonenc.AppendBase64(e.json.Key(dst, object, e.prefix), value), ',')
	default:
		dst = append(e.appendValue(e.json.Key(dst, object, e.prefix), value), ',')
	}
	e.prefix = e.prefix[:outer]
	return dst
}

// appendGELFName replaces what GELF forbids in a name with underscores.
func appendGELFName(dst, name []byte) []byte {
	for _, c := range name {
		if (c|0x20 < 'a' || c|0x20 > 'z') && (c < '0' || c > '9') && c != '-' && c != '.' {
			c = '_'
		}
		dst = append(dst, c)
	}
	return dst
}

func (e *gelfEncoder) appendLevel(dst, value []byte) []byte {
	text, _ := msgpack.StringOf(value)
	for level, name := range syslogSeverities {
		if digit := byte('0' + level); len(text) == 1 && text[0] == digit || bytes.EqualFold(text, []byte(name)) {
			return append(dst, digit)
		}
	}
	return e.appendValue(dst, value)
}

func (e *gelfEncoder) appendValue(dst, value []byte) []byte {
	switch msgpack.KindOf(value) {
	case msgpack.Float:
		return e.appendText(dst, value, 1)
	case msgpack.Bool, msgpack.Array:
		e.scratch = e.appendText(e.scratch[:0], value, 1)
		return jsonenc.AppendString(dst, e.scratch)
	default:
		dst, _ = e.json.Value(dst, value, 1)
		return dst
	}
}

// appendText writes arrays as `a, b` and the maps inside them as `k=v k=v`.
func (e *gelfEncoder) appendText(dst, value []byte, depth int) []byte {
	k := msgpack.KindOf(value)
	switch {
	case k == msgpack.Float && msgpack.FloatOf(value)*0 == 0: // The number is finite.
		return strconv.AppendFloat(dst, msgpack.FloatOf(value), 'f', 6, 64)
	case !msgpack.IsContainer(k):
		return e.json.Text(dst, value)
	case depth >= msgpack.MaxDepth:
		e.json.TooDeep = true
		return jsonenc.AppendBase64(dst, value)
	}
	count, body := msgpack.Header(value)
	for i := range count {
		var name, item []byte
		if k == msgpack.Map {
			name, body = e.json.CutKey(body)
			if i > 0 {
				dst = append(dst, ' ')
			}
			dst = append(appendGELFName(dst, name), '=')
		} else if i > 0 {
			dst = append(dst, ", "...)
		}
		item, body = msgpack.Cut(body)
		dst = e.appendText(dst, item, depth+1)
	}
	return dst
}
