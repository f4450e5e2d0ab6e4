package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"kafka_go/test/rig"
	"kafka_go/test/shipped"
	"kafka_go/test/workload"
)

// The kubelet looks for logs to rotate every ten seconds, so it rotates no faster than this test.
func TestShippedConfigurationsLoseNothingToRotation(t *testing.T) {
	const rotations, step, steps = 2, 100 * time.Millisecond, 100
	forEachExample(t, []string{shipped.DaemonSet, shipped.HelmValues, shipped.Sidecar}, func(t *testing.T, e *example) {
		host := e.start()
		for range rotations {
			for range steps {
				e.printNumbered(100)
				time.Sleep(step)
			}
			e.printNumbered(10_000) // The file is rotated with more unread than one poll takes.
			e.rotate()
		}
		e.printNumbered(100)
		e.expectNoLoss(host)
		equal(t, e.cluster.Count(t, "logs"), e.printed)
	})
}

func TestShippedConfigurationsDeliverLongLines(t *testing.T) {
	forEachExample(t, shipped.All, func(t *testing.T, e *example) {
		host := e.start()
		const letter = "~"
		want := 0
		for _, size := range []int{40_000, 2_500_000} {
			e.print(strings.Repeat(letter, size))
			want += size
			if e.onNode { // A runtime may be set not to cut lines into parts.
				line := "2026-06-09T17:33:22.592Z stdout F " + strings.Repeat(letter, size) + "\n"
				rig.Check(t, e.pod.Append(line))
				want += size
			}
		}
		e.printNumbered(1)
		e.expectNoLoss(host)
		host.Signal(syscall.SIGTERM)
		equal(t, host.Wait(), 0)
		got := 0
		e.cluster.Scan(t, "logs", func(record *kgo.Record) { got += strings.Count(string(record.Value), letter) })
		equal(t, got, want)
	})
}

// Between two polls, tail can hold the first parts of a line for seconds.
func TestNodesKeepALongLineWhole(t *testing.T) {
	forEachExample(t, shipped.OnNodes, func(t *testing.T, e *example) {
		e.start()
		rig.Check(t, e.pod.Append("not a line of any runtime\n2026-06-09T17:33:22.592Z stdout P first part, \n"))
		time.Sleep(9 * time.Second) // By default an unfinished line is sent within eight seconds.
		e.print("last part")
		records := e.cluster.Read(t, "logs", 2)
		contains(t, string(records[0].Value), `"message":"not a line of any runtime`)
		contains(t, string(records[1].Value), `"message":"first part, last part"`)
	})
}

func TestShippedConfigurationsSkipAndCountALinePastTheLimit(t *testing.T) {
	forEachExample(t, []string{shipped.Sidecar}, func(t *testing.T, e *example) {
		host := e.start()
		e.print(strings.Repeat("~", 17_000_000))
		e.printNumbered(1)
		e.expectNoLoss(host)
		e.awaitMetric(`fluentbit_input_long_line_skipped_total{name="tail.0"} 1`)
	})
}

// awaitMetric waits until the metrics page matches a regular expression.
func (e *example) awaitMetric(pattern string) {
	e.t.Helper()
	rig.WaitFor(e.t, pattern, func() (string, bool) {
		response, err := http.Get("http://" + e.monitor + "/api/v2/metrics/prometheus")
		rig.Check(e.t, err)
		page, err := io.ReadAll(response.Body)
		rig.Check(e.t, err)
		rig.Check(e.t, response.Body.Close())
		return string(page), regexp.MustCompile(pattern).Match(page)
	})
}

func TestNodesSendNothingPrivate(t *testing.T) {
	forEachExample(t, shipped.OnNodes, func(t *testing.T, e *example) {
		const exclude = `"fluentbit.io/exclude":"true"`
		large := fmt.Sprintf(`"notes":%q`, strings.Repeat("n", 100_000))
		own, err := workload.NewPod(e.root, "logging", "fluent-bit-x7k2p", "fluent-bit", e.random)
		rig.Check(t, err)
		t.Cleanup(func() { rig.Check(t, own.Close()) })
		applied := `"kubectl.kubernetes.io/last-applied-configuration":"PRIVATE annotation"`
		for pod, line := range map[*workload.Pod]string{
			own:                                      "PRIVATE log of Fluent Bit",
			e.addPod("shop", "vault", exclude):       "PRIVATE log of an excluded pod",
			e.addPod("shop", "bank", exclude, large): "PRIVATE log of a large excluded pod",
			e.addPod("shop", "db", applied):          "public",
			e.addPod("logging", "loki"):              "public",
		} {
			rig.Check(t, pod.Print(line))
		}
		host := e.start()
		e.cluster.AwaitCount(t, "logs", 2)
		host.Signal(syscall.SIGTERM) // Whatever else it has read is sent before it stops.
		equal(t, host.Wait(), 0)
		var sent string
		e.cluster.Scan(t, "logs", func(record *kgo.Record) { sent += string(record.Value) })
		equal(t, strings.Join(regexp.MustCompile(`PRIVATE[^"]*`).FindAllString(sent, -1), "; "), "")
		equal(t, strings.Count(sent, `"message":"public"`), 2)
	})
}

func TestNodesReadDockerLogs(t *testing.T) {
	forEachExample(t, shipped.OnNodes, func(t *testing.T, e *example) {
		rig.Check(t, e.pod.Append(`{"log":"hello\n","stream":"stdout","time":"2026-06-09T17:33:22.592Z"}`+"\n"))
		e.start()
		var value struct{ Message string }
		rig.Check(t, json.Unmarshal(e.cluster.Read(t, "logs", 1)[0].Value, &value))
		equal(t, value.Message, "hello\n")
	})
}

func TestShippedConfigurationsKeepTheirBacklogThroughAKill(t *testing.T) {
	forEachExample(t, shipped.Tailing, func(t *testing.T, e *example) {
		e.cluster.Each((*rig.Proxy).Down)
		e.printNumbered(1000)
		host := e.start()
		e.awaitMetric(`pending_records{.*} 1000`)
		host.Kill()
		e.printNumbered(1000)
		e.cluster.Each((*rig.Proxy).Up)
		e.expectNoLoss(e.start())
		equal(t, e.cluster.Count(t, "logs"), e.printed)
	})
}

// useSmallDisk puts the state directory on a file system of its own, and returns a function that fills it.
func (e *example) useSmallDisk() (fill func() (free func())) {
	const size = 64 << 20
	state := filepath.Join(e.root, "var/lib/fluent-bit")
	if err := syscall.Mount("tmpfs", state, "tmpfs", 0, fmt.Sprint("size=", size)); err != nil {
		e.t.Skip("needs the right to mount a tmpfs: ", err)
	}
	e.t.Cleanup(func() { rig.Check(e.t, syscall.Unmount(state, syscall.MNT_DETACH)) })
	return func() func() {
		filler := filepath.Join(state, "filler")
		contains(e.t, fmt.Sprint(os.WriteFile(filler, make([]byte, size), 0o600)), "no space left")
		return func() { rig.Check(e.t, os.Remove(filler)) }
	}
}

func TestShippedConfigurationsLoseNothingToAFullDisk(t *testing.T) {
	forEachExample(t, shipped.All, func(t *testing.T, e *example) {
		fill := e.useSmallDisk()
		host := e.start()
		e.printNumbered(1)
		e.expectNoLoss(host)
		free := fill()
		e.printNumbered(1000)
		e.awaitMetric(`cause="disk"`)
		free()
		e.expectNoLossAfterRetries(host)
	})
}

func TestNodesLoseNothingWhileTheInputIsPaused(t *testing.T) {
	forEachExample(t, []string{shipped.DaemonSet}, func(t *testing.T, e *example) {
		// The limits are lowered so that a short outage reaches them.
		small := regexp.MustCompile(`buffer_size .*`).ReplaceAllString(e.text, "buffer_size 1M")
		small = regexp.MustCompile(`Mem_Buf_Limit .*`).ReplaceAllString(small, "Mem_Buf_Limit 1M")
		rig.Check(t, os.WriteFile(e.path, []byte(small), 0o600))
		e.cluster.Each((*rig.Proxy).Down)
		host := e.start()
		e.printNumbered(20_000)
		host.Await("failed to flush chunk", 1)
		e.awaitMetric(`fluentbit_input_ingestion_paused{name="tail.0"} 1`)
		e.rotate()
		e.printNumbered(1000)
		host.Await("handle rotation", 1)
		time.Sleep(11 * time.Second) // By default a rotated file is closed within ten seconds, read or not.
		e.cluster.Each((*rig.Proxy).Up)
		e.expectNoLossAfterRetries(host)
	})
}
