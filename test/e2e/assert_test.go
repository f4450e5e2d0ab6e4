package e2e

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"kafka_go/test/rig"
)

func wantAtLeast[T cmp.Ordered](t *testing.T, what string, got, least T) {
	t.Helper()
	if got < least {
		t.Fatalf("%s: got %v, want at least %v", what, got, least)
	}
}

func wantAtMost[T cmp.Ordered](t *testing.T, what string, got, most T) {
	t.Helper()
	if got > most {
		t.Fatalf("%s: got %v, want at most %v", what, got, most)
	}
}

// wantAbsent shows the text around the first place of anything unwanted.
func wantAbsent(t *testing.T, text string, unwanted ...string) {
	t.Helper()
	for _, part := range unwanted {
		if at := strings.Index(text, part); at >= 0 {
			t.Errorf("want no %q; got:\n%.600s", part, text[max(at-300, 0):])
		}
	}
}

func wantFailedStart(t *testing.T, host *rig.Host) {
	t.Helper()
	if host.Wait() == 0 {
		t.Fatalf("got exit code 0, want a failure:\n%s", host.Tail())
	}
}

// awaitMetricSum waits until the series of one of our metrics add up to want.
func awaitMetricSum(t *testing.T, host *rig.Host, name string, want int) {
	t.Helper()
	rig.WaitFor(t, fmt.Sprint(name, " to be ", want), func() (int, bool) {
		got := metric(host.Metrics(), name)
		return got, got == want
	})
}
