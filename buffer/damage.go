package buffer

import (
	"fmt"
	"slices"
)

// gapAt returns the known damage that offset lies in.
func (s *segment) gapAt(offset int64) (gap, bool) {
	at := slices.IndexFunc(s.gaps, func(g gap) bool { return g.from <= offset && offset < g.to })
	if at < 0 {
		return gap{}, false
	}
	return s.gaps[at], true
}

// holdsLostRecords reports whether records that were on their way when a gap was found have been put back since.
func (s *segment) holdsLostRecords(g gap) bool {
	for offset, held := range s.held {
		if g.from <= offset && offset < g.to && held.pending > held.inFlight() {
			return true
		}
	}
	return false
}

// inFlight is the number of pending records that can be settled without reading the block again.
func (h *heldBlock) inFlight() int { return h.taken + h.delivered + h.discarded }

// reassess deals with a segment that has no block at offset. It counts again what can be read, sets the rest aside,
// and adds what that cost to losses.
func (l *diskLog) reassess(s *segment, offset int64) error {
	d, known := l.dir, len(s.gaps)
	unwanted, err := l.recount(s)
	if err != nil {
		return err
	}
	if d.lacks(s.name()) {
		d.report.removed(s.topic)
	} else {
		for _, g := range s.gaps[known:] {
			d.quarantine.setAside(s, g)
		}
	}
	if unwanted {
		d.remove(s)
	}
	if _, found := s.gapAt(offset); !found {
		return fmt.Errorf("%s gives different bytes each time it is read", s.name())
	}
	return nil
}

// recount finds a segment's gaps, and takes the records in them off its count.
func (l *diskLog) recount(s *segment) (unwanted bool, err error) {
	l.dir.mu.Lock() // The segment must not grow meanwhile.
	defer l.dir.mu.Unlock()
	s.sealed = true
	var readable, written int64
	gaps, err := l.scanOpen(s, func(h *blockHeader, pending int) {
		if _, writtenOff := s.gapAt(h.offset); writtenOff {
			return
		}
		written += int64(h.count)
		if h.offset >= s.settledTo && s.held[h.offset] == nil {
			readable += int64(pending)
		}
	})
	if err != nil {
		return false, err
	}
	gaps = slices.DeleteFunc(gaps, func(g gap) bool { return slices.Contains(s.gaps, g) })
	s.gaps, s.written = append(s.gaps, gaps...), written
	if len(s.gaps) == 0 {
		return false, nil
	}
	for offset, held := range s.held {
		if _, lost := s.gapAt(offset); lost {
			held.pending = held.inFlight()
		}
		readable += int64(held.pending)
	}
	lost := usage{events: max(s.records-readable, 0)}
	lost.bytes, unwanted = l.reduce(s, lost.events)
	l.losses = append(l.losses, &loss{usage: lost})
	for _, g := range gaps {
		l.losses = append(l.losses, &loss{from: s.position(g.from), to: s.position(g.to)}) // These end the receipts.
	}
	return unwanted, nil
}

// scanOpen scans a segment that is in use. One whose file is gone is a single gap.
func (l *diskLog) scanOpen(s *segment, visit func(h *blockHeader, pending int)) ([]gap, error) {
	f, err := l.dir.open.acquire(s, 0)
	if isMissing(err) {
		return []gap{{from: 0, to: s.size}}, nil
	} else if err != nil {
		return nil, err
	}
	defer l.dir.open.release(f)
	reader := segmentReader{file: f, size: s.size, salt: s.salt, readAhead: scanWindow}
	return reader.scan(visit)
}

// writeOffRemoved forgets the segments whose files are gone, and returns what they held, so that they do not fill
// the buffer while their topic is down. Those that the writer has begun to read are left for it to find.
func (l *diskLog) writeOffRemoved() (losses []*loss) {
	l.dir.mu.Lock()
	defer l.dir.mu.Unlock()
	for _, s := range slices.Clone(l.segments) {
		if s.visited || !l.dir.lacks(s.name()) {
			continue
		}
		s.sealed = true
		losses = append(losses, &loss{s.base, s.position(s.size), usage{s.size, s.records}})
		l.reduce(s, s.records)
		l.dir.open.evictSegment(s)
	}
	return losses
}
