package buffer

import (
	"fmt"
	"testing"

	"kafka_go/internal/message"
)

func inMemoryAndOnDisk(t *testing.T, test func(t *testing.T, b *Buffer)) {
	t.Run("in memory", func(t *testing.T) { test(t, mustOpen(t, Config{})) })
	t.Run("on disk", func(t *testing.T) { test(t, mustOpen(t, Config{Dir: t.TempDir()})) })
}

// readOn returns the free records from where the backlog was last read, and takes none.
func readOn(t *testing.T, r *Reader, q *Backlog) string {
	var numbers []int
	for found := true; found; {
		var err error
		found, err = r.ReadBlock(q, func(at *Cursor) {
			for m := new(message.Message); at.Next(m); {
				numbers = append(numbers, numberOf(m.Value))
			}
		})
		check(t, err)
	}
	return fmt.Sprint(numbers)
}

func TestClosingTheReaderGivesBackWhatItTook(t *testing.T) {
	inMemoryAndOnDisk(t, func(t *testing.T, b *Buffer) {
		put(t, b, numbered("a", 0, 3))
		put(t, b, numbered("a", 3, 5))
		r := b.Reader()
		equal(t, len(r.Arrivals()), 1)
		takeAll(t, b, "a")[1].Deliver()
		r.Close()

		equal(t, b.State().Records, 4)
		arrivals := b.Reader().Arrivals()
		equal(t, len(arrivals), 1)
		equal(t, readOn(t, b.Reader(), arrivals[0]), "[0 2 3 4]")
	})
}

func TestPutBackRewindsAndPostponeWaitsForItsBookmark(t *testing.T) {
	inMemoryAndOnDisk(t, func(t *testing.T, b *Buffer) {
		for n := range 3 {
			put(t, b, numbered("a", n, n+1))
		}
		r, q, taken := b.Reader(), b.Backlog("a"), takeAll(t, b, "a")
		var mark Bookmark
		taken[0].Postpone(&mark)
		taken[1].Postpone(&mark)
		taken[2].PutBack()
		equal(t, readOn(t, r, q), "[2]")
		r.ReturnTo(q, &mark)
		equal(t, readOn(t, r, q), "[0 1 2]")
		r.ReturnTo(q, &mark)
		equal(t, readOn(t, r, q), "[]")
	})
}
