package format

import (
	"encoding/json"

	"github.com/tinylib/msgp/msgp"

	"kafka_go/internal/message"
)

// appendValue appends the current record in the configured format, and sets flags to describe it.
func (e *encoder) appendValue(dst []byte, flags *message.Flags) []byte {
	start := len(dst)
	fields := e.filter.apply(e.record.fields)
	*flags = message.JSON
	switch e.Kind {
	case Nested, Flattened:
		dst = e.appendNested(dst, fields)
	case JSON:
		dst = e.appendRecord(dst, fields, e.lacksTimestamp(fields))
	case Envelope:
		dst = e.appendEnvelope(dst, fields)
	case GELF:
		dst = e.appendGELF(dst, fields)
	case Raw:
		if at := e.findLine(fields); at >= 0 {
			dst, *flags = append(dst, payload(fields[at].value)...), 0
		} else {
			dst = e.appendRecord(dst, fields, false)
		}
	case Templated:
		dst, *flags = e.appendTemplate(dst), 0
	case Msgpack:
		dst, *flags = e.appendMsgpack(dst, fields), message.Msgpack
	}
	if e.flat.tooWide {
		for i := range fields {
			fields[i].memo = nil // it holds flattened text
		}
		dst, *flags = e.appendRecord(dst[:start], fields, false), *flags|message.TooWide
	}
	if e.json.tooDeep {
		*flags |= message.TooDeep
	}
	if *flags == message.JSON && e.Kind != Envelope {
		dst = e.restyle(dst, start)
	}
	return dst
}

// findLine returns the index of the field that holds the record's line, or -1.
func (e *encoder) findLine(fields []field) int {
	at := find(fields, e.LineKey)
	if at >= 0 && kindOf(fields[at].value) != kindString && kindOf(fields[at].value) != kindBinary {
		return -1
	}
	return at
}

func (e *encoder) lacksTimestamp(fields []field) bool {
	return e.timeKey != "" && find(fields, e.timeKey) < 0
}

func (e *encoder) appendTimestamp(dst []byte) []byte {
	dst = append(appendString(dst, []byte(e.timeKey)), ':')
	return append(e.clock.appendJSON(dst, e.record.time, e.timeFormat), ',')
}

// appendRecord appends the fields, untouched, as a JSON object.
func (e *encoder) appendRecord(dst []byte, fields []field, withTimestamp bool) []byte {
	dst = append(dst, '{')
	if withTimestamp {
		dst = e.appendTimestamp(dst)
	}
	object := e.json.openObject()
	for i := range fields {
		f := &fields[i]
		dst = e.appendMember(dst, &object, f.name, f.value, f.memo)
	}
	return closeWith(e.json.dropRepeats(dst, &object), '}')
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

// appendRecordString appends the record's JSON as one JSON string.
func (e *encoder) appendRecordString(dst []byte, fields []field) []byte {
	text := append(e.scratch[:0], '{')
	object := e.json.openObject()
	for i := range fields {
		text = e.appendMember(text, &object, fields[i].name, fields[i].value, nil)
	}
	e.scratch = closeWith(e.json.dropRepeats(text, &object), '}')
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
	if !e.lacksTimestamp(fields) {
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
