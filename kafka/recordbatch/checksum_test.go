package recordbatch

import (
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"testing"
	"time"

	"kafka_go/internal/message"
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

// BenchmarkChecksum fills eight batches before it completes any, as a busy writer does.
// Without ChecksumAhead, nothing is joined: the records are summed after the header, in one go.
func BenchmarkChecksum(b *testing.B) {
	const batchSize = 1_000_000
	m := &message.Message{Value: make([]byte, 800)}
	for _, ahead := range []bool{true, false} {
		b.Run(fmt.Sprint("ahead=", ahead), func(b *testing.B) {
			var batches [8]Batch
			b.SetBytes(int64(len(batches) * batchSize))
			for b.Loop() {
				for i := range batches {
					batch := &batches[i]
					*batch = New(batchSize)
					for batch.Size()+m.Size() < batchSize {
						batch.Add(m, false)
						if ahead {
							batch.ChecksumAhead()
						}
					}
				}
				for i := range batches {
					batches[i].Close(nil)
					batches[i].SetProducer(NoProducer, NoSequence, time.Now())
					batches[i].Recycle()
				}
			}
		})
	}
}
