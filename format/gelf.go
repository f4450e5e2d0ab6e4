package format

import (
	"bytes"
	"strconv"
)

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

// appendGELF writes GELF 1.1 as the built-in output does: maps flatten to _a_b, arrays and
// booleans become strings, floats have six decimals, and nulls and `id` are left out.
func (e *encoder) appendGELF(dst []byte, fields []field) []byte {
	dst = append(dst, `{"version":"1.1",`...)
	object := e.json.openObject()
	var hasTime, hasMessage bool
	for i := range fields {
		name, value := fields[i].name, fields[i].value
		own := e.GELF.gelfName(name)
		switch {
		case kindOf(value) == kindNil || own == "" && string(name) == "id":
		case own == "" || kindOf(value) == kindMap:
			dst = e.appendAdditional(dst, &object, &fields[i])
		case own == "level":
			dst = append(e.appendGELFLevel(e.json.key(dst, &object, viewBytes(own)), value), ',')
		default:
			hasTime, hasMessage = hasTime || own == "timestamp", hasMessage || own == "short_message"
			dst = append(e.appendGELFValue(e.json.key(dst, &object, viewBytes(own)), value), ',')
		}
	}
	dst = e.json.dropRepeats(dst, &object)
	if !hasMessage { // GELF requires one; the built-in output discards the record
		dst = append(dst, `"short_message":`...)
		e.findRoles()
		if line, ok := e.cast.line(); ok {
			dst = append(appendString(dst, line), ',')
		} else {
			dst = append(e.appendRecordString(dst, fields), ',')
		}
	}
	if !hasTime {
		dst = strconv.AppendInt(append(dst, `"timestamp":`...), e.record.time.seconds, 10)
		dst = appendPadded(append(dst, '.'), e.record.time.nanos/1e6, 3)
	}
	return closeWith(dst, '}')
}

// appendAdditional appends the members that a field gives. With a memo, they are encoded once per chunk.
func (e *encoder) appendAdditional(dst []byte, object *object, f *field) []byte {
	start, repeated, m := len(dst), e.allowance.repeated, f.memo
	if m != nil && len(m.member) > 0 {
		if !e.allowance.repeat(m.repeated) {
			return dst
		}
		for _, key := range m.keys {
			e.json.note(object, m.member[key.start:key.end], start+key.start, start+key.start, start+key.end)
		}
		return append(dst, m.member...)
	}
	e.flat.prefix = e.flat.prefix[:0]
	dst = e.appendGELFField(dst, object, f.name, f.value, 1)
	if m != nil && !e.json.tooDeep && !e.allowance.exceeded {
		m.member, m.repeated = append(m.member, dst[start:]...), e.allowance.repeated-repeated
		m.keys = appendKeySpans(m.keys[:0], m.member, 0)
	}
	return dst
}

func (e *encoder) appendGELFField(dst []byte, object *object, name, value []byte, depth int) []byte {
	outer := len(e.flat.prefix)
	e.flat.prefix = appendGELFName(append(e.flat.prefix, '_'), name)
	switch {
	case !e.allowance.repeat(outer):
	case kindOf(value) == kindMap && depth < maxDepth:
		count, body := header(value)
		for range count {
			var item []byte
			name, body = e.json.cutKey(body)
			item, body = cut(body)
			dst = e.appendGELFField(dst, object, name, item, depth+1)
		}
	case kindOf(value) == kindMap:
		e.json.tooDeep = true
		dst = append(appendBase64(e.json.key(dst, object, e.flat.prefix), value), ',')
	default:
		dst = append(e.appendGELFValue(e.json.key(dst, object, e.flat.prefix), value), ',')
	}
	e.flat.prefix = e.flat.prefix[:outer]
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

func (e *encoder) appendGELFLevel(dst, value []byte) []byte {
	text, _ := stringOf(value)
	for level, name := range syslogSeverities {
		if digit := byte('0' + level); len(text) == 1 && text[0] == digit || bytes.EqualFold(text, []byte(name)) {
			return append(dst, digit)
		}
	}
	return e.appendGELFValue(dst, value)
}

func (e *encoder) appendGELFValue(dst, value []byte) []byte {
	switch kindOf(value) {
	case kindFloat:
		return e.appendGELFText(dst, value, 1)
	case kindBool, kindArray:
		e.scratch = e.appendGELFText(e.scratch[:0], value, 1)
		return appendString(dst, e.scratch)
	default:
		dst, _ = e.json.value(dst, value, 1)
		return dst
	}
}

// appendGELFText writes arrays as `a, b` and the maps inside them as `k=v k=v`.
func (e *encoder) appendGELFText(dst, value []byte, depth int) []byte {
	k := kindOf(value)
	switch {
	case k == kindFloat && floatOf(value)*0 == 0: // finite
		return strconv.AppendFloat(dst, floatOf(value), 'f', 6, 64)
	case !isContainer(k):
		return e.json.text(dst, value)
	case depth >= maxDepth:
		e.json.tooDeep = true
		return appendBase64(dst, value)
	}
	count, body := header(value)
	for i := range count {
		var name, item []byte
		if k == kindMap {
			if name, body = e.json.cutKey(body); i > 0 {
				dst = append(dst, ' ')
			}
			dst = append(appendGELFName(dst, name), '=')
		} else if i > 0 {
			dst = append(dst, ", "...)
		}
		item, body = cut(body)
		dst = e.appendGELFText(dst, item, depth+1)
	}
	return dst
}
