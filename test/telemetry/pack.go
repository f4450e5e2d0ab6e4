package telemetry

import (
	"slices"

	"github.com/tinylib/msgp/msgp"
	"go.opentelemetry.io/collector/pdata/pcommon"
)

// Packed is one msgpack value.
type Packed []byte

// Map keeps the order of its entries, and keys that repeat.
type Map []Entry

// Entry is an entry of a Map. It is an alias, so that go vet lets its literals go without field names.
type Entry = struct {
	Key   string
	Value Packed
}

// Nil is msgpack's nil.
var Nil = Packed(msgp.AppendNil(nil))

// Pack returns the map as msgpack.
func (m Map) Pack() Packed {
	packed := msgp.AppendMapHeader(nil, uint32(len(m)))
	for _, entry := range m {
		packed = append(msgp.AppendString(packed, entry.Key), entry.Value...)
	}
	return packed
}

// With returns a copy of m in which key has this value.
func (m Map) With(key string, value Packed) Map {
	at := slices.IndexFunc(m, func(entry Entry) bool { return entry.Key == key })
	if at < 0 {
		return slices.Concat(m, Map{{key, value}})
	}
	return slices.Concat(m[:at], Map{{key, value}}, m[at+1:])
}

// One packs a map with one entry.
func One(key string, value Packed) Packed { return Map{{key, value}}.Pack() }

// Array packs an array.
func Array(items ...Packed) Packed {
	return append(msgp.AppendArrayHeader(nil, uint32(len(items))), slices.Concat(items...)...)
}

// ArrayOf packs each item with pack.
func ArrayOf[Item any](pack func(Item) Packed, items ...Item) Packed {
	var packed []Packed
	for _, item := range items {
		packed = append(packed, pack(item))
	}
	return Array(packed...)
}

// Text packs a string.
func Text(text string) Packed { return msgp.AppendString(nil, text) }

// Bytes packs a binary value.
func Bytes(data []byte) Packed { return msgp.AppendBytes(nil, data) }

// Float packs a double.
func Float(value float64) Packed { return msgp.AppendFloat64(nil, value) }

// Bool packs a boolean.
func Bool(value bool) Packed { return msgp.AppendBool(nil, value) }

// Uint packs an unsigned integer in its shortest form.
func Uint[N ~uint32 | ~uint64](n N) Packed { return msgp.AppendUint64(nil, uint64(n)) }

// Int packs an integer as Fluent Bit does: as unsigned, unless it is negative.
func Int[N ~int | ~int32 | ~int64](n N) Packed {
	if n >= 0 {
		return Uint(uint64(n))
	}
	return msgp.AppendInt64(nil, int64(n))
}

func attributesOf(attributes pcommon.Map) Map {
	var entries Map
	for key, value := range attributes.All() {
		entries = append(entries, Entry{key, packValue(value)})
	}
	return entries
}

func packValue(value pcommon.Value) Packed {
	switch value.Type() {
	case pcommon.ValueTypeStr:
		return Text(value.Str())
	case pcommon.ValueTypeInt:
		return Int(value.Int())
	case pcommon.ValueTypeDouble:
		return Float(value.Double())
	case pcommon.ValueTypeBool:
		return Bool(value.Bool())
	case pcommon.ValueTypeBytes:
		return Bytes(value.Bytes().AsRaw())
	case pcommon.ValueTypeMap:
		return attributesOf(value.Map()).Pack()
	case pcommon.ValueTypeSlice:
		var items []Packed
		for _, item := range value.Slice().All() {
			items = append(items, packValue(item))
		}
		return Array(items...)
	default:
		return Nil
	}
}
