package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"kafka_go/buffer"
	"kafka_go/internal/logs"
	"kafka_go/internal/message"
	"kafka_go/internal/stats"
	"kafka_go/test/rig"
)

// The configuration is the one in the manual.
func TestCheckTestsTheStandbyToo(t *testing.T) {
	first, standby := rig.StartFake(t, 1, kfake.SeedTopics(3, "logs")), rig.StartFake(t, 1)
	page, err := os.ReadFile(filepath.Join(rig.Root(), "docs", "standby.md"))
	rig.Check(t, err)
	dir := t.TempDir()
	example := strings.NewReplacer(
		"kafka-east:9092", first.Brokers(), "kafka-west:9092", standby.Brokers(), "/var/lib/fluent-bit", dir,
	).Replace(strings.Split(string(page), "```\n")[1])
	args := []string{"check", "-c", rig.WriteFile(t, dir, "fluent-bit.conf", example), "-p", "auto_create_topics=off"}
	out, _, code := invoke(t, "", args...)
	wantExit(t, code, exitFailure, out)
	wantText(t, out, "logs: partitions: 3")
	wantText(t, out, "standby logs: the topic does not exist")

	standby.CreateTopic(t, "logs", 5, nil)
	out, _, code = invoke(t, "", args...)
	wantExit(t, code, 0, out)
	wantText(t, out, "standby logs: partitions: 5")
}

// drainPatiently drains a backlog of two records of 3,000 bytes with a patience of one second, in a single run.
func drainPatiently(t *testing.T, given rig.Keys) {
	t.Helper()
	// A slow machine may use the patience up in earnest, and then has another try.
	rig.WaitFor(t, "a drain that waits", func() (string, bool) {
		dir, set := t.TempDir(), message.Set{Topic: "logs"}
		for range 2 {
			set.Add(&message.Message{Value: []byte(strings.Repeat("x", 3000)), Partition: message.AnyPartition})
		}
		backlog, err := buffer.Open(buffer.Config{Dir: dir, Size: 1 << 20}, stats.NewLedger(1), logs.New(0, nil))
		rig.Check(t, err)
		_, err = backlog.Offer([]message.Set{set}, time.Now(), nil)
		rig.Check(t, errors.Join(err, backlog.Close()))

		flags := given.With(rig.Keys{"shutdown_timeout": "0"}).Flags()
		out, notes, code := invoke(t, "", append([]string{"buffer", "drain", dir, "--patience", "1s"}, flags...)...)
		return out + notes, code == 0 && strings.Contains(out, "delivered 2,")
	})
}

func TestDrainWaitsForFailover(t *testing.T) {
	t.Parallel()
	standby := rig.StartFake(t, 1, kfake.SeedTopics(1, "logs"))
	drainPatiently(t, rig.Keys{
		"brokers": rig.FreeAddress(t), "standby_brokers": standby.Brokers(), "failover_after": "1500ms",
	})
}

func TestDrainWaitsForThePace(t *testing.T) {
	t.Parallel()
	cluster := rig.StartFake(t, 1, kfake.SeedTopics(1, "logs"))
	drainPatiently(t, rig.Keys{"brokers": cluster.Brokers(), "max_bytes_per_second": "1500"})
}
