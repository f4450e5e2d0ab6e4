package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"kafka_go/test/rig"
)

func TestReloadThatCorrectsTheBrokerLosesNothing(t *testing.T) {
	underEachHostWithSetup(t, func(t *testing.T, start setupStarter) {
		for _, storage := range []string{"memory", "filesystem"} {
			t.Run(storage, func(t *testing.T) {
				f := newFixture(t, 3, nil)
				right := f.output(keys{"shutdown_timeout": "1s"})
				wrong := right.With(keys{"brokers": rig.FreeAddress(t)})
				host := start(t, rig.Setup{Forward: keys{"storage.type": storage}, Outputs: []keys{wrong}}).Ready()
				host.Send("app", rig.Numbered(0, 3000))
				host.Await("failed to flush chunk", 1)
				host.Reload(right)
				host.Await("took over 3000 records", 1)
				host.Send("app", rig.Numbered(3000, 3100))
				equal(t, f.expect(host, 3100), rig.Audit{})
			})
		}
	})
}

// reloadSetup has Fluent Bit offer the chunks that outlast a short Grace again after a reload.
func reloadSetup(output keys) rig.Setup {
	return rig.Setup{Service: keys{"grace": "1"}, Forward: keys{"storage.type": "filesystem"}, Outputs: []keys{output}}
}

func awaitSafeChunk(t *testing.T, host *rig.Host) {
	t.Helper()
	rig.Eventually(t, "a chunk to be reported safe", func() bool {
		return hostCounter(host.Metrics(), "proc_bytes_total") > 0
	})
}

func TestFlushAsleepAtAReloadIsNotQueuedTwice(t *testing.T) {
	underEachHostWithSetup(t, func(t *testing.T, start setupStarter) {
		f := newFixture(t, 1, nil)
		right := f.output(keys{"workers": "0", "flush_timeout": "1h"})
		host := start(t, reloadSetup(right.With(keys{"brokers": silentBroker(t), "shutdown_timeout": "0"}))).Ready()
		host.Send("app", rig.Numbered(0, 100))
		host.Await("set workers 1", 1) // The output says so when its first flush waits.
		host.Reload(right)
		awaitSafeChunk(t, host)
		equal(t, f.expect(host, 100), rig.Audit{})
	})
}

func TestFlushThatIsSafeAfterGraceIsNotQueuedTwice(t *testing.T) {
	underEachHostWithSetup(t, func(t *testing.T, start setupStarter) {
		f := newFixture(t, 1, nil)
		var thaws []func()
		f.Each(func(p *rig.Proxy) { thaws = append(thaws, p.Freeze()) })
		host := start(t, reloadSetup(f.output(keys{"flush_timeout": "1h"}))).Ready()
		host.Send("app", rig.Numbered(0, 100))
		awaitMetricSum(t, host, "pending_records", 100)
		host.BeginReload()
		host.Await("service has stopped", 1)
		time.Sleep(100 * time.Millisecond) // Fluent Bit logs that just before it sets its flag.
		for _, thaw := range thaws {
			thaw()
		}
		awaitSafeChunk(t, host)
		equal(t, f.expect(host, 100), rig.Audit{})
	})
}

func TestReloadWithNoSuccessorSaysWhatIsLost(t *testing.T) {
	underEachHost(t, func(t *testing.T, start starter) {
		f := newFixture(t, 1, nil)
		audit := f.output(keys{"alias": "audit", "brokers": rig.FreeAddress(t), "shutdown_timeout": "1s"})
		host := start(t, audit).Ready()
		host.Send("app", rig.Numbered(0, 50))
		host.Await("failed to flush chunk", 1)
		host.Reload(f.output(keys{"alias": "debug"}))
		host.Await("no output of the new configuration succeeds this one", 1)
		host.Await("50 records ("+f.topic+": 50) are not delivered", 1)
		stop(t, host)
		equal(t, f.Count(t, f.topic), 0)
	})
}

func TestQueuedChunksShareTheShutdownTimeout(t *testing.T) {
	underEachHost(t, func(t *testing.T, start starter) {
		f := newFixture(t, 1, nil)
		for _, proxy := range f.Proxies {
			proxy.Delay.Store(int64(200 * time.Millisecond))
			t.Cleanup(func() { proxy.Delay.Store(0) })
		}
		output := f.output(keys{"shutdown_timeout": "2s", "buffer_size": "200K", "flush_timeout": "10s"})
		host := start(t, output).Ready()
		chunk := rig.Chunk(`{"log":"` + strings.Repeat("x", 110_000) + `"}`)
		for n := range 300 {
			host.Send(fmt.Sprint("app", n), chunk)
		}
		stop(t, host)
		// One chunk is sent at a time, so Grace and shutdown_timeout allow about twenty. Waiting for each gives all.
		wantAtMost(t, "chunks that the exit waited for", f.Count(t, f.topic), 100)
		contains(t, host.Log(), "stopped: accepted=")
	})
}

func TestReloadDoesNotWaitForEverForAStalledOutput(t *testing.T) {
	needFluentBit(t)
	f := newFixture(t, 1, nil)
	right := f.output(keys{"shutdown_timeout": "1s"})
	host := rig.StartFluentBit(t, rig.Setup{
		Service: keys{"hot_reload.ensure_thread_safety": "on"},
		Outputs: []keys{right.With(keys{"brokers": rig.FreeAddress(t)})},
	}).Ready()
	host.Send("app", rig.Numbered(0, 100))
	host.Await("failed to flush chunk", 1)
	host.Reload(right)
	equal(t, f.expect(host, 100), rig.Audit{})
}
