package buffer

import (
	"io"
	"io/fs"
	"os"
)

const privateFile, privateDir = 0o600, 0o700

// fileSystem is where tests inject I/O errors.
type fileSystem interface {
	open(path string, flag int) (file, error)
	remove(path string) error
	volume(dir string) (volume, error)
}

type file interface {
	io.ReaderAt
	io.Closer
	Stat() (fs.FileInfo, error)
	Truncate(size int64) error
	Sync() error

	// writeAt writes the parts one after another.
	writeAt(offset int64, parts ...[]byte) error
	// startSync begins to write the data out, without waiting.
	startSync()
	// syncData makes the data and the length durable, but not the times.
	syncData() error
	// allocate takes disk space for a stretch of the file, and lengthens the file to hold it.
	allocate(offset, size int64) error
	// punchHole frees the disk space of a stretch of the file, which then reads as zeros.
	punchHole(offset, size int64) error
}

// volume describes the file system under a directory, in bytes. A size of 0 means that it does not say.
type volume struct{ size, free, blockSize int64 }

type osFiles struct{}

type osFile struct{ *os.File }

func (osFiles) open(path string, flag int) (file, error) {
	f, err := os.OpenFile(path, flag, privateFile)
	if err != nil {
		return nil, err
	}
	return osFile{f}, nil
}

func (osFiles) remove(path string) error { return os.Remove(path) }

// writeEach is writeAt with one system call for each part. It skips the first written bytes.
func (f osFile) writeEach(offset int64, parts [][]byte, written int) error {
	for _, part := range parts {
		skip := min(written, len(part))
		if _, err := f.WriteAt(part[skip:], offset+int64(skip)); err != nil {
			return err
		}
		offset, written = offset+int64(len(part)), written-skip
	}
	return nil
}

// writeZeros is allocate for a file system that has no call for it.
func (f osFile) writeZeros(offset, size int64) error {
	zeros := make([]byte, min(size, scanWindow))
	for end := offset + size; offset < end; offset += scanWindow {
		if _, err := f.WriteAt(zeros[:min(end-offset, scanWindow)], offset); err != nil {
			return err
		}
	}
	return nil
}

func fileSize(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}
