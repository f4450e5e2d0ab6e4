package format

import (
	"encoding/base64"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/tinylib/msgp/msgp"
)

// maxDepth is how many maps and arrays may nest, the record itself included.
const maxDepth = 128

// jsonWriter turns checked msgpack into JSON. It holds only scratch space, reused between records.
type jsonWriter struct {
	members []member // of the objects now open, outermost first
	seen    keySet
	names   []byte // the text of the current record's keys that are not strings
	inKey   bool
	tooDeep bool // set when a value past maxDepth was written as base64
}

// value appends the first value of src, found inside depth containers, and returns the rest of src.
func (w *jsonWriter) value(dst, src []byte, depth int) (out, rest []byte) {
	if isShortString(src[0]) {
		end := 1 + int(src[0]&0x1f)
		return appendString(dst, src[1:end]), src[end:]
	}
	size, body := header(src)
	switch k := kindOf(src); {
	case !isContainer(k):
		return appendScalar(dst, src), body[size:]
	case depth >= maxDepth:
		w.tooDeep = true
		value, rest := cut(src)
		return appendBase64(dst, value), rest
	case k == kindArray:
		dst = append(dst, '[')
		for range size {
			dst, body = w.value(dst, body, depth+1)
			dst = append(dst, ',')
		}
		return closeWith(dst, ']'), body
	default:
		dst = append(dst, '{')
		object := w.openObject()
		for range size {
			var name []byte
			name, body = w.cutKey(body)
			dst, body = w.value(w.key(dst, &object, name), body, depth+1)
			dst = append(dst, ',')
		}
		return closeWith(w.dropRepeats(dst, &object), '}'), body
	}
}

// closeWith ends a list in which every entry is followed by a comma.
func closeWith(dst []byte, bracket byte) []byte {
	if last := len(dst) - 1; dst[last] == ',' {
		dst[last] = bracket
		return dst
	}
	return append(dst, bracket)
}

// key starts a member of object.
func (w *jsonWriter) key(dst []byte, object *object, name []byte) []byte {
	start := len(dst) + 1
	dst = appendEscaped(append(dst, '"'), name)
	w.note(object, name, start, start, len(dst))
	return append(dst, '"', ':')
}

// cutKey splits a map key off src, as text.
func (w *jsonWriter) cutKey(src []byte) (name, rest []byte) {
	if isShortString(src[0]) {
		end := 1 + int(src[0]&0x1f)
		return src[1:end], src[end:]
	}
	key, rest := cut(src)
	return w.keyName(key), rest
}

// keyName returns a map key as text, valid until the next record.
func (w *jsonWriter) keyName(key []byte) []byte {
	if isShortString(key[0]) {
		return key[1:]
	}
	return w.rareKeyName(key)
}

func (w *jsonWriter) rareKeyName(key []byte) []byte {
	k := kindOf(key)
	switch {
	case k == kindString:
		return payload(key)
	case isContainer(k) && w.inKey:
		// Quoting JSON inside JSON doubles its backslashes at each level.
		return base64.StdEncoding.AppendEncode(nil, key)
	case isContainer(k):
		w.inKey = true
		name, _ := w.value(nil, key, 1)
		w.inKey = false
		return name
	default:
		start := len(w.names)
		w.names = w.text(w.names, key)
		return w.names[start:]
	}
}

// text appends a value as plain text: a string as it is, anything else as JSON without outer quotes.
func (w *jsonWriter) text(dst, value []byte) []byte {
	if k := kindOf(value); k == kindString || k == kindBinary && utf8.Valid(payload(value)) {
		return append(dst, payload(value)...)
	}
	start := len(dst)
	dst, _ = w.value(dst, value, 1)
	if dst[start] == '"' {
		return append(dst[:start], dst[start+1:len(dst)-1]...)
	}
	return dst
}

// appendScalar appends the first value of src, which is not a container.
func appendScalar(dst, src []byte) []byte {
	switch kindOf(src) {
	case kindString:
		return appendString(dst, payload(src))
	case kindBool:
		return strconv.AppendBool(dst, src[0] == 0xc3)
	case kindInt:
		if src[0] <= 0x7f {
			return appendUint(dst, uint64(src[0]))
		}
		n, _, _ := msgp.ReadInt64Bytes(src)
		return strconv.AppendInt(dst, n, 10)
	case kindUint:
		n, _, _ := msgp.ReadUint64Bytes(src)
		return appendUint(dst, n)
	case kindFloat:
		return appendFloat(dst, floatOf(src))
	case kindBinary:
		if data := payload(src); !utf8.Valid(data) {
			return appendBase64(dst, data)
		}
		return appendString(dst, payload(src))
	case kindExt:
		if t, ok := extensionTime(payload(src)); ok {
			return append(t.utc().AppendFormat(append(dst, '"'), time.RFC3339Nano), '"')
		}
		return appendBase64(dst, payload(src)[1:])
	default:
		return append(dst, "null"...)
	}
}

func appendBase64(dst, data []byte) []byte {
	return append(base64.StdEncoding.AppendEncode(append(dst, '"'), data), '"')
}
