package otlp

import (
	"encoding/binary"
	"math"

	"github.com/tinylib/msgp/msgp"
	"google.golang.org/protobuf/encoding/protowire"

	"kafka_go/format/chunk"
	"kafka_go/format/jsonenc"
	"kafka_go/format/msgpack"
)

// These are the fields of AnyValue.
const (
	stringValue Field = iota + 1
	boolValue
	intValue
	doubleValue
	arrayValue
	kvlistValue
	bytesValue
)

const (
	keyField, valueField Field = 1, 2 // These are in KeyValue.
	listItems            Field = 1    // This is in ArrayValue and KeyValueList.
)

// The Collector refuses a request whose messages nest 100 deep, and so do protobuf's C++ and Java libraries. A value
// starts at most 9 deep, as an exemplar's attribute does. A map takes three more levels, and an array two.
const valueLevels, mapLevels, arrayLevels = 90, 3, 2

// Writer turns checked msgpack into OTLP's common messages. It holds only scratch space.
type Writer struct {
	json *jsonenc.Writer
	keys keyWatcher
	text []byte
}

// NewWriter returns a writer that uses json for what OTLP has no type for: keys that are not strings, and values
// that nest too deeply. The caller calls json's StartRecord now and then, and reads its TooDeep.
func NewWriter(json *jsonenc.Writer) *Writer { return &Writer{json: json} }

// AnyValue appends a value as an AnyValue field.
func (w *Writer) AnyValue(dst []byte, field Field, value []byte) []byte {
	dst, _ = w.anyValue(dst, field, value, valueLevels)
	return dst
}

// OpenList starts a list of attributes, in which the last of repeated keys wins.
func (w *Writer) OpenList(dst []byte, field Field) List { return w.keys.open(dst, field) }

// Add appends an attribute to the list that was opened last.
func (w *Writer) Add(dst []byte, list *List, name, value []byte) []byte {
	dst, _ = w.add(dst, list, name, value, valueLevels)
	return dst
}

// CloseList ends a list.
func (w *Writer) CloseList(dst []byte, list *List) []byte { return w.keys.close(dst, list) }

// FieldsAsValue appends a record's fields as an AnyValue field that is a map.
func (w *Writer) FieldsAsValue(dst []byte, field Field, fields []chunk.Field) []byte {
	dst, value := Begin(dst, field)
	dst, entries := Begin(dst, kvlistValue)
	list := w.OpenList(dst, listItems)
	for i := range fields {
		dst = w.Add(dst, &list, fields[i].Name, fields[i].Value)
	}
	return End(End(w.CloseList(dst, &list), entries), value)
}

// Attributes appends a KeyValue field for each entry of a map, and nothing for any other value.
// Of repeated keys the last wins.
func (w *Writer) Attributes(dst []byte, field Field, attributes []byte) []byte {
	if msgpack.KindOf(attributes) == msgpack.Map {
		dst, _ = w.entries(dst, field, attributes, valueLevels)
	}
	return dst
}

// Resource appends ResourceField. attributes is a map, or nil.
func (w *Writer) Resource(dst, attributes []byte, droppedAttributes uint32) []byte {
	const attributesField, droppedField = 1, 2
	dst, start := Begin(dst, ResourceField)
	dst = w.Attributes(dst, attributesField, attributes)
	return End(AppendVarint(dst, droppedField, uint64(droppedAttributes)), start)
}

// Scope appends ScopeField. name and version are text, and attributes is a map or nil.
func (w *Writer) Scope(dst, name, version, attributes []byte, droppedAttributes uint32) []byte {
	const nameField, versionField, attributesField, droppedField = 1, 2, 3, 4
	dst, start := Begin(dst, ScopeField)
	dst = AppendString(AppendString(dst, nameField, name), versionField, version)
	dst = w.Attributes(dst, attributesField, attributes)
	return End(AppendVarint(dst, droppedField, uint64(droppedAttributes)), start)
}

// entries appends the entries of the map at the start of src, and returns the rest of src.
func (w *Writer) entries(dst []byte, field Field, src []byte, levels int) (out, rest []byte) {
	list := w.OpenList(dst, field)
	dst, rest = w.addEntries(dst, &list, src, levels)
	return w.CloseList(dst, &list), rest
}

// addEntries is entries for a list that is open.
func (w *Writer) addEntries(dst []byte, list *List, src []byte, levels int) (out, rest []byte) {
	count, rest := msgpack.Header(src)
	for range count {
		var name []byte
		name, rest = w.json.CutKey(rest)
		dst, rest = w.add(dst, list, name, rest, levels)
	}
	return dst, rest
}

func (w *Writer) add(dst []byte, list *List, name, src []byte, levels int) (out, rest []byte) {
	name = validText(name)
	w.keys.note(list, name)
	return w.keyValue(dst, list.field, name, src, levels)
}

// keyValue takes a name that is valid UTF-8.
func (w *Writer) keyValue(dst []byte, field Field, name, src []byte, levels int) (out, rest []byte) {
	if text, rest, isString := cutString(src); isString {
		return appendTextAttribute(dst, field, name, validText(text)), rest
	}
	if n, rest, isSmall := cutSmallNumber(src); isSmall && len(name) < oneByteLength/2 && field < oneByteField {
		return appendNumberAttribute(dst, field, name, n), rest
	}
	dst, start := Begin(dst, field)
	dst = appendText(AppendHeader(dst, keyField, len(name)), name)
	dst, rest = w.anyValue(dst, valueField, src, levels)
	return End(dst, start), rest
}

// cutString splits a string off src, if it starts with one of under 256 bytes.
func cutString(src []byte) (text, rest []byte, ok bool) {
	start, size := 1, int(src[0]&0x1f)
	if src[0] == msgpack.String8 {
		start, size = 2, int(src[1])
	} else if !msgpack.IsShortString(src[0]) {
		return nil, nil, false
	}
	return src[start : start+size], src[start+size:], true
}

// cutSmallNumber splits an unsigned integer off src, if it starts with one of up to 32 bits.
func cutSmallNumber(src []byte) (n uint64, rest []byte, ok bool) {
	const highestFixint, uint8Type, uint16Type, uint32Type = 0x7f, 0xcc, 0xcd, 0xce
	switch first := src[0]; {
	case first <= highestFixint:
		return uint64(first), src[1:], true
	case first == uint8Type:
		return uint64(src[1]), src[2:], true
	case first == uint16Type:
		return uint64(binary.BigEndian.Uint16(src[1:])), src[3:], true
	case first == uint32Type:
		return uint64(binary.BigEndian.Uint32(src[1:])), src[5:], true
	default:
		return 0, nil, false
	}
}

// appendNumberAttribute appends a KeyValue field whose tag and lengths each take one byte.
func appendNumberAttribute(dst []byte, field Field, name []byte, n uint64) []byte {
	const framing = 4 // The key and the value each have a tag and a length.
	size := 1 + protowire.SizeVarint(n)
	dst = append(dst, bytesTag(field), byte(len(name)+size+framing), bytesTag(keyField), byte(len(name)))
	dst = append(appendText(dst, name), bytesTag(valueField), byte(size), byte(intValue)<<3)
	return binary.AppendUvarint(dst, n)
}

// anyValue appends the first value of src, which may nest so many more messages, and returns the rest of src.
func (w *Writer) anyValue(dst []byte, field Field, src []byte, levels int) (out, rest []byte) {
	if text, rest, isString := cutString(src); isString {
		return appendTextValue(dst, field, validText(text)), rest
	}
	size, body := msgpack.Header(src)
	switch k := msgpack.KindOf(src); {
	case k == msgpack.String:
		return appendTextValue(dst, field, validText(body[:size])), body[size:]
	case !msgpack.IsContainer(k):
		return w.scalar(dst, field, src[:len(src)-len(body)+size]), body[size:]
	case k == msgpack.Map && levels >= mapLevels:
		dst, value := Begin(dst, field)
		dst, list := Begin(dst, kvlistValue)
		dst, rest = w.entries(dst, listItems, src, levels-mapLevels)
		return End(End(dst, list), value), rest
	case k == msgpack.Array && levels >= arrayLevels:
		dst, value := Begin(dst, field)
		dst, list := Begin(dst, arrayValue)
		for range size {
			dst, body = w.anyValue(dst, listItems, body, levels-arrayLevels)
		}
		return End(End(dst, list), value), body
	default:
		w.text, rest = w.json.Value(w.text[:0], src, valueLevels/mapLevels)
		return appendTextValue(dst, field, w.text), rest
	}
}

// scalar appends an AnyValue for a scalar that is not a string. That of nil is empty.
func (w *Writer) scalar(dst []byte, field Field, value []byte) []byte {
	dst, start := Begin(dst, field)
	switch k := msgpack.KindOf(value); k {
	case msgpack.Int, msgpack.Uint:
		n, fits := msgpack.IntOf(value)
		if !fits {
			return w.endAsText(dst, start, value)
		}
		dst = binary.AppendUvarint(appendTag(dst, intValue, protowire.VarintType), uint64(n))
	case msgpack.Float:
		bits := math.Float64bits(msgpack.FloatOf(value))
		dst = binary.LittleEndian.AppendUint64(appendTag(dst, doubleValue, protowire.Fixed64Type), bits)
	case msgpack.Bool:
		isTrue, _, _ := msgp.ReadBoolBytes(value)
		dst = append(appendTag(dst, boolValue, protowire.VarintType), byte(protowire.EncodeBool(isTrue)))
	case msgpack.Binary:
		data := msgpack.Payload(value)
		dst = append(AppendHeader(dst, bytesValue, len(data)), data...)
	case msgpack.Ext:
		return w.endAsText(dst, start, value)
	}
	return End(dst, start)
}

// endAsText ends an AnyValue with the text that JSON has for a value: a time, an extension or a very large number.
func (w *Writer) endAsText(dst []byte, start int, value []byte) []byte {
	w.text = w.json.Text(w.text[:0], value)
	return End(append(AppendHeader(dst, stringValue, len(w.text)), w.text...), start)
}
