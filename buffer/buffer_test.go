package buffer

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"kafka_go/internal/message"
	"kafka_go/internal/stats"
)

// timedOffer returns how long Offer took, which under synctest is exact.
func timedOffer(b *Buffer, sets ...message.Set) (time.Duration, error) {
	start := time.Now()
	_, err := b.Offer(sets, start.Add(time.Second), nil)
	return time.Since(start), err
}

func TestBlockWaitsForRoomUnlessStalled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := mustOpen(t, Config{Size: 1000})
		put(t, b, numbered("a", 0, 100)) // Any chunk enters while use is below the limit.

		time.AfterFunc(300*time.Millisecond, func() { deliver(t, b, "a", nil) })
		took, err := timedOffer(b, numbered("a", 100, 200))
		check(t, err)
		equal(t, took, 300*time.Millisecond)

		took, err = timedOffer(b, numbered("a", 200, 201))
		isError(t, err, ErrFull)
		equal(t, took, time.Second)
		took, err = timedOffer(b, numbered("a", 200, 201))
		isError(t, err, ErrFull)
		equal(t, took, 0)
		if !b.Blocked() {
			t.Fatalf("got a buffer that is not blocked, want a blocked one: %+v", b.State())
		}
		equal(t, total(b, stats.Accepted), 200)
	})
}

func TestDropDiscardsAndCounts(t *testing.T) {
	b := mustOpen(t, Config{MaxEvents: 3, Drop: true})
	put(t, b, numbered("a", 0, 3))
	put(t, b, numbered("a", 3, 5))
	equal(t, deliver(t, b, "a", nil), "[0 1 2]")
	equal(t, b.ledger.Snapshot().Counts[stats.Series{Counter: stats.Dropped, Topic: "a", Reason: stats.BufferFull}], 2)
	equal(t, total(b, stats.Accepted), 5)
}

func TestStuckTopicLeavesRoomUnderDrop(t *testing.T) {
	for _, dir := range []string{"", t.TempDir()} {
		b := mustOpen(t, Config{Dir: dir, Size: 200_000, Drop: true, ManyTopics: true})
		for n := range 1000 {
			put(t, b, numbered("stuck", 0, 10), numbered("healthy", n, n+1))
			equal(t, deliver(t, b, "healthy", nil), fmt.Sprint([]int{n}))
		}
		used := b.State().Bytes
		atLeast(t, "bytes used", used, 150_001)
		atMost(t, "bytes used", used, 199_999)
	}
}

func watch(receipt *Receipt) (Outcome, time.Duration) {
	start, outcome := time.Now(), make(chan Outcome, 1)
	receipt.Watch(start.Add(time.Second), func(o Outcome) { outcome <- o })
	return <-outcome, time.Since(start)
}

func TestReceipts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		expect := func(receipt *Receipt, want Outcome, after time.Duration) {
			t.Helper()
			outcome, took := watch(receipt)
			equal(t, outcome, want)
			equal(t, took, after)
		}
		b := mustOpen(t, Config{})
		both := put(t, b, numbered("a", 0, 2), numbered("b", 0, 1))
		deliver(t, b, "b", nil)
		expect(both, Pending, time.Second)
		expect(both, Pending, 0) // The timeout stalled topic a.

		deliver(t, b, "a", func(n int) bool { return n == 0 }) // An ack ends the stall.
		time.AfterFunc(time.Millisecond, func() { b.backlogs["a"].Stall("timeout") })
		expect(both, Pending, time.Millisecond)
		deliver(t, b, "a", nil)
		expect(both, Safe, 0)

		lossy := put(t, b, numbered("a", 2, 4))
		check(t, visit(b, "a", func(at *Cursor, n int) {
			if n == 2 {
				at.Take().Discard(true)
				check(t, at.Block.Forward(numbered("dead", 2, 3)))
			}
		}))
		deliver(t, b, "a", nil)
		expect(lossy, Pending, time.Second) // It waits for the dead letter.
		deliver(t, b, "dead", nil)
		expect(lossy, Failed, 0)
	})
}

func TestIdleBacklogIsReleased(t *testing.T) {
	b := mustOpen(t, Config{})
	put(t, b, numbered("a", 0, 1))
	q := b.Reader().Arrivals()[0]
	if q.Release() {
		t.Fatal("got a release with a record pending, want none")
	}
	deliver(t, b, "a", nil)
	if !q.Release() {
		t.Fatalf("got no release, want one: %+v", b.State())
	}
	equal(t, len(b.State().Topics), 0)
}
