package buffer

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"math"
	"os"
	"path/filepath"
	"runtime"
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

func TestFullDiskDrains(t *testing.T) {
	oneABlock, all := func(n int) bool { return n%50 == 7 }, func(int) bool { return true }
	for _, c := range []struct {
		name   string
		wanted func(n int) bool
		oneIn  int
		toFile bool
		greedy bool
	}{
		{"dead letters to the file", oneABlock, 50, true, false},
		{"dead letters to a topic", oneABlock, 50, false, false},
		{"every record a dead letter, to a topic", all, 1, false, false},
		{"to the file, while others take what is freed", oneABlock, 50, true, true},
		{"every record, while others take what is freed", all, 1, false, true},
	} {
		for _, restart := range []bool{false, true} {
			t.Run(fmt.Sprint(c.name, ", restart: ", restart), func(t *testing.T) {
				disk := newTestDisk(t, 1<<20)
				b := disk.start(Config{})
				records := putUntilRefused(b)
				atLeast(t, "records on a disk of 1 MiB", int64(records), 7000)
				disk.fill()
				disk.change(func() { disk.greedy = c.greedy })
				if restart {
					check(t, b.Close())
					b = disk.start(Config{})
				}
				move := (*Block).Forward
				if c.toFile {
					move = keepInFile
				}
				check(t, moveEach(t, b, c.wanted, move))
				inFile, _, err := measureDeadLetters(disk.dir)
				check(t, err)
				equal(t, inFile+len(strings.Fields(strings.Trim(deliver(t, b, "b", nil), "[]"))), records/c.oneIn)
				equal(t, b.use, usage{})
			})
		}
	}
}

func TestMarginIsLeftFree(t *testing.T) {
	const size = 2 << 20
	disk := newTestDisk(t, size)
	b := disk.start(Config{})
	records := putUntilRefused(b)
	atLeast(t, "free bytes", disk.free(), size/20)
	atMost(t, "free bytes", disk.free(), size/20+16<<10)
	atMost(t, "statfs calls", int64(disk.takeCalls()["statfs"]), int64(records/50/10))
	mentions(t, disk.logged(), "error: cannot write to buffer_dir, so the buffer counts as full")
	mentions(t, disk.logged(), "its last 102 KiB are left for other programs. Free space on that volume")
	equal(t, diskErrors(b), 1)

	equal(t, deliver(t, b, "a", nil), numbersBelow(records))
	put(t, b, numbered("a", 0, 50))
}

func TestDeadLettersDoNotUseUpTheMargin(t *testing.T) {
	const size = 4 << 20
	disk := newTestDisk(t, size)
	b := disk.start(Config{})
	putUntilRefused(b)
	err := moveEach(t, b, func(int) bool { return true }, keepInFile) // Lines of JSON outgrow their records.
	mentions(t, fmt.Sprint(err), DeadLetterFile+" and damaged/ may be moved away")
	atLeast(t, "free bytes", disk.free(), size/20/2)
	equal(t, diskErrors(b), 2)
}

func TestDirectoryDeleted(t *testing.T) {
	for name, after := range map[string]func(dir string) error{
		"and left missing": func(string) error { return nil },
		"and made again":   func(dir string) error { return os.Mkdir(dir, privateDir) },
	} {
		for _, idle := range []time.Duration{0, idleUpkeep} {
			t.Run(fmt.Sprint(name, ", then idle for ", idle), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					disk := newTestDisk(t, 0)
					b := disk.start(Config{})
					receipt := put(t, b, numbered("a", 0, 3), numbered("b", 0, 2))
					check(t, errors.Join(os.RemoveAll(disk.dir), after(disk.dir)))
					pass(idle)
					put(t, b, numbered("a", 3, 5))
					_, err := openWith(Config{Dir: disk.dir}, osFiles{})
					mentions(t, fmt.Sprint(err), "in use by another")
					equal(t, fileSize(filepath.Join(disk.dir, formatFile)), int64(len(formatVersion)+1))

					pass(idleUpkeep)
					equal(t, total(b, stats.Dropped), 5)
					equal(t, b.State().Records, 2)
					outcome, _ := watch(receipt)
					equal(t, outcome, Failed)
					mentions(t, disk.logged(), "was deleted while in use")
					equal(t, diskErrors(b), 1)
					check(t, b.Close())
					equal(t, deliver(t, disk.start(Config{}), "a", nil), "[3 4]")
				})
			})
		}
	}
}

func TestDeletedDirectoryTakenByAnother(t *testing.T) {
	disk := newTestDisk(t, 0)
	b := disk.start(Config{})
	put(t, b, numbered("a", 0, 1))
	b.putMu.Lock() // Upkeep must not claim the directory first.
	check(t, os.RemoveAll(disk.dir))
	other := mustOpen(t, Config{Dir: disk.dir})
	b.putMu.Unlock()
	mentions(t, fmt.Sprint(offer(b, numbered("a", 1, 2))), "in use by another")
	mentions(t, fmt.Sprint(b.KeepDeadLetters(new(numbered("a", 1, 2)))), "in use by another")
	check(t, other.Close())
	put(t, b, numbered("a", 1, 2))
}

func TestRecordsPutBackAfterTheirFileWent(t *testing.T) {
	disk := newTestDisk(t, 0)
	b := disk.start(Config{})
	put(t, b, numbered("a", 0, 2))
	taken := takeAll(t, b, "a")
	forgetCached(t, b, "a")
	check(t, os.Remove(segmentsIn(t, disk.dir)[0]))
	equal(t, deliver(t, b, "a", nil), "[]")
	taken[0].Deliver()
	taken[1].PutBack()
	equal(t, deliver(t, b, "a", nil), "[]")
	equal(t, total(b, stats.Dropped), 1)
	equal(t, b.use, usage{})
}

func TestReadOnlyBacklogIsSentOnce(t *testing.T) {
	for _, when := range []string{"while running", "at start-up", "at start-up, with no FORMAT file"} {
		t.Run(when, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				disk, cfg := newTestDisk(t, 0), Config{Size: 100_000}
				b := disk.start(cfg)
				for n := 0; n < 500; n += 50 {
					put(t, b, numbered("a", n, n+50))
				}
				disk.change(func() { disk.readOnly = true })
				if when != "while running" {
					check(t, b.Close())
					if strings.Contains(when, formatFile) {
						check(t, os.Remove(filepath.Join(disk.dir, formatFile)))
					}
					b = disk.start(cfg)
				}
				isError(t, offer(b, numbered("a", 500, 501)), syscall.EROFS)
				mentions(t, disk.logged(), "Mount the volume read-write")
				atLeast(t, "disk errors", diskErrors(b), 1)
				equal(t, deliver(t, b, "a", func(n int) bool { return n < 480 }), numbersBelow(480))
				equal(t, deliver(t, b, "a", func(n int) bool { return n < 480 }), "[]")

				// Once the disk is writable, what was sent meanwhile is not left for a restart to repeat.
				disk.change(func() { disk.readOnly = false })
				pass(idleUpkeep)
				put(t, b, numbered("a", 500, 501))
				check(t, b.Close())
				equal(t, disk.start(cfg).State().Records, 21)
			})
		})
	}
}

func TestSegmentNumberWraps(t *testing.T) {
	disk, cfg := newTestDisk(t, 0), Config{Size: 500_000}
	b := disk.start(cfg)
	b.putMu.Lock()
	b.disk.lastNumber = math.MaxUint32 - 2
	b.putMu.Unlock()
	for n := 0; n < 1000; n += 200 {
		put(t, b, numbered("a", n, n+200), numbered("b", n, n+200))
	}
	equal(t, deliver(t, b, "a", nil), numbersBelow(1000))
	check(t, b.Close())
	b = disk.start(cfg)
	put(t, b, numbered("b", 1000, 1200))
	check(t, b.Close())
	equal(t, deliver(t, disk.start(cfg), "b", nil), numbersBelow(1200))
}

func TestAcceptedNeverDecreasesInABacklog(t *testing.T) {
	cfg := Config{Dir: t.TempDir()}
	b := mustOpen(t, cfg)
	put(t, b, numbered("a", 0, 1))
	check(t, b.Close())
	before := time.Now().Add(-time.Hour)

	synctest.Test(t, func(t *testing.T) { // Its clock starts in the year 2000.
		b := mustOpen(t, cfg)
		put(t, b, numbered("a", 1, 2))
		var times []int64
		check(t, visit(b, "a", func(at *Cursor, _ int) { times = append(times, at.Block.Accepted.UnixNano()) }))
		atLeast(t, "the first time", times[0], before.UnixNano())
		equal(t, times[1], times[0])

		deliver(t, b, "a", nil)
		put(t, b, numbered("a", 2, 3))
		equal(t, b.State().Topics["a"].Oldest.UnixNano(), time.Now().UnixNano())
	})
}

// killed returns a disk with the files that a kill -9 would leave at this moment.
func (d *testDisk) killed() *testDisk {
	after := newTestDisk(d.t, 0)
	check(d.t, os.CopyFS(after.dir, os.DirFS(d.dir)))
	return after
}

func TestTruncatedWhileStopped(t *testing.T) {
	block := blockSize(new(numbered("a", 0, 10)))
	for _, c := range []struct {
		name       string
		size, lost int64
	}{
		{"inside a payload", 2*block - 9, 18},
		{"inside a header", block + fixedHeader + 2, 18},
		{"between blocks", 2 * block, 10},
		{"to nothing", 0, 18},
	} {
		for _, kill := range []bool{false, true} {
			t.Run(fmt.Sprint(c.name, ", killed: ", kill), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					disk := newTestDisk(t, 0)
					b := disk.start(Config{})
					for n := 0; n < 30; n += 10 {
						put(t, b, numbered("a", n, n+10))
					}
					deliver(t, b, "a", func(n int) bool { return n < 12 })
					if kill {
						pass(busyUpkeep)
						disk = disk.killed()
					}
					check(t, b.Close())
					check(t, os.Truncate(segmentsIn(t, disk.dir)[0], c.size))
					contents, err := Inspect(disk.dir)
					check(t, err)
					equal(t, contents.LostRecords, c.lost)

					b = disk.start(Config{})
					dropped := stats.Series{Counter: stats.Dropped, Topic: "a", Reason: stats.Damaged}
					equal(t, b.ledger.Snapshot().Counts[dropped], c.lost)
					equal(t, total(b, stats.Accepted), 18)
					mentions(t, disk.logged(), fmt.Sprintf("error: %d records for topic a are lost", c.lost))
					equal(t, total(disk.killed().start(Config{}), stats.Dropped), 0)
				})
			})
		}
	}
}

func TestTornWriteRaisesNoAlarm(t *testing.T) {
	block := blockSize(new(numbered("a", 0, 2)))
	for _, written := range []int64{1, fixedHeader, fixedHeader + 3, block / 2, block - 1} {
		synctest.Test(t, func(t *testing.T) {
			disk := newTestDisk(t, 0)
			b := disk.start(Config{})
			put(t, b, numbered("a", 0, 2))
			pass(busyUpkeep)
			put(t, b, numbered("a", 2, 4))
			deliver(t, b, "a", func(n int) bool { return n == 0 }) // The counts are now out of date.
			disk = disk.killed()
			check(t, os.Truncate(segmentsIn(t, disk.dir)[0], block+written))
			b = disk.start(Config{})
			equal(t, deliver(t, b, "a", nil), "[1]")
			equal(t, total(b, stats.Errors)+total(b, stats.Dropped), 0)
			equal(t, strings.Count(disk.logged(), "error"), 0)
		})
	}
}

func FuzzCounts(f *testing.F) {
	line := segmentCounts{"00000001-00000002.seg", "logs", 30, 18, true}
	f.Add(line.appendLine(nil))
	f.Add(line.appendLine(line.appendLine(nil)[:20]))
	f.Fuzz(func(t *testing.T, text []byte) {
		for _, c := range parseCounts(bytes.NewReader(text)) {
			mentions(t, string(text), strings.TrimSpace(string(c.appendLine(nil))))
		}
	})
}

func TestHugeFilesTakeLittleMemory(t *testing.T) {
	const size = 300 << 20
	header := func(count, payload uint32) []byte {
		h := appendBlockStart(nil, new(numbered("a", 0, 1)), time.Now(), 0)[:fixedHeader+1]
		order.PutUint32(h[4:], count)
		order.PutUint32(h[8:], payload)
		return order.AppendUint32(h, crc32.Checksum(h, castagnoli))
	}
	const segment = "00000001-00000000.seg"
	for _, c := range []struct {
		name, file string
		start      []byte
		refusal    string
	}{
		{"a segment with no header", segment, nil, ""},
		{"a damaged payload", segment, header(1, size-100), ""},
		{"an impossible count", segment, header(math.MaxUint32/2, 10), ""},
		{"counts", countsFile, nil, ""},
		{"the format", formatFile, []byte(formatVersion + "\n"), ""},
		{"a dead letter", DeadLetterFile, nil, "the limit is 256 MiB"},
	} {
		t.Run(c.name, func(t *testing.T) {
			cfg := Config{Dir: t.TempDir(), Size: 10 << 20}
			check(t, mustOpen(t, cfg).Close())
			path := filepath.Join(cfg.Dir, c.file)
			check(t, errors.Join(os.WriteFile(path, c.start, privateFile), os.Truncate(path, size)))
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := Inspect(cfg.Dir)
			check(t, err)
			b := mustOpen(t, cfg)
			equal(t, deliver(t, b, "a", nil), "[]")
			_, err = b.RequeueDeadLetters()
			runtime.ReadMemStats(&after)
			atMost(t, "bytes allocated", int64(after.TotalAlloc-before.TotalAlloc), 4<<20)
			if c.refusal != "" {
				mentions(t, fmt.Sprint(err), c.refusal)
				return
			}
			check(t, err)
			put(t, b, numbered("a", 0, 1)) // The copy of the damage has not filled the buffer.
		})
	}
}

func manyTopics(count, n int) (sets []message.Set) {
	for i := range count {
		sets = append(sets, numbered(fmt.Sprint("t", i), n, n+1))
	}
	return sets
}

func TestFailedSyncRefusesEveryTopic(t *testing.T) {
	for name, fail := range map[string]func() error{
		"input/output error":   func() error { return syscall.EIO },
		"internal error: oops": func() error { panic("oops") },
	} {
		// After a slow sync, the others run on goroutines of their own.
		for _, firstTakes := range []time.Duration{0, time.Second / 2} {
			t.Run(fmt.Sprint(name, " after ", firstTakes), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					disk := newTestDisk(t, 0)
					b := disk.start(Config{})
					put(t, b, manyTopics(2, 0)...)
					disk.onSync = func() error {
						disk.onSync = fail
						time.Sleep(firstTakes)
						return nil
					}
					mentions(t, fmt.Sprint(offer(b, manyTopics(4, 1)...)), name)
					equal(t, diskErrors(b), 1)
					equal(t, disk.killed().start(Config{}).State().Records, 2)
					disk.onSync = nil
					put(t, b, manyTopics(4, 2)...)
					equal(t, deliver(t, b, "t0", nil), "[0 2]")
				})
			})
		}
	}
}

func TestQuietNodeOnlyWritesAndSyncs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const topics, rounds = 20, 30
		disk := newTestDisk(t, 1<<30)
		b := disk.start(Config{})
		for n := range 1 + rounds {
			put(t, b, manyTopics(topics, n)...)
			for i := range topics {
				equal(t, deliver(t, b, fmt.Sprint("t", i), nil), fmt.Sprint([]int{n}))
			}
			if n == 0 {
				equal(t, disk.takeCalls()["sync directory"], 3) // The third is for the segments.
			}
			pass(time.Second)
		}
		want := map[string]int{"write": 2 * topics * rounds, "sync": topics * rounds, "statfs": rounds / 5}
		if got := disk.takeCalls(); !maps.Equal(got, want) {
			t.Fatalf("\n got %v\nwant %v", got, want)
		}
		equal(t, b.State().Bytes, 0)
		equal(t, disk.killed().start(Config{}).State().Records, 0)

		pass(idleAfter + idleUpkeep)
		equal(t, len(segmentsIn(t, disk.dir)), 0)
		equal(t, disk.openFiles, 0)
	})
}

func TestOpenFilesAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := newTestDisk(t, 0)
		b := disk.start(Config{})
		put(t, b, manyTopics(300, 0)...)
		equal(t, disk.takeCalls()["sync"], 1+300)
		equal(t, disk.openFiles, maxOpenFiles)
		for i := range 300 {
			equal(t, deliver(t, b, fmt.Sprint("t", i), nil), "[0]")
		}
		equal(t, len(segmentsIn(t, disk.dir)), maxEmptyTails)
		check(t, b.Close())
		equal(t, disk.openFiles, 0)
		left, err := os.ReadDir(disk.dir)
		check(t, err)
		equal(t, fmt.Sprint(left), "[- FORMAT - LOCK]")
	})
}

func TestEmptyTailsGoWhenRoomIsShort(t *testing.T) {
	for name, c := range map[string]struct{ volume, buffer int64 }{"buffer": {0, 400_000}, "volume": {600_000, 0}} {
		t.Run(name, func(t *testing.T) {
			disk := newTestDisk(t, c.volume)
			b := disk.start(Config{Size: c.buffer})
			put(t, b, numbered("quiet", 0, 100))
			deliver(t, b, "quiet", nil)
			emptyTail := segmentsIn(t, disk.dir)[0]
			putUntilRefused(b)
			equal(t, fileSize(emptyTail), 0)
		})
	}
}

func TestRecordsPutBackAfterTheirHeaderWasDamaged(t *testing.T) {
	disk := newTestDisk(t, 0)
	b := disk.start(Config{})
	put(t, b, numbered("a", 0, 2))
	taken := takeAll(t, b, "a")
	edit(t, segmentsIn(t, disk.dir)[0], func(data []byte) []byte { return append([]byte{0}, data[1:]...) })
	equal(t, deliver(t, b, "a", nil), "[]")
	taken[0].PutBack()
	taken[1].PutBack()
	b.reader.SaveProgress() // The writer does so before it reads again.
	equal(t, deliver(t, b, "a", nil), "[]")
	equal(t, total(b, stats.Dropped), 2)
	equal(t, b.use, usage{})
}
