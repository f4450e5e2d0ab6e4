package e2e

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"kafka_go/internal/pipeline"
	"kafka_go/test/rig"
	"kafka_go/test/shipped"
)

func projectFile(t *testing.T, name string) string { return shipped.File(t, name) }

func TestShippedConfigurationsRun(t *testing.T) {
	forEachExample(t, shipped.All, func(t *testing.T, e *example) {
		check := e.run(e.cluster.Brokers(), rig.Build(t, rig.CLI), "check")
		if code := check.Wait(); code != 0 || strings.Contains(check.Log(), "warn") {
			t.Fatalf("check exited with %d, want 0 and no warning:\n%s", code, check.Tail())
		}
		host := e.start()
		host.Await("start-up check passed", 1)
		e.print("hello")
		record := e.cluster.Read(t, "logs", 1)[0]
		contains(t, string(record.Value), `"message":"hello`)
		if e.onNode {
			equal(t, string(record.Key), "web-1")
			contains(t, string(record.Value), `"host":"node1"`, `"app.kubernetes.io/name":"web-1"`)
		}
		host.Signal(syscall.SIGTERM)
		equal(t, host.Wait(), 0)
		equal(t, regexp.MustCompile(`.*is used but not set.*`).FindString(host.Log()), "")
	})
}

func TestImageForAnOlderHostReadsItsVariables(t *testing.T) {
	forEachExample(t, []string{shipped.Image}, func(t *testing.T, e *example) {
		rig.Check(t, os.WriteFile(e.path, []byte(shipped.ForHost(t, e.text, "fluent/fluent-bit:3.2.10")), 0o600))
		e.environment = append(shipped.ImageEnvironment(t), "KAFKA_KEY=fixed")
		e.start()
		e.print("hello")
		equal(t, string(e.cluster.Read(t, "logs", 1)[0].Key), "fixed")
	})
}

func TestReloadCorrectsTheBrokersAddress(t *testing.T) {
	needFluentBit(t)
	t.Parallel()
	e, cluster := newExample(t, shipped.ClassicExample), rig.StartFake(t, 1, kfake.SeedTopics(1, "logs"))
	e.print("hello")
	host := e.run(rig.FreeAddress(t), rig.FluentBit(), "-e", rig.Build(t, rig.Plugin))
	host.Await("Records are kept", 1)
	rig.Check(t, os.WriteFile(e.path, []byte(strings.ReplaceAll(e.text, "${KAFKA_BROKERS}", cluster.Brokers())), 0o600))
	host.Signal(syscall.SIGHUP)
	host.Await("successful reload done", 1)
	equal(t, len(cluster.Read(t, "logs", 1)), 1)
	contains(t, host.Log(), "reloading while Kafka is not taking records", "holds 1 records from an earlier run")
}

func TestMonitoringUsesRealMetrics(t *testing.T) {
	known, manual := map[string]bool{pipeline.LatencyMetric.Name + "_bucket": true}, projectFile(t, "docs/operations.md")
	for _, m := range pipeline.Metrics() {
		known[m.Name] = true
		contains(t, manual, "`"+m.Name+"`")
	}
	used := regexp.MustCompile(`fluentbit_kafka_go_(\w+)`).FindAllStringSubmatch(projectFile(t, "deploy/monitoring/alerts.yaml")+projectFile(t, "deploy/monitoring/dashboard.json"), -1)
	for _, match := range used {
		equal(t, match[1]+fmt.Sprint(known[match[1]]), match[1]+"true")
	}
	equal(t, len(used) > 0, true)
}
