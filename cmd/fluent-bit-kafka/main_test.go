package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"kafka_go/test/rig"
)

func invoke(t *testing.T, input string, args ...string) (out, notes string, code int) {
	var stdout, stderr strings.Builder
	code = run(args, &console{t.Context(), strings.NewReader(input), &stdout, &stderr})
	return stdout.String(), stderr.String(), code
}

func wantExit(t *testing.T, got, want int, printed string) {
	t.Helper()
	if got != want {
		t.Errorf("got exit %d, want %d:\n%s", got, want, printed)
	}
}

func wantText(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("want %q in:\n%s", want, got)
	}
}

var previewArgs = strings.Fields("preview --time 2026-01-01T00:00:00Z -p topic=logs -p format=json " +
	"-p timestamp_format=epoch_ms -p key_field=k -p headers=t={tag}")

func TestPreviewOfInputAsPeopleSaveIt(t *testing.T) {
	const clean = `{"k":"a","n":18446744073709551615,"f":1.0}` + "\n\tplain é\n"
	const want = `topic     logs
key       a
header    t=preview
value     {"@timestamp":1767225600000,"k":"a","n":18446744073709551615,"f":1.0}

topic     logs
header    t=preview
value     {"@timestamp":1767225600000,"log":"\tplain é"}

`
	for _, input := range []string{
		clean, "\uFEFF" + clean, strings.ReplaceAll(clean, "\n", "\r\n"),
		"\n \t" + strings.ReplaceAll(clean, "\n", "\n\n"), clean[:len(clean)-1],
	} {
		if out, _, code := invoke(t, input, previewArgs...); out != want || code != 0 {
			t.Errorf("%q gave exit %d and:\n%s\nwant exit 0 and:\n%s", input, code, out, want)
		}
	}
	_, notes, _ := invoke(t, "{\n  \"k\": 1\n}\n", previewArgs...)
	wantText(t, notes, "line 1: it is not one whole JSON object")
	out, _, _ := invoke(t, strings.Repeat("x", 700), append(previewArgs, "--json", "-p", "max_message_bytes=600")...)
	if strings.Count(out, `{"name":"split.count","value":"2"}`) != 2 {
		t.Errorf("got:\n%s\nwant two pieces", out)
	}
}

func TestCheckOfAFile(t *testing.T) {
	brokers := rig.StartFake(t, 1, kfake.SeedTopics(1, "logs")).Brokers()
	good := rig.Keys{"name": "kafka_go", "brokers": brokers, "topic": "logs", "workers": "1"}
	other := rig.Keys{"name": "stdout", "x": "y"}
	bad := good.With(rig.Keys{"alias": "bad", "compressoin": "lz4", "tls": "on"})
	path := rig.WriteFile(t, t.TempDir(), "f.conf",
		good.Section("OUTPUT")+other.Section("OUTPUT")+bad.Section("OUTPUT")+"    format a\n    format b\n")

	out, _, code := invoke(t, "", "check", "-c", path, "--json")
	var report checkReport
	rig.Check(t, json.Unmarshal([]byte(out), &report))
	wantExit(t, code, exitFailure, out)
	if report.OK || len(report.Outputs) != 2 || !report.Outputs[0].OK || report.Outputs[1].OK {
		t.Errorf("got:\n%s\nwant a failure, with the first of two outputs passing", out)
	}
	wantText(t, out, "f.conf:12): unknown setting; did you mean compression?")
	wantText(t, out, "set security_protocol SSL")
	wantText(t, out, "it is set twice")

	out, _, code = invoke(t, "", "check", "-c", path, "-o", "kafka_go.0")
	wantExit(t, code, 0, out)
	wantText(t, out, "ok    write     logs")

	_, notes, code := invoke(t, "", "preview", "-c", path)
	wantExit(t, code, exitFailure, notes)
	wantText(t, notes, "--output: kafka_go.0, bad")
}

func TestBufferOfAWrongDirectory(t *testing.T) {
	for _, args := range [][]string{{"ls"}, {"drain", "-p", "brokers=127.0.0.1:1"}} {
		_, notes, code := invoke(t, "", append(append([]string{"buffer"}, args...), t.TempDir())...)
		wantExit(t, code, exitFailure, notes)
		wantText(t, notes, "not a buffer directory")
	}
}
