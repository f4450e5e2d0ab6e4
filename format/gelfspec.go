package format

import (
	"bytes"
	"math"
	"strconv"

	"kafka_go/format/byteview"
	"kafka_go/format/jsonenc"
	"kafka_go/format/msgpack"
	"kafka_go/format/severity"
)

// GELF 1.1 asks more of a message than the built-in output does. It needs a host and a short_message that are text,
// reads a missing level as alert, and allows only text and numbers as values.

// syslogSeverities are the names of severities 0 to 7.
var syslogSeverities = [...]string{"emerg", "alert", "crit", "err", "warning", "notice", "info", "debug"}

// syslogNumber returns the severity that a text gives by syslog's own name or digit.
func syslogNumber(text []byte) (int, bool) {
	for number, name := range syslogSeverities {
		if len(text) == 1 && int(text[0]-'0') == number || bytes.EqualFold(text, byteview.Bytes(name)) {
			return number, true
		}
	}
	return 0, false
}

// levelNumber returns GELF's level for the value of gelf_level_key.
func (e *gelfEncoder) levelNumber(value []byte) (int, bool) {
	text, _ := msgpack.StringOf(value)
	if number, ok := syslogNumber(text); ok {
		return number, true
	}
	if n, isWhole := msgpack.WholeNumberOf(value); isWhole && n >= 0 && n < int64(len(syslogSeverities)) {
		return int(n), true
	}
	level := levelOf(e.levelField, value)
	return level.Syslog(), level != severity.None
}

// canFill reports whether the specification lets a value fill one of GELF's own fields.
func (e *gelfEncoder) canFill(own gelfField, value []byte) bool {
	switch own {
	case gelfLevel:
		_, ok := e.levelNumber(value)
		return ok
	case gelfTimestamp:
		k := msgpack.KindOf(value)
		return k == msgpack.Int || k == msgpack.Uint || k == msgpack.Float && !isNullInJSON(value)
	default:
		return own == gelfFullMessage || !isBlank(e.textOf(value))
	}
}

// appendToSpec appends the value of one of GELF's own fields, which canFill has accepted.
func (e *gelfEncoder) appendToSpec(dst []byte, own gelfField, value []byte) []byte {
	switch own {
	case gelfLevel:
		number, _ := e.levelNumber(value)
		return strconv.AppendInt(dst, int64(number), 10)
	case gelfTimestamp:
		return e.appendValue(dst, value)
	default:
		return jsonenc.AppendString(dst, e.textOf(value))
	}
}

// textOf returns a value as text, which is valid until the next call.
func (e *gelfEncoder) textOf(value []byte) []byte {
	if msgpack.KindOf(value) == msgpack.String {
		return msgpack.Payload(value)
	}
	e.scratch = e.appendText(e.scratch[:0], value, 1)
	return e.scratch
}

// appendHostAndLevel appends those of the two that no field has filled.
func (e *gelfEncoder) appendHostAndLevel(dst []byte, filled gelfFilled) []byte {
	if !filled[gelfHost] {
		dst = append(jsonenc.AppendString(append(dst, `"host":`...), byteview.Bytes(e.hostname)), ',')
	}
	if !filled[gelfLevel] {
		dst = append(strconv.AppendInt(append(dst, `"level":`...), int64(e.record.severity.level().Syslog()), 10), ',')
	}
	return dst
}

func isBlank(text []byte) bool { return len(bytes.TrimSpace(text)) == 0 }

func isNullInJSON(value []byte) bool {
	k := msgpack.KindOf(value)
	if k != msgpack.Float {
		return k == msgpack.Nil
	}
	f := msgpack.FloatOf(value)
	return math.IsNaN(f) || math.IsInf(f, 0)
}
