package buffer

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"kafka_go/internal/logs"
	"kafka_go/internal/stats"
)

const (
	formatFile    = "FORMAT"
	formatVersion = "kafka_go buffer 1"
	lockFile      = "LOCK"

	// A segment is freed only as a whole, so it is kept small against the buffer's size.
	minSegmentSize, maxSegmentSize = 16 << 10, 8 << 20
	segmentsPerBuffer              = 32
)

// directory is a locked buffer_dir.
//
// Locks are taken in this order: Buffer.putMu, Buffer.mu, directory.mu, and then any other.
type directory struct {
	path        string
	sync        bool
	bufferSize  int64
	segmentSize int64
	files       fileSystem
	ledger      *stats.Ledger
	log         *logs.Logger
	open        openFiles
	space       space
	kept        keptFiles
	recent      recentPayloads

	// These are guarded by Buffer.putMu.
	lock       *flock.Flock // It is nil while the lock is not held.
	lastNumber uint32
	unsynced   []*openFile // Their last block is written, and not yet synced.
	created    bool        // A file was made since the directory was last synced.
	moving     bool        // The records being written are in the buffer already.
	replaced   bool        // The directory was deleted, and its segments are not yet written off.
	counts     []byte      // This is what the counts file holds.
	upkeep     *time.Timer
	closed     bool

	// mu guards the fields below, and those of every diskLog and segment that say so.
	mu         sync.Mutex
	live       map[*segment]struct{} // These have unsettled records.
	spares     map[*segment]struct{} // These have none, and wait for their topic's next block.
	spareBytes int64
	undeleted  []*segment // These have none, and could not be deleted.

	// These belong to the writer.
	window  segmentReader
	scratch []byte
}

func openDirectory(cfg Config, files fileSystem, ledger *stats.Ledger, log *logs.Logger) (*directory, error) {
	d := &directory{
		path: cfg.Dir, sync: cfg.Sync, bufferSize: cfg.Size, files: files, ledger: ledger, log: log,
		open: openFiles{files: files, dir: cfg.Dir}, space: space{files: files, dir: cfg.Dir},
		live: map[*segment]struct{}{}, spares: map[*segment]struct{}{},
	}
	if err := d.claim(); err != nil {
		if !isReadOnly(err) || !hasBacklog(d.path) {
			return nil, err
		}
		d.refuse(err) // Its backlog can still be sent.
	}
	room := cfg.Size
	if size := d.space.volumeSize(); size > 0 {
		room = min(room, size)
	}
	d.segmentSize = min(max(room/segmentsPerBuffer, minSegmentSize), maxSegmentSize)
	return d, nil
}

var errInUse = errors.New("in use by another output or process; each needs a directory of its own")

// claim makes the directory if need be, locks it and marks it as a buffer. If it fails, no lock is held.
func (d *directory) claim() error {
	if err := os.MkdirAll(d.path, privateDir); err != nil {
		return err
	}
	marked, err := checkFormat(d.path)
	if err != nil {
		return err
	}
	lock := flock.New(d.join(lockFile), flock.SetPermissions(privateFile))
	locked, err := lock.TryLock()
	if err != nil {
		return err
	}
	if !locked {
		return fmt.Errorf("%s is %w", d.path, errInUse)
	}
	if !marked {
		if err := d.writeDurably(formatFile, 0, []byte(formatVersion+"\n")); err != nil {
			return errors.Join(err, lock.Close())
		}
		if d.sync {
			_ = d.use("..", os.O_RDONLY, file.Sync) // The parent holds the new name, but may not be ours to read.
		}
	}
	d.lock = lock
	return nil
}

// reclaim makes sure that the directory at the path is the one that is locked, and claims it again if not.
func (d *directory) reclaim() error {
	if d.lock != nil {
		if !d.wasDeleted() {
			return nil
		}
		_ = d.lock.Close() // It guards nothing now.
		d.lock, d.counts, d.replaced = nil, nil, true
		d.ledger.Add(stats.Errors, "", causeDisk, 1)
		d.log.Errorf("buffer_dir %s, or its %s or %s file, was deleted while in use, and is being made again. "+
			"Queued records that went with it are counted as dropped. Keep clean-up jobs away from it",
			d.path, lockFile, formatFile)
	}
	if err := d.claim(); err != nil {
		return err
	}
	d.keptChanged()
	d.space.findReserve()
	return nil
}

func (d *directory) wasDeleted() bool {
	locked, lockedErr := d.lock.Stat()
	named, namedErr := os.Stat(d.join(lockFile))
	if lockedErr == nil && namedErr == nil && !os.SameFile(locked, named) {
		return true
	}
	return isMissing(namedErr) || d.lacks(formatFile)
}

func (d *directory) lacks(name string) bool {
	_, err := os.Stat(d.join(name))
	return isMissing(err)
}

// checkFormat reports whether a directory is marked as a buffer. It fails for one that cannot be read.
func checkFormat(dir string) (marked bool, err error) {
	f, err := os.Open(filepath.Join(dir, formatFile))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	text, readErr := io.ReadAll(io.LimitReader(f, readWindow))
	if err := errors.Join(readErr, f.Close()); err != nil {
		return false, err
	}
	switch version := strings.TrimSpace(strings.TrimRight(string(text), "\x00")); version {
	case formatVersion:
		return true, nil
	case "": // It was cut off before its first sync. A segment's magic number also says version 1.
		return false, nil
	default:
		return false, fmt.Errorf("%s has the format %.40q, and this release reads %q; nothing was changed. "+
			"Drain it with the release that wrote it, or choose another directory", dir, version, formatVersion)
	}
}

func (d *directory) join(name string) string { return filepath.Join(d.path, name) }

// newSegment names a segment. After the highest number comes 0, which listSegments allows for.
func (d *directory) newSegment(topic string) *segment {
	d.lastNumber++
	return &segment{number: d.lastNumber, salt: rand.Uint32(), topic: topic}
}

func (d *directory) use(name string, flag int, action func(file) error) error {
	f, err := d.files.open(d.join(name), flag)
	if err != nil {
		return err
	}
	return errors.Join(action(f), f.Close())
}

// cutBack removes whatever follows a segment's last good block.
func (d *directory) cutBack(s *segment) {
	if err := d.use(s.name(), os.O_WRONLY, func(f file) error { return f.Truncate(s.size) }); err != nil {
		d.warn("cut back", err)
	}
}

// remove deletes a segment that has no records, and reports whether it is gone. If not, upkeep tries again.
// The caller does not hold mu.
func (d *directory) remove(s *segment) bool {
	err := d.unlink(s)
	if err == nil {
		return true
	}
	d.warn("delete", err)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.undeleted = append(d.undeleted, s)
	return false
}

func (d *directory) unlink(s *segment) error {
	d.open.evictSegment(s) // An open file keeps its space.
	err := d.files.remove(d.join(s.name()))
	if isMissing(err) {
		return nil
	}
	if err == nil {
		d.space.freed(s.size)
	}
	return err
}

// close leaves the directory as small and as up to date as it can. The caller holds putMu, and the writer has stopped.
func (d *directory) close() error {
	if d.closed {
		return nil
	}
	d.closed = true
	d.upkeep.Stop()
	d.removeSpares(time.Now())
	d.retryDeletions()
	for s := range d.live {
		d.retryProgress(s)
	}
	if d.lock != nil && !d.wasDeleted() {
		d.saveCounts()
		if len(d.live) == 0 {
			d.space.dropReserve()
		}
	}
	return d.release()
}

func (d *directory) release() error {
	d.open.evict(func(*openFile) bool { return true })
	if d.lock == nil {
		return nil
	}
	return d.lock.Close()
}
