package pipeline_test

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafka_go/internal/logs"
	"kafka_go/internal/pipeline"
	"kafka_go/internal/settings"
	"kafka_go/internal/stats"
	"kafka_go/test/rig"
)

type keys = rig.Keys

// need stops the test unless a claim about got holds.
func need[T any](t testing.TB, holds bool, claim string, got T) {
	t.Helper()
	if !holds {
		t.Fatalf("want %s; got %+v", claim, got)
	}
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("\n got %+v\nwant %+v", got, want)
	}
}

func atLeast[T cmp.Ordered](t testing.TB, what string, got, least T) {
	t.Helper()
	if got < least {
		t.Fatalf("%s: got %v, want at least %v", what, got, least)
	}
}

func atMost[T cmp.Ordered](t testing.TB, what string, got, most T) {
	t.Helper()
	if got > most {
		t.Fatalf("%s: got %v, want at most %v", what, got, most)
	}
}

func startsWith(t testing.TB, got, want string) {
	t.Helper()
	if !strings.HasPrefix(got, want) {
		t.Fatalf("got %.300q, want it to start with %q", got, want)
	}
}

// sameText is equal for texts that are too long to print whole.
func sameText(t testing.TB, got, want string) {
	t.Helper()
	if difference := rig.Difference(got, want); difference != "" {
		t.Fatal(difference)
	}
}

// awaitAtLeast waits until a number has grown to least.
func awaitAtLeast[T cmp.Ordered](t testing.TB, what string, least T, read func() T) {
	t.Helper()
	rig.WaitFor(t, fmt.Sprintf("%s to reach %v", what, least), func() (T, bool) {
		got := read()
		return got, got >= least
	})
}

// output is a pipeline with its log. At the end of the test its counts must reconcile, and a failure prints the log.
type output struct {
	*pipeline.Pipeline
	t     *testing.T
	close func()
	// handedOver is set if the output was ended by a reload, so that it must not be closed.
	handedOver bool

	mu  sync.Mutex
	log strings.Builder
}

func start(t *testing.T, cluster *rig.Cluster, given keys) *output {
	t.Helper()
	given = keys{
		"brokers": cluster.Brokers(), "topic": "logs", "backoff_init": "5ms", "backoff_max": "100ms",
		"check_on_start": "off", "shutdown_timeout": "200ms", "flush_timeout": "1m",
	}.With(given)
	if given["topics"] != "" {
		delete(given, "topic")
	}
	s, err := settings.Load(settings.Section{Get: func(key string) string { return given[key] }})
	rig.Check(t, err)
	o := &output{t: t}
	o.Pipeline, err = pipeline.Start(s, logs.New(logs.Debug, func(_ logs.Level, line string) {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.log.WriteString(line + "\n")
	}))
	rig.Check(t, err)
	o.close = sync.OnceFunc(o.Close)
	t.Cleanup(func() {
		if o.handedOver {
			return
		}
		o.close()
		if t.Failed() || o.logged("internal error") {
			t.Errorf("the log:\n%s", o.logText())
		}
		status := o.Status()
		ended := status.Total(stats.Delivered) + status.Total(stats.DeadLettered) + status.Total(stats.Dropped)
		equal(t, status.Total(stats.Accepted), ended+status.Buffer.Records)
	})
	return o
}

func (o *output) logText() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.log.String()
}

func (o *output) logged(text string) bool { return strings.Contains(o.logText(), text) }

func (o *output) wantLogged(text string) {
	o.t.Helper()
	if !o.logged(text) {
		o.t.Fatalf("want %q in the log; got:\n%s", text, o.logText())
	}
}

func (o *output) wantNotLogged(text string) {
	o.t.Helper()
	if o.logged(text) {
		o.t.Fatalf("want no %q in the log; got:\n%s", text, o.logText())
	}
}

func (o *output) awaitLog(text string) {
	o.t.Helper()
	rig.WaitFor(o.t, fmt.Sprintf("%q in the log", text), func() (string, bool) {
		log := o.logText()
		return log[max(len(log)-500, 0):], strings.Contains(log, text)
	})
}

func (o *output) awaitErrors(least int64) {
	o.t.Helper()
	awaitAtLeast(o.t, "the count of errors", least, func() int64 { return o.Status().Total(stats.Errors) })
}

func (o *output) awaitStalledTopics(want int) {
	o.t.Helper()
	rig.WaitFor(o.t, fmt.Sprint(want, " stalled topics"), func() (int, bool) {
		got := o.Status().StalledTopics()
		return got, got == want
	})
}

func (o *output) flush(chunk []byte) pipeline.Verdict { return o.Begin("tag", chunk).Verdict() }

// flushAsleep flushes as Fluent Bit's coroutines do: it asks to be notified, and does not block in Verdict.
func (o *output) flushAsleep(chunk []byte) pipeline.Verdict {
	f, safe := o.Begin("tag", chunk), make(chan bool, 1)
	if f.Waits() {
		f.Notify(func(is bool) { safe <- is })
		if <-safe {
			return pipeline.Safe
		}
	}
	return f.Verdict()
}

// persist offers a chunk until it has a final verdict, as Fluent Bit does.
func (o *output) persist(chunk []byte) (verdict pipeline.Verdict) {
	o.t.Helper()
	rig.WaitFor(o.t, "a verdict other than Retry", func() (pipeline.Status, bool) {
		verdict = o.flushAsleep(chunk)
		return o.Status(), verdict != pipeline.Retry
	})
	return verdict
}

func (o *output) awaitPending(records int64) {
	o.t.Helper()
	rig.WaitFor(o.t, fmt.Sprint("the backlog to shrink to ", records, " records"), func() (int64, bool) {
		pending := o.Status().Buffer.Records
		return pending, pending <= records
	})
}

func (o *output) count(counter stats.Counter, topic string, reason stats.Reason) int64 {
	return o.Status().Counts[stats.Series{Counter: counter, Topic: topic, Reason: reason}]
}

func clusterWith(t *testing.T, brokers int, partitions int32, topics ...string) *rig.Cluster {
	t.Parallel()
	return rig.StartFake(t, brokers, kfake.SeedTopics(partitions, topics...))
}

func refuse(cluster *rig.Cluster, code *kerr.Error, count int, partitions ...int32) *kfake.FaultHandle {
	return cluster.Fake.Fault(kfake.Fault{
		Keys: []kmsg.Key{kmsg.Produce}, Topic: "logs", Partitions: partitions, Err: code, Count: count,
	})
}

// refuseContent makes a topic refuse every batch that holds text, without saying which record it minds.
func refuseContent(cluster *rig.Cluster, topic, text string) {
	for _, info := range cluster.Fake.PartitionInfos(topic) {
		refuseContentIn(cluster, topic, info.Partition, text)
	}
}

// refuseContentIn looks only at the partition's own batch, since a request carries others too.
func refuseContentIn(cluster *rig.Cluster, topic string, partition int32, text string) {
	holdsText := func(request kmsg.Request) bool {
		produce, _ := request.(*kmsg.ProduceRequest)
		return slices.ContainsFunc(produce.Topics, func(t kmsg.ProduceRequestTopic) bool {
			return t.Topic == topic &&
				slices.ContainsFunc(t.Partitions, func(p kmsg.ProduceRequestTopicPartition) bool {
					return p.Partition == partition && bytes.Contains(p.Records, []byte(text))
				})
		})
	}
	cluster.Fake.Fault(kfake.Fault{
		Keys: []kmsg.Key{kmsg.Produce}, Topic: topic, Partitions: []int32{partition},
		Err: kerr.InvalidRecord, Count: -1, When: holdsText,
	})
}

// produceFault answers a topic's produce requests with an error until it is removed.
func produceFault(cluster *rig.Cluster, topic string, code *kerr.Error) *kfake.FaultHandle {
	return cluster.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: topic, Err: code, Count: -1})
}

// inBothModes runs a test with the buffer in memory and on disk.
func inBothModes(t *testing.T, test func(t *testing.T, mode keys)) {
	t.Parallel()
	t.Run("memory", func(t *testing.T) { test(t, nil) })
	t.Run("disk", func(t *testing.T) { test(t, keys{"buffer_dir": t.TempDir(), "buffer_sync": "off"}) })
}

const moment = 50 * time.Millisecond
