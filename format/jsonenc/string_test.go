package jsonenc

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestOneUnusualByteAnywhereInLongText(t *testing.T) {
	for _, size := range []int{minBlock - 1, minBlock, minBlock + 1, minBlock + 31, maxBlock + minBlock + 7} {
		for _, unusual := range []byte{0, '\n', 0x1f, '"', '\\', 0x7f, 0x80, 0x9f, 0xa0, 0xff} {
			for at := range size {
				text := []byte(strings.Repeat("x", size))
				text[at] = unusual
				written, want := AppendString(nil, text), strings.ToValidUTF8(string(text), "\uFFFD")
				var got string
				// The decoder would itself repair a byte that is not UTF-8.
				isUTF8 := strings.ToValidUTF8(string(written), "") == string(written)
				if err := json.Unmarshal(written, &got); err != nil || got != want || !isUTF8 {
					t.Fatalf("got %q (%v), want the JSON for %q", written, err, want)
				}
			}
		}
	}
}
