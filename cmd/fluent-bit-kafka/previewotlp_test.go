package main

import (
	"strings"
	"testing"
)

func TestPreviewShowsEachLineAsARequestInJSON(t *testing.T) {
	out, notes, _ := invoke(t, "one\n"+strings.Repeat("x", 600)+"\ntwo\n",
		strings.Fields("preview -p format=otlp_proto -p max_message_bytes=512 --time 2026-01-01T00:00:00Z")...)
	var want string
	for _, line := range []string{"one", "two"} {
		want += "topic     otlp_logs\nheader    otelcol.signal=logs\n" +
			`value     {"resourceLogs":[{"resource":{},"scopeLogs":[{"scope":{},"logRecords":[` +
			`{"body":{"stringValue":"` + line + `"},"timeUnixNano":"1767225600000000000"}]}]}]}` + "\n\n"
	}
	if out != want {
		t.Errorf("got %q, want %q", out, want)
	}
	if want := "line 2: it cannot be cut to max_message_bytes"; !strings.Contains(notes, want) {
		t.Errorf("got %q, want %q in it", notes, want)
	}
}
