// Package jsonenc writes msgpack values as JSON. It appends to a slice, and allocates nothing once its space has grown.
package jsonenc

import (
	"encoding/base64"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/tinylib/msgp/msgp"

	"kafka_go/format/msgpack"
)

// Writer turns checked msgpack into JSON. It holds only scratch space, reused between records.
type Writer struct {
	members []member // These belong to the objects now open, outermost first.
	seen    KeySet
	names   []byte // This is the text of the current record's keys that are not strings.
	inKey   bool
	// TooDeep is set when a value past the depth limit is met. Such a value is written as base64.
	TooDeep bool
}

// StartRecord frees the space of the names that KeyName has returned.
func (w *Writer) StartRecord() { w.names = w.names[:0] }

// Value appends the first value of src, found inside depth containers, and returns the rest of src.
func (w *Writer) Value(dst, src []byte, depth int) (out, rest []byte) {
	if msgpack.IsShortString(src[0]) {
		end := 1 + int(src[0]&0x1f)
		return AppendString(dst, src[1:end]), src[end:]
	}
	size, body := msgpack.Header(src)
	switch k := msgpack.KindOf(src); {
	case !msgpack.IsContainer(k):
		return AppendScalar(dst, src), body[size:]
	case depth >= msgpack.MaxDepth:
		w.TooDeep = true
		value, rest := msgpack.Cut(src)
		return AppendBase64(dst, value), rest
	case k == msgpack.Array:
		dst = append(dst, '[')
		for range size {
			dst, body = w.Value(dst, body, depth+1)
			dst = append(dst, ',')
		}
		return CloseWith(dst, ']'), body
	default:
		dst = append(dst, '{')
		object := w.OpenObject()
		for range size {
			var name []byte
			name, body = w.CutKey(body)
			dst, body = w.Value(w.Key(dst, &object, name), body, depth+1)
			dst = append(dst, ',')
		}
		return CloseWith(w.DropRepeats(dst, &object), '}'), body
	}
}

// CloseWith ends a list in which every entry is followed by a comma.
func CloseWith(dst []byte, bracket byte) []byte {
	if last := len(dst) - 1; dst[last] == ',' {
		dst[last] = bracket
		return dst
	}
	return append(dst, bracket)
}

// Key starts a member of object.
func (w *Writer) Key(dst []byte, object *Object, name []byte) []byte {
	start := len(dst) + 1
	dst = AppendEscaped(append(dst, '"'), name)
	w.Note(object, name, start, start, len(dst))
	return append(dst, '"', ':')
}

// CutKey splits a map key off src, as text.
func (w *Writer) CutKey(src []byte) (name, rest []byte) {
	if msgpack.IsShortString(src[0]) {
		end := 1 + int(src[0]&0x1f)
		return src[1:end], src[end:]
	}
	key, rest := msgpack.Cut(src)
	return w.KeyName(key), rest
}

// KeyName returns a map key as text, valid until the next record.
func (w *Writer) KeyName(key []byte) []byte {
	if msgpack.IsShortString(key[0]) {
		return key[1:]
	}
	return w.rareKeyName(key)
}

func (w *Writer) rareKeyName(key []byte) []byte {
	k := msgpack.KindOf(key)
	switch {
	case k == msgpack.String:
		return msgpack.Payload(key)
	case msgpack.IsContainer(k) && w.inKey:
		// Quoting JSON inside JSON doubles its backslashes at each level.
		return base64.StdEncoding.AppendEncode(nil, key)
	case msgpack.IsContainer(k):
		w.inKey = true
		name, _ := w.Value(nil, key, 1)
		w.inKey = false
		return name
	default:
		start := len(w.names)
		w.names = w.Text(w.names, key)
		return w.names[start:]
	}
}

// Text appends a value as plain text: a string as it is, anything else as JSON without outer quotes.
func (w *Writer) Text(dst, value []byte) []byte {
	if k := msgpack.KindOf(value); k == msgpack.String || k == msgpack.Binary && utf8.Valid(msgpack.Payload(value)) {
		return append(dst, msgpack.Payload(value)...)
	}
	start := len(dst)
	dst, _ = w.Value(dst, value, 1)
	if dst[start] == '"' {
		return append(dst[:start], dst[start+1:len(dst)-1]...)
	}
	return dst
}

// AppendScalar appends the first value of src, which is not a container.
func AppendScalar(dst, src []byte) []byte {
	switch msgpack.KindOf(src) {
	case msgpack.String:
		return AppendString(dst, msgpack.Payload(src))
	case msgpack.Bool:
		return strconv.AppendBool(dst, src[0] == 0xc3)
	case msgpack.Int:
		if src[0] <= 0x7f {
			return AppendUint(dst, uint64(src[0]))
		}
		n, _, _ := msgp.ReadInt64Bytes(src)
		return AppendInt(dst, n)
	case msgpack.Uint:
		n, _, _ := msgp.ReadUint64Bytes(src)
		return AppendUint(dst, n)
	case msgpack.Float:
		return AppendFloat(dst, msgpack.FloatOf(src))
	case msgpack.Binary:
		if data := msgpack.Payload(src); !utf8.Valid(data) {
			return AppendBase64(dst, data)
		}
		return AppendString(dst, msgpack.Payload(src))
	case msgpack.Ext:
		if t, ok := msgpack.ExtensionTime(msgpack.Payload(src)); ok {
			return append(t.UTC().AppendFormat(append(dst, '"'), time.RFC3339Nano), '"')
		}
		return AppendBase64(dst, msgpack.Payload(src)[1:])
	default:
		return append(dst, "null"...)
	}
}

// AppendBase64 appends data as a JSON string in base64.
func AppendBase64(dst, data []byte) []byte {
	return append(base64.StdEncoding.AppendEncode(append(dst, '"'), data), '"')
}
