package buffer

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"kafka_go/internal/logs"
	"kafka_go/internal/message"
	"kafka_go/internal/stats"
)

// testDisk is a directory that acts as a volume of its own. It counts the calls made to it, and can fail them.
type testDisk struct {
	t   *testing.T
	dir string

	mu    sync.Mutex
	size  int64 // It is 0 for a volume without a limit.
	taken int64 // Other programs use this much.
	// greedy makes other programs take all the free space before each write of records.
	greedy    bool
	readOnly  bool
	calls     map[string]int
	openFiles int
	onSync    func() error
	log       strings.Builder
}

func newTestDisk(t *testing.T, size int64) *testDisk {
	return &testDisk{t: t, dir: t.TempDir(), size: size, calls: map[string]int{}}
}

func (d *testDisk) start(cfg Config) *Buffer {
	d.t.Helper()
	cfg.Dir, cfg.Sync = d.dir, true
	if cfg.Size == 0 {
		cfg.Size = 1 << 30
	}
	b, err := open(cfg, d, stats.NewLedger(1000), logs.New(logs.Info, func(level logs.Level, line string) {
		d.change(func() { fmt.Fprintf(&d.log, "%s: %s\n", level, line) })
	}))
	check(d.t, err)
	d.t.Cleanup(func() { check(d.t, b.Close()) })
	return b
}

func (d *testDisk) change(action func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	action()
}

func (d *testDisk) logged() (text string) {
	d.change(func() { text = d.log.String() })
	return text
}

func (d *testDisk) takeCalls() (calls map[string]int) {
	d.change(func() { calls, d.calls = d.calls, map[string]int{} })
	return calls
}

func inBlocks(size int64) int64 {
	return (size + defaultBlockSize - 1) / defaultBlockSize * defaultBlockSize
}

func (d *testDisk) free() int64 {
	free := d.size - d.taken
	entries, _ := os.ReadDir(d.dir)
	for _, entry := range entries {
		free -= inBlocks(fileSize(filepath.Join(d.dir, entry.Name())))
	}
	return free
}

func (d *testDisk) fill() { d.change(func() { d.taken += d.free() }) }

// modify counts a call that changes the disk and takes growth bytes of it, and says whether it fails.
func (d *testDisk) modify(call string, growth int64) (err error) {
	d.change(func() {
		d.calls[call]++
		if d.readOnly {
			err = syscall.EROFS
		} else if d.size > 0 && growth > 0 && growth > d.free() {
			err = syscall.ENOSPC
		}
	})
	return err
}

func (d *testDisk) volume(string) (v volume, err error) {
	d.change(func() {
		d.calls["statfs"]++
		if d.greedy {
			d.taken += d.free()
		}
		v = volume{size: d.size, free: d.free(), blockSize: defaultBlockSize}
	})
	return v, nil
}

func (d *testDisk) remove(path string) error {
	if err := d.modify("remove", 0); err != nil {
		return err
	}
	return os.Remove(path)
}

func (d *testDisk) open(path string, flag int) (file, error) {
	if err := d.modify("open", 0); err != nil && flag != os.O_RDONLY {
		return nil, err
	}
	f, err := osFiles{}.open(path, flag)
	if err != nil {
		return nil, err
	}
	d.change(func() { d.openFiles++ })
	return testFile{f, d}, nil
}

// killed returns a disk with the files that a kill -9 would leave at this moment.
func (d *testDisk) killed() *testDisk {
	after := newTestDisk(d.t, 0)
	check(d.t, os.CopyFS(after.dir, os.DirFS(d.dir)))
	return after
}

type testFile struct {
	file
	disk *testDisk
}

func (f testFile) growth(end int64) int64 {
	info, err := f.Stat()
	check(f.disk.t, err)
	return inBlocks(end) - inBlocks(info.Size())
}

func (f testFile) writeAt(offset int64, parts ...[]byte) error {
	if err := f.disk.modify("write", f.growth(offset+int64(len(bytes.Join(parts, nil))))); err != nil {
		return err
	}
	return f.file.writeAt(offset, parts...)
}

func (f testFile) allocate(offset, size int64) error {
	if err := f.disk.modify("allocate", f.growth(offset+size)); err != nil {
		return err
	}
	return f.Truncate(offset + size)
}

func (f testFile) ReadAt(dst []byte, offset int64) (int, error) {
	f.disk.change(func() { f.disk.calls["read"]++ })
	return f.file.ReadAt(dst, offset)
}

func (f testFile) Sync() error { return f.disk.modify("sync directory", 0) }

func (f testFile) syncData() error {
	if f.disk.onSync != nil {
		return f.disk.onSync()
	}
	return f.disk.modify("sync", 0)
}

func (f testFile) Close() error {
	f.disk.change(func() { f.disk.openFiles-- })
	return f.file.Close()
}

func offer(b *Buffer, sets ...message.Set) error {
	_, err := b.Offer(sets, time.Now(), nil)
	return err
}

func diskErrors(b *Buffer) int64 {
	return b.ledger.Snapshot().Counts[stats.Series{Counter: stats.Errors, Reason: causeDisk}]
}

func atLeast(t *testing.T, what string, got, least int64) {
	t.Helper()
	if got < least {
		t.Fatalf("%s: got %d, want at least %d", what, got, least)
	}
}

func atMost(t *testing.T, what string, got, most int64) {
	t.Helper()
	if got > most {
		t.Fatalf("%s: got %d, want at most %d", what, got, most)
	}
}

func numbersBelow(end int) string {
	numbers := make([]int, end)
	for n := range numbers {
		numbers[n] = n
	}
	return fmt.Sprint(numbers)
}

// pass lets time go by in a synctest bubble, and the upkeep that falls in it finish.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// putUntilRefused adds blocks of 50 records to topic a, and returns how many records entered.
func putUntilRefused(b *Buffer) (records int) {
	for offer(b, numbered("a", records, records+50)) == nil {
		records += 50
	}
	return records
}

// moveEach goes through topic a as the writer does, a block at a time. It makes dead letters of the records that
// wanted picks, and delivers the others.
func moveEach(t *testing.T, b *Buffer, wanted func(n int) bool, move func(*Block, message.Set) error) error {
	for n := 0; ; {
		var run Run
		found, err := b.reader.ReadBlock(b.backlogs["a"], func(at *Cursor) { run = takeRest(at) })
		check(t, err)
		if !found {
			return nil
		}
		moved := message.Set{Topic: "b"}
		for end := n + run.Len(); n < end; n++ {
			if wanted(n) {
				moved.Data, moved.Count = append(moved.Data, numbered("b", n, n+1).Data...), moved.Count+1
			}
		}
		if err := move(run.Block, moved); err != nil {
			return err
		}
		run.Deliver()
		b.reader.SaveProgress()
	}
}

func keepInFile(block *Block, set message.Set) error {
	return block.backlog.buffer.KeepDeadLetters(&set)
}
