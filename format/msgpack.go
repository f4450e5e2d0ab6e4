package format

import (
	"encoding/binary"
	"unsafe"

	"github.com/tinylib/msgp/msgp"
)

// Values are read where they lie. skip checks a value's structure once, so every other
// function here trusts its input. msgp decodes the scalars.

type kind uint8

const (
	kindInvalid kind = iota
	kindNil
	kindBool
	kindInt
	kindUint
	kindFloat
	kindString
	kindBinary
	kindExt
	kindArray
	kindMap
)

// layout is what a value's first byte says about it. Its size (payload bytes, or entries)
// is fixed plus the number in the next lengthBytes bytes.
type layout struct {
	kind        kind
	lengthBytes uint8
	fixed       uint8
}

var layouts = func() (table [256]layout) {
	for c := range 256 {
		switch {
		case c <= 0x7f || c >= 0xe0:
			table[c] = layout{kind: kindInt}
		case c <= 0x8f:
			table[c] = layout{kind: kindMap, fixed: uint8(c & 0x0f)}
		case c <= 0x9f:
			table[c] = layout{kind: kindArray, fixed: uint8(c & 0x0f)}
		case c <= 0xbf:
			table[c] = layout{kind: kindString, fixed: uint8(c & 0x1f)}
		}
	}
	// An extension's payload includes its type byte.
	copy(table[0xc0:], []layout{
		{kindNil, 0, 0}, {kindInvalid, 0, 0}, {kindBool, 0, 0}, {kindBool, 0, 0},
		{kindBinary, 1, 0}, {kindBinary, 2, 0}, {kindBinary, 4, 0},
		{kindExt, 1, 1}, {kindExt, 2, 1}, {kindExt, 4, 1},
		{kindFloat, 0, 4}, {kindFloat, 0, 8},
		{kindUint, 0, 1}, {kindUint, 0, 2}, {kindUint, 0, 4}, {kindUint, 0, 8},
		{kindInt, 0, 1}, {kindInt, 0, 2}, {kindInt, 0, 4}, {kindInt, 0, 8},
		{kindExt, 0, 2}, {kindExt, 0, 3}, {kindExt, 0, 5}, {kindExt, 0, 9}, {kindExt, 0, 17},
		{kindString, 1, 0}, {kindString, 2, 0}, {kindString, 4, 0},
		{kindArray, 2, 0}, {kindArray, 4, 0}, {kindMap, 2, 0}, {kindMap, 4, 0},
	})
	return table
}()

// kindOf treats a missing value as nil.
func kindOf(value []byte) kind {
	if len(value) == 0 {
		return kindNil
	}
	return layouts[value[0]].kind
}

func isContainer(k kind) bool { return k >= kindArray }

func isText(k kind) bool { return k == kindString || k == kindBinary }

func isShortString(first byte) bool { return first&0xe0 == 0xa0 }

// hasHeader reports whether b holds the whole header of a value of kind k.
func hasHeader(b []byte, k kind) bool {
	return len(b) > 0 && layouts[b[0]].kind == k && len(b) > int(layouts[b[0]].lengthBytes)
}

// header returns the first value's size and what follows its header.
func header(b []byte) (size int, body []byte) {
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

// payload returns the bytes of a string, binary or extension.
func payload(value []byte) []byte {
	size, body := header(value)
	return body[:size]
}

// skip returns the length of the first value in b, or -1 if it is cut short or malformed.
// It counts instead of recursing, so no nesting can exhaust the stack.
func skip(b []byte) int {
	at := 0
	for pending := 1; pending > 0; pending-- {
		if uint(at) >= uint(len(b)) {
			return -1
		}
		first := b[at]
		if isShortString(first) {
			at += 1 + int(first&0x1f)
			continue
		}
		l := layouts[first]
		size := int(l.fixed)
		if l.lengthBytes > 0 {
			if at+int(l.lengthBytes) >= len(b) {
				return -1
			}
			size, _ = header(b[at:])
		}
		at += 1 + int(l.lengthBytes)
		switch l.kind {
		case kindMap:
			pending += 2 * size
		case kindArray:
			pending += size
		case kindInvalid:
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

// cut splits the first value off b.
func cut(b []byte) (value, rest []byte) {
	size := sizeOf(b)
	return b[:size], b[size:]
}

// sizeOf is skip, without the call for a short string.
func sizeOf(b []byte) int {
	if len(b) > 0x20 && b[0]&0xe0 == 0xa0 {
		return 1 + int(b[0]&0x1f)
	}
	return skip(b)
}

// scalarSizes holds the length of each scalar whose first byte tells it, and 0 for other values.
var scalarSizes = func() (sizes [256]uint8) {
	for first, l := range layouts {
		if l.lengthBytes == 0 && l.kind != kindInvalid && !isContainer(l.kind) {
			sizes[first] = 1 + l.fixed
		}
	}
	return sizes
}()

// scalarSize is skip for a scalar. It returns -1 for a container too.
func scalarSize(b []byte) int {
	if k := kindOf(b); k == kindInvalid || isContainer(k) || !hasHeader(b, k) {
		return -1
	}
	size, body := header(b)
	if size > len(body) {
		return -1
	}
	return len(b) - len(body) + size
}

// span is a range of bytes.
type span struct{ start, end int }

// spanIn locates a part that was sliced from whole.
func spanIn(whole, part []byte) span {
	start := cap(whole) - cap(part)
	return span{start, start + len(part)}
}

// stringOf returns a value's text, if it is a string or binary.
func stringOf(value []byte) ([]byte, bool) {
	if !isText(kindOf(value)) {
		return nil, false
	}
	return payload(value), true
}

// intOf returns a value as an int64, if it is an integer that fits.
func intOf(value []byte) (int64, bool) {
	if k := kindOf(value); k != kindInt && k != kindUint {
		return 0, false
	}
	n, _, err := msgp.ReadInt64Bytes(value)
	return n, err == nil
}

// floatOf returns a value of kindFloat, widened to 64 bits.
func floatOf(value []byte) float64 {
	f, _, _ := msgp.ReadFloat64Bytes(value) // cannot fail: the kind and length are checked
	return f
}

// viewBytes returns s as bytes without copying it, for calls that only read their argument.
func viewBytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// viewString returns b as a string without copying it, for calls that do not keep their argument.
func viewString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
