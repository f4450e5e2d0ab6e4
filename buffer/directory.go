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
	"sync/atomic"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"kafka_go/internal/logs"
	"kafka_go/internal/stats"
)

const (
	formatFile    = "FORMAT"
	formatVersion = "kafka_go buffer 1"
	lockFile      = "LOCK"

	privateFile, privateDir = 0o600, 0o700

	// A segment is freed only as a whole, so it is kept small against the buffer's size.
	minSegmentSize, maxSegmentSize = 16 << 10, 8 << 20
	segmentsPerBuffer              = 32

	parallelWrites = 8 // file systems merge concurrent syncs into one journal commit
	scanWindow     = 64 << 10
	readWindow     = 4 << 10

	causeDisk stats.Reason = "disk"
)

// fileSystem is where tests inject I/O errors.
type fileSystem interface {
	open(path string, flag int) (file, error)
	remove(path string) error
}

type file interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Sync() error
	Truncate(size int64) error
}

type osFiles struct{}

func (osFiles) open(path string, flag int) (file, error) { return os.OpenFile(path, flag, privateFile) }
func (osFiles) remove(path string) error                 { return os.Remove(path) }

// directory is a locked buffer_dir. However many topics it has, it keeps one segment open.
type directory struct {
	path        string
	sync        bool
	segmentSize int64
	files       fileSystem
	lock        *flock.Flock
	ledger      *stats.Ledger
	log         *logs.Logger
	kept        keptFiles
	recent      recentPayloads

	lastNumber atomic.Uint32
	created    atomic.Bool // a file was made since the directory was last synced

	// The writer's:
	current     *segment
	currentFile file
	window      segmentReader
	scratch     []byte
}

func openDirectory(cfg Config, files fileSystem, ledger *stats.Ledger, log *logs.Logger) (*directory, error) {
	d := &directory{
		path: cfg.Dir, sync: cfg.Sync, files: files, ledger: ledger, log: log,
		segmentSize: min(max(cfg.Size/segmentsPerBuffer, minSegmentSize), maxSegmentSize),
		lock:        flock.New(filepath.Join(cfg.Dir, lockFile), flock.SetPermissions(privateFile)),
	}
	if err := os.MkdirAll(d.path, privateDir); err != nil {
		return nil, err
	}
	marked, err := checkFormat(d.path)
	if err != nil {
		return nil, err
	}
	if locked, err := d.lock.TryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, fmt.Errorf("%s is in use by another output or process; each needs a directory of its own", d.path)
	}
	if !marked {
		err = d.writeAll(1, func(int) error {
			return d.write(formatFile, os.O_WRONLY|os.O_CREATE, 0, []byte(formatVersion+"\n"))
		})
	}
	if err != nil {
		return nil, errors.Join(err, d.close())
	}
	return d, nil
}

// checkFormat reports whether a directory is marked as a buffer. It fails for one that cannot be read.
func checkFormat(dir string) (marked bool, err error) {
	text, err := os.ReadFile(filepath.Join(dir, formatFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	switch version := strings.TrimSpace(strings.TrimRight(string(text), "\x00")); version {
	case formatVersion:
		return true, nil
	case "": // new, or cut off before its first sync; a segment's magic number also says version 1
		return false, nil
	default:
		return false, fmt.Errorf("%s has the format %.40q, and this release reads %q; nothing was changed. "+
			"Drain it with the release that wrote it, or choose another directory", dir, version, formatVersion)
	}
}

// surveyed is a segment as found on disk.
type surveyed struct {
	*segment
	topic string
	gaps  []gap
}

// survey reads the headers of every segment in dir, oldest first. It changes nothing.
func survey(files fileSystem, dir string, visit func(surveyed) error) error {
	entries, err := os.ReadDir(dir) // sorted by name, and so by number
	if err != nil {
		return err
	}
	reader := segmentReader{readAhead: scanWindow}
	for _, entry := range entries {
		s, ok := parseSegmentName(entry.Name())
		if !ok {
			continue
		}
		found, err := surveySegment(files, dir, s, &reader)
		if errors.Is(err, fs.ErrNotExist) {
			continue // delivered just now, by the process that holds the lock
		}
		if err == nil {
			err = visit(found)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func surveySegment(files fileSystem, dir string, s *segment, reader *segmentReader) (surveyed, error) {
	found, path := surveyed{segment: s}, filepath.Join(dir, s.name())
	info, err := os.Stat(path)
	if err != nil {
		return found, err
	}
	f, err := files.open(path, os.O_RDONLY)
	if err != nil {
		return found, err
	}
	reader.file, reader.size, reader.salt, reader.window = f, info.Size(), s.salt, reader.window[:0]
	found.gaps, err = reader.scan(func(h *blockHeader, pending int) {
		if s.records == 0 {
			s.oldest = h.accepted
		}
		found.topic, s.size = h.topic, h.end()
		s.records += int64(pending)
	})
	return found, errors.Join(err, f.Close())
}

// recover hands adopt each segment that still has records, and deletes the others.
func (d *directory) recover(adopt func(topic string, s *segment)) error {
	return survey(d.files, d.path, func(found surveyed) error {
		d.lastNumber.Store(found.number)
		for _, g := range found.gaps {
			if g.torn {
				d.log.Infof("%s ends in a write that did not finish, and so was never reported safe; its %d bytes are ignored", found.name(), g.to-g.from)
			} else if err := d.setAside(found.segment, g); err != nil {
				return err
			}
		}
		if found.records == 0 {
			d.remove(found.segment)
			return nil
		}
		if n := len(found.gaps); n > 0 && found.gaps[n-1].from == found.size {
			d.cutBack(found.segment)
		}
		adopt(found.topic, found.segment)
		return nil
	})
}

func (d *directory) newSegment() *segment {
	return &segment{number: d.lastNumber.Add(1), salt: rand.Uint32()}
}

// writeAll runs n writes, then makes any file they created durable.
func (d *directory) writeAll(n int, write func(i int) error) error {
	var others errgroup.Group
	others.SetLimit(parallelWrites)
	for i := 1; i < n; i++ {
		others.Go(func() error { return write(i) })
	}
	var err error
	if n > 0 {
		err = write(0)
	}
	if err = errors.Join(err, others.Wait()); err != nil || !d.sync || !d.created.Swap(false) {
		return err
	}
	if err = d.use(".", os.O_RDONLY, file.Sync); err != nil {
		d.created.Store(true)
	}
	return err
}

// write puts parts one after another at offset, and syncs them if the buffer is to survive power loss.
func (d *directory) write(name string, flag int, offset int64, parts ...[]byte) error {
	return d.use(name, flag, func(f file) error {
		if flag&os.O_CREATE != 0 {
			d.created.Store(true)
		}
		for _, part := range parts {
			if _, err := f.WriteAt(part, offset); err != nil {
				return err
			}
			offset += int64(len(part))
		}
		if !d.sync {
			return nil
		}
		return f.Sync()
	})
}

func (d *directory) use(name string, flag int, action func(file) error) error {
	f, err := d.files.open(filepath.Join(d.path, name), flag)
	if err != nil {
		return err
	}
	return errors.Join(action(f), f.Close())
}

// cutBack removes whatever follows a segment's last good block.
func (d *directory) cutBack(s *segment) {
	if err := d.use(s.name(), os.O_WRONLY, func(f file) error { return f.Truncate(s.size) }); err != nil {
		d.report("cut back", err)
	}
}

func (d *directory) remove(s *segment) {
	if err := d.files.remove(filepath.Join(d.path, s.name())); err != nil {
		d.report("delete", err)
	}
}

// report logs a failure whose worst result is that records are sent twice after a restart.
func (d *directory) report(action string, err error) {
	if !errors.Is(err, fs.ErrNotExist) {
		d.ledger.Add(stats.Errors, "", causeDisk, 1)
		d.log.Warnf("cannot %s a file in buffer_dir, so a restart may send some records twice: %v", action, rootCause(err))
	}
}

// file returns the segment's open file, closing the previous one.
func (d *directory) file(s *segment) (file, error) {
	if d.current != s {
		d.closeCurrent()
		f, err := d.files.open(filepath.Join(d.path, s.name()), os.O_RDWR)
		if err != nil {
			return nil, err
		}
		d.current, d.currentFile = s, f
	}
	return d.currentFile, nil
}

func (d *directory) closeCurrent() {
	if d.current != nil {
		_ = d.currentFile.Close() // it holds only progress, which is safe to lose
		d.current, d.currentFile = nil, nil
	}
}

func (d *directory) reader(s *segment, size int64) (*segmentReader, error) {
	f, err := d.file(s)
	d.window = segmentReader{file: f, size: size, salt: s.salt, readAhead: readWindow, window: d.window.window[:0], topic: d.window.topic}
	return &d.window, err
}

// saveProgress does not sync: the page cache outlives a killed process, and after power loss
// stale progress only repeats records.
func (d *directory) saveProgress(s *segment, offset int64, block *Block) error {
	d.scratch = appendProgress(d.scratch[:0], block)
	f, err := d.file(s)
	if err == nil {
		_, err = f.WriteAt(d.scratch, offset)
	}
	if err != nil {
		d.report("record progress in", err)
	}
	return err
}

func (d *directory) close() error {
	d.closeCurrent()
	return d.lock.Close()
}

// rootCause drops the file's name from an error, so that repeats of it read the same.
func rootCause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("%s: %w", filepath.Dir(pathErr.Path), pathErr.Err)
	}
	return err
}
