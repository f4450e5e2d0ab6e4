package jsonenc

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

func TestNumbersAgreeWithStrconv(t *testing.T) {
	checkUint := func(n uint64) { equal(t, string(AppendUint([]byte("x"), n)), "x"+strconv.FormatUint(n, 10)) }
	checkFloat := func(f float64) {
		want := strconv.FormatFloat(f, 'f', -1, 64)
		if !strings.Contains(want, ".") {
			want += ".0"
		}
		equal(t, string(AppendFloat([]byte("x"), f)), "x"+want)
	}
	for n := range uint64(10_000) { // This tries every group of four digits, in both places.
		checkUint(n)
		checkUint(n*1e4 + 9999 - n)
	}
	random := rand.New(rand.NewPCG(1, 0))
	for i := 0; i < 30_000 && !t.Failed(); i++ {
		checkUint(random.Uint64() >> random.IntN(64))
		width := 1 + random.IntN(9)
		n := random.Uint32N(uint32(math.Pow10(width)))
		equal(t, string(AppendPadded(nil, n, width)), fmt.Sprintf("%0*d", width, n))

		if f := float64(random.Uint64()>>(8+random.IntN(56))) / math.Pow10(random.IntN(9)); f >= 1e-6 {
			checkFloat(f)
			checkFloat(-f)
			checkFloat(math.Nextafter(f, math.Inf(1)))
		}
	}
	for _, f := range []float64{0, 1e-6, 0.1 + 0.2, 999_999_999.999999, 1e9, 99_999_999.5, 1e8} {
		checkFloat(f)
	}
}

func equal(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// BenchmarkNumbers shows what the hand-written digits gain over strconv, on numbers such as logs have.
func BenchmarkNumbers(b *testing.B) {
	for _, c := range []struct {
		name  string
		write func(dst []byte, n uint32) []byte
	}{
		{"uint/own", func(dst []byte, n uint32) []byte { return AppendUint(dst, uint64(n)) }},
		{"uint/strconv", func(dst []byte, n uint32) []byte { return strconv.AppendUint(dst, uint64(n), 10) }},
		{"float/own", func(dst []byte, n uint32) []byte { return AppendFloat(dst, float64(n)/1000) }},
		{"float/strconv", func(dst []byte, n uint32) []byte {
			return strconv.AppendFloat(dst, float64(n)/1000, 'f', -1, 64)
		}},
		{"padded/own", func(dst []byte, n uint32) []byte { return AppendPadded(dst, n, 6) }},
		{"padded/strconv", func(dst []byte, n uint32) []byte {
			return append(dst, strconv.AppendUint(dst, 1e6+uint64(n), 10)[len(dst)+1:]...)
		}},
	} {
		b.Run(c.name, func(b *testing.B) {
			dst := make([]byte, 0, 64)
			for n := uint32(0); b.Loop(); n = (n + 7919) % 100_000 {
				c.write(dst, n)
			}
		})
	}
}
