package jsonenc

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"
)

// Most numbers in logs are short, and for those strconv's generality costs more than the digits.

const (
	wordOfDigits = 100_000_000
	zeroDigits   = '0' * eachByte
)

// digitsOf returns the eight decimal digits of n, the first in the lowest byte, as values from 0 to 9.
// It halves the digits three times, dividing every part at once by multiplying.
func digitsOf(n uint32) uint64 {
	fours := uint64(n/1e4) | uint64(n%1e4)<<32
	hundreds := fours * 10486 >> 20 & 0x7f_0000007f
	twos := hundreds | (fours-100*hundreds)<<16
	tens := twos * 103 >> 10 & 0x000f_000f_000f_000f
	return tens | (twos-10*tens)<<8
}

// appendDigits appends the first count bytes of digits as text.
func appendDigits(dst []byte, digits uint64, count int) []byte {
	return binary.LittleEndian.AppendUint64(dst, digits|zeroDigits)[:len(dst)+count]
}

// AppendPadded appends n with leading zeros, to a width of at most 9 that it fits in.
func AppendPadded(dst []byte, n uint32, width int) []byte {
	if width > word {
		dst, n, width = append(dst, byte('0'+n/wordOfDigits)), n%wordOfDigits, word
	}
	return appendDigits(dst, digitsOf(n)>>(8*(word-width)&63), width)
}

// AppendInt appends n in decimal.
func AppendInt(dst []byte, n int64) []byte {
	if n < 0 {
		return AppendUint(append(dst, '-'), -uint64(n))
	}
	return AppendUint(dst, uint64(n))
}

// AppendUint appends n in decimal.
func AppendUint(dst []byte, n uint64) []byte {
	if n >= wordOfDigits {
		return appendDigits(AppendUint(dst, n/wordOfDigits), digitsOf(uint32(n%wordOfDigits)), word)
	}
	digits := digitsOf(uint32(n))
	zeros := bits.TrailingZeros64(digits|1<<56) / 8
	return appendDigits(dst, digits>>(8*zeros&63), word-zeros)
}

// AppendFloat appends the shortest number that reads as the float f, or null if f is not finite.
func AppendFloat(dst []byte, f float64) []byte {
	// No two decimals of up to 15 digits give the same float, so one that gives f is the shortest.
	if millionths := uint64(f*1e6 + 0.5); f > 0 && f < 1e9 && float64(millionths)/1e6 == f {
		decimals := digitsOf(uint32(millionths%1e6)) >> 16
		return appendDigits(append(AppendUint(dst, millionths/1e6), '.'), decimals, (bits.Len64(decimals|1)+7)/8)
	}
	switch size := math.Abs(f); {
	case math.IsNaN(f) || math.IsInf(f, 0):
		return append(dst, "null"...)
	case size != 0 && (size < 1e-6 || size >= 1e21):
		return strconv.AppendFloat(dst, f, 'e', -1, 64)
	}
	start := len(dst)
	dst = strconv.AppendFloat(dst, f, 'f', -1, 64)
	if bytes.IndexByte(dst[start:], '.') < 0 {
		dst = append(dst, ".0"...)
	}
	return dst
}
