package buffer

import "time"

// A spare is a topic's last segment, kept after all its records are settled. On a quiet node each block is settled
// before the next one comes, and to append to a file costs far less than to make one and delete it.
// Spares do not count as use of the buffer, so they are kept few and small, and go as soon as room is short.

const (
	maxSpares       = 256
	maxSpareSize    = 2 << 20
	sparesPerBuffer = 8 // Together they take at most this part of the buffer's size.
)

// keepSpare makes a settled segment a spare, and reports whether it did. The caller holds mu.
func (d *directory) keepSpare(s *segment) bool {
	if s.sealed || s.size >= min(d.segmentSize, maxSpareSize) || d.space.isShort() {
		return false
	}
	if len(d.spares) == maxSpares || d.spareBytes+s.size > d.bufferSize/sparesPerBuffer {
		return false
	}
	d.spares[s], s.spareSince = struct{}{}, time.Now()
	d.spareBytes += s.size
	return true
}

// forgetSpare reports whether the segment was a spare. The caller holds mu.
func (d *directory) forgetSpare(s *segment) bool {
	_, wasSpare := d.spares[s]
	if wasSpare {
		delete(d.spares, s)
		d.spareBytes -= s.size
	}
	return wasSpare
}

// seal ends the appending to a segment. A spare then has no purpose, and is deleted.
func (d *directory) seal(s *segment) {
	d.mu.Lock()
	s.sealed = true
	wasSpare := d.forgetSpare(s)
	d.mu.Unlock()
	if wasSpare {
		d.remove(s)
	}
}

// removeSpares deletes those that have been spares since cutoff or longer, and reports whether there were any.
// The caller holds putMu.
func (d *directory) removeSpares(cutoff time.Time) bool {
	var idle []*segment
	d.mu.Lock()
	for s := range d.spares {
		if !s.spareSince.After(cutoff) {
			idle = append(idle, s)
		}
	}
	d.mu.Unlock()
	for _, s := range idle {
		d.seal(s)
	}
	return len(idle) > 0
}

// removeSparesBeyond deletes the spares if they take more than room. The caller holds putMu.
func (d *directory) removeSparesBeyond(room int64) {
	d.mu.Lock()
	tooMany := d.spareBytes > room
	d.mu.Unlock()
	if tooMany {
		d.removeSpares(time.Now())
	}
}
