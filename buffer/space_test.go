package buffer

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
)

// runWithClockStopped keeps the upkeep, which comes each second and also takes space, out of a test's exact figures.
func runWithClockStopped(t *testing.T, name string, test func(t *testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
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
			runWithClockStopped(t, fmt.Sprint(c.name, ", restart: ", restart), func(t *testing.T) {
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
				inFile, err := countDeadLetters(disk.dir)
				check(t, err)
				equal(t, inFile+len(strings.Fields(strings.Trim(deliver(t, b, "b", nil), "[]"))), records/c.oneIn)
				equal(t, b.use, usage{})
			})
		}
	}
}

func TestMarginIsLeftFree(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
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
	})
}

func TestDeadLettersDoNotUseUpTheMargin(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const size = 4 << 20
		disk := newTestDisk(t, size)
		b := disk.start(Config{})
		putUntilRefused(b)
		err := moveEach(t, b, func(int) bool { return true }, keepInFile) // Lines of JSON outgrow their records.
		mentions(t, fmt.Sprint(err), DeadLetterFile+" and damaged/ may be moved away")
		atLeast(t, "free bytes", disk.free(), size/20/2)
		equal(t, diskErrors(b), 2)
	})
}

func TestEmptyTailsGoWhenRoomIsShort(t *testing.T) {
	for name, c := range map[string]struct{ volume, buffer int64 }{"buffer": {0, 400_000}, "volume": {600_000, 0}} {
		runWithClockStopped(t, name, func(t *testing.T) {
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
