package buffer

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"kafka_go/format/otlp"
	"kafka_go/internal/message"
)

const (
	// DeadLetterFile is the name, in the buffer's directory, of the records that no topic would take.
	DeadLetterFile = "dead-letters.jsonl"

	requeueBatch      = 1 << 20
	longestDeadLetter = 256 << 20
)

// deadLetterFile adds to DeadLetterFile, and reads it back.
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

// measureDeadLetters returns the number of non-blank lines in dir's dead-letter file, and the length of the longest.
// It holds none of them in memory.
func measureDeadLetters(dir string) (count int, longest int64, err error) {
	f, err := os.Open(filepath.Join(dir, DeadLetterFile))
	if errors.Is(err, fs.ErrNotExist) {
		return 0, 0, nil
	} else if err != nil {
		return 0, 0, err
	}
	reader := bufio.NewReaderSize(f, scanWindow)
	length, blank := int64(0), true
	for {
		part, err := reader.ReadSlice('\n')
		length += int64(len(part))
		blank = blank && len(bytes.TrimSpace(part)) == 0
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if !blank {
			count++
		}
		longest, length, blank = max(longest, length), 0, true
		if errors.Is(err, io.EOF) {
			return count, longest, f.Close()
		} else if err != nil {
			return 0, 0, errors.Join(err, f.Close())
		}
	}
}

// eachDeadLetter calls visit with each non-blank line of dir's dead-letter file, and its number.
func eachDeadLetter(dir string, visit func(number int, line []byte) error) error {
	f, err := os.Open(filepath.Join(dir, DeadLetterFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	lines := bufio.NewScanner(f)
	lines.Buffer(nil, longestDeadLetter+1)
	for number := 1; err == nil && lines.Scan(); number++ {
		if line := bytes.TrimSpace(lines.Bytes()); len(line) > 0 {
			err = visit(number, line)
		}
	}
	return errors.Join(err, lines.Err(), f.Close())
}

// requeue hands the file's records to store, a set at a time, and then deletes the file.
func (l *deadLetterFile) requeue(store func(message.Set) error) (requeued int, err error) {
	if err := l.checkRequeue(); err != nil {
		return 0, err
	}
	// Every line is checked first, so that a bad one leaves the file and the backlogs as they were.
	err = eachDeadLetter(l.dir.path, func(number int, line []byte) error {
		if _, err := message.ParseLine(line); err != nil {
			return fmt.Errorf("%s line %d: %w; mend or remove that line", DeadLetterFile, number, err)
		}
		requeued++
		return nil
	})
	if err != nil || requeued == 0 {
		return 0, err
	}
	var set message.Set
	flush := func() (err error) {
		if set.Count > 0 {
			err, set = store(set), message.Set{}
		}
		return err
	}
	err = eachDeadLetter(l.dir.path, func(_ int, line []byte) error {
		letter, err := message.ParseLine(line)
		if err == nil && (letter.Topic != set.Topic || len(set.Data) > requeueBatch) {
			err = flush()
		}
		set.Topic = letter.Topic
		m := letter.Message()
		otlp.Recognize(&m)
		set.Add(&m)
		return err
	})
	err = errors.Join(err, flush())
	if err != nil {
		return 0, err
	}
	defer l.dir.quarantine.changed()
	size := fileSize(l.dir.join(DeadLetterFile))
	if err := l.dir.files.remove(l.dir.join(DeadLetterFile)); err != nil {
		return requeued, err
	}
	l.dir.space.freed(size)
	return requeued, nil
}

// checkRequeue refuses dead letters that would not fit in memory or on the disk, before any of them is moved.
func (l *deadLetterFile) checkRequeue() error {
	_, longest, err := measureDeadLetters(l.dir.path)
	if err != nil {
		return err
	}
	if longest > longestDeadLetter {
		return fmt.Errorf("%s has a line of %d bytes, and the limit is 256 MiB; remove that line",
			DeadLetterFile, longest)
	}
	if err := l.dir.space.canMove(fileSize(l.dir.join(DeadLetterFile))); err != nil {
		return fmt.Errorf("no room to queue the dead letters again: %w. Free space, or drain a copy elsewhere", err)
	}
	return nil
}
