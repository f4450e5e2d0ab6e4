package main

import (
	"strings"
	"testing"
)

func TestPreviewShowsRedaction(t *testing.T) {
	args := strings.Fields("preview -p topic=logs -p format=raw -p redact_keys=password")
	out, notes, _ := invoke(t, "GET /login?password=hunter2&next=/\n", args...)
	if want := "value     GET /login?password=[REDACTED]&next=/\n"; !strings.Contains(out, want) {
		t.Errorf("got %q, want %q in it", out, want)
	}
	if want := "line 1: it is redacted by the rule key"; !strings.Contains(notes, want) {
		t.Errorf("got %q, want %q in it", notes, want)
	}
}
