package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"kafka_go/test/rig"
)

func TestReloadThatCorrectsTheBrokerLosesNothing(t *testing.T) {
	needFluentBit(t)
	t.Parallel()
	for _, storage := range []string{"memory", "filesystem"} {
		t.Run(storage, func(t *testing.T) {
			f := newFixture(t, 3, nil)
			right := f.output(keys{"shutdown_timeout": "1s"})
			wrong := right.With(keys{"brokers": rig.FreeAddress(t)})
			host := rig.StartFluentBit(t, rig.Setup{Forward: keys{"storage.type": storage}, Outputs: []keys{wrong}}).Ready()
			host.Send("app", rig.Numbered(0, 3000))
			host.Await("failed to flush chunk", 1)
			host.Reload(right)
			host.Await("took over 3000 records", 1)
			host.Send("app", rig.Numbered(3000, 3100))
			equal(t, f.expect(host, 3100), rig.Audit{})
		})
	}
}

func TestReloadWithNoSuccessorSaysWhatIsLost(t *testing.T) {
	needFluentBit(t)
	f := newFixture(t, 1, nil)
	audit := keys{"alias": "audit", "brokers": rig.FreeAddress(t), "topic": f.topic, "workers": "1", "shutdown_timeout": "1s"}
	host := rig.StartFluentBit(t, rig.Setup{Outputs: []keys{audit}}).Ready()
	host.Send("app", rig.Numbered(0, 50))
	host.Await("failed to flush chunk", 1)
	host.Reload(f.output(keys{"alias": "debug"}))
	host.Await("no output of the new configuration succeeds this one", 1)
	host.Await("50 records ("+f.topic+": 50) are not delivered", 1)
	stop(t, host)
	equal(t, f.Count(t, f.topic), 0)
}

func TestQueuedChunksShareTheShutdownTimeout(t *testing.T) {
	needFluentBit(t)
	f := newFixture(t, 1, nil)
	for _, proxy := range f.Proxies {
		proxy.Delay.Store(int64(200 * time.Millisecond))
		t.Cleanup(func() { proxy.Delay.Store(0) })
	}
	output := f.output(keys{"shutdown_timeout": "2s", "buffer_size": "200K", "flush_timeout": "10s"})
	host := rig.StartFluentBit(t, rig.Setup{Outputs: []keys{output}}).Ready()
	chunk := rig.Chunk(`{"log":"` + strings.Repeat("x", 110_000) + `"}`)
	for n := range 300 {
		host.Send(fmt.Sprint("app", n), chunk)
	}
	stop(t, host)
	// One chunk is sent at a time, so 4 s of Grace and shutdown_timeout allow about twenty. Waiting for each gives all.
	if sent := f.Count(t, f.topic); sent > 100 {
		t.Errorf("the exit waited for %d chunks", sent)
	}
	contains(t, host.Log(), "are not delivered")
}
