package pipeline_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"kafka_go/internal/logs"
	"kafka_go/internal/pipeline"
	"kafka_go/internal/settings"
	"kafka_go/internal/stats"
	"kafka_go/test/rig"
)

const (
	failoverAfter = 300 * time.Millisecond
	// never is a time that no test reaches.
	never = "1h"
)

// twoClusters returns clusters whose topic logs has these partition counts, and the keys that join them.
func twoClusters(t *testing.T, firstCount, standbyCount int32) (first, standby *rig.Cluster, given keys) {
	first, standby = clusterWith(t, 1, firstCount, "logs"), rig.StartFake(t, 1, kfake.SeedTopics(standbyCount, "logs"))
	return first, standby, keys{
		"standby_brokers": standby.Brokers(), "failover_after": failoverAfter.String(), "failback_after": "200ms",
		"key_field": "k",
	}
}

// gauge returns the value of a metric that has no labels, or -1 if there is none.
func (o *output) gauge(name string) float64 {
	got := -1.0
	o.Status().EachSample(func(metric *pipeline.Metric, _ []string, value float64) {
		if metric.Name == name {
			got = value
		}
	})
	return got
}

func (o *output) awaitGauge(name string, want float64) {
	o.t.Helper()
	rig.WaitFor(o.t, fmt.Sprint(name, " to be ", want), func() (float64, bool) {
		got := o.gauge(name)
		return got, got == want
	})
}

func (o *output) deliver(chunk []byte) {
	o.t.Helper()
	equal(o.t, o.persist(chunk), pipeline.Safe)
	o.awaitPending(0)
}

// copies counts how often each numbered record is in the clusters. In each, a key must keep to one partition.
func copies(t *testing.T, count int, clusters ...*rig.Cluster) (lost, repeated int) {
	t.Helper()
	seen := make([]int, count)
	for _, cluster := range clusters {
		equal(t, cluster.Audit(t, "logs", count).Reordered, 0)
		partitions := map[string]int32{}
		cluster.Scan(t, "logs", func(record *kgo.Record) {
			seen[rig.Number(record.Value)]++
			if earlier, known := partitions[string(record.Key)]; known && earlier != record.Partition {
				t.Fatalf("key %s is in partitions %d and %d, want one", record.Key, earlier, record.Partition)
			}
			partitions[string(record.Key)] = record.Partition
		})
	}
	for _, n := range seen {
		lost, repeated = lost+max(1-n, 0), repeated+max(n-1, 0)
	}
	return lost, repeated
}

func wantEachOnce(t *testing.T, count int, clusters ...*rig.Cluster) {
	t.Helper()
	if lost, repeated := copies(t, count, clusters...); lost != 0 || repeated != 0 {
		t.Fatalf("got %d records lost and %d repeated, want none", lost, repeated)
	}
}

func TestOutageMovesTheBacklogAndHealthMovesItBack(t *testing.T) {
	inBothModes(t, func(t *testing.T, mode keys) {
		first, standby, given := twoClusters(t, 3, 7)
		fault := produceFault(first, "logs", kerr.NotEnoughReplicas)
		standby.Each((*rig.Proxy).Down)
		o := start(t, first, given.With(mode))
		equal(t, o.gauge("on_standby"), 0)
		o.flush(rig.Numbered(0, 500))
		o.awaitLog("too few replicas") // These keys have now been hashed over three partitions.
		first.Each((*rig.Proxy).Down)
		o.awaitLog("is no better, so records wait")
		equal(t, o.gauge("on_standby"), 0)

		standby.Each((*rig.Proxy).Up)
		o.deliver(rig.Numbered(500, 1000))
		o.awaitGauge("on_standby", 1)
		o.wantLogged("records now go to the standby (" + standby.Brokers())
		equal(t, standby.Count(t, "logs"), 1000)

		produceFault(standby, "logs", kerr.NotEnoughReplicas)
		o.flush(rig.Numbered(1000, 1500))
		o.awaitLog("standby: broker " + standby.Brokers() + ", topic logs: too few replicas")
		standby.Each((*rig.Proxy).Down)
		fault.Remove()
		first.Each((*rig.Proxy).Up)
		o.deliver(rig.Numbered(1500, 2000))
		o.awaitGauge("on_standby", 0)
		equal(t, o.Status().StalledTopics(), 0)
		standby.Each((*rig.Proxy).Up)
		wantEachOnce(t, 2000, first, standby)
	})
}

// onStandby returns an output that has delivered records 0 to 99 to the standby, with the first cluster down.
func onStandby(t *testing.T, first *rig.Cluster, given keys) *output {
	first.Each((*rig.Proxy).Down)
	o := start(t, first, given)
	o.deliver(rig.Numbered(0, 100))
	o.awaitGauge("on_standby", 1)
	return o
}

func TestSilentClusterIsLeftBeforeWriteTimeout(t *testing.T) {
	first, standby, given := twoClusters(t, 3, 2)
	standby.Each((*rig.Proxy).Down)
	o := start(t, first, given.With(keys{"write_timeout": never, "dial_timeout": never}))
	o.deliver(rig.Numbered(0, 100))
	defer first.Proxies[0].Freeze()()
	standby.Each((*rig.Proxy).Up)
	o.deliver(rig.Numbered(100, 200))
	o.wantLogged("The last failure: it does not answer.")
	equal(t, standby.Count(t, "logs"), 100)
}

func TestPlannedMoveBackWaitsForAnswers(t *testing.T) {
	first, standby, given := twoClusters(t, 3, 7)
	given = given.With(keys{"buffer_dir": t.TempDir(), "buffer_sync": "off"})
	onStandby(t, first, given).close()
	// It begins on the standby now, and nothing but the first cluster's health can move it.
	o := start(t, first, given.With(keys{"failover_after": never, "write_timeout": never}))
	o.deliver(rig.Numbered(100, 200))
	sent, thaw := standby.Proxies[0].Sent.Load(), standby.Proxies[0].Freeze()
	o.flush(rig.Numbered(200, 300))
	awaitAtLeast(t, "the bytes sent", sent+1000, standby.Proxies[0].Sent.Load)
	first.Each((*rig.Proxy).Up)
	o.awaitLog("has been healthy for")
	o.flush(rig.Numbered(300, 400))
	thaw()
	o.awaitPending(0)
	wantEachOnce(t, o.deliverUntilBack(first, 400), first, standby)
}

// deliverUntilBack goes on with a numbered stream until the first cluster has some of it, and returns its length.
func (o *output) deliverUntilBack(first *rig.Cluster, sent int) int {
	o.t.Helper()
	rig.Eventually(o.t, "records in the first cluster", func() bool {
		o.deliver(rig.Numbered(sent, sent+10))
		sent += 10
		return first.Count(o.t, "logs") > 0
	})
	o.awaitGauge("on_standby", 0)
	return sent
}

func TestTopicsRecordsAndIdlenessCauseNoMove(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		spoil  func(t *testing.T, first *rig.Cluster)
		given  keys
		logged string
	}{
		"missing": {func(*testing.T, *rig.Cluster) {}, keys{"topic": "other"}, "the topic does not exist"},
		"denied":  {func(t *testing.T, first *rig.Cluster) { first.Deny(t, "logs") }, nil, "access is denied"},
		"refused": {
			func(_ *testing.T, first *rig.Cluster) { produceFault(first, "logs", kerr.InvalidRecord) },
			nil, "every recent record was refused",
		},
		"idle": {func(_ *testing.T, first *rig.Cluster) { first.Each((*rig.Proxy).Down) }, nil, ""},
	} {
		t.Run(name, func(t *testing.T) {
			first, standby, given := twoClusters(t, 1, 1)
			standby.CreateTopic(t, "other", 1, nil)
			c.spoil(t, first)
			standby.Each((*rig.Proxy).Down) // On a slow machine, the first answer may take longer than failover_after.
			o := start(t, first, given.With(c.given))
			if c.logged != "" {
				o.flush(rig.Numbered(0, 4))
				o.awaitLog(c.logged)
			}
			standby.Each((*rig.Proxy).Up)
			time.Sleep(3 * failoverAfter)
			o.wantNotLogged("is tried")
			equal(t, o.gauge("on_standby"), 0)
		})
	}
}

func TestFirstClusterThatTakesNoWritesIsTriedLessAndLess(t *testing.T) {
	first, standby, given := twoClusters(t, 2, 3)
	fault := produceFault(first, "logs", kerr.NotEnoughReplicas)
	given = given.With(keys{"buffer_dir": t.TempDir(), "buffer_sync": "off", "failback_after": "100ms"})
	o, sent := start(t, first, given), 0
	rig.Eventually(t, "the wait to double", func() bool {
		o.flush(rig.Numbered(sent, sent+10))
		sent += 10
		return o.logged("has been healthy for 200ms")
	})
	fault.Remove()
	lost, _ := copies(t, o.deliverUntilBack(first, sent), first, standby)
	equal(t, lost, 0)
}

func TestTrialOfAClusterThatTakesNoWritesIsNotAMove(t *testing.T) {
	first, standby, given := twoClusters(t, 1, 1)
	produceFault(first, "logs", kerr.NotEnoughReplicas)
	fault := produceFault(standby, "logs", kerr.NotEnoughReplicas)
	o := start(t, first, given)
	o.flush(rig.Numbered(0, 100))
	o.awaitLog("so the first cluster (" + first.Brokers() + ") is tried")
	equal(t, o.gauge("on_standby"), 0)
	o.wantNotLogged("records now go to the standby")
	fault.Remove()
	o.awaitPending(0)
	o.awaitLog("records now go to the standby")
}

func TestNoMoveBackToAClusterThatLacksTheTopic(t *testing.T) {
	first, standby, given := twoClusters(t, 1, 1)
	standby.CreateTopic(t, "other", 1, nil)
	o := onStandby(t, first, given.With(keys{"topic": "other", "dead_letter_topic": "nowhere"}))
	first.Each((*rig.Proxy).Up)
	o.awaitLog("topic other: the topic does not exist")
	equal(t, o.gauge("on_standby"), 1)
	first.CreateTopic(t, "other", 1, nil)
	o.awaitGauge("on_standby", 0)
}

func TestPartitionNumberBeyondTheStandbysIsKept(t *testing.T) {
	first, standby, given := twoClusters(t, 8, 3)
	o := onStandby(t, first, given.With(keys{"partition_id_field": "p"}))
	o.deliver(rig.Chunk(`{"p":7,"k":"numbered"}`))
	for _, record := range standby.Read(t, "logs", 101) {
		if string(record.Key) == "numbered" {
			equal(t, record.Partition, 1)
		}
	}
	equal(t, o.Status().Total(stats.Delivered), 101)
}

func TestReloadStaysOnTheStandby(t *testing.T) {
	inBothModes(t, func(t *testing.T, mode keys) {
		first, standby, given := twoClusters(t, 1, 1)
		given = given.With(mode).With(keys{"failback_after": never})
		reload := func(old *output, given keys) *output {
			old.Suspend()
			old.handedOver = true
			next := start(t, first, given.With(keys{"failover_after": never}))
			handOver([]*output{old}, []*output{next})
			return next
		}
		o := reload(onStandby(t, first, given), given)
		equal(t, o.gauge("on_standby"), 1)
		first.Each((*rig.Proxy).Up)
		o.deliver(rig.Numbered(100, 200))
		equal(t, standby.Count(t, "logs"), 200)

		o = reload(o, given.With(keys{"standby_brokers": rig.FreeAddress(t)}))
		o.deliver(rig.Numbered(200, 300))
		equal(t, first.Count(t, "logs"), 100)
	})
}

func TestMoveThatFallsDueDuringAStopIsMade(t *testing.T) {
	first, standby, given := twoClusters(t, 1, 1)
	first.Each((*rig.Proxy).Down)
	o := start(t, first, given.With(keys{"shutdown_timeout": "1m"}))
	o.flush(rig.Numbered(0, 100))
	o.close()
	equal(t, standby.Audit(t, "logs", 100), rig.Audit{})
}

func TestCheckOnStartNeedsOnlyOneClusterUp(t *testing.T) {
	first, standby, given := twoClusters(t, 1, 1)
	standby.CreateTopic(t, "other", 1, nil)
	starts := func(topic string) bool {
		given := given.With(keys{"brokers": first.Brokers(), "topic": topic, "check_on_start": "fail"})
		s, err := settings.Load(settings.Section{Get: func(key string) string { return given[key] }})
		rig.Check(t, err)
		p, err := pipeline.Start(s, logs.New(0, nil))
		if err == nil {
			p.Close()
		}
		return err == nil
	}
	equal(t, starts("other"), false) // The first cluster lacks it, which the standby would not make up for.
	standby.Each((*rig.Proxy).Down)
	equal(t, starts("logs"), true)
	first.Each((*rig.Proxy).Down)
	equal(t, starts("logs"), false)
	standby.Each((*rig.Proxy).Up)
	equal(t, starts("logs"), true)
}
