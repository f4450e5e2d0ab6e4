// Package msgpack reads msgpack values where they lie, without decoding them into Go values.
//
// Skip checks a value's structure once, so the other functions trust their input. msgp decodes the scalars.
package msgpack

import (
	"encoding/binary"
	"math"

	"github.com/tinylib/msgp/msgp"
)

// MaxDepth is how many maps and arrays may nest, the record itself included.
const MaxDepth = 128

// Kind is the type of a value.
type Kind uint8

// These are the kinds. The containers come last.
const (
	Invalid Kind = iota
	Nil
	Bool
	Int
	Uint
	Float
	String
	Binary
	Ext
	Array
	Map
)

// layout is what a value's first byte says about it. Its size (payload bytes, or entries)
// is fixed plus the number in the next lengthBytes bytes.
type layout struct {
	of          Kind
	lengthBytes uint8
	fixed       uint8
}

var layouts = func() (table [256]layout) {
	for c := range 256 {
		switch {
		case c <= 0x7f || c >= 0xe0:
			table[c] = layout{of: Int}
		case c <= 0x8f:
			table[c] = layout{of: Map, fixed: uint8(c & 0x0f)}
		case c <= 0x9f:
			table[c] = layout{of: Array, fixed: uint8(c & 0x0f)}
		case c <= 0xbf:
			table[c] = layout{of: String, fixed: uint8(c & 0x1f)}
		}
	}
	// An extension's payload includes its type byte.
	copy(table[0xc0:], []layout{
		{Nil, 0, 0}, {Invalid, 0, 0}, {Bool, 0, 0}, {Bool, 0, 0},
		{Binary, 1, 0}, {Binary, 2, 0}, {Binary, 4, 0},
		{Ext, 1, 1}, {Ext, 2, 1}, {Ext, 4, 1},
		{Float, 0, 4}, {Float, 0, 8},
		{Uint, 0, 1}, {Uint, 0, 2}, {Uint, 0, 4}, {Uint, 0, 8},
		{Int, 0, 1}, {Int, 0, 2}, {Int, 0, 4}, {Int, 0, 8},
		{Ext, 0, 2}, {Ext, 0, 3}, {Ext, 0, 5}, {Ext, 0, 9}, {Ext, 0, 17},
		{String, 1, 0}, {String, 2, 0}, {String, 4, 0},
		{Array, 2, 0}, {Array, 4, 0}, {Map, 2, 0}, {Map, 4, 0},
	})
	return table
}()

// KindOf returns the kind of the first value. It treats a missing value as nil.
func KindOf(value []byte) Kind {
	if len(value) == 0 {
		return Nil
	}
	return layouts[value[0]].of
}

// IsContainer reports whether k is Array or Map.
func IsContainer(k Kind) bool { return k >= Array }

// IsText reports whether k is String or Binary.
func IsText(k Kind) bool { return k == String || k == Binary }

// String8 is the first byte of a string whose length is in its second. Most lines are such strings.
const String8 = 0xd9

// IsShortString reports whether a value is a string whose length is in the low five bits of its first byte.
func IsShortString(first byte) bool { return first&0xe0 == 0xa0 }

// HasHeader reports whether b holds the whole header of a value of kind k.
func HasHeader(b []byte, k Kind) bool {
	return len(b) > 0 && layouts[b[0]].of == k && len(b) > int(layouts[b[0]].lengthBytes)
}

// Header returns the first value's size and what follows its header.
func Header(b []byte) (size int, body []byte) {
	l := layouts[b[0]]
	size = int(l.fixed)
	switch l.lengthBytes {
	case 1:
		size += int(b[1])
	case 2:
		size += int(binary.BigEndian.Uint16(b[1:]))
	case 4:
		size += int(binary.BigEndian.Uint32(b[1:]))
	}
	return size, b[1+l.lengthBytes:]
}

// Payload returns the bytes of a string, binary or extension.
func Payload(value []byte) []byte {
	size, body := Header(value)
	return body[:size]
}

// Skip returns the length of the first value in b, or -1 if it is cut short or malformed.
// It counts instead of recursing, so no nesting can exhaust the stack.
func Skip(b []byte) int {
	at := 0
	for pending := 1; pending > 0; pending-- {
		if uint(at) >= uint(len(b)) {
			return -1
		}
		first := b[at]
		if IsShortString(first) {
			at += 1 + int(first&0x1f)
			continue
		}
		l := layouts[first]
		size := int(l.fixed)
		if l.lengthBytes > 0 {
			if at+int(l.lengthBytes) >= len(b) {
				return -1
			}
			size, _ = Header(b[at:])
		}
		at += 1 + int(l.lengthBytes)
		switch l.of {
		case Map:
			pending += 2 * size
		case Array:
			pending += size
		case Invalid:
			return -1
		default:
			at += size
		}
		if pending-1 > len(b)-at {
			return -1
		}
	}
	if at > len(b) {
		return -1
	}
	return at
}

// Cut splits the first value off b.
func Cut(b []byte) (value, rest []byte) {
	size := SizeOf(b)
	return b[:size], b[size:]
}

// SizeOf is Skip, without the call for a short string.
func SizeOf(b []byte) int {
	if len(b) > 0x20 && b[0]&0xe0 == 0xa0 {
		return 1 + int(b[0]&0x1f)
	}
	return Skip(b)
}

// scalarSizes holds the length of each scalar whose first byte tells it, and 0 for other values.
var scalarSizes = func() (sizes [256]uint8) {
	for first, l := range layouts {
		if l.lengthBytes == 0 && l.of != Invalid && !IsContainer(l.of) {
			sizes[first] = 1 + l.fixed
		}
	}
	return sizes
}()

// FixedScalarSize returns the length of a scalar if its first byte tells it, and otherwise 0.
func FixedScalarSize(first byte) int { return int(scalarSizes[first]) }

// ScalarSize is Skip for a scalar. It returns -1 for a container too.
func ScalarSize(b []byte) int {
	if len(b) > 2+math.MaxUint8 && b[0] == String8 {
		return 2 + int(b[1])
	}
	if k := KindOf(b); k == Invalid || IsContainer(k) || !HasHeader(b, k) {
		return -1
	}
	size, body := Header(b)
	if size > len(body) {
		return -1
	}
	return len(b) - len(body) + size
}

// StringOf returns a value's text, if it is a string or binary.
func StringOf(value []byte) ([]byte, bool) {
	switch {
	case len(value) > 2 && value[0] == String8:
		return value[2:][:value[1]], true
	case !IsText(KindOf(value)):
		return nil, false
	default:
		return Payload(value), true
	}
}

// IntOf returns a value as an int64, if it is an integer that fits.
func IntOf(value []byte) (int64, bool) {
	if k := KindOf(value); k != Int && k != Uint {
		return 0, false
	}
	n, _, err := msgp.ReadInt64Bytes(value)
	return n, err == nil
}

// UintOf returns a value as a uint64, if it is an integer that is not negative.
func UintOf(value []byte) (uint64, bool) {
	if k := KindOf(value); k != Int && k != Uint {
		return 0, false
	}
	n, _, err := msgp.ReadUint64Bytes(value)
	return n, err == nil
}

// WholeNumberOf is IntOf that also takes a float with no fraction, as a Lua filter may give.
func WholeNumberOf(value []byte) (int64, bool) {
	if KindOf(value) != Float {
		return IntOf(value)
	}
	f := FloatOf(value)
	return int64(f), float64(int64(f)) == f
}

// FloatOf returns a value of Float, widened to 64 bits.
func FloatOf(value []byte) float64 {
	f, _, _ := msgp.ReadFloat64Bytes(value) // It cannot fail: the kind and length are checked.
	return f
}
