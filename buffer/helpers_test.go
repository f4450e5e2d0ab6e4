package buffer

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"kafka_go/internal/logs"
	"kafka_go/internal/message"
	"kafka_go/internal/stats"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("\n got %v\nwant %v", got, want)
	}
}

func isError(t testing.TB, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("\n got error %v\nwant error %v", got, want)
	}
}

func openWith(cfg Config, files fileSystem) (*Buffer, error) {
	if cfg.Size == 0 {
		cfg.Size = 1 << 30
	}
	return open(cfg, files, stats.NewLedger(100), logs.New(0, nil))
}

func mustOpen(t testing.TB, cfg Config) *Buffer {
	t.Helper()
	b, err := openWith(cfg, osFiles{})
	check(t, err)
	t.Cleanup(func() { check(t, b.Close()) })
	return b
}

// numbered makes a set of the records from first up to end. Each value is its number, padded.
func numbered(topic string, first, end int) message.Set {
	set := message.Set{Topic: topic}
	for n := first; n < end; n++ {
		set.Add(&message.Message{Value: fmt.Appendf(nil, "%-100d", n), Partition: message.AnyPartition})
	}
	return set
}

func put(t testing.TB, b *Buffer, sets ...message.Set) *Receipt {
	t.Helper()
	receipt := b.NewReceipt()
	_, err := b.Offer(sets, time.Now(), receipt)
	check(t, err)
	return receipt
}

// visit reads a backlog from its start, and calls each with every free record.
func visit(b *Buffer, topic string, each func(block *Block, index, n int)) error {
	q := b.backlogs[topic]
	if q == nil {
		return nil
	}
	defer b.Commit()
	for q.Rewind(0); ; {
		block, err := q.Next()
		if block == nil {
			return err
		}
		index := 0
		for m := range block.All {
			if n, _ := strconv.Atoi(strings.TrimSpace(string(m.Value))); block.Free(index) {
				each(block, index, n)
			}
			index++
		}
		block.Unload()
	}
}

// deliver settles the records that wanted picks, or all if it is nil, and returns their numbers.
func deliver(t testing.TB, b *Buffer, topic string, wanted func(n int) bool) string {
	t.Helper()
	var numbers []int
	check(t, visit(b, topic, func(block *Block, index, n int) {
		if wanted == nil || wanted(n) {
			block.Take(index)
			block.Deliver(index, 1)
			numbers = append(numbers, n)
		}
	}))
	return fmt.Sprint(numbers)
}

func total(b *Buffer, counter stats.Counter) int64 { return b.ledger.Snapshot().Total(counter) }
