package e2e

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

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
	corrected := strings.ReplaceAll(e.text, "${KAFKA_BROKERS}", cluster.Brokers())
	rig.Check(t, os.WriteFile(e.path, []byte(corrected), 0o600))
	host.Signal(syscall.SIGHUP)
	host.Await("successful reload done", 1)
	equal(t, len(cluster.Read(t, "logs", 1)), 1)
	contains(t, host.Log(), "holds 1 records from an earlier run")
}

func TestMonitoringUsesRealMetrics(t *testing.T) {
	known, manual := []string{pipeline.LatencyMetric.Name + "_bucket"}, projectFile(t, "docs/operations.md")
	for _, m := range pipeline.Metrics() {
		known = append(known, m.Name)
		contains(t, manual, "`"+m.Name+"`")
	}
	dashboard := projectFile(t, "deploy/monitoring/dashboard.json")
	contains(t, dashboard, "fluentbit_kafka_go_stalled{", "fluentbit_kafka_go_diverted_records_total{")
	for _, name := range []string{"deploy/monitoring/alerts.yaml", "deploy/monitoring/dashboard.json"} {
		used := regexp.MustCompile(`fluentbit_kafka_go_(\w+)`).FindAllStringSubmatch(projectFile(t, name), -1)
		if len(used) == 0 {
			t.Errorf("%s uses no metric of the plugin", name)
		}
		for _, match := range used {
			if !slices.Contains(known, match[1]) {
				t.Errorf("%s uses %s, want one of %v", name, match[1], known)
			}
		}
	}
}

// An input that is changed to storage.type filesystem must not lose chunks unseen.
func TestEvictionReachesTheMetricThatTheAlertReads(t *testing.T) {
	forEachExample(t, []string{shipped.ClassicExample}, func(t *testing.T, e *example) {
		text := regexp.MustCompile(`Mem_Buf_Limit .*`).ReplaceAllString(e.text, "storage.type filesystem")
		text += "    buffer_size 1M\n    flush_timeout 10ms\n    storage.total_limit_size 3M\n"
		rig.Check(t, os.WriteFile(e.path, []byte(text), 0o600))
		e.cluster.Each((*rig.Proxy).Down)
		host := e.start()
		rig.WaitFor(t, "an eviction", func() (string, bool) {
			e.printNumbered(2000)
			time.Sleep(250 * time.Millisecond)
			return host.Tail(), strings.Contains(host.Log(), "evicted from output queue")
		})
		const metric = "fluentbit_output_dropped_records_total"
		contains(t, projectFile(t, "deploy/monitoring/alerts.yaml"), metric)
		e.awaitMetric(metric + `{name="kafka_go.0"} [1-9]`)
	})
}
