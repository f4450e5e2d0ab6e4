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

	// overshootBytes is how far past its size a buffer may go when stalled topics have filled it. One
	// chunk can be larger than the room that shares keep free, and must not shut the others out.
	overshootBytes = 8 << 20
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
	if err := b.store(sets[:fitting], receipt, fromOutside); err != nil {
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
		return !b.fills(b.use) || b.mayOvershoot() && b.fills(b.stalledUse())
	}
	return !b.fills(b.use) && b.withinShare(q, more) || q.wantsProof && b.mayOvershoot()
}

// fills reports whether so much use leaves no room.
func (b *Buffer) fills(use usage) bool {
	return use.bytes >= b.cfg.Size || b.cfg.MaxEvents > 0 && use.events >= b.cfg.MaxEvents
}

// mayOvershoot counts from what an earlier run left, so that a restart with corrected settings always may.
func (b *Buffer) mayOvershoot() bool {
	return b.use.events > 0 && b.use.bytes < max(b.cfg.Size, b.inherited)+overshootBytes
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

// Blocked reports that Offer would return ErrFull at once, so that a chunk is not worth formatting.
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

// source says where the records of a write come from.
type source uint8

const (
	fromOutside source = iota
	fromBuffer         // They are moved, so they are counted against the limits already.
)

// force adds a set whatever the limits say, for records that are counted against them already.
// On disk it may use the reserve, and the caller logs a failure.
func (b *Buffer) force(set message.Set, receipt *Receipt) error {
	b.putMu.Lock()
	defer b.putMu.Unlock()
	return b.store([]message.Set{set}, receipt, fromBuffer)
}

// store writes all the sets or none, then shows them to the writer. The caller holds putMu.
func (b *Buffer) store(sets []message.Set, receipt *Receipt, from source) error {
	queues := make([]*Backlog, len(sets))
	b.mu.Lock()
	for i := range sets {
		queues[i] = b.backlog(sets[i].Topic)
	}
	b.mu.Unlock()

	if err := b.stage(queues, sets, from); err != nil {
		return err
	}

	b.mu.Lock()
	defer b.mu.Unlock()
	for i, q := range queues {
		position, cost := q.store.commit()
		q.account(cost, int64(sets[i].Count))
		if receipt != nil {
			receipt.await(q, position)
		}
		q.wantsProof = false
		q.announce()
		b.ledger.Add(stats.Accepted, q.Topic, "", sets[i].Count)
	}
	return nil
}

// stage prepares one block in each queue, or none. The caller holds putMu, and not mu.
func (b *Buffer) stage(queues []*Backlog, sets []message.Set, from source) error {
	if b.disk == nil {
		return stageEach(queues, sets) // Memory cannot fail.
	}
	_, used := b.Pending()
	return b.disk.stage(queues, sets, from, b.cfg.Size-used)
}
