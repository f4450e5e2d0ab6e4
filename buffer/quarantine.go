package buffer

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"kafka_go/internal/stats"
)

const (
	damagedDir = "damaged"

	// maxDamagedCopy is how much of a damaged stretch is kept. It is twice the size at which a segment is closed.
	maxDamagedCopy = 2 * maxSegmentSize

	quarantineRecheck    = time.Second
	leastQuarantineLimit = 64 << 20
)

// quarantine is the dead letters and the copies of damaged blocks, which stay until an operator removes them.
// They have a limit of their own, beside buffer_size, so that they never take the room that good records need.
// It is safe for concurrent use.
type quarantine struct {
	dir *directory

	mu       sync.Mutex
	bytes    int64
	measured time.Time
}

var errQuarantineFull = errors.New(DeadLetterFile + " and " + damagedDir + "/ have reached buffer_size. " +
	"Replay the dead letters, move them out of buffer_dir, or set dead_letter_topic")

// size returns the size of its files.
func (q *quarantine) size() int64 {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.measured.IsZero() || q.bytes > 0 && time.Since(q.measured) > quarantineRecheck {
		q.bytes, q.measured = 0, time.Now()
		for _, name := range append(damagedFiles(q.dir.path), DeadLetterFile) {
			q.bytes += fileSize(filepath.Join(q.dir.path, name))
		}
	}
	return q.bytes
}

func (q *quarantine) changed() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.measured = time.Time{}
}

func damagedFiles(dir string) (names []string) {
	entries, _ := os.ReadDir(filepath.Join(dir, damagedDir)) // Usually there is no such directory.
	for _, entry := range entries {
		names = append(names, filepath.Join(damagedDir, entry.Name()))
	}
	return names
}

// setAside reports a damaged stretch of a segment, and copies it to a file of its own, once.
// A failure to copy must not stop the delivery of the rest, which is what would empty a full disk.
func (q *quarantine) setAside(s *segment, g gap) {
	name := filepath.Join(damagedDir, fmt.Sprintf("%s-%08x.bin", strings.TrimSuffix(s.name(), ".seg"), g.from))
	if fileSize(q.dir.join(name)) > 0 {
		return
	}
	q.dir.ledger.Add(stats.Errors, "", stats.Damaged, 1)
	copied, err := q.copyDamage(s, g, name)
	if err != nil {
		q.dir.log.Errorf("%d bytes of %s are damaged and their records lost; no copy could be kept: %v",
			g.to-g.from, s.name(), rootCause(err))
		return
	}
	q.dir.log.Errorf("%d bytes of %s are damaged and their records lost; %d of them are kept in %s, "+
		"and the other records will be delivered", g.to-g.from, s.name(), copied, q.dir.join(name))
}

// copyDamage keeps the start of a gap. Copying stops at half of buffer_size, to leave room for dead letters.
func (q *quarantine) copyDamage(s *segment, g gap, name string) (copied int64, err error) {
	size := min(g.to-g.from, maxDamagedCopy, q.dir.bufferSize/2-q.size())
	if size <= 0 {
		return 0, errors.New("dead letters and earlier copies take half of buffer_size")
	}
	if err := q.dir.space.take(q.dir.space.growth(0, size)); err != nil {
		return 0, err
	}
	if err := os.MkdirAll(q.dir.join(damagedDir), privateDir); err != nil {
		return 0, err
	}
	defer q.changed()
	err = q.dir.use(s.name(), os.O_RDONLY, func(from file) error {
		return q.dir.use(name, os.O_WRONLY|os.O_CREATE, func(to file) (err error) {
			copied, err = io.Copy(&fileWriter{file: to}, io.NewSectionReader(from, g.from, size))
			if err != nil || !q.dir.syncer.enabled {
				return err
			}
			return to.syncData()
		})
	})
	return copied, err
}

// fileWriter writes a file from its start.
type fileWriter struct {
	file   file
	offset int64
}

func (w *fileWriter) Write(data []byte) (int, error) {
	if err := w.file.writeAt(w.offset, data); err != nil {
		return 0, err
	}
	w.offset += int64(len(data))
	return len(data), nil
}
