package main

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"kafka_go/test/rig"
)

func TestDrainOfADamagedSegmentFails(t *testing.T) {
	dir, brokers := t.TempDir(), rig.StartFake(t, 1, kfake.SeedTopics(1, "logs")).Brokers()
	rig.WriteFile(t, dir, "FORMAT", "kafka_go buffer 1\n")
	rig.WriteFile(t, dir, "00000001-00000000.seg", strings.Repeat("x", 1000))
	_, notes, code := invoke(t, "", "buffer", "drain", dir, "-p", "brokers="+brokers)
	const want = "1000 bytes of 00000001-00000000.seg are damaged"
	if code != exitFailure || !strings.Contains(notes, want) {
		t.Errorf("got exit %d and %q, want exit %d and %q", code, notes, exitFailure, want)
	}
}
