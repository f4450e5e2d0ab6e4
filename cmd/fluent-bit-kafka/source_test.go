package main

import (
	"testing"

	"kafka_go/test/rig"
)

func TestAFileThatFluentBitWouldRefuseFailsOnlyTheCheck(t *testing.T) {
	path := rig.WriteFile(t, t.TempDir(), "f.conf",
		"[OUTPUT]\n    name kafka_go\n    match * # all\n    topic logs\n   enabled off\n")
	const refusal = "f.conf:5: this line is indented by 3 spaces"

	out, _, code := invoke(t, "", "check", "-c", path)
	wantExit(t, code, exitFailure, out)
	wantText(t, out, refusal)
	wantText(t, out, "f.conf:3: match: the # and what follows it are part of the value")

	out, notes, code := invoke(t, "hello\n", "preview", "-c", path, "-p", "enabled=on")
	wantExit(t, code, 0, notes)
	wantText(t, notes, refusal)
	wantText(t, out, "hello")
}
