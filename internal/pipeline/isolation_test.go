package pipeline_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafka_go/internal/pipeline"
	"kafka_go/test/rig"
)

func TestStuckTopicsHoldUpNoOther(t *testing.T) {
	inBothModes(t, func(t *testing.T, mode keys) {
		cluster := clusterWith(t, 2, 3, "logs", "denied")
		allow := cluster.Deny(t, "denied")
		o := start(t, cluster, mode.With(keys{"topic": "denied,missing,logs", "key_field": "k"}))
		for i := range 20 {
			o.flush(rig.Numbered(100*i, 100*i+100))
		}
		o.awaitPending(4000)
		equal(t, cluster.Audit(t, "logs", 2000), rig.Audit{})
		o.awaitLog("topic denied: access is denied. Grant Write")
		o.awaitLog("topic missing: the topic does not exist. Create it")

		allow()
		cluster.CreateTopic(t, "missing", 2, nil)
		o.awaitPending(0)
		equal(t, cluster.Audit(t, "denied", 2000), rig.Audit{})
		equal(t, cluster.Audit(t, "missing", 2000), rig.Audit{})
	})
}

// bulky makes records of 100 KB, so that a few chunks are more than the writer keeps in flight.
func bulky(first, end int) []byte {
	var records []string
	for n := first; n < end; n++ {
		records = append(records, fmt.Sprintf(`{"n":%d,"p":%d,"log":"%s"}`, n, n%2, strings.Repeat("x", 100_000)))
	}
	return rig.Chunk(records...)
}

func TestStuckPartitionHoldsUpNoOther(t *testing.T) {
	for name, stick := range map[string]func(*rig.Cluster) func(){
		"refusing": func(c *rig.Cluster) func() { return refuse(c, kerr.NotEnoughReplicas, -1, 0).Remove },
		"down":     func(c *rig.Cluster) func() { c.Proxies[0].Down(); return c.Proxies[0].Up },
		"silent":   func(c *rig.Cluster) func() { return c.Proxies[0].Freeze() },
	} {
		t.Run(name, func(t *testing.T) {
			cluster := clusterWith(t, 2, 2, "logs")
			for n := range int32(2) {
				rig.Check(t, cluster.Fake.MoveTopicPartition("logs", n, n))
			}
			o := start(t, cluster, keys{
				"buffer_dir": t.TempDir(), "buffer_sync": "off", "partition_id_field": "p", "write_timeout": "1h",
			})
			o.flush(bulky(0, 2))
			o.awaitPending(0)
			free := stick(cluster)
			for n := 2; n < 302; n += 10 {
				equal(t, o.flush(bulky(n, n+10)), pipeline.Safe)
			}
			o.awaitPending(150)
			equal(t, cluster.Fake.PartitionInfo("logs", 1).HighWatermark, 151)
			free()
			o.awaitPending(0)
			equal(t, cluster.Audit(t, "logs", 302), rig.Audit{})
		})
	}
}

func TestUnkeyedRecordsAvoidADeadPartition(t *testing.T) {
	cluster := clusterWith(t, 2, 2, "logs")
	for n := range int32(2) {
		rig.Check(t, cluster.Fake.MoveTopicPartition("logs", n, n))
	}
	cluster.Proxies[0].Down()
	o := start(t, cluster, keys{"group_events": "1"})
	for i := range 10 {
		equal(t, o.persist(rig.Numbered(10*i, 10*i+10)), pipeline.Safe)
	}
	equal(t, cluster.Fake.PartitionInfo("logs", 1).HighWatermark, 100)
}

func TestTopicCreatedOnFirstUse(t *testing.T) {
	t.Parallel()
	cluster := rig.StartFake(t, 1, kfake.AllowAutoTopicCreation())
	equal(t, start(t, cluster, nil).flush(rig.Numbered(0, 5)), pipeline.Safe)
	o := start(t, cluster, keys{"topic": "other", "auto_create_topics": "off"})
	equal(t, o.flush(rig.Numbered(0, 5)), pipeline.Retry)
	equal(t, cluster.Fake.TopicInfo("other"), nil)
}

func TestTopicMadeAgainWithFewerPartitions(t *testing.T) {
	cluster := clusterWith(t, 1, 4, "logs")
	o := start(t, cluster, keys{"key_field": "k"})
	o.persist(rig.Numbered(0, 100))
	rig.Check(t, cluster.Fake.DeleteTopic("logs"))
	cluster.CreateTopic(t, "logs", 2, nil)
	equal(t, o.persist(rig.Numbered(0, 100)), pipeline.Safe)
	equal(t, cluster.Audit(t, "logs", 100).InAnyOrder(), rig.Audit{})
}

func TestTopicThatComesBackWithAStuckPartition(t *testing.T) {
	cluster := clusterWith(t, 1, 1)
	o := start(t, cluster, keys{"partition_id_field": "n", "wait_for_delivery": "off"})
	o.flush(rig.Numbered(0, 1))
	o.flush(rig.Numbered(1, 2))
	o.awaitLog("the topic does not exist")
	refuse(cluster, kerr.NotEnoughReplicas, -1, 0)
	cluster.CreateTopic(t, "logs", 2, nil)
	equal(t, cluster.Read(t, "logs", 1)[0].Partition, 1)
}

// Each request costs the writer a pass over every topic. A request for each failing topic would take quadratic time.
func TestManyFailingTopicsShareTheirRetries(t *testing.T) {
	const topics = 1000
	var names, records []string
	for n := range topics {
		names, records = append(names, fmt.Sprint("logs-", n)), append(records, fmt.Sprintf(`{"ns":"%d"}`, n))
	}
	cluster := clusterWith(t, 1, 1, names...)
	refusals := cluster.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.NotEnoughReplicas, Count: -1})
	o := start(t, cluster, byNamespace.With(keys{
		"wait_for_delivery": "off", "backoff_init": "1s", "backoff_max": "1s",
	}))
	o.flush(rig.Chunk(records...))
	o.awaitErrors(5 * topics)
	atMost(t, "requests for five tries of every topic", refusals.Hits(), 49)
}
