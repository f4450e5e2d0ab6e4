package buffer

import (
	"maps"
	"slices"
	"time"
)

const (
	// Upkeep runs often only while there is a backlog, since each run wakes a process that is otherwise idle.
	busyUpkeep, idleUpkeep = time.Second, 5 * time.Second
	// upkeepPerSegment spaces the runs out for a huge backlog, whose counts take a while to write.
	upkeepPerSegment = time.Millisecond

	// idleAfter is how long a spare segment or an open file may go unused.
	idleAfter = 3 * time.Second
)

// keepUp runs on a timer, and does the work on a directory that Put should not pay for.
func (b *Buffer) keepUp() {
	b.putMu.Lock()
	defer b.putMu.Unlock()
	d := b.disk
	if d.closed {
		return
	}
	if err := guarded(b.tidy); err != nil {
		d.refuse(err)
	}
	d.upkeep.Reset(d.untilUpkeep())
}

func (b *Buffer) tidy() error {
	d := b.disk
	cutoff := time.Now().Add(-idleAfter)
	d.removeSpares(cutoff)
	d.open.evict(func(f *openFile) bool { return f.usedAt.Before(cutoff) })
	d.retryDeletions()
	err := d.reclaim()
	if d.replaced {
		d.replaced = false
		b.writeOffRemoved()
	}
	if err != nil {
		return err
	}
	d.saveCounts()
	if records, _ := b.Pending(); records > 0 {
		d.space.topUpReserve()
	}
	return nil
}

func (d *directory) untilUpkeep() time.Duration {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.live) == 0 {
		return idleUpkeep
	}
	return max(busyUpkeep, time.Duration(len(d.live))*upkeepPerSegment)
}

func (b *Buffer) writeOffRemoved() {
	b.mu.Lock()
	queues := slices.Collect(maps.Values(b.backlogs))
	b.mu.Unlock()
	for _, q := range queues {
		if log, ok := q.store.(*diskLog); ok {
			for _, lost := range log.writeOffRemoved() {
				b.disk.reportRemoved(q.Topic)
				q.writeOff(lost)
			}
		}
	}
}

// retryDeletions deletes the settled segments that could not be deleted before, so that a restart does not send them.
func (d *directory) retryDeletions() {
	d.mu.Lock()
	segments := d.undeleted
	d.undeleted = nil
	d.mu.Unlock()
	segments = slices.DeleteFunc(segments, func(s *segment) bool { return d.unlink(s) == nil })
	d.mu.Lock()
	defer d.mu.Unlock()
	d.undeleted = append(d.undeleted, segments...)
}
