package buffer

import (
	"errors"
	"time"
)

// roomMaker finds disk space for a write, freeing what it can when the volume is short of it.
// The caller of each of its methods holds Buffer.putMu.
type roomMaker struct{ dir *directory }

// take allows size more bytes outside the margin, deleting the empty tails first if it must.
func (r *roomMaker) take(size int64) error {
	err := r.dir.space.take(size)
	if err != nil && r.dir.emptyTails.removeOlderThan(time.Now()) {
		err = r.dir.space.take(size)
	}
	return err
}

// move runs a write that the buffer needs in order to drain, drawing on the reserve if the volume is short of room.
// The write takes size bytes of disk, and leaves nothing behind if it fails.
func (r *roomMaker) move(size int64, write func() error) error {
	if r.take(size) == nil {
		err := write()
		if !isNoSpace(err) {
			return err
		}
		r.dir.space.ranOut()
		r.dir.emptyTails.removeOlderThan(time.Now())
	}
	if err := r.dir.space.borrow(size); err != nil {
		return err
	}
	var dropped int64
	err := write()
	if isNoSpace(err) { // The file system needs blocks of its own, or an inode.
		dropped = r.dir.space.dropReserve()
		err = write()
	}
	for isNoSpace(err) && r.freeSettledPayloads() { // There was no reserve, as when an older release filled the disk.
		err = write()
	}
	if err != nil {
		r.dir.space.freed(size + dropped)
	}
	return err
}

// freeSettledPayloads frees the space of one segment's settled blocks, and reports whether there was a segment to try.
// Their headers stay, and nothing reads the payload of a settled block, so the segment is as valid as before.
func (r *roomMaker) freeSettledPayloads() bool {
	s, size := r.nextToPunch()
	if s == nil {
		return false
	}
	if err := r.punchSettled(s, size); err != nil {
		r.dir.log.Debugf("cannot free the settled part of %s: %v", s.name(), err)
	}
	return true
}

// nextToPunch returns a segment in which more records are settled than when it was last returned, and its size.
func (r *roomMaker) nextToPunch() (*segment, int64) {
	r.dir.mu.Lock()
	defer r.dir.mu.Unlock()
	for s := range r.dir.live {
		if settled := s.written - s.records; settled > s.punched {
			s.punched = settled
			return s, s.size
		}
	}
	return nil, 0
}

func (r *roomMaker) punchSettled(s *segment, size int64) error {
	f, err := r.dir.open.acquire(s, 0)
	if err != nil {
		return err
	}
	defer r.dir.open.release(f)
	var settled []blockHeader
	reader := segmentReader{file: f, size: size, salt: s.salt, readAhead: readWindow}
	_, err = reader.scan(func(h *blockHeader, pending int) {
		if pending == 0 && h.payloadSize >= defaultBlockSize {
			settled = append(settled, *h)
		}
	})
	// Their progress must reach the disk first, or after power loss the holes would look like damage.
	if err := errors.Join(err, f.syncData()); err != nil {
		return err
	}
	for _, h := range settled {
		if err := f.punchHole(h.payloadAt(), h.payloadSize); err != nil {
			return err
		}
	}
	return nil
}
