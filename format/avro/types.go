package avro

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"

	"kafka_go/format/msgpack"
	"kafka_go/format/schema"
)

var primitives = map[string]planned{
	"null":    {Type: &schema.Scalar{Wants: "null", Write: writeNull}, name: "null", traits: takesNull},
	"boolean": {Type: &schema.Scalar{Wants: "a boolean", Write: writeBool}, name: "boolean", natural: booleans},
	"int":     {Type: &schema.Scalar{Wants: "an int, of 32 bits", Write: writeInt}, name: "int", natural: integers},
	"long":    {Type: &schema.Scalar{Wants: "a long", Write: writeLong}, name: "long", natural: integers},
	// A float is natural for no value, so that a union with a double rounds none.
	"float":  {Type: &schema.Scalar{Wants: "a float, of 32 bits", Write: writeFloat}, name: "float"},
	"double": {Type: &schema.Scalar{Wants: "a double", Write: writeDouble}, name: "double", natural: floats},
	"bytes":  {Type: &schema.Scalar{Wants: "bytes", Write: writeBytes}, name: "bytes", natural: binaries},
	"string": {Type: schema.String, name: "string", natural: texts, traits: takesAnything | takesAnyMap},
}

func writeNull(dst, value []byte) ([]byte, bool) { return dst, msgpack.KindOf(value) == msgpack.Nil }

func writeBool(dst, value []byte) ([]byte, bool) {
	truth, ok := schema.Bool(value)
	if truth {
		return append(dst, 1), ok
	}
	return append(dst, 0), ok
}

func writeInt(dst, value []byte) ([]byte, bool) {
	n, ok := schema.Int32(value)
	return binary.AppendVarint(dst, n), ok
}

func writeLong(dst, value []byte) ([]byte, bool) {
	n, ok := schema.Int64(value)
	return binary.AppendVarint(dst, n), ok
}

func writeFloat(dst, value []byte) ([]byte, bool) {
	f, ok := schema.Float32(value)
	return binary.LittleEndian.AppendUint32(dst, math.Float32bits(f)), ok
}

func writeDouble(dst, value []byte) ([]byte, bool) {
	f, ok := schema.Float64(value)
	return binary.LittleEndian.AppendUint64(dst, math.Float64bits(f)), ok
}

func writeBytes(dst, value []byte) ([]byte, bool) {
	data, ok := msgpack.StringOf(value)
	return append(binary.AppendVarint(dst, int64(len(data))), data...), ok
}

// fixed also takes twice as many hex digits, which is how trace ids come.
func fixed(size int) schema.Type {
	return &schema.Scalar{Wants: fmt.Sprintf("exactly %d bytes", size), Write: func(dst, value []byte) ([]byte, bool) {
		data, ok := msgpack.StringOf(value)
		if len(data) == size {
			return append(dst, data...), ok
		}
		if len(data) != 2*size || msgpack.KindOf(value) != msgpack.String {
			return dst, false
		}
		out, err := hex.AppendDecode(dst, data)
		return out, err == nil
	}}
}

func enum(name string, names []string) schema.Type {
	symbols := schema.NewSymbols(names, func(index int) int32 { return int32(index) })
	return &schema.Scalar{Wants: "a symbol of the enum " + name, Write: func(dst, value []byte) ([]byte, bool) {
		index, found := symbols.Find(value)
		return binary.AppendVarint(dst, int64(index)), found
	}}
}

// An array or a map is one block with a count, unless it is empty, and then a zero.

type array struct{ items schema.Type }

func (a *array) Append(w *schema.Writer, dst, value []byte) []byte {
	if msgpack.KindOf(value) != msgpack.Array {
		w.Refuse(value, "an array")
		return dst
	}
	count, body := msgpack.Header(value)
	if count > 0 {
		dst = binary.AppendVarint(dst, int64(count))
	}
	for i := 0; i < count && !w.Failed(); i++ {
		value, body = msgpack.Cut(body)
		dst = w.AppendElement(dst, a.items, i, value)
	}
	return append(dst, 0)
}

type mapOf struct{ values schema.Type }

func (m *mapOf) Append(w *schema.Writer, dst, value []byte) []byte {
	if msgpack.KindOf(value) != msgpack.Map {
		w.Refuse(value, "a map")
		return dst
	}
	members := w.Members(value)
	if len(members) > 0 {
		dst = binary.AppendVarint(dst, int64(len(members)))
	}
	for i := 0; i < len(members) && !w.Failed(); i++ {
		dst = w.AppendMember(w.AppendString(dst, members[i].Name), m.values, members[i].Name, members[i].Value)
	}
	w.Release(members)
	return append(dst, 0)
}
