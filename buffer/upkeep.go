package buffer

import "time"

const (
	// Upkeep runs often only while there is a backlog, since each run wakes a process that is otherwise idle.
	busyUpkeep, idleUpkeep = time.Second, 5 * time.Second
	// upkeepPerSegment spaces the runs out for a huge backlog, whose counts take a while to write.
	upkeepPerSegment = time.Millisecond

	// idleAfter is how long an empty tail or an open file may go unused.
	idleAfter = 3 * time.Second
)

// upkeep runs on a timer, and does the work on a directory that Offer should not pay for.
type upkeep struct {
	buffer *Buffer
	timer  *time.Timer
}

// startUpkeep schedules the first run. The caller holds putMu.
func startUpkeep(b *Buffer) *upkeep {
	u := &upkeep{buffer: b}
	u.timer = time.AfterFunc(busyUpkeep, u.run)
	return u
}

func (u *upkeep) run() {
	b := u.buffer
	b.putMu.Lock()
	defer b.putMu.Unlock()
	d := b.disk
	if d.closed {
		return
	}
	if err := guarded(u.tidy); err != nil {
		d.report.refuse(err)
	}
	u.timer.Reset(u.interval())
}

func (u *upkeep) tidy() error {
	b, d := u.buffer, u.buffer.disk
	cutoff := time.Now().Add(-idleAfter)
	d.emptyTails.removeOlderThan(cutoff)
	d.open.evict(func(f *openFile) bool { return f.usedAt.Before(cutoff) })
	d.retryDeletions()
	err := d.lock.reclaim()
	if d.lock.replaced {
		d.lock.replaced = false
		u.writeOffRemoved()
	}
	if err != nil {
		return err
	}
	d.counts.save()
	if records, _ := b.Pending(); records > 0 {
		d.space.topUpReserve()
	}
	return nil
}

func (u *upkeep) interval() time.Duration {
	d := u.buffer.disk
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.live) == 0 {
		return idleUpkeep
	}
	return max(busyUpkeep, time.Duration(len(d.live))*upkeepPerSegment)
}

func (u *upkeep) writeOffRemoved() {
	b := u.buffer
	for _, q := range b.allBacklogs() {
		if log, ok := q.store.(*diskLog); ok {
			for _, lost := range log.writeOffRemoved() {
				b.disk.report.removed(q.Topic)
				q.writeOff(lost)
			}
		}
	}
}
