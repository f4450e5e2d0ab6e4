package buffer

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"kafka_go/internal/bytepool"
	"kafka_go/internal/message"
)

func processCPU(b *testing.B) time.Duration {
	var used syscall.Rusage
	check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &used))
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}

// BenchmarkQuietNode makes one small synced Offer at a time, and delivers it before the next.
// Most of its time is spent waiting for the disk, so the figure to compare is cpu-ns/op.
func BenchmarkQuietNode(b *testing.B) {
	for _, topics := range []int{1, 5, 20} {
		b.Run(fmt.Sprint(topics, " topics"), func(b *testing.B) {
			buffer := mustOpen(b, Config{Dir: b.TempDir(), Sync: true})
			chunk, sets := make([]message.Set, topics), make([]message.Set, topics)
			for i := range chunk {
				chunk[i] = numbered(fmt.Sprint("topic-", i), 0, 200/topics)
			}
			reader := buffer.Reader()
			start := processCPU(b)
			for b.Loop() {
				for i, set := range chunk {
					set.Data = append(bytepool.Get(len(set.Data)), set.Data...)
					sets[i] = set
				}
				_, err := buffer.Offer(sets, time.Now(), nil)
				check(b, err)
				for _, q := range reader.Arrivals() {
					deliverNextBlock(b, reader, q)
				}
				reader.SaveProgress()
			}
			b.ReportMetric(float64(processCPU(b)-start)/float64(b.N), "cpu-ns/op")
		})
	}
}

// deliverNextBlock decodes no record, so that the benchmark measures the buffer alone.
func deliverNextBlock(b *testing.B, reader *Reader, q *Backlog) {
	var run Run
	_, err := reader.ReadBlock(q, func(at *Cursor) {
		run = Run{at.Block, 0, int32(at.Block.Count)}
		for i := range run.Len() {
			run.Block.take(i)
		}
	})
	check(b, err)
	reader.SaveProgress() // The writer does so once while the request is on its way.
	run.Deliver()
}
