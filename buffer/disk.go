package buffer

import (
	"errors"
	"slices"
	"sort"
	"time"

	"kafka_go/internal/bytepool"
	"kafka_go/internal/message"
)

// largePayload is the size past which a payload's checksum is checked before memory is spent on it.
const largePayload = 16 << 20

// diskLog is the store of one topic in a directory: a run of segments. A block's position is its offset in that
// run since start-up, so it owes nothing to the numbers in the files' names.
//
// This file is the writer's side. append.go has Offer's, and damage.go what is done when a block cannot be read.
type diskLog struct {
	dir    *directory
	topic  string
	staged stagedBlock // It is guarded by putMu.
	losses []*loss     // These are found and not yet returned by read. They belong to the writer.

	// These are guarded by dir.mu.
	segments []*segment // They have unsettled records, and are in order.
	tail     *segment   // It was written last.
	endsAt   Position
}

// heldBlock is a block that is in use, or whose progress in memory is ahead of the disk's.
type heldBlock struct {
	*Block
	savedSpread int32
	unsaved     bool
}

func (l *diskLog) adopt(s *segment) {
	l.dir.mu.Lock()
	defer l.dir.mu.Unlock()
	s.base = l.endsAt
	l.endsAt = s.position(s.size)
	l.add(s)
}

// add lists a segment that has gained records. The caller holds dir.mu.
func (l *diskLog) add(s *segment) {
	l.segments = append(l.segments, s)
	l.dir.live[s] = struct{}{}
}

// search returns the index of the first segment that ends after position. The caller holds dir.mu.
func (l *diskLog) search(position Position) int {
	return sort.Search(len(l.segments), func(i int) bool {
		s := l.segments[i]
		return s.position(s.size) > position
	})
}

// find returns the first segment with blocks at or after from, and the range of it left to read.
func (l *diskLog) find(from Position) (s *segment, offset, size int64) {
	l.dir.mu.Lock()
	defer l.dir.mu.Unlock()
	at := l.search(from)
	if at == len(l.segments) {
		return nil, 0, 0
	}
	s = l.segments[at]
	s.visited = true
	return s, s.offset(max(from, s.position(s.settledTo))), s.size
}

func (l *diskLog) read(from Position) (*Block, *loss, error) {
	for len(l.losses) == 0 {
		s, offset, size := l.find(from)
		if s == nil {
			return nil, nil, nil
		}
		if g, known := s.gapAt(offset); known && !s.holdsLostRecords(g) {
			from = s.position(g.to)
			continue
		}
		block, end, err := l.readBlock(s, offset, size)
		switch {
		case errors.Is(err, errBadHeader), errors.Is(err, errTorn), isMissing(err):
			if err := l.reassess(s, offset); err != nil {
				return nil, nil, rootCause(err)
			}
		case block != nil || err != nil:
			return block, nil, rootCause(err)
		default:
			from = s.position(end)
		}
	}
	lost := l.losses[0]
	l.losses = l.losses[1:]
	return nil, lost, nil
}

// readBlock returns the block at offset with its data, or nil if it is finished, and the offset of the next.
func (l *diskLog) readBlock(s *segment, offset, size int64) (block *Block, end int64, err error) {
	d := l.dir
	d.mu.Lock()
	h, payload, isRecent := d.recent.take(s, offset)
	d.mu.Unlock()
	if isRecent {
		block = s.hold(&h, nil, 0)
		block.Data = payload
		return block, h.end(), nil
	}
	f, err := d.open.acquire(s, 0)
	if err != nil {
		return nil, 0, err
	}
	defer d.open.release(f)
	reader := &d.window
	*reader = segmentReader{
		file: f, size: size, salt: s.salt, readAhead: readWindow, window: reader.window[:0], topic: s.topic,
	}
	h, err = reader.header(offset)
	if err != nil {
		return nil, 0, err
	}
	if held := s.held[offset]; held != nil {
		block = held.Block
	} else {
		settled, spread, err := reader.progress(&h)
		if err != nil || settled.count() >= h.count {
			return nil, h.end(), err
		}
		block = s.hold(&h, settled, spread)
	}
	if block.pending == 0 {
		return nil, h.end(), nil
	}
	if err := l.loadPayload(s, reader, &h, block); err != nil {
		return nil, 0, err
	}
	return block, h.end(), nil
}

// hold makes a block, without its data, from what the disk says of it.
func (s *segment) hold(h *blockHeader, settled bitmap, spread int32) *Block {
	block := newBlock(message.Set{Topic: s.topic, Count: h.count}, h.accepted)
	block.Position, block.next, block.spread = s.position(h.offset), s.position(h.end()), spread
	block.pending -= settled.count()
	copy(block.settled, settled)
	copy(block.claimed, settled)
	if s.held == nil {
		s.held = map[int64]*heldBlock{}
	}
	s.held[h.offset] = &heldBlock{Block: block, savedSpread: spread}
	return block
}

// loadPayload gives a block its data, or marks it as damaged.
func (l *diskLog) loadPayload(s *segment, reader *segmentReader, h *blockHeader, block *Block) (err error) {
	intact := true
	if h.payloadSize > largePayload {
		intact, err = reader.verify(h)
	}
	var data []byte
	if intact {
		data = bytepool.Get(int(h.payloadSize))[:h.payloadSize]
		intact, err = reader.payload(h, data)
	}
	if err != nil {
		return err
	}
	if !intact {
		l.dir.quarantine.setAside(s, gap{from: h.offset, to: h.end()})
	}
	block.Data, block.damaged = data, !intact
	return nil
}

func (l *diskLog) unload(block *Block) {
	bytepool.Put(block.Data)
	block.Data = nil
}

func (l *diskLog) update(block *Block, settled int) (freed int64) {
	d := l.dir
	s, freed, unwanted := l.settle(block.Position, int64(settled))
	if s == nil || unwanted && d.remove(s) {
		return freed
	}
	offset := s.offset(block.Position)
	held := s.held[offset]
	if held == nil {
		return freed
	}
	if settled > 0 || held.unsaved || block.spread != held.savedSpread {
		if err := d.progress.save(s, held); err != nil {
			d.report.warn("record progress in", err)
			d.emptyTails.seal(s)
			return freed // The held block keeps the truth, at least for this run.
		}
	}
	// Only the held block knows of records that were put back into a gap, and the next read must write them off.
	_, inGap := s.gapAt(offset)
	if block.taken == 0 && !block.loaded && (!inGap || block.pending == 0) {
		delete(s.held, offset)
	}
	return freed
}

// settle takes records off the count of the segment that holds position, and returns it.
// The segment is nil if it had none left.
func (l *diskLog) settle(position Position, records int64) (s *segment, freed int64, unwanted bool) {
	l.dir.mu.Lock()
	defer l.dir.mu.Unlock()
	at := l.search(position)
	if at == len(l.segments) || l.segments[at].base > position {
		return nil, 0, false
	}
	s = l.segments[at]
	freed, unwanted = l.reduce(s, records)
	return s, freed, unwanted
}

// reduce takes records off a segment's count. When none is left its size is freed, and the caller must delete it
// if it is unwanted. The caller holds dir.mu.
func (l *diskLog) reduce(s *segment, records int64) (freed int64, unwanted bool) {
	s.records -= records
	if s.records > 0 {
		return 0, false
	}
	at := l.search(s.base)
	l.segments = slices.Delete(l.segments, at, at+1)
	delete(l.dir.live, s)
	s.settledTo = s.size
	if s.writing || s == l.tail && l.dir.emptyTails.keep(s) {
		return s.size, false
	}
	s.sealed = true
	return s.size, true
}

func (l *diskLog) oldest() time.Time {
	l.dir.mu.Lock()
	defer l.dir.mu.Unlock()
	if len(l.segments) == 0 {
		return time.Time{}
	}
	return l.segments[0].oldest
}

// end returns the position just after the newest block.
func (l *diskLog) end() Position {
	l.dir.mu.Lock()
	defer l.dir.mu.Unlock()
	return l.endsAt
}

func (l *diskLog) inMemory() (blocks []*Block) {
	l.dir.mu.Lock()
	defer l.dir.mu.Unlock()
	for _, s := range l.segments {
		for _, held := range s.held {
			blocks = append(blocks, held.Block)
		}
	}
	return blocks
}
