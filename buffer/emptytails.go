package buffer

import "time"

const (
	maxEmptyTails       = 256
	maxEmptyTailSize    = 2 << 20
	emptyTailsPerBuffer = 8 // Together they take at most this part of the buffer's size.
)

// emptyTails are topics' last segments, kept after all their records are settled. On a quiet node each block is
// settled before the next one comes, and to append to a file costs far less than to make one and delete it.
// They do not count as use of the buffer, so they are kept few and small, and go as soon as room is short.
type emptyTails struct {
	dir *directory

	// These are guarded by dir.mu.
	segments map[*segment]struct{}
	bytes    int64
}

// keep adds a settled segment, and reports whether it did. The caller holds dir.mu.
func (e *emptyTails) keep(s *segment) bool {
	if s.sealed || s.size >= min(e.dir.segmentSize, maxEmptyTailSize) || e.dir.space.isShort() {
		return false
	}
	if len(e.segments) == maxEmptyTails || e.bytes+s.size > e.dir.bufferSize/emptyTailsPerBuffer {
		return false
	}
	e.segments[s], s.emptySince = struct{}{}, time.Now()
	e.bytes += s.size
	return true
}

// forget reports whether the segment was an empty tail. The caller holds dir.mu.
func (e *emptyTails) forget(s *segment) bool {
	_, wasEmptyTail := e.segments[s]
	if wasEmptyTail {
		delete(e.segments, s)
		e.bytes -= s.size
	}
	return wasEmptyTail
}

// seal ends the appending to a segment. An empty tail then has no purpose, and is deleted.
func (e *emptyTails) seal(s *segment) {
	e.dir.mu.Lock()
	s.sealed = true
	wasEmptyTail := e.forget(s)
	e.dir.mu.Unlock()
	if wasEmptyTail {
		e.dir.remove(s)
	}
}

// removeOlderThan deletes those that have been empty since cutoff or longer, and reports whether there were any.
// The caller holds putMu.
func (e *emptyTails) removeOlderThan(cutoff time.Time) bool {
	var idle []*segment
	e.dir.mu.Lock()
	for s := range e.segments {
		if !s.emptySince.After(cutoff) {
			idle = append(idle, s)
		}
	}
	e.dir.mu.Unlock()
	for _, s := range idle {
		e.seal(s)
	}
	return len(idle) > 0
}

// removeBeyond deletes them all if they take more than room. The caller holds putMu.
func (e *emptyTails) removeBeyond(room int64) {
	e.dir.mu.Lock()
	tooMany := e.bytes > room
	e.dir.mu.Unlock()
	if tooMany {
		e.removeOlderThan(time.Now())
	}
}
