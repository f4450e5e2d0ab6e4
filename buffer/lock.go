package buffer

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"kafka_go/internal/stats"
)

// directoryLock keeps other outputs and processes out of a directory. It is guarded by Buffer.putMu.
type directoryLock struct {
	dir      *directory
	file     *flock.Flock // It is nil while the lock is not held.
	replaced bool         // The directory was deleted, and its segments are not yet written off.

	marksRequests bool // The format file is known to say requestsVersion.
}

func (l *directoryLock) held() bool { return l.file != nil }

// ErrInUse says that a directory is locked.
var ErrInUse = errors.New("in use by another output or process; each needs a directory of its own")

// claim makes the directory if need be, locks it and marks it as a buffer. If it fails, no lock is held.
func (l *directoryLock) claim() error {
	if err := os.MkdirAll(l.dir.path, privateDir); err != nil {
		return err
	}
	marked, err := checkFormat(l.dir.path)
	if err != nil {
		return err
	}
	lock := flock.New(l.dir.join(lockFile), flock.SetPermissions(privateFile))
	locked, err := lock.TryLock()
	if err != nil {
		return err
	}
	if !locked {
		return fmt.Errorf("%s is %w", l.dir.path, ErrInUse)
	}
	if !marked {
		if err := l.dir.syncer.writeDurably(formatFile, 0, []byte(formatVersion+"\n")); err != nil {
			return errors.Join(err, lock.Close())
		}
		if l.dir.syncer.enabled {
			_ = l.dir.use("..", os.O_RDONLY, file.Sync) // The parent holds the new name, but may not be ours to read.
		}
	}
	l.file, l.marksRequests = lock, false
	return nil
}

// reclaim makes sure that the directory at the path is the one that is locked, and claims it again if not.
func (l *directoryLock) reclaim() error {
	if l.held() {
		if !l.wasDeleted() {
			return nil
		}
		_ = l.file.Close() // It guards nothing now.
		l.file, l.dir.counts.text, l.replaced = nil, nil, true
		l.dir.ledger.Add(stats.Errors, "", causeDisk, 1)
		l.dir.log.Errorf("buffer_dir %s, or its %s or %s file, was deleted while in use, and is being made again. "+
			"Queued records that went with it are counted as dropped. Keep clean-up jobs away from it",
			l.dir.path, lockFile, formatFile)
	}
	if err := l.claim(); err != nil {
		return err
	}
	l.dir.quarantine.changed()
	l.dir.space.findReserve()
	return nil
}

func (l *directoryLock) wasDeleted() bool {
	locked, lockedErr := l.file.Stat()
	named, namedErr := os.Stat(l.dir.join(lockFile))
	if lockedErr == nil && namedErr == nil && !os.SameFile(locked, named) {
		return true
	}
	return isMissing(namedErr) || l.dir.lacks(formatFile)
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
	case formatVersion, requestsVersion:
		return true, nil
	case "": // It was cut off before its first sync. A segment's magic number also says version 1.
		return false, nil
	default:
		return false, fmt.Errorf("%s has the format %.40q, and this release reads up to %q; nothing was changed. "+
			"Drain it with the release that wrote it, or choose another directory", dir, version, requestsVersion)
	}
}
