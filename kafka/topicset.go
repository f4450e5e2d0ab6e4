package kafka

import (
	"slices"

	"kafka_go/buffer"
)

// topicSet is the topics in use, with lists of those that need work, so that a pass costs nothing for the others.
type topicSet struct {
	*shared
	byName map[string]*topic
	active []*topic     // These may have something to read or retry.
	busy   []*partition // These are paused, or have batches.
	turn   int          // It rotates who goes first, in both lists.
}

// use returns a topic's state, adding it if need be, and keeps it from being forgotten.
func (s *topicSet) use(name string) *topic {
	t := s.byName[name]
	if t == nil {
		t = &topic{
			shared: s.shared, set: s, name: name, backlog: s.buffer.Backlog(name),
			wantsMetadata: true, limits: noLimits,
		}
		s.byName[name] = t
	}
	t.usedAt = s.clock.now
	return t
}

// sourceOf returns the topic whose backlog has the block. Only a diverted record is sent to another.
func (s *topicSet) sourceOf(block *buffer.Block) *topic { return s.byName[block.Topic] }

func (s *topicSet) collectArrivals() {
	for _, backlog := range s.reader.Arrivals() {
		t := s.use(backlog.Topic)
		onBlocksToRead.apply(&t.reading)
		s.markActive(t)
	}
}

func (s *topicSet) markActive(t *topic) {
	if !t.listedActive {
		t.listedActive, s.active = true, append(s.active, t)
	}
}

func (s *topicSet) pruneActive() {
	s.active = slices.DeleteFunc(s.active, func(t *topic) bool {
		t.listedActive = t.reading == expiring || t.reading == behind && (t.open() || t.overdue()) ||
			t.refused.from.IsSet()
		return !t.listedActive
	})
}

func (s *topicSet) markBusy(p *partition) {
	if !p.listedBusy {
		p.listedBusy, p.progressAt, s.busy = true, s.clock.now, append(s.busy, p)
	}
}

func (s *topicSet) pruneBusy() {
	s.busy = slices.DeleteFunc(s.busy, func(p *partition) bool {
		p.listedBusy = p.state.paused() || len(p.batches) > 0
		return !p.listedBusy
	})
}

func (s *topicSet) ledBy(b *broker) (led []*partition) {
	for _, t := range s.byName {
		for _, p := range t.partitions {
			if p.leader == b {
				led = append(led, p)
			}
		}
	}
	return led
}

// putBackUnsent puts back every batch that need not be seen through, and reports whether any is left.
func (s *topicSet) putBackUnsent() (unfinished bool) {
	for _, p := range s.busy {
		p.putBackUnwritten()
		unfinished = unfinished || len(p.batches) > 0
	}
	return unfinished
}

func (s *topicSet) retryNow() {
	now := s.clock.now
	for _, t := range s.byName {
		t.retryAt, t.refused.retryAt = now, now
		for _, p := range t.partitions {
			p.retryAt = now
		}
	}
}

// forgetIdle drops the state of the topics that have long had no records.
func (s *topicSet) forgetIdle(ids *producers) {
	for _, t := range s.byName {
		if s.clock.now.Sub(t.usedAt) <= topicIdleTime || t.hasBatches() {
			continue
		}
		if t.backlog.Release() {
			t.resize(0, ids)
			delete(s.byName, t.name)
		}
	}
}
