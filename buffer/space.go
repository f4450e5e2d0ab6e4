package buffer

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
)

const (
	// The margin is left free for the volume's other users. It is a twentieth of the volume, up to maxMargin.
	marginsPerVolume = 20
	maxMargin        = 256 << 20

	// The reserve is a file that holds space for moves. A move, such as that of a dead letter, must write a record
	// again before its segment can be freed, so a full disk could never drain without one.
	reserveFile            = "RESERVE"
	minReserve, maxReserve = 64 << 10, 64 << 20
	reservesPerVolume      = 4

	measureEvery     = 5 * time.Second
	defaultBlockSize = 4 << 10
)

var errMargin = errors.New("the disk is nearly full")

// space keeps the buffer out of its volume's margin, and holds the reserve. It is safe for concurrent use.
type space struct {
	files fileSystem
	dir   string

	mu         sync.Mutex
	volume     volume
	measuredAt time.Time
	allowance  int64 // This much may be written before the volume is measured again.
	short      bool  // The last measurement or write found no room.

	largestSegment int64
	reserved       int64     // This is the reserve's size.
	topUpAt        time.Time // The reserve failed to grow, and is left alone until then.
	borrowed       int64     // Moves wrote this much more than was freed, while the volume was short of room.
}

// measure returns the room above the margin, which may be negative.
func (s *space) measure() (room int64) {
	// A volume that does not say has no margin, and its writes fail when it is full.
	s.volume, _ = s.files.volume(s.dir)
	s.measuredAt = time.Now()
	if s.volume.size <= 0 {
		return 1 << 50
	}
	return s.volume.free - s.margin()
}

func (s *space) margin() int64 { return min(s.volume.size/marginsPerVolume, maxMargin) }

func (s *space) volumeSize() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.measure()
	return s.volume.size
}

func (s *space) isShort() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.short
}

// growth returns the disk space that a file of this size takes to grow by more.
func (s *space) growth(size, more int64) int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.roundUp(size+more) - s.roundUp(size)
}

func (s *space) roundUp(size int64) int64 {
	block := max(s.volume.blockSize, defaultBlockSize)
	return (size + block - 1) / block * block
}

// take allows size more bytes if they leave the margin free. Others write to the volume too, so it is measured
// again after a few seconds, or once half of the room that it last had is used.
func (s *space) take(size int64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.short && size <= s.allowance && time.Since(s.measuredAt) < measureEvery {
		s.allowance -= size
		return nil
	}
	room := s.measure()
	s.short = room < size
	if s.short {
		return s.marginError()
	}
	s.allowance, s.borrowed = (room-size)/2, 0
	return nil
}

func (s *space) marginError() error {
	return fmt.Errorf("%s: %w, and its last %s are left for other programs",
		s.dir, errMargin, humanize.IBytes(uint64(s.margin())))
}

// ranOut notes that a write found the volume full, whatever it last measured.
func (s *space) ranOut() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.short = true
}

// borrow allows a move of size bytes for which there is no room, and frees as much of the reserve for it.
// Moves get only a little ahead of what they free, so that dead letters cannot use up the margin either.
func (s *space) borrow(size int64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.borrowed > 0 && s.borrowed+size > s.creditLimit() {
		return s.marginError()
	}
	s.borrowed += size
	if keep := max(s.reserved-size, 0); keep < s.reserved {
		s.resizeReserve(keep)
	}
	return nil
}

func (s *space) creditLimit() int64 { return max(2*s.largestSegment, minReserve, s.margin()/2) }

// freed notes that a file of this size is gone. On a volume that is short of room, the space goes back to the
// reserve at once, before another program takes it.
func (s *space) freed(size int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	size = s.roundUp(size)
	s.borrowed = max(s.borrowed-size, 0)
	if want := min(s.reserved+size, s.wantedReserve()); s.short && want > s.reserved {
		s.resizeReserve(want)
	}
}

// wantedReserve is enough to move the largest segment whole, with the headers that dead letters gain.
func (s *space) wantedReserve() int64 {
	want := min(max(2*s.largestSegment, minReserve), maxReserve)
	if s.volume.size > 0 {
		want = min(want, s.volume.size/reservesPerVolume)
	}
	return s.roundUp(want)
}

// noteSegment says that a segment has reached this size.
func (s *space) noteSegment(size int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.largestSegment = max(s.largestSegment, size)
}

// topUpReserve grows the reserve from the room above the margin, once it is a quarter short of what is wanted.
func (s *space) topUpReserve() {
	s.mu.Lock()
	defer s.mu.Unlock()
	want := s.wantedReserve()
	if s.reserved >= want-want/4 || time.Now().Before(s.topUpAt) {
		return
	}
	room := s.measure()
	if more := min(want-s.reserved, room); more > 0 {
		s.resizeReserve(s.reserved + more)
		s.allowance = (room - more) / 2
	}
	if s.reserved < want {
		s.topUpAt = time.Now().Add(measureEvery)
	}
}

// findReserve takes over the reserve that is in the directory, if any.
func (s *space) findReserve() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reserved = fileSize(filepath.Join(s.dir, reserveFile))
}

// dropReserve deletes the reserve, and returns the size that it had.
func (s *space) dropReserve() (size int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.files.remove(filepath.Join(s.dir, reserveFile)) == nil {
		size, s.reserved = s.reserved, 0
	}
	return size
}

// resizeReserve does what it can. A reserve that is too small is noticed, and reported, by the move that needs it.
func (s *space) resizeReserve(size int64) {
	f, err := s.files.open(filepath.Join(s.dir, reserveFile), os.O_WRONLY|os.O_CREATE)
	if err != nil {
		return
	}
	if size < s.reserved {
		err = f.Truncate(size)
	} else {
		err = f.allocate(s.reserved, size-s.reserved)
	}
	if err == nil {
		s.reserved = size
	} else {
		_ = f.Truncate(s.reserved) // A failed allocation may have taken part of what it asked for.
	}
	_ = f.Close()
}
