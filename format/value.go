package format

import (
	"encoding/json"
	"slices"

	"github.com/tinylib/msgp/msgp"

	"kafka_go/internal/message"
)

// indent is one level of json_pretty.
const indent = "  "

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
	if e.json.tooDeep {
		*flags |= message.TooDeep
	}
	if (e.Pretty || e.EscapeHTML) && *flags == message.JSON && e.Kind != Envelope {
		dst = e.restyle(dst, start)
	}
	return dst
}

// appendTooWide appends the dead letter for a record that outgrew its allowance. It holds only what is in proportion
// to the record: its filtered fields and metadata as plain JSON, and its key and headers unless they are too large.
func (e *encoder) appendTooWide(dst []byte) []byte {
	e.json.tooDeep, e.filtered = false, nil // so that the flag does not depend on how far the first attempt got
	fields := e.fields()
	if e.IncludeMeta && (e.Kind == Nested || e.Kind == Flattened) {
		fields = e.withMetadata(fields)
	}
	start := len(dst)
	dst = e.appendPlainRecord(message.Begin(dst), fields)

	letter := e.message
	letter.HashKey, letter.Flags = nil, message.JSON|message.TooWide
	if e.json.tooDeep {
		letter.Flags |= message.TooDeep
	}
	if letter.Size() > e.allowance.own {
		letter.Key, letter.Headers = nil, message.Headers{}
	}
	return message.Finish(dst, start, &letter)
}

// withMetadata returns fields and the event's metadata, which takes its name from any field that has it.
func (e *encoder) withMetadata(fields []field) []field {
	e.metadata.set(&e.filter, nameMetadata, e.record.metadata)
	if e.metadata.value == nil {
		return fields
	}
	all := slices.Concat(fields, []field{{name: nameMetadata, value: e.metadata.value}})
	if own := find(fields, string(nameMetadata)); own >= 0 {
		all[own].name = e.renamed(nameMetadata, fields)
	}
	return all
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
// It stops short if the value has outgrown its allowance, or would.
func (e *encoder) restyle(dst []byte, start int) []byte {
	if !e.allowance.check(len(dst) - start) {
		return dst
	}
	if e.EscapeHTML {
		e.styled.Reset()
		json.HTMLEscape(&e.styled, dst[start:])
		dst = append(dst[:start], e.styled.Bytes()...)
	}
	if e.Pretty && e.hasRoomToIndent(dst[start:]) {
		e.styled.Reset()
		if json.Indent(&e.styled, dst[start:], "", indent) == nil {
			dst = append(dst[:start], e.styled.Bytes()...)
		}
	}
	return dst
}

// hasRoomToIndent checks the allowance before json_pretty is applied, which can add hundreds of bytes for each one.
func (e *encoder) hasRoomToIndent(text []byte) bool {
	lineBreak := func(depth int) int { return len("\n") + depth*len(indent) }
	size, depth := e.messageSize(len(text)), 0
	if e.allowance.permits(size + len(text)*lineBreak(maxDepth+1)) { // an envelope adds a level
		return true
	}
	for at := 0; at < len(text); at++ {
		switch text[at] {
		case '"':
			at = stringEnd(text, at) - 1
		case '{', '[':
			depth++
		case '}', ']':
			depth--
			if last := text[at-1]; last != '{' && last != '[' {
				size += lineBreak(depth+1) + lineBreak(depth) // for the container's first line, and this one
			}
		case ',':
			size += lineBreak(depth)
		case ':':
			size += len(" ")
		}
	}
	return e.allowance.check(size)
}
