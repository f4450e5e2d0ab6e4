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
	"strings"
	"sync"
	"time"

	"kafka_go/internal/message"
	"kafka_go/internal/stats"
)

// Dead letters and damaged blocks are kept until an operator removes them, and count against the size.

const (
	// DeadLetterFile is the name, in the buffer's directory, of the records that no topic would take.
	DeadLetterFile = "dead-letters.jsonl"
	damagedDir     = "damaged"

	keptRecheck  = time.Second
	requeueBatch = 1 << 20
)

type keptFiles struct {
	mu       sync.Mutex
	bytes    int64
	measured time.Time
}

// keptBytes returns the size of the kept files. A memory buffer has none.
func (d *directory) keptBytes() int64 {
	if d == nil {
		return 0
	}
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

// setAside copies a damaged stretch of a segment to a file of its own, once.
func (d *directory) setAside(s *segment, g gap) error {
	name := filepath.Join(damagedDir, fmt.Sprintf("%s-%08x.bin", strings.TrimSuffix(s.name(), ".seg"), g.from))
	if fileSize(filepath.Join(d.path, name)) > 0 {
		return nil
	}
	data := make([]byte, g.to-g.from)
	err := d.use(s.name(), os.O_RDONLY, func(f file) error {
		n, err := f.ReadAt(data, g.from)
		if data = data[:n]; errors.Is(err, io.EOF) {
			return nil
		}
		return err
	})
	if err != nil {
		return err
	}
	d.ledger.Add(stats.Errors, "", stats.Damaged, 1)
	defer d.keptChanged()
	if err = os.MkdirAll(filepath.Join(d.path, damagedDir), privateDir); err == nil {
		err = d.write(name, os.O_WRONLY|os.O_CREATE, 0, data)
	}
	if err != nil { // a full disk must not stop the delivery that would empty it
		d.log.Errorf("%d bytes of %s are damaged and their records lost; no copy could be kept: %v", g.to-g.from, s.name(), rootCause(err))
		return nil
	}
	d.log.Errorf("%d bytes of %s are damaged and their records lost; a copy is in %s, and the rest will be delivered",
		g.to-g.from, s.name(), filepath.Join(d.path, name))
	return nil
}

// KeepDeadLetters adds a set of dead letters to the directory's file, all or none.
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
	defer d.keptChanged()
	size := fileSize(filepath.Join(d.path, DeadLetterFile))
	if size > 0 && !d.endsInNewline(size) { // a crash cut the last line short
		lines = append([]byte{'\n'}, lines...)
	}
	err := d.writeAll(1, func(int) error { return d.write(DeadLetterFile, os.O_WRONLY|os.O_CREATE, size, lines) })
	if err != nil {
		_ = d.use(DeadLetterFile, os.O_WRONLY, func(f file) error { return f.Truncate(size) }) // at worst a torn line stays
	}
	return rootCause(err)
}

func (d *directory) endsInNewline(size int64) bool {
	var last [1]byte
	err := d.use(DeadLetterFile, os.O_RDONLY, func(f file) error {
		_, err := f.ReadAt(last[:], size-1)
		return err
	})
	return err == nil && last[0] == '\n'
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
	lines.Buffer(nil, 1<<31)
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
	return requeued, d.files.remove(filepath.Join(d.path, DeadLetterFile))
}
