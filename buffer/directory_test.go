package buffer

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"kafka_go/internal/stats"
)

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
