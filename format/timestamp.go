package format

import (
	"bytes"
	"math"
	"strconv"

	"github.com/tinylib/msgp/msgp"

	"kafka_go/format/byteview"
	"kafka_go/format/jsonenc"
	"kafka_go/format/msgpack"
)

// TimeFormat is how a record's time is written.
type TimeFormat uint8

// These are the time formats. The zero value leaves the choice to the value's format.
const (
	EpochMillis TimeFormat = iota + 1
	Double
	ISO8601
	ISO8601Nanos
	rfc3339 // It has no more decimals than it needs.
)

// timeWriter writes times. It keeps the text of the last second, which neighbouring records share.
type timeWriter struct {
	second       int64
	date, digits []byte
}

func (w *timeWriter) appendJSON(dst []byte, t msgpack.Time, format TimeFormat) []byte {
	if format == EpochMillis || format == Double {
		return w.append(dst, t, format)
	}
	return append(w.append(append(dst, '"'), t, format), '"')
}

func (w *timeWriter) append(dst []byte, t msgpack.Time, format TimeFormat) []byte {
	if t.Seconds != w.second || w.date == nil {
		w.second = t.Seconds
		w.date = t.UTC().AppendFormat(w.date[:0], "2006-01-02T15:04:05.")
		w.digits = strconv.AppendInt(w.digits[:0], t.Seconds, 10)
	}
	switch format {
	case EpochMillis:
		if t.Seconds <= 0 {
			return strconv.AppendInt(dst, t.Millis(), 10)
		}
		ms := t.Nanos / 1e6
		return append(append(dst, w.digits...), byte('0'+ms/100), byte('0'+ms/10%10), byte('0'+ms%10))
	case Double:
		// Rounded through a float64 to six decimals, which is what the built-in output's %.16g gives.
		micros := int64(math.RoundToEven((t.Float() - float64(t.Seconds)) * 1e6))
		if t.Seconds < 0 || micros == 1e6 {
			return strconv.AppendFloat(dst, t.Float(), 'f', 6, 64)
		}
		return jsonenc.AppendPadded(append(append(dst, w.digits...), '.'), uint32(micros), 6)
	case ISO8601:
		return append(jsonenc.AppendPadded(append(dst, w.date...), t.Nanos/1e3, 6), 'Z')
	case ISO8601Nanos:
		return append(jsonenc.AppendPadded(append(dst, w.date...), t.Nanos, 9), 'Z')
	default:
		dst = bytes.TrimRight(jsonenc.AppendPadded(append(dst, w.date...), t.Nanos, 9), "0")
		return append(bytes.TrimSuffix(dst, []byte(".")), 'Z')
	}
}

// timeField writes the field that a format adds for the record's time.
type timeField struct {
	key     string // It is empty if there is no such field.
	format  TimeFormat
	prefix  byteview.Snippet // This is `"<key>":`.
	times   timeWriter
	scratch []byte
}

func newTimeField(cfg *Config) timeField {
	key, format := cfg.Timestamp()
	prefix := append(jsonenc.AppendString(nil, []byte(key)), ':')
	return timeField{key: key, format: format, prefix: byteview.NewSnippet(prefix)}
}

// appendMember appends `"<key>":<time>,`.
func (f *timeField) appendMember(dst []byte, t msgpack.Time) []byte {
	return append(f.times.appendJSON(f.prefix.AppendTo(dst), t, f.format), ',')
}

// appendMsgpack appends the time alone, as msgpack.
func (f *timeField) appendMsgpack(dst []byte, t msgpack.Time) []byte {
	switch f.format {
	case Double:
		return msgp.AppendFloat64(dst, t.Float())
	case EpochMillis:
		return msgp.AppendInt64(dst, t.Millis())
	default:
		f.scratch = f.times.append(f.scratch[:0], t, f.format)
		return msgp.AppendStringFromBytes(dst, f.scratch)
	}
}
