package avro

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"

	library "github.com/twmb/avro"

	"kafka_go/format/jsonenc"
	"kafka_go/format/msgpack"
	"kafka_go/format/schema"
)

// decimal is a number times ten to the power of scale, as a big-endian integer in two's complement.
type decimal struct {
	precision, scale int
	size             int  // It is 0 unless the type is a fixed.
	ownScale         bool // Each value has its own scale, after the integer. This is big-decimal.
}

// mostDigits bounds the work for one number, which grows with the square of its digits, and its padding.
const mostDigits = 1000

func newDecimal(node *library.SchemaNode) *decimal {
	if node.LogicalType == "big-decimal" {
		return &decimal{precision: mostDigits, ownScale: true}
	}
	return &decimal{precision: min(node.Precision, mostDigits), scale: node.Scale, size: node.Size}
}

func (d *decimal) wants() string {
	if d.ownScale {
		return fmt.Sprintf("a number of up to %d digits", d.precision)
	}
	return fmt.Sprintf("a number of up to %d digits, %d of them after the point", d.precision, d.scale)
}

func (d *decimal) write(dst, value []byte) ([]byte, bool) {
	start := len(dst)
	// A number's text is made past the end of the output, and the result is then moved over it.
	text, _ := msgpack.StringOf(value)
	switch msgpack.KindOf(value) {
	case msgpack.Int, msgpack.Uint:
		dst = jsonenc.AppendScalar(dst, value)
		text = dst[start:]
	case msgpack.Float:
		bits := 8 * len(msgpack.Payload(value))
		dst = strconv.AppendFloat(dst, msgpack.FloatOf(value), 'f', -1, bits)
		text = dst[start:]
	}
	number, ok := schema.ParseDecimal(text)
	scale := d.scale
	if d.ownScale {
		scale = len(number.Fraction) - number.Exponent
	}
	integerAt := len(dst)
	if ok {
		dst, ok = d.appendInteger(dst, &number, scale)
	}
	if !ok {
		return dst, false
	}
	integer, resultAt := dst[integerAt:], len(dst)
	if d.size == 0 {
		dst = binary.AppendVarint(dst, int64(len(integer)))
	}
	if dst = append(dst, integer...); d.ownScale {
		dst = binary.AppendVarint(dst, int64(scale))
		inner := dst[resultAt:]
		resultAt = len(dst)
		dst = append(binary.AppendVarint(dst, int64(len(inner))), inner...)
	}
	return append(dst[:start], dst[resultAt:]...), true
}

// appendInteger appends the scaled number. It reports false if that has a fraction, or too many digits.
func (d *decimal) appendInteger(dst []byte, number *schema.Decimal, scale int) ([]byte, bool) {
	first, end := 0, len(number.Whole)+number.Exponent+scale
	for first < number.Len() && number.Digit(first) == 0 {
		first++
	}
	if first == number.Len() {
		end = first
	}
	for i := max(end, 0); i < number.Len(); i++ {
		if number.Digit(i) != 0 {
			return dst, false
		}
	}
	if end-first > d.precision || d.size > mostDigits {
		return dst, false
	}
	// The integer is built with its lowest byte first.
	start := len(dst)
	dst = append(dst, 0)
	for i := first; i < end; i++ {
		carry := uint(number.Digit(i))
		for at := start; at < len(dst); at++ {
			carry += 10 * uint(dst[at])
			dst[at], carry = byte(carry), carry>>8
		}
		if carry > 0 {
			dst = append(dst, byte(carry))
		}
	}
	sign := byte(0)
	if number.Negative && end > first {
		sign = 0xff
		negate(dst[start:])
	}
	for dst[len(dst)-1]>>7 != sign>>7 || len(dst)-start < d.size {
		dst = append(dst, sign)
	}
	slices.Reverse(dst[start:])
	return dst, true
}

func negate(lowestFirst []byte) {
	carry := uint(1)
	for i, b := range lowestFirst {
		carry += uint(^b)
		lowestFirst[i], carry = byte(carry), carry>>8
	}
}
