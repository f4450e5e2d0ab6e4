package buffer

import (
	"errors"
	"fmt"
	"math"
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

// visit reads a backlog from its start, and calls each with a cursor at every free record, and with its number.
func visit(b *Buffer, topic string, each func(at *Cursor, n int)) error {
	q := b.backlogs[topic]
	if q == nil {
		return nil
	}
	defer b.reader.SaveProgress()
	q.rewind(0)
	for {
		found, err := b.reader.ReadBlock(q, func(at *Cursor) {
			for m := new(message.Message); at.Next(m); {
				each(at, numberOf(m.Value))
			}
		})
		if !found {
			return err
		}
	}
}

func numberOf(value []byte) int {
	n, _ := strconv.Atoi(strings.TrimSpace(string(value)))
	return n
}

// takeAll takes a topic's free records, each as a run of its own.
func takeAll(t testing.TB, b *Buffer, topic string) (taken []Run) {
	t.Helper()
	check(t, visit(b, topic, func(at *Cursor, _ int) { taken = append(taken, at.Take()) }))
	return taken
}

// takeRest takes what is left of a block whose records are all free and alike.
func takeRest(at *Cursor) Run {
	at.Next(new(message.Message))
	run, likeness := at.Take(), at.Likeness()
	for more := true; more; {
		_, more = at.TakeAlike(&run, &likeness, math.MaxInt)
	}
	return run
}

// deliver settles the records that wanted picks, or all if it is nil, and returns their numbers.
func deliver(t testing.TB, b *Buffer, topic string, wanted func(n int) bool) string {
	t.Helper()
	var numbers []int
	check(t, visit(b, topic, func(at *Cursor, n int) {
		if wanted == nil || wanted(n) {
			at.Take().Deliver()
			numbers = append(numbers, n)
		}
	}))
	return fmt.Sprint(numbers)
}

func total(b *Buffer, counter stats.Counter) int64 { return b.ledger.Snapshot().Total(counter) }
