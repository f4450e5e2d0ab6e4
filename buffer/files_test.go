package buffer

import (
	"fmt"
	"maps"
	"os"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"kafka_go/internal/message"
)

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
