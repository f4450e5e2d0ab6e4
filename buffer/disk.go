package buffer

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"slices"
	"sort"
	"sync"
	"time"

	"kafka_go/internal/bytepool"
	"kafka_go/internal/message"
)

// diskLog is the store of one topic in a directory: segments that are deleted as soon as all
// their records are settled.
type diskLog struct {
	dir   *directory
	topic string

	// The writer's. held has the blocks whose state in memory is ahead of the disk's.
	held map[Position]*Block
	gaps map[Position]int64 // known damage: where it starts, and the offset just past it

	mu       sync.Mutex
	segments []*segment
	staged   *stagedBlock
}

type stagedBlock struct {
	segment       *segment
	isNew         bool
	size, records int64
	accepted      time.Time
	payload       []byte
}

var errBlockTooLarge = errors.New("one chunk gave more than 2 GiB of messages")

func (l *diskLog) stage(set message.Set, accepted time.Time) error {
	if len(set.Data) > math.MaxInt32 {
		return errBlockTooLarge
	}
	staged, offset := l.reserve()
	start := appendBlockStart(nil, &set, accepted, staged.segment.salt)
	staged.size, staged.records, staged.accepted = int64(len(start)+len(set.Data)), int64(set.Count), accepted
	staged.payload = set.Data
	flag := os.O_WRONLY
	if staged.isNew {
		flag |= os.O_CREATE | os.O_EXCL
	}
	return l.dir.write(staged.segment.name(), flag, offset, start, set.Data)
}

// reserve picks the segment for the next block, and keeps it from being deleted meanwhile.
func (l *diskLog) reserve() (*stagedBlock, int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if n := len(l.segments); n > 0 && !l.segments[n-1].sealed && l.segments[n-1].size < l.dir.segmentSize {
		l.staged = &stagedBlock{segment: l.segments[n-1]}
	} else {
		l.staged = &stagedBlock{segment: l.dir.newSegment(), isNew: true}
	}
	return l.staged, l.staged.segment.size
}

func (l *diskLog) commit() (Position, int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	staged, s := l.staged, l.staged.segment
	l.staged = nil
	position, cost := s.position(s.size), staged.size
	if s.records == 0 {
		// The segment is new, or was given up while this block was being written.
		l.segments, s.oldest, cost = append(l.segments, s), staged.accepted, s.size+staged.size
	}
	l.dir.recent.add(position, staged.payload)
	s.size += staged.size
	s.records += staged.records
	return position, cost
}

func (l *diskLog) abort() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.staged == nil {
		return
	}
	s := l.staged.segment
	l.staged, s.sealed = nil, true // after a failed write or sync, the file's end cannot be trusted
	if s.records == 0 {
		l.dir.remove(s)
	} else {
		l.dir.cutBack(s)
	}
}

// find returns the first segment with blocks at or after from, and the range of it left to read.
func (l *diskLog) find(from Position) (s *segment, offset, size int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	at := sort.Search(len(l.segments), func(i int) bool { return l.segments[i].position(l.segments[i].size) > from })
	if at == len(l.segments) {
		return nil, 0, 0
	}
	s = l.segments[at]
	return s, int64(max(from, s.position(0)) - s.position(0)), s.size
}

func (l *diskLog) read(from Position) (*Block, *loss, error) {
	for {
		s, offset, size := l.find(from)
		if s == nil {
			return nil, nil, nil
		}
		if end, damaged := l.gaps[s.position(offset)]; damaged {
			from = s.position(end)
			continue
		}
		reader, err := l.dir.reader(s, size)
		var h blockHeader
		if err == nil {
			h, err = reader.header(offset)
		}
		if errors.Is(err, errBadHeader) || errors.Is(err, errTorn) || errors.Is(err, fs.ErrNotExist) {
			lost, err := l.reassess(s, offset, size)
			return nil, lost, err
		}
		if err != nil {
			return nil, nil, err
		}
		if block, err := l.load(s, reader, &h); block != nil || err != nil {
			return block, nil, err
		}
		from = s.position(h.end())
	}
}

// load returns the block with its data, or nil if it is finished.
func (l *diskLog) load(s *segment, reader *segmentReader, h *blockHeader) (*Block, error) {
	block := l.held[s.position(h.offset)]
	if block == nil {
		settled, spread, err := reader.progress(h)
		if err != nil || settled.count() == h.count {
			return nil, err
		}
		block = newBlock(message.Set{Topic: l.topic, Count: h.count}, h.accepted)
		block.Position, block.next, block.spread = s.position(h.offset), s.position(h.end()), spread
		block.pending -= settled.count()
		copy(block.settled, settled)
		copy(block.claimed, settled)
	}
	if block.pending == 0 {
		return nil, nil
	}
	data, intact := l.dir.recent.take(block.Position), true
	if data == nil {
		var err error
		data = bytepool.Get(int(h.payloadSize))[:h.payloadSize]
		if intact, err = reader.payload(h, data); err == nil && !intact {
			err = l.dir.setAside(s, gap{from: h.offset, to: h.end()})
		}
		if err != nil {
			return nil, err
		}
	}
	block.Data, block.damaged, l.held[block.Position] = data, !intact, block
	return block, nil
}

// reassess deals with a segment that has no block at offset: it sets the stretch aside, and counts
// again what can be read of the first size bytes.
func (l *diskLog) reassess(s *segment, offset, size int64) (*loss, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if s.size != size {
		return &loss{}, nil // it has grown; look again
	}
	s.sealed = true
	var readable int64
	for position, block := range l.held {
		if position>>32 == Position(s.number) {
			block.damaged = true // until the scan finds it
		}
	}
	end := size
	reader, err := l.dir.reader(s, size)
	if err == nil {
		_, err = reader.scan(func(h *blockHeader, pending int) {
			if block := l.held[s.position(h.offset)]; block != nil {
				pending, block.damaged = block.pending, false
			}
			if readable += int64(pending); h.offset > offset {
				end = min(end, h.offset)
			}
		})
	}
	if err == nil {
		err = l.dir.setAside(s, gap{from: offset, to: end})
	} else if errors.Is(err, fs.ErrNotExist) {
		l.dir.log.Errorf("%s was removed from buffer_dir while it held records", s.name())
		err = nil
	}
	if err != nil {
		return nil, err
	}
	for position, block := range l.held {
		if block.damaged && position>>32 == Position(s.number) {
			// Only the records already on their way can still be settled.
			block.pending = block.taken + block.delivered + block.discarded
			readable += int64(block.pending)
		}
	}
	if l.gaps == nil {
		l.gaps = map[Position]int64{}
	}
	l.gaps[s.position(offset)] = end
	lost := s.records - readable
	return &loss{s.position(offset), s.position(end), usage{l.reduce(s, lost), lost}}, nil
}

func (l *diskLog) unload(block *Block) {
	bytepool.Put(block.Data)
	block.Data = nil
}

func (l *diskLog) update(block *Block, settled int) (freed int64) {
	l.mu.Lock()
	at := slices.IndexFunc(l.segments, func(s *segment) bool { return Position(s.number) == block.Position>>32 })
	var s *segment
	deleted := at < 0
	if !deleted {
		s = l.segments[at]
		freed = l.reduce(s, int64(settled))
		deleted = freed > 0 && (l.staged == nil || l.staged.segment != s)
	}
	l.mu.Unlock()

	if !deleted {
		offset := int64(block.Position-s.position(0)) + headerSize(l.topic)
		if err := l.dir.saveProgress(s, offset, block); err != nil {
			return freed // held keeps the truth, at least for this run
		}
	}
	if block.taken == 0 && !block.loaded {
		delete(l.held, block.Position)
	}
	return freed
}

// reduce takes records off a segment's count. When none is left, the segment goes. The caller holds mu.
func (l *diskLog) reduce(s *segment, records int64) (freed int64) {
	if s.records -= records; s.records > 0 {
		return 0
	}
	l.segments = slices.DeleteFunc(l.segments, func(other *segment) bool { return other == s })
	if l.staged == nil || l.staged.segment != s {
		if l.dir.current == s {
			l.dir.closeCurrent() // an open file keeps its space
		}
		l.dir.remove(s)
	}
	return s.size
}

func (l *diskLog) oldest() time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.segments) == 0 {
		return time.Time{}
	}
	return l.segments[0].oldest
}
