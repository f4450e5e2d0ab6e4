package signals

import (
	"encoding/binary"
	"math"

	"google.golang.org/protobuf/encoding/protowire"

	"kafka_go/format/otlp"
)

// These are the kinds of protobuf field that logs do not have.

// appendBits appends a field of 64 bits even if they are all zero, as an optional field or one of a oneof needs.
func appendBits(dst []byte, field otlp.Field, bits uint64) []byte {
	return binary.LittleEndian.AppendUint64(protowire.AppendTag(dst, field, protowire.Fixed64Type), bits)
}

func appendDouble(dst []byte, field otlp.Field, value float64) []byte {
	return appendBits(dst, field, math.Float64bits(value))
}

func appendSint32(dst []byte, field otlp.Field, n int32) []byte {
	return otlp.AppendVarint(dst, field, protowire.EncodeZigZag(int64(n)))
}

// appendEnum takes a negative number as protobuf does.
func appendEnum(dst []byte, field otlp.Field, n int32) []byte {
	return otlp.AppendVarint(dst, field, uint64(int64(n)))
}

// appendPacked appends a repeated fixed64 or double field.
func appendPacked(dst []byte, field otlp.Field, values []uint64) []byte {
	if len(values) == 0 {
		return dst
	}
	dst = otlp.AppendHeader(dst, field, 8*len(values))
	for _, bits := range values {
		dst = binary.LittleEndian.AppendUint64(dst, bits)
	}
	return dst
}
