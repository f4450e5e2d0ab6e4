package buffer

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
)

func readDeadLetters(t *testing.T, dir string) (letters []DeadLetter) {
	t.Helper()
	reader, err := OpenDeadLetters(dir, false)
	check(t, err)
	if reader == nil {
		return nil
	}
	defer reader.Close()
	check(t, reader.Each(func(letter *DeadLetter) error {
		letters = append(letters, *letter)
		return nil
	}))
	return letters
}

// deadNumbers gives each letter's number, or its line if it is unreadable.
func deadNumbers(t *testing.T, dir string) string {
	t.Helper()
	var found []string
	for _, letter := range readDeadLetters(t, dir) {
		if letter.Unreadable != nil {
			found = append(found, fmt.Sprint("line", letter.Line))
		} else {
			found = append(found, fmt.Sprint(numberOf(letter.Value)))
		}
	}
	return fmt.Sprint(found)
}

// markSent opens the letters, and marks those whose numbers are chosen. It returns them, and the open reader.
func markSent(t *testing.T, dir string, chosen func(n int) bool) (reader *DeadLetterReader, marked []int) {
	t.Helper()
	reader, err := OpenDeadLetters(dir, true)
	check(t, err)
	if reader == nil {
		return nil, nil
	}
	var starts []int64
	check(t, reader.Each(func(letter *DeadLetter) error {
		if letter.Unreadable == nil && chosen(numberOf(letter.Value)) {
			starts, marked = append(starts, letter.Start), append(marked, numberOf(letter.Value))
		}
		return nil
	}))
	check(t, reader.MarkSent(starts))
	return reader, marked
}

func TestDeadLettersAreMarkedAndThenCompacted(t *testing.T) {
	cfg := Config{Dir: t.TempDir(), Size: 1000}
	b, path := mustOpen(t, cfg), filepath.Join(cfg.Dir, DeadLetterFile)
	check(t, b.KeepDeadLetters(new(numbered("a", 0, 6))))
	equal(t, b.Blocked(), false)
	edit(t, path, func(data []byte) []byte {
		return slices.Concat([]byte("\uFEFF  "), data, []byte("\r\n"+`{"topic":"a","val`))
	})
	check(t, b.KeepDeadLetters(new(numbered("a", 6, 7))))
	equal(t, deadNumbers(t, cfg.Dir), "[0 1 2 3 4 5 line8 6]")

	reader, _ := markSent(t, cfg.Dir, func(n int) bool { return n%2 == 0 })
	_, err := OpenDeadLetters(cfg.Dir, true)
	mentions(t, fmt.Sprint(err), "another command is sending")
	check(t, b.KeepDeadLetters(new(numbered("a", 8, 9))))
	equal(t, deadNumbers(t, cfg.Dir), "[1 3 5 line8 8]") // A crash would leave this.
	contents, err := Inspect(cfg.Dir)
	check(t, err)
	equal(t, contents.DeadLetters, 5)

	check(t, reader.Compact())
	reader.Close()
	check(t, b.KeepDeadLetters(new(numbered("a", 9, 10))))
	equal(t, deadNumbers(t, cfg.Dir), "[1 3 5 line4 8 9]")
}

func TestDeadLettersThatComeDuringReplaysAreEachMetOnce(t *testing.T) {
	const count = 300
	cfg := Config{Dir: t.TempDir(), Size: 1000}
	b := mustOpen(t, cfg)
	var adding sync.WaitGroup
	defer adding.Wait()
	adding.Go(func() {
		for n := 0; n < count; {
			if b.KeepDeadLetters(new(numbered("a", n, n+1))) == nil { // The writer would try again too.
				n++
			}
		}
	})
	var met []int
	for !slices.Contains(met, count-1) {
		if reader, marked := markSent(t, cfg.Dir, func(int) bool { return true }); reader != nil {
			met = append(met, marked...)
			check(t, reader.Compact())
			reader.Close()
		}
	}
	equal(t, len(met), count)
	equal(t, len(slices.Compact(slices.Sorted(slices.Values(met)))), count)
	_, err := os.Stat(filepath.Join(cfg.Dir, DeadLetterFile))
	isError(t, err, os.ErrNotExist)
}

func TestPurgeLeavesTheOtherTopics(t *testing.T) {
	cfg := Config{Dir: t.TempDir(), Size: 1 << 20}
	b := mustOpen(t, cfg)
	put(t, b, numbered("a", 0, 5), numbered("b", 0, 3))
	put(t, b, numbered("a", 5, 9))
	check(t, Purge(b, "a", func() {}))
	check(t, b.Close())
	b = mustOpen(t, cfg)
	equal(t, deliver(t, b, "a", nil)+deliver(t, b, "b", nil), "[][0 1 2]")
}
