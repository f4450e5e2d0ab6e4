package buffer

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"kafka_go/internal/message"
)

const (
	// DeadLetterFile is the name, in the buffer's directory, of the records that no topic would take.
	DeadLetterFile = "dead-letters.jsonl"

	// sentMark takes the place of a line's first byte once its record has been sent again.
	sentMark      = '#'
	byteOrderMark = "\uFEFF"

	// An output waits only briefly for the file, because no chunk can enter the buffer meanwhile.
	outputLockWait, readerLockWait = time.Second, time.Minute
)

var errDeadLettersLocked = errors.New("another process has " + DeadLetterFile + " locked")

// deadLetterFile adds to DeadLetterFile.
type deadLetterFile struct{ dir *directory }

func deadLetterLines(letters *message.Set) (lines []byte, err error) {
	for letter := range letters.All {
		readable := letter.Readable(letters.Topic)
		lines, err = readable.AppendLine(lines)
		if err != nil {
			return nil, err
		}
	}
	return lines, nil
}

// add writes lines, all or none. The caller holds putMu.
func (l *deadLetterFile) add(lines []byte) error {
	if l.dir.quarantine.size() >= max(l.dir.bufferSize, leastQuarantineLimit) {
		return errQuarantineFull
	}
	if err := l.append(lines); err != nil {
		return l.dir.report.refuseMove(err)
	}
	return nil
}

func (l *deadLetterFile) append(lines []byte) error {
	if err := l.dir.lock.reclaim(); err != nil {
		return err
	}
	unlock, err := lockDeadLetterFile(l.dir.path, outputLockWait)
	if err != nil {
		return err
	}
	defer unlock()
	defer l.dir.quarantine.changed()
	size := fileSize(l.dir.join(DeadLetterFile))
	if size > 0 && !l.endsInNewline(size) { // A crash cut the last line short.
		lines = append([]byte{'\n'}, lines...)
	}
	return l.dir.room.move(l.dir.space.growth(size, int64(len(lines))), func() error {
		return l.dir.syncer.writeDurably(DeadLetterFile, size, lines)
	})
}

func (l *deadLetterFile) endsInNewline(size int64) bool {
	var last [1]byte
	err := l.dir.use(DeadLetterFile, os.O_RDONLY, func(f file) error {
		_, err := f.ReadAt(last[:], size-1)
		return err
	})
	return err == nil && last[0] == '\n'
}

// lockDeadLetterFile keeps the file from being added to and replaced at once, which a replay may do in another
// process. The lock is on formatFile, since that one is never replaced.
func lockDeadLetterFile(dir string, wait time.Duration) (unlock func(), err error) {
	ctx, cancel := context.WithTimeout(context.Background(), wait)
	defer cancel()
	lock := flock.New(filepath.Join(dir, formatFile), flock.SetFlag(os.O_RDONLY))
	if _, err := lock.TryLockContext(ctx, time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return nil, errDeadLettersLocked
	} else if err != nil {
		return nil, err
	}
	return func() { _ = lock.Close() }, nil
}

// lineExtent is where a line of the file lies, from its first byte that is not a space to the end of its newline.
type lineExtent struct {
	number     int
	start, end int64
}

// eachUnsentLine finds the lines between two offsets that are neither blank nor sent. It holds none in memory.
func eachUnsentLine(f io.ReaderAt, from, to int64, visit func(lineExtent) error) error {
	reader := bufio.NewReaderSize(io.NewSectionReader(f, from, to-from), scanWindow)
	if start, _ := reader.Peek(len(byteOrderMark)); from == 0 && string(start) == byteOrderMark {
		skipped, _ := reader.Discard(len(byteOrderMark))
		from += int64(skipped)
	}
	line, blank, sent := lineExtent{number: 1, end: from}, true, false
	for {
		part, err := reader.ReadSlice('\n')
		line.end += int64(len(part))
		if text := bytes.TrimLeft(part, " \t\r\n"); blank && len(text) > 0 {
			line.start, blank, sent = line.end-int64(len(text)), false, text[0] == sentMark
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			continue
		case err != nil && !errors.Is(err, io.EOF):
			return err
		case !blank && !sent:
			if err := visit(line); err != nil {
				return err
			}
		}
		if err != nil {
			return nil
		}
		line.number, blank = line.number+1, true
	}
}

func countDeadLetters(dir string) (count int, err error) {
	f, err := os.Open(filepath.Join(dir, DeadLetterFile))
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	err = eachUnsentLine(f, 0, math.MaxInt64, func(lineExtent) error {
		count++
		return nil
	})
	return count, errors.Join(err, f.Close())
}
