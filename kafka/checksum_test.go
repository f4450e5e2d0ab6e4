package kafka

import (
	"hash/crc32"
	"math/rand/v2"
	"testing"
)

func TestRunningSumGivesThePlainChecksum(t *testing.T) {
	source := rand.NewChaCha8([32]byte{})
	random, data := rand.New(source), make([]byte, 1<<22)
	_, _ = source.Read(data)
	for range 300 {
		all := data[:40+random.IntN(1<<random.IntN(22))]
		header, text := all[:40], all[40:]
		var running runningSum
		for range random.IntN(4) {
			running.catchUp(text[:running.covered+random.IntN(len(text)-running.covered+1)])
		}
		if got, want := running.after(header, text), crc32.Checksum(all, castagnoli); got != want {
			t.Fatalf("%d of %d bytes summed ahead: got %08x, want %08x", running.covered, len(text), got, want)
		}
	}
}
