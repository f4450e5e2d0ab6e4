package format

import (
	"strconv"

	"kafka_go/format/byteview"
	"kafka_go/format/chunk"
	"kafka_go/format/jsonenc"
	"kafka_go/format/msgpack"
	"kafka_go/format/severity"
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
	keys       GELFKeys
	lineKey    string
	hostname   string
	levelField severity.Field
	asBuiltin  bool // If it is not set, the rules in gelfspec.go hold too.
	record     *record
	json       *jsonenc.Writer
	allowance  *allowance
	prefix     []byte // This is the name of the field that is being flattened.
	scratch    []byte
}

func newGELFEncoder(w *worker) recordEncoder {
	return withStyle(w, &gelfEncoder{
		keys: w.config.GELF, lineKey: w.config.LineKey, hostname: w.config.Identity.Hostname,
		levelField: levelFieldNamed(w.config.GELF.Level), asBuiltin: w.config.BuiltinGELF,
		record: &w.record, json: &w.record.json, allowance: &w.allowance,
	})
}

// GELFKeys name the fields that fill GELF's own.
type GELFKeys struct{ Timestamp, Host, ShortMessage, FullMessage, Level string }

// gelfField is one of GELF's own fields, or an additional one.
type gelfField uint8

const (
	gelfAdditional gelfField = iota
	gelfHost
	gelfShortMessage
	gelfTimestamp
	gelfLevel
	gelfFullMessage
)

var gelfNames = [...]string{"", "host", "short_message", "timestamp", "level", "full_message"}

// gelfFilled says which of GELF's own fields a record has filled.
type gelfFilled [len(gelfNames)]bool

// fieldFor returns the GELF field that a record's field of this name is for.
func (k *GELFKeys) fieldFor(name []byte) gelfField {
	switch string(name) {
	case k.Host:
		return gelfHost
	case k.ShortMessage:
		return gelfShortMessage
	case k.Timestamp:
		return gelfTimestamp
	case k.Level:
		return gelfLevel
	case k.FullMessage:
		return gelfFullMessage
	default:
		return gelfAdditional
	}
}

// encode writes GELF 1.1. As in the built-in output, maps flatten to _a_b, arrays and
// booleans become strings, floats have six decimals, and nulls and `id` are left out.
func (e *gelfEncoder) encode(dst []byte, _ string) ([]byte, message.Flags, error) {
	fields := e.record.fields()
	dst = append(dst, `{"version":"1.1",`...)
	object := e.json.OpenObject()
	var filled gelfFilled
	for i := range fields {
		name, value := fields[i].Name, fields[i].Value
		own, kind := e.keys.fieldFor(name), msgpack.KindOf(value)
		if own != gelfAdditional && !e.asBuiltin && (kind == msgpack.Map || !e.canFill(own, value)) {
			own = gelfAdditional
		}
		switch {
		case kind == msgpack.Nil || own == gelfAdditional && string(name) == "id":
		case own == gelfAdditional || kind == msgpack.Map:
			dst = e.appendAdditional(dst, &object, &fields[i])
		default:
			dst = append(e.appendOwn(e.json.Key(dst, &object, byteview.Bytes(gelfNames[own])), own, value), ',')
			filled[own] = true
		}
	}
	dst = e.json.DropRepeats(dst, &object)
	if !e.asBuiltin {
		dst = e.appendHostAndLevel(dst, filled)
	}
	if !filled[gelfShortMessage] { // GELF requires one. The built-in output discards the record.
		dst = append(dst, `"short_message":`...)
		dst = append(jsonenc.AppendString(dst, e.lineOrRecord(fields)), ',')
	}
	if !filled[gelfTimestamp] {
		dst = strconv.AppendInt(append(dst, `"timestamp":`...), e.record.Time.Seconds, 10)
		dst = jsonenc.AppendPadded(append(dst, '.'), e.record.Time.Nanos/1e6, 3)
	}
	return jsonenc.CloseWith(dst, '}'), message.JSON, nil
}

// lineOrRecord returns the record's line, or else its JSON.
func (e *gelfEncoder) lineOrRecord(fields []chunk.Field) []byte {
	if at := chunk.Find(fields, e.lineKey); at >= 0 {
		if line, isText := msgpack.StringOf(fields[at].Value); isText && (e.asBuiltin || !isBlank(line)) {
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
	case !e.asBuiltin && isNullInJSON(value):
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

// appendOwn appends the value of one of GELF's own fields.
func (e *gelfEncoder) appendOwn(dst []byte, own gelfField, value []byte) []byte {
	if !e.asBuiltin {
		return e.appendToSpec(dst, own, value)
	}
	text, _ := msgpack.StringOf(value)
	if own == gelfLevel {
		if number, ok := syslogNumber(text); ok {
			return strconv.AppendInt(dst, int64(number), 10)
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
