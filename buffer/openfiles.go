package buffer

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

// maxOpenFiles is how many segment files stay open between uses.
const maxOpenFiles = 32

// openFiles keeps the segment files that were used last open. It is safe for concurrent use.
type openFiles struct {
	files fileSystem
	dir   string

	mu   sync.Mutex
	list []*openFile // The least recently used comes first.
}

type openFile struct {
	file
	segment *segment
	path    string
	info    fs.FileInfo // It tells this file from another that is later given its name.
	// readOnly is why the file could not be opened for writing too, or nil.
	readOnly error

	// These are guarded by openFiles.mu.
	users   int
	usedAt  time.Time
	evicted bool
}

// acquire returns a segment's file, which stays open until release. flag may ask to create it.
func (o *openFiles) acquire(s *segment, flag int) (*openFile, error) {
	if f := o.reuse(s); f != nil {
		return f, nil
	}
	f, err := o.open(s, flag)
	if err != nil {
		return nil, err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.list = append(o.list, f)
	if len(o.list) > maxOpenFiles {
		oldest := o.list[0]
		o.evictLocked(func(other *openFile) bool { return other == oldest })
	}
	return f, nil
}

func (o *openFiles) reuse(s *segment) *openFile {
	o.mu.Lock()
	defer o.mu.Unlock()
	at := slices.IndexFunc(o.list, func(f *openFile) bool { return f.segment == s })
	if at < 0 {
		return nil
	}
	f := o.list[at]
	f.users++
	f.usedAt = time.Now()
	o.list = append(slices.Delete(o.list, at, at+1), f)
	return f
}

func (o *openFiles) open(s *segment, flag int) (*openFile, error) {
	f := &openFile{segment: s, path: filepath.Join(o.dir, s.name()), users: 1, usedAt: time.Now()}
	var err error
	f.file, err = o.files.open(f.path, os.O_RDWR|flag)
	if flag == 0 && isReadOnly(err) {
		f.readOnly = err
		f.file, err = o.files.open(f.path, os.O_RDONLY)
	}
	if err != nil {
		return nil, err
	}
	f.info, err = f.Stat()
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

func (o *openFiles) release(f *openFile) {
	o.mu.Lock()
	defer o.mu.Unlock()
	f.users--
	f.closeIfUnwanted()
}

// evict closes the files that match, each once its last user has released it.
func (o *openFiles) evict(match func(*openFile) bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.evictLocked(match)
}

func (o *openFiles) evictSegment(s *segment) {
	o.evict(func(f *openFile) bool { return f.segment == s })
}

func (o *openFiles) evictLocked(match func(*openFile) bool) {
	for _, f := range o.list {
		f.evicted = match(f)
		f.closeIfUnwanted()
	}
	o.list = slices.DeleteFunc(o.list, func(f *openFile) bool { return f.evicted })
}

func (f *openFile) closeIfUnwanted() {
	if f.evicted && f.users == 0 {
		_ = f.Close() // Whatever had to be durable has been synced.
	}
}

func (f *openFile) writeAt(offset int64, parts ...[]byte) error {
	if f.readOnly != nil {
		return f.readOnly
	}
	return f.file.writeAt(offset, parts...)
}

// intact reports whether the file still has its name and this size. A write to a file that has been
// deleted succeeds, so this is the only way to know that a restart would find what is written.
func (f *openFile) intact(size int64) bool {
	info, err := os.Stat(f.path)
	return err == nil && os.SameFile(info, f.info) && info.Size() == size
}
