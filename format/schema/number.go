package schema

import (
	"math"
	"strconv"

	"github.com/tinylib/msgp/msgp"

	"kafka_go/format/byteview"
	"kafka_go/format/msgpack"
)

// The conversions take a msgpack value, and report false if it is not of their kind or if something would be lost.

// Bool takes a boolean, or the string true or false.
func Bool(value []byte) (truth, ok bool) {
	if msgpack.KindOf(value) == msgpack.Bool {
		return value[0] == 0xc3, true
	}
	text, _ := msgpack.StringOf(value)
	return string(text) == "true", string(text) == "true" || string(text) == "false"
}

// Int64 takes an integer, a float with no fraction, or a string that is an integer as JSON writes it.
func Int64(value []byte) (int64, bool) {
	if value[0] <= math.MaxInt8 {
		return int64(value[0]), true
	}
	size, negative, ok := wholeNumber(value)
	if negative {
		return -int64(size), ok && size <= 1<<63
	}
	return int64(size), ok && size < 1<<63
}

// Int32 is Int64 for 32 bits.
func Int32(value []byte) (int64, bool) {
	n, ok := Int64(value)
	return n, ok && n == int64(int32(n))
}

// Uint64 is Int64 for numbers that are not negative.
func Uint64(value []byte) (uint64, bool) {
	size, negative, ok := wholeNumber(value)
	return size, ok && !negative
}

// Uint32 is Uint64 for 32 bits.
func Uint32(value []byte) (uint64, bool) {
	n, ok := Uint64(value)
	return n, ok && n <= math.MaxUint32
}

func wholeNumber(value []byte) (size uint64, negative, ok bool) {
	switch msgpack.KindOf(value) {
	case msgpack.Uint:
		for _, b := range msgpack.Payload(value) {
			size = size<<8 | uint64(b)
		}
		return size, false, true
	case msgpack.Int:
		n, _, _ := msgp.ReadInt64Bytes(value) // It cannot fail: the kind and length are checked.
		if n < 0 {
			return -uint64(n), true, true
		}
		return uint64(n), false, true
	case msgpack.Float:
		f := msgpack.FloatOf(value)
		return uint64(math.Abs(f)), f < 0, f == math.Trunc(f) && math.Abs(f) < 1<<64
	}
	text, _ := msgpack.StringOf(value)
	number, ok := ParseDecimal(text)
	if !ok || !number.isInteger {
		return 0, false, false
	}
	for _, digit := range number.Whole {
		d := uint64(digit - '0')
		if size > (math.MaxUint64-d)/10 {
			return 0, false, false
		}
		size = size*10 + d
	}
	return size, number.Negative && size > 0, true
}

// Float64 takes a float, an integer that it holds exactly, or a string that is one of the two as JSON writes it.
func Float64(value []byte) (float64, bool) {
	f, _, ok := float(value)
	return f, ok
}

// Float32 is Float64 for 32 bits. A float is rounded to that precision, but may not become infinite or zero.
func Float32(value []byte) (float32, bool) {
	f, isInteger, ok := float(value)
	rounded := float32(f)
	if isInteger {
		return rounded, ok && float64(rounded) == f
	}
	return rounded, ok && math.IsInf(float64(rounded), 0) == math.IsInf(f, 0) && (rounded == 0) == (f == 0)
}

func float(value []byte) (f float64, isInteger, ok bool) {
	if msgpack.KindOf(value) == msgpack.Float {
		return msgpack.FloatOf(value), false, true
	}
	text, _ := msgpack.StringOf(value)
	if number, isNumber := ParseDecimal(text); isNumber && !number.isInteger {
		f, err := strconv.ParseFloat(byteview.String(text), 64)
		return f, false, err == nil && (f != 0 || number.IsZero())
	}
	size, negative, ok := wholeNumber(value)
	f = float64(size)
	ok = ok && f < 1<<64 && uint64(f) == size
	if negative {
		f = -f
	}
	return f, true, ok
}

// Decimal is a number in decimal digits: Whole.Fraction times ten to the power of Exponent.
type Decimal struct {
	Negative        bool
	Whole, Fraction []byte
	Exponent        int

	isInteger bool // It is written with no fraction and no exponent.
}

// IsZero reports whether all the digits are zeros.
func (d *Decimal) IsZero() bool {
	for i := range d.Len() {
		if d.Digit(i) != 0 {
			return false
		}
	}
	return true
}

// Len returns the number of digits.
func (d *Decimal) Len() int { return len(d.Whole) + len(d.Fraction) }

// Digit returns the value of a digit, counted from the left. Those past the end are zeros.
func (d *Decimal) Digit(i int) byte {
	switch {
	case i < len(d.Whole):
		return d.Whole[i] - '0'
	case i < d.Len():
		return d.Fraction[i-len(d.Whole)] - '0'
	default:
		return 0
	}
}

// ParseDecimal reads a number as JSON writes it. So "007" is none: as a number it would lose its zeros.
func ParseDecimal(text []byte) (d Decimal, ok bool) {
	if len(text) > 0 && text[0] == '-' {
		d.Negative, text = true, text[1:]
	}
	if d.Whole, text = cutDigits(text); len(d.Whole) == 0 || d.Whole[0] == '0' && len(d.Whole) > 1 {
		return d, false
	}
	d.isInteger = len(text) == 0
	if len(text) > 0 && text[0] == '.' {
		if d.Fraction, text = cutDigits(text[1:]); len(d.Fraction) == 0 {
			return d, false
		}
	}
	if len(text) < len("e0") || text[0] != 'e' && text[0] != 'E' {
		return d, len(text) == 0
	}
	sign := text[1]
	if text = text[1:]; sign == '-' || sign == '+' {
		text = text[1:]
	}
	const longestExponent = 4
	digits, rest := cutDigits(text)
	if d.Exponent = valueOf(digits); sign == '-' {
		d.Exponent = -d.Exponent
	}
	return d, len(digits) > 0 && len(digits) <= longestExponent && len(rest) == 0
}

func cutDigits(text []byte) (digits, rest []byte) {
	end := 0
	for end < len(text) && text[end]-'0' <= 9 {
		end++
	}
	return text[:end], text[end:]
}

func valueOf(digits []byte) (n int) {
	for _, digit := range digits {
		n = n*10 + int(digit-'0')
	}
	return n
}
