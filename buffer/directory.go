package buffer

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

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
	bufferSize  int64
	segmentSize int64
	files       fileSystem
	ledger      *stats.Ledger
	log         *logs.Logger

	// Each of these parts has one job, and says what guards it.
	lock        directoryLock
	open        openFiles
	syncer      syncer
	space       space
	room        roomMaker
	emptyTails  emptyTails
	progress    progressWriter
	counts      countsWriter
	deadLetters deadLetterFile
	quarantine  quarantine
	report      diskReporter

	// These are guarded by Buffer.putMu.
	lastNumber uint32
	upkeep     *upkeep
	closed     bool

	// mu guards the fields below, and those of every diskLog and segment that say so.
	mu        sync.Mutex
	live      map[*segment]struct{} // These have unsettled records.
	undeleted []*segment            // These have none, and could not be deleted.
	recent    recentPayloads

	window segmentReader // It belongs to the writer.
}

func openDirectory(cfg Config, files fileSystem, ledger *stats.Ledger, log *logs.Logger) (*directory, error) {
	d := new(directory)
	*d = directory{
		path: cfg.Dir, bufferSize: cfg.Size, files: files, ledger: ledger, log: log, live: map[*segment]struct{}{},

		lock:        directoryLock{dir: d},
		open:        openFiles{files: files, dir: cfg.Dir},
		syncer:      syncer{dir: d, enabled: cfg.Sync},
		space:       space{files: files, dir: cfg.Dir},
		room:        roomMaker{dir: d},
		emptyTails:  emptyTails{dir: d, segments: map[*segment]struct{}{}},
		progress:    progressWriter{dir: d},
		counts:      countsWriter{dir: d},
		deadLetters: deadLetterFile{dir: d},
		quarantine:  quarantine{dir: d},
		report:      diskReporter{dir: d},
	}
	if err := d.lock.claim(); err != nil {
		if !isReadOnly(err) || !hasBacklog(d.path) {
			return nil, err
		}
		d.report.refuse(err) // Its backlog can still be sent.
	}
	room := cfg.Size
	if size := d.space.volumeSize(); size > 0 {
		room = min(room, size)
	}
	d.segmentSize = min(max(room/segmentsPerBuffer, minSegmentSize), maxSegmentSize)
	return d, nil
}

func (d *directory) lacks(name string) bool {
	_, err := os.Stat(d.join(name))
	return isMissing(err)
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
		d.report.warn("cut back", err)
	}
}

// remove deletes a segment that has no records, and reports whether it is gone. If not, upkeep tries again.
// The caller does not hold mu.
func (d *directory) remove(s *segment) bool {
	err := d.unlink(s)
	if err == nil {
		return true
	}
	d.report.warn("delete", err)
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
	d.upkeep.timer.Stop()
	d.emptyTails.removeOlderThan(time.Now())
	d.retryDeletions()
	for s := range d.live {
		d.progress.retry(s)
	}
	if d.lock.held() && !d.lock.wasDeleted() {
		d.counts.save()
		if len(d.live) == 0 {
			d.space.dropReserve()
		}
		if len(d.live) == 0 && len(d.undeleted) == 0 {
			d.lock.unmarkRequests()
		}
	}
	return d.release()
}

func (d *directory) release() error {
	d.open.evict(func(*openFile) bool { return true })
	if !d.lock.held() {
		return nil
	}
	return d.lock.file.Close()
}

// retryDeletions deletes the settled segments that could not be deleted before, so that a restart does not send them.
func (d *directory) retryDeletions() {
	d.mu.Lock()
	segments := d.undeleted
	d.undeleted = nil
	d.mu.Unlock()
	segments = slices.DeleteFunc(segments, func(s *segment) bool { return d.unlink(s) == nil })
	d.mu.Lock()
	defer d.mu.Unlock()
	d.undeleted = append(d.undeleted, segments...)
}
