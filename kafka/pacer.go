package kafka

import (
	"math"
	"sync/atomic"
	"time"

	"kafka_go/buffer"
)

const (
	// paceSlack is how much unused time may be made up for, so that a late wake-up does not lower the rate.
	paceSlack = 250 * time.Millisecond
	// shortestPaceWait keeps small batches from waking the loop one by one.
	shortestPaceWait = 10 * time.Millisecond
	// roundsPerSecond is how often the topics' shares are evened out.
	roundsPerSecond = 10
	// requestOverhead is what a produce request takes beside its entries and the client id.
	requestOverhead = 26
	// smallestPacedBatch keeps a low rate from being spent on the headers of tiny batches.
	smallestPacedBatch = 16 << 10

	// A block is read again for each part that is placed, so the parts must not be small.
	usualPacedQueue, smallestPacedQueue = 1 << 20, 32 << 10
)

// pacer keeps produce requests within max_bytes_per_second, and shares that equally between the topics.
//
// A batch goes when all earlier ones are paid for, and is paid for afterwards. So no batch is too large to go, and
// the wait comes before a request's timeout starts. Topics take part in rounds: each may send until its count of
// bytes reaches the round's level, and the next round begins when none that is below the level can send.
type pacer struct {
	clock     *clock
	rate      int64 // Zero means no limit.
	paidUntil time.Time
	level     int64

	// These describe the current pass of the sender.
	holding  bool  // A batch that could go has to wait for paidUntil.
	nextTurn int64 // This is the lowest count of the topics that wait for the next round, or 0.

	// heldUntil is when batches last waited. It lies in the future while they do. Any goroutine may read it.
	heldUntil atomic.Pointer[time.Time]
}

// topicPace is the pacer's state for one topic.
type topicPace struct {
	sent int64 // It is measured against pacer.level.
	// The block at cutAt was placed only in part. Its last unread bytes are still to be looked at.
	cutAt  buffer.Position
	unread int
}

// pacedBatchBytes keeps a batch to a quarter of a second's worth, so that the rate is even and no topic waits long.
func (c *Config) pacedBatchBytes() int {
	if c.MaxBytesPerSecond == 0 {
		return c.BatchBytes
	}
	return int(min(int64(c.BatchBytes), max(c.MaxBytesPerSecond/4, min(c.MaxBytesPerSecond, smallestPacedBatch))))
}

func (pc *pacer) roundBytes() int64 { return max(pc.rate/roundsPerSecond, 1) }

// admits reports whether a partition whose next batch is ready may send it now.
func (pc *pacer) admits(p *partition) bool {
	if pc.rate == 0 {
		return true
	}
	if p.inFlight == 0 {
		p.progressAt = pc.clock.now // The time that it waited here does not make its broker slow.
	}
	if !pc.clock.reached(pc.paidUntil) {
		pc.holding = true
		return false
	}
	pace := &p.topic.pace
	pace.sent = max(pace.sent, pc.level-pc.roundBytes()) // A topic saves nothing up while it is idle.
	if pace.sent < pc.level {
		return true
	}
	if pc.nextTurn == 0 || pace.sent < pc.nextTurn {
		pc.nextTurn = max(pace.sent, 1)
	}
	return false
}

// charge pays for bytes that are sent to a topic.
func (pc *pacer) charge(t *topic, bytes int) {
	if pc.rate == 0 {
		return
	}
	t.pace.sent += int64(bytes)
	cost := time.Duration(int64(bytes) * int64(time.Second) / pc.rate)
	pc.paidUntil = latest(pc.paidUntil, pc.clock.now.Add(-paceSlack)).Add(cost)
}

// beginRound is called after each partition has had an offer. If nothing was sent and some topic waits for the
// next round, it begins that and reports so.
func (pc *pacer) beginRound(sent bool) (begun bool) {
	begun = !sent && pc.nextTurn > 0
	if begun {
		pc.level = pc.nextTurn + pc.roundBytes()
	}
	pc.nextTurn = 0
	return begun
}

// endPass has the loop wake when the waiting batches may go.
func (pc *pacer) endPass() {
	now := pc.clock.now
	if pc.holding {
		pc.clock.wakeBy(latest(pc.paidUntil, now.Add(shortestPaceWait)))
	}
	switch wasHolding := pc.lastHeld().After(now); {
	case pc.holding && !wasHolding:
		pc.heldUntil.Store(new(now.Add(math.MaxInt64 / 2)))
	case !pc.holding && wasHolding:
		pc.heldUntil.Store(new(now))
	}
	pc.holding = false
}

func (pc *pacer) lastHeld() time.Time {
	if until := pc.heldUntil.Load(); until != nil {
		return *until
	}
	return time.Time{}
}

// delays reports whether it is the pace, and not the broker, that a partition's batches wait for.
func (pc *pacer) delays(p *partition) bool {
	return pc.rate > 0 && p.inFlight == 0 && p.leader != nil && p.leader.link != nil && !p.leader.awaitsResponses()
}

// room returns how many more bytes of a backlog may be placed now. Paced batches leave slowly, so each topic has
// only a part of the window: otherwise one backlog would keep the other topics out of it.
func (pc *pacer) room(t *topic, window int) int {
	if pc.rate == 0 || t.reading == expiring {
		return math.MaxInt
	}
	share := min(int(min(max(pc.rate, usualPacedQueue), math.MaxInt32)), window/2/len(t.set.active))
	share = max(share, smallestPacedQueue)
	if fallback := t.diversion(); fallback != nil {
		t = fallback
	}
	queued := 0
	for _, p := range t.partitions {
		if !p.state.paused() {
			for _, b := range p.batches[p.inFlight:] {
				queued += b.Size()
			}
		}
	}
	if queued > share/2 {
		return 0
	}
	return share - queued
}

// cut leaves the rest of the cursor's block for the next read of the topic's backlog.
func (pace *topicPace) cut(t *topic, cursor *buffer.Cursor) {
	pace.cutAt, pace.unread = cursor.Block.Position, cursor.Remaining()
	var rest buffer.Bookmark
	rest.Add(cursor.Block)
	t.reader.ReturnTo(t.backlog, &rest)
}

// sawAlready reports whether the cursor's record comes before the cut. If that is free, it waits at a bookmark.
func (pace *topicPace) sawAlready(cursor *buffer.Cursor) bool {
	return pace.unread > 0 && cursor.Block.Position == pace.cutAt && cursor.Remaining() >= pace.unread
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
