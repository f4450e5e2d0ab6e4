package buffer

import (
	"slices"
	"time"

	"kafka_go/internal/message"
)

// shareRatio keeps room for every topic under the drop policy: a topic may hold at most this
// many times what is free. One that is stuck stops at eight ninths of the buffer.
const shareRatio = 8

// admit stores the sets as soon as there is room. It gives up at deadline, or at once if
// the policy is to drop or no room is on its way.
func (b *Buffer) admit(sets []message.Set, deadline time.Time, receipt *Receipt) error {
	for {
		room, err := b.tryAdmit(sets, receipt)
		if room == nil {
			return err
		}
		select {
		case <-room:
		case <-time.After(time.Until(deadline)):
			b.stallAll()
			return ErrFull
		}
	}
}

// tryAdmit returns a channel if waiting on it may help.
func (b *Buffer) tryAdmit(sets []message.Set, receipt *Receipt) (<-chan struct{}, error) {
	b.putMu.Lock()
	defer b.putMu.Unlock()
	room, admitted, err := b.findRoom(sets)
	if err != nil {
		return room, err
	}
	if err := b.store(sets[:admitted], receipt); err != nil {
		return nil, err
	}
	b.drop(sets[admitted:])
	return nil, nil
}

// findRoom moves the sets that may enter to the front, and returns how many those are.
func (b *Buffer) findRoom(sets []message.Set) (room <-chan struct{}, admitted int, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.full() {
		forStalled := slices.ContainsFunc(sets, func(set message.Set) bool {
			q := b.backlogs[set.Topic]
			return q != nil && q.stalled
		})
		if b.cfg.Drop || forStalled || !b.draining() {
			return nil, 0, ErrFull
		}
		if b.room == nil {
			b.room = make(chan struct{})
		}
		return b.room, 0, ErrFull
	}
	for i := range sets {
		if !b.cfg.Drop || !b.cfg.ManyTopics || b.withinShare(&sets[i]) {
			sets[admitted], sets[i] = sets[i], sets[admitted]
			admitted++
		}
	}
	return nil, admitted, nil
}

func (b *Buffer) full() bool {
	return b.use.bytes+b.disk.keptBytes() >= b.cfg.Size || b.cfg.MaxEvents > 0 && b.use.events >= b.cfg.MaxEvents
}

// draining reports whether some backlog is still being delivered, and so will free room.
func (b *Buffer) draining() bool {
	for _, q := range b.backlogs {
		if q.use.events > 0 && !q.stalled {
			return true
		}
	}
	return false
}

func (b *Buffer) withinShare(set *message.Set) bool {
	q := b.backlogs[set.Topic]
	if q == nil || q.use.events == 0 {
		return true
	}
	within := func(own, all, more, limit int64) bool { return (own+more)/shareRatio <= limit-all-more }
	return within(q.use.bytes, b.use.bytes+b.disk.keptBytes(), int64(cap(set.Data)), b.cfg.Size) &&
		(b.cfg.MaxEvents == 0 || within(q.use.events, b.use.events, int64(set.Count), b.cfg.MaxEvents))
}

// Blocked reports that Put would return ErrFull at once, so that a chunk is not worth formatting.
func (b *Buffer) Blocked() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return !b.cfg.Drop && b.full() && !b.draining()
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
