package byteview_test

import (
	"bytes"
	"testing"

	"kafka_go/format/byteview"
)

func TestIsASCIISeesEachByteAndNoOther(t *testing.T) {
	const room = 120
	for size := range 100 {
		for at := range room {
			text := bytes.Repeat([]byte("x"), room)
			text[at] = 0x80
			if got, want := byteview.IsASCII(text[:size]), at >= size; got != want {
				t.Fatalf("got %t, want %t for %d bytes with a high one at %d", got, want, size, at)
			}
		}
	}
}
