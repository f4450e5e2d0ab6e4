package otlp

import (
	"encoding/binary"
	"encoding/hex"
	"math"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"

	"kafka_go/format/byteview"
	"kafka_go/format/jsonenc"
)

// mostLevels is how deep messages may nest, as in the Collector.
const mostLevels = 100

// appendJSON appends a protobuf request as OTLP's JSON, in one pass. It returns nil for a request that this package
// would not have written: one that is malformed, has an unknown field, or gives a field in several parts.
func appendJSON(dst []byte, s Signal, request []byte) []byte {
	return requestTypes()[s].appendObject(dst, request, mostLevels)
}

// appendObject appends a message's content, with the members in the order of its fields. It returns nil if it cannot.
func (m *messageType) appendObject(dst, content []byte, levels int) []byte {
	if levels == 0 {
		return nil
	}
	dst = append(dst, '{')
	var seen uint32
	var list *fieldType // This is the repeated field whose array is open.
	for len(content) > 0 {
		tag, tagSize := cutVarint(content)
		if tagSize <= 0 || tag>>3 > highestField {
			return nil
		}
		f := m.fields[tag>>3]
		if f == nil || f.wireType != protowire.Type(tag&7) {
			return nil
		}
		// n is the value of a number, and otherwise the length of data.
		n, size := cutNumber(content[tagSize:], f.wireType)
		if size <= 0 {
			return nil
		}
		var data []byte
		if content = content[tagSize+size:]; f.wireType == protowire.BytesType {
			if n > uint64(len(content)) {
				return nil
			}
			data, content = content[:n], content[n:]
		}
		if f != list {
			if seen&f.bit != 0 {
				return nil
			}
			if seen |= f.bit; f.isLeftOut(n, data) {
				continue
			}
			if list != nil {
				dst, list = append(jsonenc.CloseWith(dst, ']'), ','), nil
			}
			if dst = f.opening.AppendTo(dst); f.presence == repeated {
				list = f
			}
		}
		switch {
		case f.kind == stringKind:
			dst = jsonenc.AppendString(dst, data)
		case f.kind != messageKind:
			dst = f.appendScalars(dst, n, data)
		case f.message.isKeyValue && levels > 2 && isTextAttribute(data):
			dst = appendTextAttributeAsJSON(dst, data)
		default:
			dst = f.message.appendObject(dst, data, levels-1)
		}
		if dst == nil {
			return nil
		}
		dst = append(dst, ',')
	}
	if list != nil {
		dst = append(jsonenc.CloseWith(dst, ']'), ',')
	}
	if absent := m.always &^ seen; absent != 0 {
		dst = m.appendEmpty(dst, absent)
	}
	return jsonenc.CloseWith(dst, '}')
}

// appendEmpty appends an empty message for each of a set of fields.
func (m *messageType) appendEmpty(dst []byte, set uint32) []byte {
	for _, f := range &m.fields {
		if f != nil && f.bit&set != 0 {
			dst = append(f.opening.AppendTo(dst), "{},"...)
		}
	}
	return dst
}

// cutVarint returns the first varint and its size, which is not positive if there is none.
func cutVarint(src []byte) (n uint64, size int) {
	if len(src) > 0 && src[0] < oneByteLength {
		return uint64(src[0]), 1
	}
	return protowire.ConsumeVarint(src)
}

// cutNumber is cutVarint for the number or the length that follows a tag.
func cutNumber(src []byte, wireType protowire.Type) (n uint64, size int) {
	switch {
	case wireType == protowire.Fixed64Type:
		return protowire.ConsumeFixed64(src)
	case wireType != protowire.Fixed32Type:
		return cutVarint(src)
	case len(src) < 4:
		return 0, 0
	default:
		return uint64(binary.LittleEndian.Uint32(src)), 4
	}
}

// isLeftOut reports whether a value means the same as the field's absence.
func (f *fieldType) isLeftOut(n uint64, data []byte) bool {
	if f.presence != unlessZero {
		return f.presence == packed && n == 0
	}
	switch f.kind {
	case traceIDKind:
		return n == 0 || string(data) == string(new(TraceID)[:])
	case spanIDKind:
		return n == 0 || string(data) == string(new(SpanID)[:])
	case doubleKind:
		return math.Float64frombits(n) == 0
	case enumKind, uint32Kind, sint32Kind:
		return uint32(n) == 0
	default:
		return n == 0
	}
}

// appendScalars appends a field's value, or all of them and the end of the array if they are packed.
func (f *fieldType) appendScalars(dst []byte, n uint64, data []byte) []byte {
	if f.presence != packed {
		return appendScalar(dst, f.kind, n, data)
	}
	for wireType := f.kind.wireType(); len(data) > 0; {
		n, size := cutNumber(data, wireType)
		if size <= 0 {
			return nil
		}
		dst, data = append(appendScalar(dst, f.kind, n, nil), ','), data[size:]
	}
	return jsonenc.CloseWith(dst, ']')
}

// appendScalar writes ids in hex, and integers of 64 bits as strings. It returns nil for an id of the wrong length.
func appendScalar(dst []byte, kind valueKind, n uint64, data []byte) []byte {
	switch kind {
	case bytesKind:
		return jsonenc.AppendBase64(dst, data)
	case traceIDKind, spanIDKind:
		if kind == traceIDKind && len(data) != len(TraceID{}) || kind == spanIDKind && len(data) != len(SpanID{}) {
			return nil
		}
		return append(hex.AppendEncode(append(dst, '"'), data), '"')
	case boolKind:
		return strconv.AppendBool(dst, n != 0)
	case enumKind:
		return jsonenc.AppendInt(dst, int64(int32(n)))
	case sint32Kind:
		return jsonenc.AppendInt(dst, protowire.DecodeZigZag(n&math.MaxUint32))
	case int64Kind, sfixed64Kind:
		return append(jsonenc.AppendInt(append(dst, '"'), int64(n)), '"')
	case uint64Kind, fixed64Kind:
		return append(jsonenc.AppendUint(append(dst, '"'), n), '"')
	case doubleKind:
		return appendDouble(dst, math.Float64frombits(n))
	default:
		return jsonenc.AppendUint(dst, n&math.MaxUint32)
	}
}

func appendDouble(dst []byte, f float64) []byte {
	switch {
	case math.IsNaN(f):
		return append(dst, `"NaN"`...)
	case math.IsInf(f, 1):
		return append(dst, `"Infinity"`...)
	case math.IsInf(f, -1):
		return append(dst, `"-Infinity"`...)
	case f > 0 && f < 1<<53 && f == math.Trunc(f): // Most values of metrics are whole, and the Collector adds no ".0".
		return jsonenc.AppendUint(dst, uint64(f))
	case math.Float64bits(f) == 0:
		return append(dst, '0')
	default:
		return jsonenc.AppendFloat(dst, f)
	}
}

// isTextAttribute reports whether a KeyValue is a key and a string, each with a length of one byte. Most are, and
// writing them whole saves going through two messages.
func isTextAttribute(content []byte) bool {
	const framing = 6 // The key, the value and its string each have a tag and a length.
	if len(content) < framing || len(content) >= oneByteLength || content[0] != bytesTag(keyField) {
		return false
	}
	keySize := int(content[1])
	textSize := len(content) - framing - keySize
	return keySize > 0 && textSize >= 0 && [4]byte(content[2+keySize:]) ==
		[4]byte{bytesTag(valueField), byte(textSize + 2), bytesTag(stringValue), byte(textSize)}
}

var beforeText = byteview.NewSnippet([]byte(`","value":{"stringValue":"`))

func appendTextAttributeAsJSON(dst, content []byte) []byte {
	keyEnd := 2 + int(content[1])
	dst = jsonenc.AppendEscaped(append(dst, `{"key":"`...), content[2:keyEnd])
	return append(jsonenc.AppendEscaped(beforeText.AppendTo(dst), content[keyEnd+4:]), `"}}`...)
}
