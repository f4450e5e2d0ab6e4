package buffer

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"kafka_go/internal/stats"
)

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
			for _, letter := range readDeadLetters(t, cfg.Dir) {
				err = letter.Unreadable
			}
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
