package buffer

import (
	"errors"
	"time"
)

// takeRoom allows size more bytes outside the margin, deleting the spare segments first if it must.
func (d *directory) takeRoom(size int64) error {
	err := d.space.take(size)
	if err != nil && d.removeSpares(time.Now()) {
		err = d.space.take(size)
	}
	return err
}

// move runs a write that the buffer needs in order to drain, drawing on the reserve if the volume is short of room.
// The write takes size bytes of disk, and leaves nothing behind if it fails.
func (d *directory) move(size int64, write func() error) error {
	if d.takeRoom(size) == nil {
		if err := write(); !isNoSpace(err) {
			return err
		}
		d.space.ranOut()
		d.removeSpares(time.Now())
	}
	if err := d.space.borrow(size); err != nil {
		return err
	}
	var dropped int64
	err := write()
	if isNoSpace(err) { // The file system needs blocks of its own, or an inode.
		dropped = d.space.dropReserve()
		err = write()
	}
	for isNoSpace(err) && d.freeSettledPayloads() { // There was no reserve, as when an older release filled the disk.
		err = write()
	}
	if err != nil {
		d.space.freed(size + dropped)
	}
	return err
}

// freeSettledPayloads frees the space of one segment's settled blocks, and reports whether there was a segment to try.
// Their headers stay, and nothing reads the payload of a settled block, so the segment is as valid as before.
func (d *directory) freeSettledPayloads() bool {
	s, size := d.nextToPunch()
	if s == nil {
		return false
	}
	if err := d.punchSettled(s, size); err != nil {
		d.log.Debugf("cannot free the settled part of %s: %v", s.name(), err)
	}
	return true
}

// nextToPunch returns a segment in which more records are settled than when it was last returned, and its size.
func (d *directory) nextToPunch() (*segment, int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for s := range d.live {
		if settled := s.written - s.records; settled > s.punched {
			s.punched = settled
			return s, s.size
		}
	}
	return nil, 0
}

func (d *directory) punchSettled(s *segment, size int64) error {
	f, err := d.open.acquire(s, 0)
	if err != nil {
		return err
	}
	defer d.open.release(f)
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
