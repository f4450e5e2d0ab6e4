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
	"sync"
	"time"

	"kafka_go/internal/message"
)

// Dead letters and damaged blocks are kept until an operator removes them. They have a limit of their own,
// beside buffer_size, so that they never take the room that good records need.

const (
	// DeadLetterFile is the name, in the buffer's directory, of the records that no topic would take.
	DeadLetterFile = "dead-letters.jsonl"
	damagedDir     = "damaged"

	keptRecheck       = time.Second
	requeueBatch      = 1 << 20
	longestDeadLetter = 256 << 20
	leastKeptLimit    = 64 << 20
)

var errKeptFilesFull = errors.New(DeadLetterFile + " and " + damagedDir + "/ have reached buffer_size. " +
	"Move them out of buffer_dir, or set dead_letter_topic")

type keptFiles struct {
	mu       sync.Mutex
	bytes    int64
	measured time.Time
}

// keptBytes returns the size of the kept files.
func (d *directory) keptBytes() int64 {
	d.kept.mu.Lock()
	defer d.kept.mu.Unlock()
	if d.kept.measured.IsZero() || d.kept.bytes > 0 && time.Since(d.kept.measured) > keptRecheck {
		d.kept.bytes, d.kept.measured = 0, time.Now()
		for _, name := range append(damagedFiles(d.path), DeadLetterFile) {
			d.kept.bytes += fileSize(filepath.Join(d.path, name))
		}
	}
	return d.kept.bytes
}

func (d *directory) keptChanged() {
	d.kept.mu.Lock()
	defer d.kept.mu.Unlock()
	d.kept.measured = time.Time{}
}

func damagedFiles(dir string) (names []string) {
	entries, _ := os.ReadDir(filepath.Join(dir, damagedDir)) // usually there is no such directory
	for _, entry := range entries {
		names = append(names, filepath.Join(damagedDir, entry.Name()))
	}
	return names
}

func fileSize(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}

// KeepDeadLetters adds a set of dead letters to the directory's file, all or none. It may use the reserve.
func (b *Buffer) KeepDeadLetters(letters *message.Set) error {
	var lines []byte
	for letter := range letters.All {
		var err error
		readable := letter.Readable(letters.Topic)
		if lines, err = readable.AppendLine(lines); err != nil {
			return err
		}
	}
	d := b.disk
	b.putMu.Lock()
	defer b.putMu.Unlock()
	if d.keptBytes() >= max(b.cfg.Size, leastKeptLimit) {
		return errKeptFilesFull
	}
	if err := d.appendDeadLetters(lines); err != nil {
		return d.refuseMove(err)
	}
	return nil
}

func (d *directory) appendDeadLetters(lines []byte) error {
	if err := d.reclaim(); err != nil {
		return err
	}
	defer d.keptChanged()
	size := fileSize(d.join(DeadLetterFile))
	if size > 0 && !d.endsInNewline(size) { // A crash cut the last line short.
		lines = append([]byte{'\n'}, lines...)
	}
	return d.move(d.space.growth(size, int64(len(lines))), func() error {
		return d.writeDurably(DeadLetterFile, size, lines)
	})
}

func (d *directory) endsInNewline(size int64) bool {
	var last [1]byte
	err := d.use(DeadLetterFile, os.O_RDONLY, func(f file) error {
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

// RequeueDeadLetters moves the dead-letter file's records back into the backlogs of the topics
// first meant for them, and returns how many. Call it before the writer starts.
func (b *Buffer) RequeueDeadLetters() (requeued int, err error) {
	d := b.disk
	if err := d.checkRequeue(); err != nil {
		return 0, err
	}
	// Every line is checked first, so that a bad one leaves the file and the backlogs as they were.
	err = eachDeadLetter(d.path, func(number int, line []byte) error {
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
			err, set = b.force(set, nil), message.Set{}
		}
		return err
	}
	err = eachDeadLetter(d.path, func(_ int, line []byte) error {
		letter, err := message.ParseLine(line)
		if err == nil && (letter.Topic != set.Topic || len(set.Data) > requeueBatch) {
			err = flush()
		}
		set.Topic = letter.Topic
		set.Add(new(letter.Message()))
		return err
	})
	if err = errors.Join(err, flush()); err != nil {
		return 0, err
	}
	defer d.keptChanged()
	size := fileSize(d.join(DeadLetterFile))
	if err := d.files.remove(d.join(DeadLetterFile)); err != nil {
		return requeued, err
	}
	d.space.freed(size)
	return requeued, nil
}

// checkRequeue refuses dead letters that would not fit in memory or on the disk, before any of them is moved.
func (d *directory) checkRequeue() error {
	_, longest, err := measureDeadLetters(d.path)
	if err != nil {
		return err
	}
	if longest > longestDeadLetter {
		return fmt.Errorf("%s has a line of %d bytes, and the limit is 256 MiB; remove that line",
			DeadLetterFile, longest)
	}
	if err := d.space.canMove(fileSize(d.join(DeadLetterFile))); err != nil {
		return fmt.Errorf("no room to queue the dead letters again: %w. Free space, or drain a copy elsewhere", err)
	}
	return nil
}
