package buffer

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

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
