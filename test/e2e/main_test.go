// Package e2e tests the built plugin and CLI from outside. The broker is Apache Kafka if
// KAFKA_LIBS is set, and otherwise an embedded one.
package e2e

import (
	"bytes"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"

	"kafka_go/test/rig"
)

type keys = rig.Keys

var shared rig.Script

func TestMain(m *testing.M) {
	defer shared.Close()
	m.Run()
}

// entrances is how many tests can use the shared Apache Kafka at once, each behind a proxy of its own.
const entrances = 8

type apacheBroker struct {
	*rig.Cluster
	proxies chan *rig.Proxy
	*security
}

var apache = sync.OnceValue(func() *apacheBroker {
	a := &apacheBroker{proxies: make(chan *rig.Proxy, entrances), security: newSecurity(&shared)}
	setup := a.apache()
	for i := range entrances {
		address := rig.FreeAddress(&shared)
		proxy := rig.StartProxy(&shared, address)
		setup.Listeners = append(setup.Listeners, rig.Listener{
			Name: fmt.Sprint("ENTRANCE", i), Protocol: "PLAINTEXT", Address: address, Advertised: proxy.Address,
		})
		a.proxies <- proxy
	}
	a.Cluster = rig.StartApache(&shared, setup)
	setPassword(&shared, a.Cluster, "alice", password)
	return a
})

func needApache(t *testing.T) *apacheBroker {
	if rig.ApacheLibs() == "" {
		t.Skip("needs Apache Kafka; run make test-kafka")
	}
	return apache()
}

func needFluentBit(t *testing.T) {
	if rig.FluentBit() == "" {
		t.Skip("needs fluent-bit on PATH or named by FLUENT_BIT")
	}
}

// fixture is a cluster, and a topic on it, for one test.
type fixture struct {
	*rig.Cluster
	t     *testing.T
	topic string
}

func newFixture(t *testing.T, partitions int32, topicSettings keys) *fixture {
	t.Parallel()
	f := &fixture{t: t, topic: regexp.MustCompile(`\W`).ReplaceAllString(t.Name(), "-")}
	if rig.ApacheLibs() == "" {
		f.Cluster = rig.StartFake(t, 3)
	} else {
		view, proxy := *apache().Cluster, <-apache().proxies
		view.Proxies, f.Cluster = []*rig.Proxy{proxy}, &view
		t.Cleanup(func() {
			proxy.Down()
			proxy.Up()
			apache().proxies <- proxy
		})
	}
	f.CreateTopic(t, f.topic, partitions, topicSettings)
	return f
}

// output is a section that sends to the fixture's topic.
func (f *fixture) output(more keys) keys {
	return keys{"brokers": f.Brokers(), "topic": f.topic, "workers": "1"}.With(more)
}

// lostAcks counts the responses that the fixture's proxies have swallowed, perhaps for earlier tests too.
func (f *fixture) lostAcks() (total int64) {
	f.Each(func(proxy *rig.Proxy) { total += proxy.LostAcks.Load() })
	return total
}

// expect waits for a numbered stream and stops the host, so that any late duplicate is there too.
func (f *fixture) expect(host *rig.Host, count int) rig.Audit {
	f.t.Helper()
	f.AwaitCount(f.t, f.topic, count)
	stop(f.t, host)
	return f.Audit(f.t, f.topic, count)
}

func stop(t *testing.T, host *rig.Host) {
	t.Helper()
	code := host.Stop()
	if code != 0 || strings.Contains(host.Log(), "internal error") {
		t.Fatalf("the host exited with %d, want 0 and no internal error:\n%s", code, host.Tail())
	}
}

type starter func(t *testing.T, outputs ...keys) *rig.Host

// underEachHost runs a test under the test host, and under the real Fluent Bit if there is one.
func underEachHost(t *testing.T, test func(t *testing.T, start starter)) {
	t.Parallel()
	t.Run("test host", func(t *testing.T) {
		test(t, func(t *testing.T, outputs ...keys) *rig.Host { return rig.StartTestHost(t, outputs...) })
	})
	t.Run("fluent-bit", func(t *testing.T) {
		needFluentBit(t)
		test(t, func(t *testing.T, outputs ...keys) *rig.Host {
			return rig.StartFluentBit(t, rig.Setup{Outputs: outputs})
		})
	})
}

// cli runs the built command, and returns all that it printed and its exit code.
func cli(t *testing.T, input string, args ...string) (string, int) {
	cmd := exec.Command(rig.Build(t, rig.CLI), args...)
	var out bytes.Buffer
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &out, &out
	err := cmd.Run()
	if cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return out.String(), cmd.ProcessState.ExitCode()
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("\n got %+v\nwant %+v", got, want)
	}
}

func contains(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in:\n%s", want, text[max(len(text)-6000, 0):])
		}
	}
}
