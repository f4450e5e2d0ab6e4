package protobuf

import (
	"math"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"kafka_go/format/msgpack"
	"kafka_go/format/schema"
)

type scalar struct {
	schema.Type
	wire protowire.Type
}

var scalars = map[protoreflect.Kind]scalar{
	protoreflect.BoolKind:     {number("a bool", readBool, protowire.AppendVarint), protowire.VarintType},
	protoreflect.Int32Kind:    {number("an int32", schema.Int32, appendSigned), protowire.VarintType},
	protoreflect.Int64Kind:    {number("an int64", schema.Int64, appendSigned), protowire.VarintType},
	protoreflect.Sint32Kind:   {number("an sint32", schema.Int32, appendZigzag), protowire.VarintType},
	protoreflect.Sint64Kind:   {number("an sint64", schema.Int64, appendZigzag), protowire.VarintType},
	protoreflect.Uint32Kind:   {number("a uint32", schema.Uint32, protowire.AppendVarint), protowire.VarintType},
	protoreflect.Uint64Kind:   {number("a uint64", schema.Uint64, protowire.AppendVarint), protowire.VarintType},
	protoreflect.Fixed32Kind:  {number("a fixed32", schema.Uint32, append32[uint64]), protowire.Fixed32Type},
	protoreflect.Fixed64Kind:  {number("a fixed64", schema.Uint64, protowire.AppendFixed64), protowire.Fixed64Type},
	protoreflect.Sfixed32Kind: {number("an sfixed32", schema.Int32, append32[int64]), protowire.Fixed32Type},
	protoreflect.Sfixed64Kind: {number("an sfixed64", schema.Int64, append64), protowire.Fixed64Type},
	protoreflect.FloatKind:    {number("a float, of 32 bits", schema.Float32, appendFloat), protowire.Fixed32Type},
	protoreflect.DoubleKind:   {number("a double", schema.Float64, appendDouble), protowire.Fixed64Type},
	protoreflect.BytesKind:    {&schema.Scalar{Wants: "bytes", Write: writeBytes}, protowire.BytesType},
	protoreflect.StringKind:   {schema.String, protowire.BytesType},
}

func number[N int64 | uint64 | float32 | float64](
	wants string, read func(value []byte) (N, bool), write func(dst []byte, n N) []byte,
) schema.Type {
	return &schema.Scalar{Wants: wants, Write: func(dst, value []byte) ([]byte, bool) {
		n, ok := read(value)
		return write(dst, n), ok
	}}
}

func readBool(value []byte) (uint64, bool) {
	truth, ok := schema.Bool(value)
	return protowire.EncodeBool(truth), ok
}

func appendSigned(dst []byte, n int64) []byte { return protowire.AppendVarint(dst, uint64(n)) }

func appendZigzag(dst []byte, n int64) []byte {
	return protowire.AppendVarint(dst, protowire.EncodeZigZag(n))
}

func append32[N int64 | uint64](dst []byte, n N) []byte {
	return protowire.AppendFixed32(dst, uint32(n))
}

func append64(dst []byte, n int64) []byte { return protowire.AppendFixed64(dst, uint64(n)) }

func appendFloat(dst []byte, f float32) []byte {
	return protowire.AppendFixed32(dst, math.Float32bits(f))
}

func appendDouble(dst []byte, f float64) []byte {
	return protowire.AppendFixed64(dst, math.Float64bits(f))
}

func writeBytes(dst, value []byte) ([]byte, bool) {
	data, ok := msgpack.StringOf(value)
	return protowire.AppendBytes(dst, data), ok
}

// enum takes a name or a number. An open enum, as in proto3, keeps a number that it has no name for.
func enum(declared protoreflect.EnumDescriptor) schema.Type {
	values, isNull, isOpen := declared.Values(), declared.FullName() == nullValueName, !declared.IsClosed()
	names := make([]string, values.Len())
	for i := range names {
		names[i] = string(values.Get(i).Name())
	}
	symbols := schema.NewSymbols(names, func(index int) int32 { return int32(values.Get(index).Number()) })
	return number("a value of the enum "+string(declared.FullName()), func(value []byte) (int64, bool) {
		if n, found := symbols.Find(value); found || isNull && msgpack.KindOf(value) == msgpack.Nil {
			return int64(n), true
		}
		n, ok := schema.Int32(value)
		return n, ok && (isOpen || values.ByNumber(protoreflect.EnumNumber(n)) != nil)
	}, appendSigned)
}
