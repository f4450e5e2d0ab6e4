package e2e

import (
	"fmt"
	"net"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"kafka_go/test/rig"
)

type setupStarter func(t *testing.T, setup rig.Setup) *rig.Host

// underEachHostWithSetup is underEachHost for a test that also chooses the flush interval, Grace or storage.
func underEachHostWithSetup(t *testing.T, test func(t *testing.T, start setupStarter)) {
	t.Parallel()
	t.Run("test host", func(t *testing.T) {
		test(t, func(t *testing.T, setup rig.Setup) *rig.Host {
			return rig.StartTestHostAs(t, rig.LatestVersion, setup)
		})
	})
	t.Run("fluent-bit", func(t *testing.T) {
		needFluentBit(t)
		test(t, func(t *testing.T, setup rig.Setup) *rig.Host { return rig.StartFluentBit(t, setup) })
	})
}

// startAs runs the test host with one output, posing as a version of Fluent Bit.
func startAs(t *testing.T, version string, output keys) *rig.Host {
	return rig.StartTestHostAs(t, version, rig.Setup{Outputs: []keys{output}})
}

// silentBroker returns an address that takes connections and never answers. One that refused would end a flush at once.
func silentBroker(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener.Addr().String()
}

func needOldFluentBit(t *testing.T) (binary string) {
	binary = os.Getenv("FLUENT_BIT_OLD")
	if binary == "" {
		t.Skip("needs an older Fluent Bit named by FLUENT_BIT_OLD")
	}
	return binary
}

// outputWithoutBroker is a section whose broker refuses connections, and that does not wait for it at exit.
func outputWithoutBroker(t *testing.T, more keys) keys {
	return keys{"brokers": rig.FreeAddress(t), "topic": "logs", "shutdown_timeout": "0"}.With(more)
}

func TestHandlersSuitGoEvenWhileTheHostInstallsThem(t *testing.T) {
	t.Parallel()
	host := rig.StartTestHost(t, outputWithoutBroker(t, nil)).Ready()
	host.Signal(syscall.SIGCONT)
	host.Await("SIGCONT left", 1)
	contains(t, host.Log(), "SIGCONT found safe handlers", "SIGCONT left safe handlers")
	stop(t, host)
}

func TestHandlersReplacedInAnotherWayAreRestored(t *testing.T) {
	t.Parallel()
	host := rig.StartTestHost(t, outputWithoutBroker(t, nil)).Ready()
	host.Send("test_host_use_sigaction", nil)
	host.Await("replaced the handler for faults", 1)
	rig.Eventually(t, "Go's handler to be restored", func() bool {
		host.Signal(syscall.SIGCONT)
		return strings.Contains(host.Log(), "SIGCONT found safe handlers")
	})
	stop(t, host)
}

func TestStopAndContinueUnderLoad(t *testing.T) {
	underEachHost(t, func(t *testing.T, start starter) {
		const chunks, size = 100, 1000
		f := newFixture(t, 3, nil)
		host := start(t, f.output(keys{"workers": "2", "compression": "gzip"})).Ready()
		for i := range chunks {
			host.Send(fmt.Sprint("tag", i%7), rig.Numbered(i*size, (i+1)*size))
			host.Signal(syscall.SIGSTOP)
			// The kernel may pick any thread. Fluent Bit's handler calls localtime, and so deadlocks even without a
			// plugin if it interrupts the main thread or the logger in a call of their own.
			host.SignalSideThreads(syscall.SIGCONT, "flb-logger")
			time.Sleep(5 * time.Millisecond)
			if host.Ended() {
				t.Fatalf("the host crashed:\n%s", host.Tail())
			}
		}
		equal(t, f.expect(host, chunks*size).InAnyOrder(), rig.Audit{})
	})
}

// lastSample returns the newest value of a series that has this label, or "" if there is none.
func lastSample(page, name, label string) string {
	pattern := `(?m)^fluentbit_kafka_go_` + name + `\{.*` + regexp.QuoteMeta(label) + `.*\} (\S+)`
	matches := regexp.MustCompile(pattern).FindAllStringSubmatch(page, -1)
	if len(matches) == 0 {
		return ""
	}
	return matches[len(matches)-1][1]
}

func checkLatencySeries(t *testing.T, host *rig.Host) {
	t.Helper()
	const records = "100000" // enough for an old host's overrun to leave its heap
	host.Send("tag", rig.Numbered(0, 100_000))
	rig.Eventually(t, "every record's latency", func() bool {
		if host.Ended() {
			t.Fatalf("the host crashed:\n%s", host.Tail())
		}
		return lastSample(host.Metrics(), "delivery_latency_seconds_count", "") == records
	})
	equal(t, lastSample(host.Metrics(), "delivery_latency_seconds_bucket", `le="1800.0"`), records)
	equal(t, lastSample(host.Metrics(), "delivery_latency_seconds_bucket", `le="+Inf"`), records)
	if sum := lastSample(host.Metrics(), "delivery_latency_seconds_sum", ""); sum == "" || sum == "0" {
		t.Errorf("the sum of the latencies is %q, want more than 0", sum)
	}
	stop(t, host)
}

func TestLatencyHistogramOnEveryVersion(t *testing.T) {
	t.Parallel()
	for version, isHistogram := range map[string]bool{
		"2.2.0": false, "3.0.1": false, "3.0.2": false, "4.0.5": false, "4.0.6": true,
		"4.0.9": true, "4.0.10": false, "4.2.1": false, "4.2.2": true, "5.2.0": true, "0.0.0": false,
	} {
		t.Run(version, func(t *testing.T) {
			host := startAs(t, version, newFixture(t, 1, nil).output(nil)).Ready()
			checkLatencySeries(t, host)
			equal(t, strings.Contains(host.Metrics(), "delivery_latency_seconds histogram"), isHistogram)
		})
	}
	for name, binary := range map[string]string{"fluent-bit": rig.FluentBit(), "older": os.Getenv("FLUENT_BIT_OLD")} {
		t.Run(name, func(t *testing.T) {
			if binary == "" {
				t.Skip("needs the Fluent Bit named by FLUENT_BIT or FLUENT_BIT_OLD")
			}
			output := newFixture(t, 1, nil).output(nil)
			host := rig.StartFluentBit(t, rig.Setup{Binary: binary, Outputs: []keys{output}}).Ready()
			checkLatencySeries(t, host)
		})
	}
}

func TestChunkUnmappedDuringItsFlush(t *testing.T) {
	t.Parallel()
	for _, moment := range []string{"before_flush", "while_asleep"} {
		t.Run(moment, func(t *testing.T) {
			f := newFixture(t, 1, nil)
			f.Each((*rig.Proxy).Down)
			output := f.output(keys{"workers": "0", "flush_timeout": "1s", "test_host_unmaps_chunk": moment})
			host := startAs(t, "3.0.1", output).Ready()
			host.Send("tag", rig.Numbered(0, 100))
			host.Await("FLB_RETRY", 1)
			f.Each((*rig.Proxy).Up)
			host.Await("FLB_OK", 1)
			equal(t, f.expect(host, 100), rig.Audit{})
		})
	}
}

// Fluent Bit 3.0.1 unmaps a chunk on disk when any output asks to retry it and the input is over its memory limit.
func TestChunkUnmappedByAnotherOutputsRetry(t *testing.T) {
	binary := needOldFluentBit(t)
	f := newFixture(t, 1, nil)
	var thaws []func()
	f.Each(func(p *rig.Proxy) { thaws = append(thaws, p.Freeze()) })
	host := rig.StartFluentBit(t, rig.Setup{
		Binary:  binary,
		Service: keys{"scheduler.base": "3", "scheduler.cap": "4"}, // so that no retry maps the chunk again too soon
		Forward: keys{"storage.type": "filesystem", "mem_buf_limit": "1k"},
		Outputs: []keys{f.output(keys{"flush_timeout": "1s", "workers": "0"}), outputWithoutBroker(t, nil)},
	}).Ready()
	host.Send("tag", rig.Numbered(0, 100))
	host.Await("output=kafka_go.0", 1) // in the line that announces its retry
	for _, thaw := range thaws {
		thaw()
	}
	equal(t, f.expect(host, 100), rig.Audit{})
}

func TestInternalsAreUsedOnlyOnCheckedVersions(t *testing.T) {
	t.Parallel()
	type uses struct{ listsKeys, startsWorkers, warns bool }
	for version, want := range map[string]uses{
		"0.0.0":  {},
		"2.1.10": {},
		"2.2.0":  {listsKeys: true, startsWorkers: true},
		"5.1.0":  {listsKeys: true, startsWorkers: true},
		"5.1.1":  {listsKeys: true, startsWorkers: true},
		"5.2.0":  {warns: true},
		"6.0.0":  {warns: true},
	} {
		t.Run(version, func(t *testing.T) {
			f := newFixture(t, 1, nil)
			host := startAs(t, version, f.output(keys{"workers": "2"})).Ready()
			host.Send("tag", rig.Numbered(0, 5))
			equal(t, f.expect(host, 5), rig.Audit{})
			equal(t, uses{
				listsKeys:     !strings.Contains(host.Log(), "reject unknown keys ("),
				startsWorkers: strings.Contains(host.Log(), "the plugin started 2 workers"),
				warns:         strings.Contains(host.Log(), "Fluent Bit "+version+" is newer than this plugin"),
			}, want)
		})
	}
}

func TestAbilitiesAreLoggedAtStart(t *testing.T) {
	t.Parallel()
	for version, want := range map[string]string{
		"5.1.1": "[ info] [output:kafka_go:kafka_go.0] on Fluent Bit 5.1.1 the plugin can " +
			"overlap flushes, group small " +
			"chunks, start its own workers, see Grace end, lift Retry_Limit, publish metrics, reject unknown keys, " +
			"log to Log_File\n",
		"3.0.1": "; it cannot group small chunks (they cost more CPU, syncs and requests)\n",
		"0.0.0": "[ warn] [output:kafka_go:kafka_go.0] on Fluent Bit of unknown version " +
			"the plugin can lift Retry_Limit",
		"6.0.0": "; it cannot overlap flushes (each worker sends one chunk per round trip)",
	} {
		t.Run(version, func(t *testing.T) {
			host := startAs(t, version, outputWithoutBroker(t, nil)).Ready()
			host.Await("start-up check", 1) // This line comes from one of Go's own threads.
			stop(t, host)
			contains(t, host.Log(), want)
			wantAbsent(t, host.Log(), "would miss Log_File")
		})
	}
}

func TestReloadWithAFlushAsleepLeaksNoDescriptor(t *testing.T) {
	underEachHostWithSetup(t, func(t *testing.T, start setupStarter) {
		output := outputWithoutBroker(t, keys{"brokers": silentBroker(t), "workers": "0", "flush_timeout": "1h"})
		host := start(t, rig.Setup{Service: keys{"grace": "1"}, Outputs: []keys{output}}).Ready()
		before := host.DescriptorsOf("eventfd")
		for i := range 3 {
			host.Send("tag", rig.Numbered(i, i+1))
			host.Await("set workers 1", i+1) // each output says so when its first flush waits
			host.Reload()
		}
		equal(t, host.DescriptorsOf("eventfd"), before)
		stop(t, host)
	})
}

// reloadEvents lists what the plugin has concluded about reloads, in order.
func reloadEvents(host *rig.Host) string {
	events := regexp.MustCompile(`reloading=\w+|outputs running: \d+`).FindAllString(host.Log(), -1)
	return strings.Join(events, "; ")
}

func TestReloadIsToldFromShutdown(t *testing.T) {
	underEachHost(t, func(t *testing.T, start starter) {
		output, other := outputWithoutBroker(t, keys{"log_level": "debug"}), keys{"name": "null"}
		for name, c := range map[string]struct {
			reload func(host *rig.Host)
			want   string
		}{
			"two outputs succeed one": {
				func(host *rig.Host) { host.Reload(output, output) },
				"reloading=true; outputs running: 2; reloading=false; reloading=false",
			},
			"abandoned": {(*rig.Host).AbandonReload, "reloading=false"},
			"no output succeeds it": {
				func(host *rig.Host) { host.Reload(other) },
				"reloading=true; outputs running: 0",
			},
			"an output comes only with the next reload": {
				func(host *rig.Host) { host.Reload(other); host.Reload(output) },
				"reloading=true; outputs running: 0; reloading=false",
			},
			"the second output fails to start": {
				func(host *rig.Host) { host.BeginReload(output, output.With(keys{"compression": "zip"})); host.Wait() },
				"reloading=true; reloading=false; outputs running: 0",
			},
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				host := start(t, output).Ready()
				c.reload(host)
				host.Stop()
				equal(t, reloadEvents(host), c.want)
			})
		}
	})
}
