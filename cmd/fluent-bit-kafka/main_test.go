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

var previewArgs = strings.Fields("preview --time 2026-01-01T00:00:00Z -p topic=logs -p format=json -p timestamp_format=epoch_ms -p key_field=k -p headers=t={tag}")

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
	for _, input := range []string{clean, "\uFEFF" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), "\n \t" + strings.ReplaceAll(clean, "\n", "\n\n"), clean[:len(clean)-1]} {
		if out, _, code := invoke(t, input, previewArgs...); out != want || code != 0 {
			t.Errorf("%q gave %d:\n%s", input, code, out)
		}
	}
	if _, notes, _ := invoke(t, "{\n  \"k\": 1\n}\n", previewArgs...); !strings.Contains(notes, "line 1: it is not one whole JSON object") {
		t.Error(notes)
	}
	out, _, _ := invoke(t, strings.Repeat("x", 700), append(previewArgs, "--json", "-p", "max_message_bytes=600")...)
	if strings.Count(out, `{"name":"split.count","value":"2"}`) != 2 {
		t.Error(out)
	}
}

func TestCheckOfAFile(t *testing.T) {
	good := rig.Keys{"name": "kafka_go", "brokers": rig.StartFake(t, 1, kfake.SeedTopics(1, "logs")).Brokers(), "topic": "logs", "workers": "1"}
	path := rig.WriteFile(t, t.TempDir(), "f.conf", good.Section("OUTPUT")+rig.Keys{"name": "stdout", "x": "y"}.Section("OUTPUT")+
		good.With(rig.Keys{"alias": "bad", "compressoin": "lz4", "tls": "on"}).Section("OUTPUT")+"    topic again\n")

	out, _, code := invoke(t, "", "check", "-c", path, "--json")
	var report checkReport
	rig.Check(t, json.Unmarshal([]byte(out), &report))
	if code != exitFailure || report.OK || len(report.Outputs) != 2 || !report.Outputs[0].OK || report.Outputs[1].OK {
		t.Errorf("exit %d:\n%s", code, out)
	}
	for _, want := range []string{"f.conf:12): unknown setting; the nearest is compression", "set security_protocol SSL", "it is set twice"} {
		if !strings.Contains(out, want) {
			t.Errorf("%q is not in:\n%s", want, out)
		}
	}
	if out, _, code := invoke(t, "", "check", "-c", path, "-o", "kafka_go.0"); code != 0 || !strings.Contains(out, "ok    write     logs") {
		t.Errorf("exit %d:\n%s", code, out)
	}
	if _, notes, code := invoke(t, "", "preview", "-c", path); code != exitFailure || !strings.Contains(notes, "--output: kafka_go.0, bad") {
		t.Errorf("exit %d: %s", code, notes)
	}
}

func TestBufferOfAWrongDirectory(t *testing.T) {
	for _, args := range [][]string{{"ls"}, {"drain", "-p", "brokers=127.0.0.1:1"}} {
		if _, notes, code := invoke(t, "", append(append([]string{"buffer"}, args...), t.TempDir())...); code != exitFailure || !strings.Contains(notes, "not a buffer directory") {
			t.Errorf("exit %d: %s", code, notes)
		}
	}
}
