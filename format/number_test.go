package format_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"kafka_go/format"
)

func TestNumbersAgreeWithStrconv(t *testing.T) {
	checkUint := func(n uint64) { equal(t, string(format.AppendUint([]byte("x"), n)), "x"+strconv.FormatUint(n, 10)) }
	checkFloat := func(f float64) {
		want := strconv.FormatFloat(f, 'f', -1, 64)
		if !strings.Contains(want, ".") {
			want += ".0"
		}
		equal(t, string(format.AppendFloat([]byte("x"), f)), "x"+want)
	}
	for n := range uint64(10_000) { // every group of four digits, in both places
		checkUint(n)
		checkUint(n*1e4 + 9999 - n)
	}
	random := rand.New(rand.NewPCG(1, 0))
	for i := 0; i < 30_000 && !t.Failed(); i++ {
		checkUint(random.Uint64() >> random.IntN(64))
		width := 1 + random.IntN(9)
		n := random.Uint32N(uint32(math.Pow10(width)))
		equal(t, string(format.AppendPadded(nil, n, width)), fmt.Sprintf("%0*d", width, n))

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
