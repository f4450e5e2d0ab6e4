package buffer

import (
	"slices"
	"time"

	"kafka_go/internal/message"
	"kafka_go/internal/stats"
)

const (
	// shareRatio keeps room for every topic: a topic may hold at most this many times what is
	// free. One that is stuck stops at eight ninths of the buffer.
	shareRatio = 8

	// spareBytes is how far past its size a buffer may go when stalled topics have filled it. One
	// chunk can be larger than the room that shares keep free, and must not shut the others out.
	spareBytes = 8 << 20
)

// Offer stores a chunk's sets, each as soon as its topic has room, and takes over their data. The
// receipt, which may be nil, follows their records.
//
// Sets that find no room by deadline, or that the disk does not take, are dropped if that is the
// policy. Otherwise they are returned, with ErrFull or the disk's error, and stay the caller's.
func (b *Buffer) Offer(sets []message.Set, deadline time.Time, receipt *Receipt) (leftOut []message.Set, err error) {
	leftOut, err = b.admit(sets, deadline, receipt)
	if b.cfg.Drop {
		b.drop(leftOut)
		return nil, nil
	}
	return leftOut, err
}

func (b *Buffer) admit(sets []message.Set, deadline time.Time, receipt *Receipt) ([]message.Set, error) {
	for {
		leftOut, room, err := b.storeWhatFits(sets, receipt)
		switch {
		case err != nil || len(leftOut) == 0:
			return leftOut, err
		case room == nil:
			return leftOut, ErrFull
		}
		select {
		case <-room:
			sets = leftOut
		case <-time.After(time.Until(deadline)):
			b.stallAll()
			return leftOut, ErrFull
		}
	}
}

// storeWhatFits returns the other sets, and a channel if waiting on it may bring room for them.
func (b *Buffer) storeWhatFits(sets []message.Set, receipt *Receipt) ([]message.Set, <-chan struct{}, error) {
	b.putMu.Lock()
	defer b.putMu.Unlock()
	fitting, room := b.findRoom(sets)
	if fitting == 0 {
		return sets, room, nil
	}
	if err := b.store(sets[:fitting], receipt); err != nil {
		return sets, nil, err
	}
	return sets[fitting:], room, nil
}

// findRoom moves the sets that may enter to the front, and returns how many those are.
func (b *Buffer) findRoom(sets []message.Set) (fitting int, room <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for i := range sets {
		b.lastTopic = sets[i].Topic
		if b.hasRoom(sets[i].Topic, usage{int64(cap(sets[i].Data)), int64(sets[i].Count)}) {
			sets[fitting], sets[i] = sets[i], sets[fitting]
			fitting++
		}
	}
	someoneCanWait := slices.ContainsFunc(sets[fitting:], func(set message.Set) bool {
		q := b.backlogs[set.Topic]
		return q == nil || !q.stalled
	})
	if b.cfg.Drop || !someoneCanWait || fitting == 0 && !b.draining() {
		return fitting, nil
	}
	if b.room == nil {
		b.room = make(chan struct{})
	}
	return fitting, b.room
}

// hasRoom reports whether a topic may add more. The caller holds mu.
func (b *Buffer) hasRoom(topic string, more usage) bool {
	q := b.backlogs[topic]
	if q == nil || q.use.events == 0 {
		return !b.fills(b.use) || b.hasSpare() && b.fills(b.stalledUse())
	}
	return !b.fills(b.use) && b.withinShare(q, more) || q.wantsProof && b.hasSpare()
}

// fills reports whether so much use leaves no room.
func (b *Buffer) fills(use usage) bool {
	return use.bytes >= b.cfg.Size || b.cfg.MaxEvents > 0 && use.events >= b.cfg.MaxEvents
}

// hasSpare counts from what an earlier run left, so that a restart with corrected settings always has some.
func (b *Buffer) hasSpare() bool {
	return b.use.events > 0 && b.use.bytes < max(b.cfg.Size, b.inherited)+spareBytes
}

func (b *Buffer) stalledUse() (use usage) {
	for _, q := range b.backlogs {
		if q.stalled {
			use.bytes += q.use.bytes
			use.events += q.use.events
		}
	}
	return use
}

// draining reports whether some backlog is still being delivered, and so will free room.
func (b *Buffer) draining() bool { return b.stalledUse().events < b.use.events }

func (b *Buffer) withinShare(q *Backlog, more usage) bool {
	if !b.cfg.ManyTopics {
		return true
	}
	within := func(own, all, more, limit int64) bool { return (own+more)/shareRatio <= limit-all-more }
	return within(q.use.bytes, b.use.bytes, more.bytes, b.cfg.Size) &&
		(b.cfg.MaxEvents == 0 || within(q.use.events, b.use.events, more.events, b.cfg.MaxEvents))
}

// Blocked reports that Put would return ErrFull at once, so that a chunk is not worth formatting.
func (b *Buffer) Blocked() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	// No topic is named "", so it stands for one that has no backlog.
	likelyTopic := b.lastTopic
	if b.cfg.ManyTopics {
		likelyTopic = ""
	}
	return !b.cfg.Drop && !b.hasRoom(likelyTopic, usage{}) && !b.draining()
}

func (b *Buffer) drop(sets []message.Set) {
	for _, set := range sets {
		b.ledger.Add(stats.Accepted, set.Topic, "", set.Count)
		b.ledger.Add(stats.Dropped, set.Topic, stats.BufferFull, set.Count)
		b.log.Warnf("the buffer has no room for topic %s, and buffer_policy is drop: "+
			"its new records are being discarded", set.Topic)
	}
	message.Recycle(sets)
}

func (b *Buffer) stallAll() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, q := range b.backlogs {
		if q.use.events > 0 {
			q.stall()
		}
	}
}

// signalRoom wakes those who wait for room. The caller holds mu.
func (b *Buffer) signalRoom() {
	if b.room != nil {
		close(b.room)
		b.room = nil
	}
}
