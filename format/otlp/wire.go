package otlp

import (
	"encoding/binary"
	"math/bits"

	"google.golang.org/protobuf/encoding/protowire"
)

// Field is the number of a protobuf field.
type Field = protowire.Number

// The three signals have these fields in common.
const (
	// RequestResources is in an export request: resource_logs, resource_metrics or resource_spans.
	RequestResources Field = 1
	// ResourceField is in one of those, and so is ResourceScopes: scope_logs, scope_metrics or scope_spans.
	ResourceField, ResourceScopes Field = 1, 2
	// ScopeField is in one of those, and so is ScopeItems: log_records, metrics or spans.
	ScopeField, ScopeItems Field = 1, 2
	// SchemaURL is beside ResourceField, and beside ScopeField.
	SchemaURL Field = 3
)

// MostFraming is the most bytes that an embedded message takes beside its content.
const MostFraming = 1 + binary.MaxVarintLen32

// oneByteField is the first field whose tag takes a second byte.
const oneByteField = 16

func bytesTag(field Field) byte { return byte(field)<<3 | byte(protowire.BytesType) }

func appendTag(dst []byte, field Field, wireType protowire.Type) []byte {
	return binary.AppendUvarint(dst, uint64(field)<<3|uint64(wireType))
}

// Begin starts an embedded message. The caller appends its content, and then passes start to End.
func Begin(dst []byte, field Field) (out []byte, start int) {
	dst = append(appendTag(dst, field, protowire.BytesType), 0)
	return dst, len(dst)
}

// End gives an embedded message its length.
func End(dst []byte, start int) []byte {
	if len(dst)-start >= oneByteLength {
		return endLong(dst, start)
	}
	dst[start-1] = byte(len(dst) - start)
	return dst
}

// endLong moves the content up, since Begin left one byte for its length.
func endLong(dst []byte, start int) []byte {
	var length [binary.MaxVarintLen64]byte
	width := binary.PutUvarint(length[:], uint64(len(dst)-start))
	dst = append(dst, length[1:width]...)
	copy(dst[start-1+width:], dst[start:])
	copy(dst[start-1:], length[:width])
	return dst
}

// AppendHeader starts an embedded message whose size is known.
func AppendHeader(dst []byte, field Field, size int) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(dst, uint64(field)<<3|uint64(protowire.BytesType)), uint64(size))
}

// EmbeddedSize returns the bytes that AppendHeader and the content take together, for a field below 16.
func EmbeddedSize(size int) int { return 1 + (bits.Len(uint(size)|1)+6)/7 + size }

// AppendBytes appends a bytes field, unless it is empty.
func AppendBytes(dst []byte, field Field, data []byte) []byte {
	if len(data) == 0 {
		return dst
	}
	return appendText(AppendHeader(dst, field, len(data)), data)
}

// AppendString appends a string field, unless it is empty. Each byte that is not UTF-8 becomes U+FFFD.
func AppendString(dst []byte, field Field, text []byte) []byte {
	return AppendBytes(dst, field, validText(text))
}

// AppendVarint appends an integer, enum or bool field, unless it is zero.
func AppendVarint(dst []byte, field Field, n uint64) []byte {
	if n == 0 {
		return dst
	}
	return binary.AppendUvarint(appendTag(dst, field, protowire.VarintType), n)
}

// AppendFixed64 appends a fixed64 field, unless it is zero.
func AppendFixed64(dst []byte, field Field, n uint64) []byte {
	if n == 0 {
		return dst
	}
	return binary.LittleEndian.AppendUint64(appendTag(dst, field, protowire.Fixed64Type), n)
}

// AppendFixed32 appends a fixed32 field, unless it is zero.
func AppendFixed32(dst []byte, field Field, n uint32) []byte {
	if n == 0 {
		return dst
	}
	return binary.LittleEndian.AppendUint32(appendTag(dst, field, protowire.Fixed32Type), n)
}
