package buffer

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"kafka_go/internal/message"
)

const (
	longestDeadLetter = 256 << 20
	compactedFile     = "dead-letters.new"
)

// DeadLetterReader reads the dead letters that a directory held when it was opened, so that they can be sent again.
// It does not lock the directory, and a running output may add more meanwhile.
//
// A letter that was sent is marked where it lies, by a write of one byte. So a crash at any point loses none, and one
// that is refused again needs no write at all.
type DeadLetterReader struct {
	dir  string
	file *os.File
	size int64
}

// DeadLetter is one line of the file.
type DeadLetter struct {
	message.Readable
	Line       int
	Start, End int64 // The line lies between these offsets.
	// Unreadable says why the line is no dead letter, or is nil.
	Unreadable error
}

// OpenDeadLetters returns nil if the directory has no dead letters. Only one reader at a time may mark them.
func OpenDeadLetters(dir string, toMark bool) (*DeadLetterReader, error) {
	if _, err := checkFormat(dir); err != nil {
		return nil, err
	}
	unlock, err := lockDeadLetterFile(dir, readerLockWait) // A write that is under way may yet be taken back.
	if err == nil {
		defer unlock()
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	mode := os.O_RDONLY
	if toMark {
		mode = os.O_RDWR
	}
	f, err := os.OpenFile(filepath.Join(dir, DeadLetterFile), mode, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	info, err := f.Stat()
	if err == nil && toMark {
		err = syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	}
	if errors.Is(err, syscall.EWOULDBLOCK) {
		err = fmt.Errorf("another command is sending the dead letters in %s; wait for it to end", dir)
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return &DeadLetterReader{dir, f, info.Size()}, nil
}

// Size returns how many bytes there are to read.
func (r *DeadLetterReader) Size() int64 { return r.size }

// Each calls visit with each letter that has not been sent.
func (r *DeadLetterReader) Each(visit func(*DeadLetter) error) error {
	var text []byte
	return eachUnsentLine(r.file, 0, r.size, func(line lineExtent) error {
		letter, size := DeadLetter{Line: line.number, Start: line.start, End: line.end}, line.end-line.start
		if size > longestDeadLetter {
			letter.Unreadable = fmt.Errorf("it has %d bytes, and the limit is %d MiB", size, longestDeadLetter>>20)
			return visit(&letter)
		}
		text = slices.Grow(text[:0], int(size))[:size]
		if _, err := r.file.ReadAt(text, line.start); err != nil {
			return err
		}
		letter.Readable, letter.Unreadable = message.ParseLine(text)
		return visit(&letter)
	})
}

// MarkSent notes, durably, that the letters which start at these offsets have been delivered.
func (r *DeadLetterReader) MarkSent(starts []int64) error {
	for _, start := range starts {
		if _, err := r.file.WriteAt([]byte{sentMark}, start); err != nil {
			return err
		}
	}
	return r.file.Sync()
}

// Close lets another reader mark the letters.
func (r *DeadLetterReader) Close() { _ = r.file.Close() } // What was written has been synced.

// Compact frees the space of the letters that were sent, and must be the last call before Close. If it fails, the file
// is as good as before.
func (r *DeadLetterReader) Compact() error {
	var unsent int64
	err := eachUnsentLine(r.file, 0, r.size, func(line lineExtent) error {
		unsent += line.end - line.start
		return nil
	})
	if err != nil || unsent == r.size && unsent > 0 {
		return err
	}
	path := filepath.Join(r.dir, compactedFile)
	_ = os.Remove(path) // A crash may have left one.
	compacted, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, privateFile)
	if err != nil {
		return err
	}
	defer func() { _ = compacted.Close() }() // It is synced before it is used.
	// Most of the copying is done before the output is locked out.
	err = r.copyUnsent(compacted, 0, r.size)
	if err == nil {
		err = r.replaceWith(compacted)
	}
	if err != nil {
		_ = os.Remove(path)
	}
	return err
}

// replaceWith adds to compacted what the output has added since the file was opened, and gives it the file's name.
func (r *DeadLetterReader) replaceWith(compacted *os.File) error {
	unlock, err := lockDeadLetterFile(r.dir, readerLockWait)
	if err != nil {
		return err
	}
	defer unlock()
	path := filepath.Join(r.dir, DeadLetterFile)
	named, namedErr := os.Lstat(path)
	opened, openedErr := r.file.Stat()
	if err := errors.Join(namedErr, openedErr); err != nil || !os.SameFile(named, opened) {
		return errors.Join(err, errors.New("it has been moved, or is a link"))
	}
	if err := r.copyUnsent(compacted, r.size, opened.Size()); err != nil {
		return err
	}
	if fileSize(compacted.Name()) == 0 {
		return errors.Join(os.Remove(path), os.Remove(compacted.Name()))
	}
	// The command may run as root, and the output has to be able to add to the file.
	if owner, ok := opened.Sys().(*syscall.Stat_t); ok && int(owner.Uid) != os.Geteuid() {
		if err := compacted.Chown(int(owner.Uid), int(owner.Gid)); err != nil {
			return err
		}
	}
	if err := os.Rename(compacted.Name(), path); err != nil {
		return err
	}
	// The output syncs the directory only for a file that it made, so its next letters depend on this.
	dir, err := os.Open(r.dir)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func (r *DeadLetterReader) copyUnsent(to *os.File, start, end int64) error {
	out := bufio.NewWriterSize(to, scanWindow)
	err := eachUnsentLine(r.file, start, end, func(line lineExtent) error {
		_, err := io.Copy(out, io.NewSectionReader(r.file, line.start, line.end-line.start))
		return err
	})
	return errors.Join(err, out.Flush(), to.Sync())
}
