package logs

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestRepeatsAreHeldBackAndCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var lines []string
		log := New(Info, func(_ Level, line string) { lines = append(lines, line) })
		for i := range 2 * burst {
			log.Warnf("same\n%s", "text")
			log.Infof("number %d", i)
			log.Debugf("hidden")
		}
		if len(lines) != 1+burst {
			t.Fatalf("got %q, want %d lines", lines, 1+burst)
		}
		time.Sleep(window)
		log.Warnf("same\n%s", "text")
		const want = "same text (15 similar messages were not shown)"
		if !slices.Contains(lines, want) {
			t.Errorf("got %q, want %q among them", lines, want)
		}
	})
}
