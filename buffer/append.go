package buffer

import (
	"errors"
	"math"
	"os"
	"time"

	"kafka_go/internal/message"
)

// This file is the side of diskLog that Offer uses. The caller of each of its methods holds putMu.

// stagedBlock is a block that is being written, and that the writer cannot read yet.
type stagedBlock struct {
	segment *segment // It is nil if there is no such block.
	header  blockHeader
	payload []byte
}

var errBlockTooLarge = errors.New("one chunk gave more than 2 GiB of messages")

// stage writes a block. The directory syncs it, together with those of the other topics.
func (l *diskLog) stage(set message.Set, accepted time.Time) error {
	if len(set.Data) > math.MaxInt32 {
		return errBlockTooLarge
	}
	d := l.dir
	if len(d.syncer.unsynced) == maxOpenFiles {
		if err := d.syncer.syncWritten(); err != nil {
			return err
		}
	}
	f, err := l.openTail()
	if err != nil {
		return err
	}
	d.syncer.unsynced = append(d.syncer.unsynced, f)
	if set.HasRequests {
		if err := d.lock.markRequests(); err != nil {
			return err
		}
	}
	h := blockHeader{
		offset: f.segment.size, topic: l.topic, count: set.Count, payloadSize: int64(len(set.Data)),
		accepted: l.notBeforeNewest(accepted),
	}
	l.staged.header, l.staged.payload = h, set.Data
	d.space.noteSegment(h.end())
	var room [longestHeader]byte
	return f.writeAt(h.offset, appendBlockStart(room[:0], &set, h.accepted, f.segment.salt), set.Data)
}

// notBeforeNewest keeps the times of a backlog's blocks in order when the clock is set back. An empty backlog
// follows the clock again, so that one wrong reading does not last for good.
func (l *diskLog) notBeforeNewest(accepted time.Time) time.Time {
	l.dir.mu.Lock()
	defer l.dir.mu.Unlock()
	accepted = time.Unix(0, accepted.UnixNano()) // The header holds only the wall clock.
	if n := len(l.segments); n > 0 && accepted.Before(l.segments[n-1].newest) {
		return l.segments[n-1].newest
	}
	return accepted
}

// openTail stages the segment that takes the next block, and returns its file.
func (l *diskLog) openTail() (*openFile, error) {
	d := l.dir
	if s := l.stageTail(); s != nil {
		f, err := d.open.acquire(s, 0)
		if err == nil && f.intact(s.size) {
			return f, nil
		}
		if err == nil {
			d.open.release(f)
		} else if !isMissing(err) {
			return nil, err
		}
		if l.unstage() {
			d.remove(s)
		}
	}
	if err := d.lock.reclaim(); err != nil {
		return nil, err
	}
	s := d.newSegment(l.topic)
	f, err := d.open.acquire(s, os.O_CREATE|os.O_EXCL)
	if err != nil {
		return nil, err
	}
	d.syncer.created = true
	d.mu.Lock()
	defer d.mu.Unlock()
	s.base, s.writing = l.endsAt, true
	l.tail, l.staged.segment = s, s
	return f, nil
}

// stageTail keeps the last segment from being deleted and returns it, unless it can take no more.
func (l *diskLog) stageTail() *segment {
	l.dir.mu.Lock()
	defer l.dir.mu.Unlock()
	if !l.tailHasRoom() {
		return nil
	}
	l.dir.emptyTails.forget(l.tail)
	l.tail.writing, l.staged.segment = true, l.tail
	return l.tail
}

func (l *diskLog) tailHasRoom() bool {
	return l.tail != nil && !l.tail.sealed && l.tail.size < l.dir.segmentSize
}

// tailSize returns the size of the file that the next block will be added to.
func (l *diskLog) tailSize() int64 {
	l.dir.mu.Lock()
	defer l.dir.mu.Unlock()
	if !l.tailHasRoom() {
		return 0
	}
	return l.tail.size
}

func (l *diskLog) commit() (Position, int64) {
	l.dir.mu.Lock()
	defer l.dir.mu.Unlock()
	s, h := l.staged.segment, l.staged.header
	cost := h.end() - h.offset
	if s.records == 0 {
		// The settled blocks of an empty tail count again, since their space now waits for this one.
		cost, s.oldest = h.end(), h.accepted
		l.add(s)
	}
	l.dir.recent.add(s, h, l.staged.payload)
	s.size, s.newest, s.writing = h.end(), h.accepted, false
	s.records += int64(h.count)
	s.written += int64(h.count)
	l.endsAt, l.staged = s.position(s.size), stagedBlock{}
	return s.position(h.offset), cost
}

func (l *diskLog) abort() {
	s := l.staged.segment
	if s == nil {
		return
	}
	isEmpty := l.unstage()
	if !isEmpty || !l.dir.remove(s) {
		l.dir.cutBack(s)
	}
}

// unstage gives up the staged segment, whose end can no longer be trusted, and reports whether it has no records.
func (l *diskLog) unstage() (isEmpty bool) {
	l.dir.mu.Lock()
	defer l.dir.mu.Unlock()
	s := l.staged.segment
	l.staged, s.writing, s.sealed = stagedBlock{}, false, true
	return s.records == 0
}
