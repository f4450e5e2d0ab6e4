package format

import (
	"encoding/json"

	"github.com/tinylib/msgp/msgp"

	"kafka_go/internal/message"
)

// appendValue appends the current record in the configured format, and sets flags to describe it.
func (e *encoder) appendValue(dst []byte, flags *message.Flags) []byte {
	start := len(dst)
	*flags = message.JSON
	switch e.Kind {
	case Nested, Flattened:
		dst = e.appendNested(dst)
	case JSON:
		e.findRoles()
		dst = e.appendRecord(dst, e.timeKey != "" && !e.cast.present.has(roleTimestamp))
	case Envelope:
		dst = e.appendEnvelope(dst)
	case GELF:
		dst = e.appendGELF(dst, e.fields())
	case Raw:
		e.findRoles()
		if line, ok := e.cast.line(); ok {
			dst, *flags = append(dst, line...), 0
		} else {
			dst = e.appendRecord(dst, false)
		}
	case Templated:
		dst, *flags = e.appendTemplate(dst), 0
	case Msgpack:
		dst, *flags = e.appendMsgpack(dst, e.fields()), message.Msgpack
	}
	if e.flat.tooWide {
		dst, *flags = e.appendPlainRecord(dst[:start], e.fields()), *flags|message.TooWide
	}
	if e.json.tooDeep {
		*flags |= message.TooDeep
	}
	if (e.Pretty || e.EscapeHTML) && *flags == message.JSON && e.Kind != Envelope {
		dst = e.restyle(dst, start)
	}
	return dst
}

// fields returns the current record's fields that belong in the value.
func (e *encoder) fields() []field {
	if e.filtered == nil {
		e.filtered = e.filter.apply(e.reader.fields())
	}
	return e.filtered
}

func (e *encoder) appendTimestamp(dst []byte) []byte {
	return append(e.clock.appendJSON(e.timeMember.appendTo(dst), e.record.time, e.timeFormat), ',')
}

// appendRecord appends the fields, untouched, as a JSON object.
func (e *encoder) appendRecord(dst []byte, withTimestamp bool) []byte {
	dst = append(dst, '{')
	if withTimestamp {
		dst = e.appendTimestamp(dst)
	}
	return closeWith(e.appendMembers(dst, naming{}), '}')
}

// appendMember appends `"name":value,`. With a memo, the value is encoded once per chunk.
func (e *encoder) appendMember(dst []byte, object *object, name, value []byte, m *memo) []byte {
	dst = e.json.key(dst, object, name)
	if m != nil && len(m.member) > 0 {
		return append(dst, m.member...)
	}
	start := len(dst)
	dst, _ = e.json.value(dst, value, 1)
	dst = append(dst, ',')
	if m != nil && !e.json.tooDeep {
		m.member = append(m.member, dst[start:]...)
	}
	return dst
}

// appendPlainRecord is appendRecord without the caches, which may hold flattened text.
func (e *encoder) appendPlainRecord(dst []byte, fields []field) []byte {
	dst = append(dst, '{')
	object := e.json.openObject()
	for i := range fields {
		dst = e.appendMember(dst, &object, fields[i].name, fields[i].value, nil)
	}
	return closeWith(e.json.dropRepeats(dst, &object), '}')
}

// appendRecordString appends the record's JSON as one JSON string.
func (e *encoder) appendRecordString(dst []byte, fields []field) []byte {
	e.scratch = e.appendPlainRecord(e.scratch[:0], fields)
	return appendString(dst, e.scratch)
}

func (e *encoder) appendTemplate(dst []byte) []byte {
	dst, rendered := e.render(dst, e.Template, acceptAll)
	if rendered.incomplete {
		e.result.Fallbacks[ValueUnresolved]++
	}
	return dst
}

func (e *encoder) appendMsgpack(dst []byte, fields []field) []byte {
	if e.timeKey == "" || find(fields, e.timeKey) >= 0 {
		dst = msgp.AppendMapHeader(dst, uint32(len(fields)))
	} else {
		dst = msgp.AppendString(msgp.AppendMapHeader(dst, uint32(len(fields)+1)), e.timeKey)
		switch t := e.record.time; e.timeFormat {
		case Double:
			dst = msgp.AppendFloat64(dst, t.float())
		case EpochMillis:
			dst = msgp.AppendInt64(dst, t.millis())
		default:
			e.scratch = e.clock.append(e.scratch[:0], t, e.timeFormat)
			dst = msgp.AppendStringFromBytes(dst, e.scratch)
		}
	}
	for i := range fields {
		dst = append(append(dst, fields[i].key...), fields[i].value...)
	}
	return dst
}

// restyle applies json_escape_html and json_pretty to the JSON at dst[start:].
func (e *encoder) restyle(dst []byte, start int) []byte {
	if e.EscapeHTML {
		e.styled.Reset()
		json.HTMLEscape(&e.styled, dst[start:])
		dst = append(dst[:start], e.styled.Bytes()...)
	}
	if e.Pretty {
		e.styled.Reset()
		if json.Indent(&e.styled, dst[start:], "", "  ") == nil {
			dst = append(dst[:start], e.styled.Bytes()...)
		}
	}
	return dst
}
