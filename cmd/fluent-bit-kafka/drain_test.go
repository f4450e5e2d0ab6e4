package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kafka_go/buffer"
	"kafka_go/test/rig"
)

// stuckFixture has a buffer whose records wait for the topics gone and lost.
func stuckFixture(t *testing.T, given keys) (f *fixture, dir string) {
	dir = t.TempDir()
	f = newFixture(t, given.With(keys{"buffer_dir": dir, "topic": "gone, lost", "shutdown_timeout": "0"}), "logs")
	output, stop := f.start()
	defer stop()
	f.flush(output, rig.Numbered(0, 1500), 3000)
	f.flush(output, rig.Chunk(`{"n":1500,"p":7,"log":"poison"}`), 3002)
	f.run("buffer drain --topic gone --to logs", exitFailure, "in use by another output or process. Stop Fluent Bit")
	return f, dir
}

func listing(t *testing.T, dir string) string {
	contents, err := buffer.Inspect(dir)
	rig.Check(t, err)
	text := fmt.Sprint("letters:", contents.DeadLetters)
	for _, topic := range contents.Topics {
		text += fmt.Sprint(" ", topic.Topic, ":", topic.Records)
	}
	return text
}

func TestDrainRedirectsOneBacklog(t *testing.T) {
	f, dir := stuckFixture(t, keys{"partition_id_field": "p"})
	f.run("buffer drain --to logs", exitUsage, "--to needs --topic")
	f.run("buffer drain --topic goen --to logs", exitFailure, "no records wait for topic goen")
	f.run("buffer drain --topic gone --to lgos", exitFailure, "topic lgos: the topic does not exist")
	allow := f.Deny(t, "logs")
	f.run("buffer drain --topic gone --to logs", exitFailure, "access is denied", "1501 records are still in")
	allow()
	wantEqual(t, listing(t, dir), "letters:0 gone:1501 lost:1501")

	fault := f.refuse("logs", "poison")
	f.run("buffer drain --topic gone --to logs", exitFailure, "delivered 1500, dead-lettered 1, dropped 0, left 0")
	wantEqual(t, listing(t, dir), "letters:1 lost:1501")
	fault.Remove()
	f.run("buffer drain --topic logs --dead-letters", 0, "delivered 1,")
	wantEqual(t, f.Audit(t, "logs", 1501), rig.Audit{})
	wantEqual(t, listing(t, dir), "letters:0 lost:1501")
}

func TestDrainCountsTheRecordsOfExportRequests(t *testing.T) {
	f, dir := stuckFixture(t, keys{"format": "otlp_proto"})
	f.run("buffer drain --topic gone --to logs", 0, "delivered 1501,")
	wantEqual(t, len(f.read("--topic", "logs")), 1501)
	wantEqual(t, listing(t, dir), "letters:0 lost:1501")
}

func TestPurgeAsksFirst(t *testing.T) {
	_, dir := stuckFixture(t, nil)
	for _, answer := range []string{"", "n\n", "yesterday\n"} {
		_, notes, code := invoke(t, answer, "buffer", "purge", dir, "--topic", "gone")
		wantExit(t, code, exitFailure, notes)
		wantText(t, notes, "Discard the 1501 records for topic gone")
	}
	wantEqual(t, listing(t, dir), "letters:0 gone:1501 lost:1501")
	out, _, _ := invoke(t, "Y\r\n", "buffer", "purge", dir, "--topic", "gone")
	wantEqual(t, out+listing(t, dir), "discarded 1501\nletters:0 lost:1501")
	out, _, _ = invoke(t, "", "buffer", "purge", "-p", "buffer_dir="+dir, "--topic", "lost", "--yes")
	wantEqual(t, out+listing(t, dir), "discarded 1501\nletters:0")
}

func TestDeadLettersOnDiskAreSentWhileTheOutputRuns(t *testing.T) {
	dir := t.TempDir()
	f := newFixture(t, keys{"buffer_dir": dir, "partition_id_field": "p"}, "logs")
	output, _ := f.start()
	misplaced := func(n int, log string) []byte { return rig.Chunk(fmt.Sprintf(`{"n":%d,"p":7,"log":%q}`, n, log)) }
	f.flush(output, append(misplaced(0, "poison"), misplaced(1, "good")...), 0)
	fault := f.refuse("logs", "poison")
	f.run("replay", exitFailure, "sent 1, left 1")
	f.flush(output, misplaced(2, "good"), 0)
	f.run("buffer drain --dead-letters", exitFailure, "is in use", "delivered 1, dead-lettered 1, dropped 0, left 0")
	wantEqual(t, listing(t, dir), "letters:1")
	fault.Remove()
	f.run("replay", 0, "sent 1, left 0")
	f.wantEachOnce("logs", 3)
	if _, err := os.Stat(filepath.Join(dir, buffer.DeadLetterFile)); !os.IsNotExist(err) {
		t.Errorf("got %v, want the file to be gone", err)
	}
}

func TestALineThatIsNoDeadLetterHoldsUpNoOther(t *testing.T) {
	dir := t.TempDir()
	f := newFixture(t, keys{"buffer_dir": dir, "on_oversize": "truncate", "max_message_bytes": "1000"}, "logs")
	rig.WriteFile(t, dir, "FORMAT", "kafka_go buffer 1\n")
	notJSON := `{"topic":"logs","encoding":"json","value":"{\"n\":1,\"a\":\"` + strings.Repeat("x", 2000) + `"}`
	const good = `{"topic":"logs","value":"{\"n\":0,}"}`
	rig.WriteFile(t, dir, buffer.DeadLetterFile, "\uFEFF"+good+"\r\ntorn\r\n"+notJSON)
	f.run("replay", exitFailure, "line 2: not a JSON dead letter", "sent 2, left 1")
	f.wantEachOnce("logs", 2)
	f.with(keys{"buffer_dir": dir + "/elsewhere"}).run("replay", exitFailure, "run this where that is")
}
