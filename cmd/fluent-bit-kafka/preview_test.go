package main

import (
	"fmt"
	"io"
	"strings"
	"testing"
)

// lineByLine gives one line for each read, as a pipe behind tail -f does, and records how much was shown before each.
type lineByLine struct {
	lines []string
	out   *strings.Builder
	shown []int
}

func (r *lineByLine) Read(b []byte) (int, error) {
	r.shown = append(r.shown, r.out.Len())
	if len(r.lines) == 0 {
		return 0, io.EOF
	}
	n := copy(b, r.lines[0])
	r.lines = r.lines[1:]
	return n, nil
}

func TestPreviewShowsAnOTLPRequestForEachLine(t *testing.T) {
	out, _, _ := invoke(t, "a\nb\nc\n", "preview", "-p", "format=otlp_json")
	if got := strings.Count(out, "resourceLogs"); got != 3 {
		t.Errorf("got %d requests, want 3:\n%s", got, out)
	}
}

func TestPreviewIsTheSameHoweverTheInputArrives(t *testing.T) {
	var lines []string
	for i := range 3000 {
		lines = append(lines, fmt.Sprintf(`{"app":"a%d","log":"line %d"}`+"\n", i%3, i))
	}
	lines[2500] = `{"app":"a0","log":"password=hunter2"}` + "\n"
	lines[2900] = `{"app":"a0","log":"` + strings.Repeat("x", 700) + `"}` + "\n"
	const wantNotes = "line 2501: it is redacted by the rule key\n" +
		"line 2901: it is over max_message_bytes, so it would be dropped\n"
	for _, topic := range []string{"logs", "logs.{app}"} {
		args := strings.Fields("preview --time 2026-01-01T00:00:00Z -p redact_keys=password -p max_message_bytes=600 " +
			"-p on_oversize=drop -p fallback_topic=other -p topic=" + topic)
		var out, notes strings.Builder
		slow := &lineByLine{lines: lines, out: &out}
		code := run(args, &console{ctx: t.Context(), in: slow, out: &out, err: &notes})
		wantExit(t, code, 0, notes.String())
		if got := strings.Count(out.String()[:slow.shown[7]], "value "); got != 7 {
			t.Errorf("got %d messages before the wait for line 8, want 7", got)
		}
		fastOut, fastNotes, _ := invoke(t, strings.Join(lines, ""), args...)
		if fastOut != out.String() {
			t.Errorf("topic %s: got %.300q from a file, want %.300q", topic, fastOut, out.String())
		}
		wantText(t, fastNotes, wantNotes)
		wantText(t, notes.String(), wantNotes)
	}
}
