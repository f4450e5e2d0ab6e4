package buffer

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"kafka_go/internal/message"
	"kafka_go/internal/stats"
)

func segmentsIn(t testing.TB, dir string) []string {
	paths, err := filepath.Glob(filepath.Join(dir, "*.seg"))
	check(t, err)
	return paths
}

func mentions(t testing.TB, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Fatalf("\n got %s\nwant a mention of %s", text, want)
	}
}

func edit(t testing.TB, path string, change func([]byte) []byte) {
	data, err := os.ReadFile(path)
	check(t, err)
	check(t, os.WriteFile(path, change(data), privateFile))
}

// forgetCached makes the next read of a topic open its files by name.
func forgetCached(t testing.TB, b *Buffer, topic string) {
	check(t, visit(b, topic, func(*Cursor, int) {}))
	b.disk.open.evict(func(*openFile) bool { return true })
}

func TestDamage(t *testing.T) {
	flip := func(block, at int) func([]byte) []byte {
		return func(data []byte) []byte {
			data[block*len(data)/3+at] ^= 0x10
			return data
		}
	}
	addZeros := func(data []byte) []byte { return append(data, make([]byte, 100_000)...) }
	progress := int(headerSize("a")) + 4
	for _, c := range []struct {
		name     string
		change   func([]byte) []byte
		want     string
		setAside int
		lost     int64
	}{
		{"payload", flip(1, 100), "[1 4 5]", 1, 2},
		{"magic", flip(1, 0), "[1 4 5]", 1, 2},
		{"length", flip(1, 9), "[1 4 5]", 1, 2},
		{"topic", flip(1, fixedHeader), "[1 4 5]", 1, 2},
		{"first header", flip(0, 5), "[2 3 4 5]", 1, 1},
		{"last header", flip(2, 5), "[1 2 3]", 1, 2},
		{"progress only repeats", flip(0, progress), "[0 1 2 3 4 5]", 0, 0},
		{"cut short", func(data []byte) []byte { return data[:len(data)-1] }, "[1 2 3]", 0, 2},
		{"zeros after the end", addZeros, "[1 2 3 4 5]", 1, 0},
	} {
		for _, whileOpen := range []bool{false, true} {
			if whileOpen && (c.setAside == 0 || strings.HasPrefix(c.name, "zeros")) {
				continue
			}
			t.Run(fmt.Sprint(c.name, ", while open: ", whileOpen), func(t *testing.T) {
				cfg := Config{Dir: t.TempDir()}
				b := mustOpen(t, cfg)
				for n := 0; n < 6; n += 2 {
					put(t, b, numbered("a", n, n+2))
				}
				deliver(t, b, "a", func(n int) bool { return n == 0 })
				if !whileOpen {
					check(t, b.Close())
				}
				edit(t, segmentsIn(t, cfg.Dir)[0], c.change)
				if !whileOpen {
					b = mustOpen(t, cfg)
				}
				equal(t, deliver(t, b, "a", nil), c.want)
				equal(t, len(damagedFiles(cfg.Dir)), c.setAside)
				equal(t, total(b, stats.Errors), max(int64(c.setAside), min(c.lost, 1)))
				equal(t, total(b, stats.Dropped), c.lost)
				equal(t, total(b, stats.Accepted), total(b, stats.Delivered)+total(b, stats.Dropped))
				equal(t, b.use, usage{})
				check(t, b.Close())
				equal(t, len(segmentsIn(t, cfg.Dir)), 0)
			})
		}
	}
}

func TestSegmentRemovedWhileOpen(t *testing.T) {
	cfg := Config{Dir: t.TempDir()}
	b := mustOpen(t, cfg)
	receipt := put(t, b, numbered("a", 0, 2))
	forgetCached(t, b, "a")
	check(t, os.Remove(segmentsIn(t, cfg.Dir)[0]))
	equal(t, deliver(t, b, "a", nil), "[]")
	outcome, _ := watch(receipt)
	equal(t, outcome, Failed)
	equal(t, total(b, stats.Dropped), 2)
	put(t, b, numbered("a", 2, 3))
	equal(t, deliver(t, b, "a", nil), "[2]")
}

func TestRecordCannotPoseAsABlock(t *testing.T) {
	cfg := Config{Dir: t.TempDir()}
	b, forged, carrier := mustOpen(t, cfg), numbered("secret", 9, 10), message.Set{Topic: "a"}
	carrier.Add(&message.Message{Value: append(appendBlockStart(nil, &forged, time.Now(), 0), forged.Data...)})
	put(t, b, carrier)
	check(t, b.Close())
	edit(t, segmentsIn(t, cfg.Dir)[0], func(data []byte) []byte { return append([]byte{0}, data[1:]...) })
	equal(t, len(mustOpen(t, cfg).State().Topics), 0)
}

func TestDirectoryIsPrivateAndLocked(t *testing.T) {
	cfg := Config{Dir: filepath.Join(t.TempDir(), "new", "dir"), Sync: true}
	b, letters := mustOpen(t, cfg), numbered("a", 0, 1)
	check(t, b.KeepDeadLetters(&letters))
	put(t, b, numbered("a", 0, 1))
	check(t, filepath.Walk(cfg.Dir, func(path string, info fs.FileInfo, err error) error {
		equal(t, fmt.Sprint(path, info.Mode().Perm()&0o077), fmt.Sprint(path, fs.FileMode(0)))
		return err
	}))
	_, err := openWith(cfg, osFiles{})
	mentions(t, fmt.Sprint(err), "in use by another")
}

func TestUnknownVersionTouchesNothing(t *testing.T) {
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, formatFile), []byte("kafka_go buffer 3\n"), privateFile))
	check(t, os.WriteFile(filepath.Join(dir, "00000001-00000000.seg"), []byte("KGB2"), privateFile))
	_, err := openWith(Config{Dir: dir}, osFiles{})
	mentions(t, fmt.Sprint(err), `"kafka_go buffer 3"`)
	entries, err := os.ReadDir(dir)
	check(t, err)
	equal(t, len(entries), 2)
	equal(t, fileSize(segmentsIn(t, dir)[0]), 4)
}

// testdata/v1 was written by the first release. Every later one must open it; never write it again.
func TestVersion1Opens(t *testing.T) {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS("testdata/v1")))
	b := mustOpen(t, Config{Dir: dir})
	for _, letter := range readDeadLetters(t, dir) {
		set := message.Set{Topic: letter.Topic}
		set.Add(new(letter.Message()))
		put(t, b, set)
	}
	var got strings.Builder
	for _, topic := range []string{"logs", "audit"} {
		check(t, visit(b, topic, func(at *Cursor, _ int) {
			var m message.Message
			m.Decode(at.Block.Data[at.start:])
			fmt.Fprintf(&got, "%s %q %q %q %q %d %d %d %d\n",
				topic, m.Value, m.Key, m.HashKey, m.Headers.Data, m.Time, m.Partition, m.Flags, at.Block.spread)
		}))
	}
	equal(t, got.String(), `logs "{\"n\":1}" "key" "hash" "\x02h\x02v" 1781026402592 3 1 12
logs "plain" "" "" "" 0 -1 0 0
logs "\xff" "key" "" "" 0 -1 0 0
audit "\x80" "" "" "" 0 -1 2 0
`)
}

func FuzzSegment(f *testing.F) {
	var seed []byte
	written := map[uint32][]byte{}
	for n := range 3 {
		set := numbered("a", 2*n, 2*n+2)
		seed = append(appendBlockStart(seed, &set, time.Unix(1, 0), 7), set.Data...)
		written[crc32.Checksum(set.Data, castagnoli)] = set.Data
	}
	f.Add(seed)
	f.Add(seed[40:])
	f.Fuzz(func(t *testing.T, data []byte) {
		reader := segmentReader{file: bytes.NewReader(data), size: int64(len(data)), salt: 7, readAhead: 64}
		var blocks []blockHeader
		gaps, err := reader.scan(func(h *blockHeader, _ int) { blocks = append(blocks, *h) })
		check(t, err)
		var covered int64
		for _, g := range gaps {
			covered += g.to - g.from
		}
		for _, h := range blocks {
			covered += h.end() - h.offset
			payload := make([]byte, h.payloadSize)
			intact, err := reader.payload(&h, payload)
			check(t, err)
			if want := bytes.Equal(payload, written[h.payloadSum]); intact != want {
				t.Fatalf("the block at %d: got intact %t, want %t", h.offset, intact, want)
			}
		}
		equal(t, covered, int64(len(data)))
	})
}

func TestDeadLettersHaveALimitOfTheirOwn(t *testing.T) {
	cfg := Config{Dir: t.TempDir(), Size: 1000}
	path := filepath.Join(cfg.Dir, DeadLetterFile)
	check(t, os.WriteFile(path, nil, privateFile))
	check(t, os.Truncate(path, leastQuarantineLimit))
	b := mustOpen(t, cfg)
	mentions(t, fmt.Sprint(b.KeepDeadLetters(new(numbered("a", 0, 1)))), "have reached buffer_size")
	put(t, b, numbered("a", 0, 1))
	equal(t, deliver(t, b, "a", nil), "[0]")
}
