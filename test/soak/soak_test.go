// Package soak holds the long runs that show how the plugin behaves with large backlogs. They
// print times, and fail only on what does not depend on the machine's speed.
package soak

import (
	"fmt"
	"os"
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

type keys = rig.Keys

func needSoak(t *testing.T) {
	if os.Getenv("SOAK") == "" || rig.FluentBit() == "" {
		t.Skip("run make soak, with fluent-bit on PATH or named by FLUENT_BIT")
	}
}

func fill(t *testing.T, blocks, records, size int) string {
	dir := t.TempDir()
	backlog, err := buffer.Open(buffer.Config{Dir: dir, Size: 4 << 30}, stats.NewLedger(1), logs.New(0, nil))
	rig.Check(t, err)
	m := message.Message{Value: []byte(strings.Repeat("x", size)), Partition: message.AnyPartition}
	for range blocks {
		set := message.Set{Topic: "logs"}
		for range records {
			set.Add(&m)
		}
		_, err := backlog.Offer([]message.Set{set}, time.Now(), nil)
		rig.Check(t, err)
	}
	rig.Check(t, backlog.Close())
	return dir
}

func TestLargeBacklogs(t *testing.T) {
	needSoak(t)
	withoutPlugin := rig.Setup{WithoutPlugin: true, Outputs: []keys{{"name": "null"}}}
	bare := rig.StartFluentBit(t, withoutPlugin).Ready().Memory("VmHWM")
	for name, shape := range map[string][3]int{"1 GiB": {540, 2000, 1000}, "500,000 tiny chunks": {500_000, 2, 200}} {
		t.Run(name, func(t *testing.T) {
			dir := fill(t, shape[0], shape[1], shape[2])
			cluster := rig.StartFake(t, 1, kfake.SeedTopics(12, "logs"), kfake.BlackholeProduce())
			cluster.Each((*rig.Proxy).Down)
			start := time.Now()
			output := keys{"brokers": cluster.Brokers(), "topic": "logs", "buffer_dir": dir}
			host := rig.StartFluentBit(t, rig.Setup{Service: keys{"flush": "1"}, Outputs: []keys{output}})
			host.Await(fmt.Sprint("holds ", shape[0]*shape[1], " records"), 1)
			reopened := time.Since(start)

			const stall = 10 * time.Second
			before := host.Ready().CPU()
			time.Sleep(stall)
			stalled := 100 * float64(host.CPU()-before) / float64(stall)

			cluster.Each((*rig.Proxy).Up)
			rig.Eventually(t, "the backlog to drain", func() bool {
				return strings.Contains(host.Metrics(), `buffer_bytes{name="kafka_go.0"} 0`)
			})
			added := (host.Memory("VmHWM") - bare) >> 20
			t.Logf("reopened in %v; stalled at %.2f%% of a core; drained with %d MiB added",
				reopened.Round(time.Millisecond), stalled, added)
			host.Stop()
			if added >= 100 || !strings.Contains(host.Log(), fmt.Sprint("delivered=", shape[0]*shape[1], " ")) {
				t.Error(host.Tail())
			}
		})
	}
}

// files is 200 logs under tail, each a tag of its own.
type files struct {
	dir     string
	written int
}

const tags = 200

// write appends ten numbered lines to each file every second.
func (f *files) write(t *testing.T, span time.Duration, each func()) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for range span / time.Second {
		for i := range tags {
			var lines strings.Builder
			for range 10 {
				fmt.Fprintf(&lines, `{"n":%d,"pad":"%s"}`+"\n", f.written, strings.Repeat("x", 200))
				f.written++
			}
			log, err := os.OpenFile(fmt.Sprintf("%s/%d.log", f.dir, i), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
			rig.Check(t, err)
			_, err = log.WriteString(lines.String())
			rig.Check(t, err)
			rig.Check(t, log.Close())
		}
		<-ticker.C
		each()
	}
}

func (f *files) tail(t *testing.T, output keys, wrapper ...string) *rig.Host {
	f.dir = t.TempDir()
	return rig.StartFluentBit(t, rig.Setup{
		Wrapper: wrapper, Service: keys{"flush": "1", "scheduler.base": "5", "scheduler.cap": "30"},
		Outputs: []keys{output.With(keys{"format": "raw", "workers": "1"})},
		Inputs: []keys{{
			"name": "tail", "path": f.dir + "/*.log", "tag": "app.*",
			"read_from_head": "on", "refresh_interval": "1", "mem_buf_limit": "5M",
		}},
	}).Ready()
}

func TestOthersKeepPaceWithADeniedTopic(t *testing.T) {
	needSoak(t)
	t.Parallel()
	cluster := rig.StartFake(t, 1, kfake.SeedTopics(3, "a", "b", "denied"))
	allow := cluster.Deny(t, "denied")
	var f files
	f.tail(t, keys{"brokers": cluster.Brokers(), "topic": "a,denied,b", "buffer_dir": t.TempDir()})
	behind := 0
	f.write(t, 5*time.Minute, func() {
		behind = max(behind, f.written-cluster.Count(t, "a"), f.written-cluster.Count(t, "b"))
	})
	t.Logf("of %d records at 2,000 a second, the other topics were at most %d behind", f.written, behind)
	cluster.AwaitCount(t, "a", f.written)
	cluster.AwaitCount(t, "b", f.written)
	allow()
	for _, topic := range []string{"a", "b", "denied"} {
		if cluster.AwaitCount(t, topic, f.written); cluster.Audit(t, topic, f.written).InAnyOrder() != (rig.Audit{}) {
			t.Errorf("%s: %+v", topic, cluster.Audit(t, topic, f.written))
		}
	}
}

func TestOutageWithFewDescriptors(t *testing.T) {
	needSoak(t)
	t.Parallel()
	for _, dir := range []string{t.TempDir(), ""} {
		cluster := rig.StartFake(t, 1, kfake.SeedTopics(3, "logs"))
		cluster.Each((*rig.Proxy).Down)
		var f files
		output := keys{"brokers": cluster.Brokers(), "topic": "logs", "buffer_dir": dir}
		host := f.tail(t, output, "prlimit", "--nofile=1024:1024")
		f.write(t, time.Minute, func() {})
		cluster.Each((*rig.Proxy).Up)
		cluster.AwaitCount(t, "logs", f.written)
		audit := cluster.Audit(t, "logs", f.written).InAnyOrder()
		t.Logf("buffer_dir set: %t; %d records: %+v", dir != "", f.written, audit)
		if audit != (rig.Audit{}) || !strings.Contains(host.Log(), "raise RLIMIT_NOFILE") {
			t.Fail()
		}
	}
}
