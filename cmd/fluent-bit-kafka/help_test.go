package main

import (
	"os/exec"
	"strings"
	"testing"
	"time"

	"kafka_go/test/rig"
)

func TestHelpAndVersionAreCommands(t *testing.T) {
	for args, want := range map[string]string{
		"": "buffer purge", "help": "completion", "help buffer drain": "--to=NAME", "version": versionLine() + "\n",
		"completion fish": "complete -f -c fluent-bit-kafka",
	} {
		out, notes, code := invoke(t, "", strings.Fields(args)...)
		wantExit(t, code, 0, notes)
		wantText(t, out, want)
	}
	_, notes, code := invoke(t, "", "help", "replya")
	wantExit(t, code, exitUsage, notes)
	wantText(t, notes, `did you mean "replay"`)
}

func TestCompletion(t *testing.T) {
	for line, want := range map[string]string{
		"rep": "replay", "buffer pu": "purge", "replay --dry": "--dry-run", "read --from e": "end",
		"check -p dead_letter_t": "dead_letter_topic", "check -c help_": "help_test.go", "help compl": "completion",
	} {
		shell := exec.Command(rig.Build(t, rig.CLI))
		shell.Env = []string{"COMP_LINE=fluent-bit-kafka " + line}
		out, err := shell.Output()
		rig.Check(t, err)
		wantEqual(t, strings.TrimSpace(string(out)), want)
	}
}

func TestProgressStaysBelowTheWarningsAndIsErased(t *testing.T) {
	for onTerminal, want := range map[bool]string{
		true:  eraseLine + "5%" + eraseLine + "warn: slow\n5%" + eraseLine,
		false: "warn: slow\n",
	} {
		var out strings.Builder
		bar := progress{out: &out, onTerminal: onTerminal, shownAt: time.Now().Add(-time.Hour)}
		bar.show("5%")
		bar.logger().Warnf("slow")
		bar.erase()
		wantEqual(t, out.String(), want)
	}
}
