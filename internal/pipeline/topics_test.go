package pipeline_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafka_go/internal/pipeline"
	"kafka_go/internal/stats"
	"kafka_go/test/rig"
)

var byNamespace = keys{"topic": "logs-{ns}", "fallback_topic": "other", "key_field": "k"}

// inNamespace makes numbered records of about 150 bytes.
func inNamespace(ns string, first, end int) []byte {
	var records []string
	for n := first; n < end; n++ {
		records = append(records, fmt.Sprintf(`{"n":%d,"k":"key-%d","ns":%q}`, n, n%64, ns))
	}
	return rig.Chunk(records...)
}

func TestStuckTopicLeavesRoomUnderBlock(t *testing.T) {
	for name, stuckChunk := range map[string]int{"small chunks": 50, "a chunk larger than the buffer": 5000} {
		t.Run(name, func(t *testing.T) {
			inBothModes(t, func(t *testing.T, mode keys) {
				cluster := clusterWith(t, 1, 2, "logs-good", "other")
				o := start(t, cluster, mode.With(byNamespace).With(keys{"buffer_size": "200K", "topic_wait": "off"}))
				for i := range 40 {
					o.flush(inNamespace("stuck", i*stuckChunk, (i+1)*stuckChunk))
					o.awaitLog("the topic does not exist")
				}
				o.awaitLog("the buffer is full")
				for i := range 20 {
					equal(t, o.persist(inNamespace("good", i*500, (i+1)*500)), pipeline.Safe)
				}
				cluster.AwaitCount(t, "logs-good", 10_000)
				equal(t, cluster.Audit(t, "logs-good", 10_000), rig.Audit{})
				equal(t, cluster.Count(t, "other"), 0)
				o.awaitLog("Topic logs-stuck is not taking records (missing_topic)")
			})
		})
	}
}

func TestChunkForAStuckAndAHealthyTopicFeedsTheHealthyOneOnce(t *testing.T) {
	inBothModes(t, func(t *testing.T, mode keys) {
		cluster := clusterWith(t, 1, 2, "logs")
		o := start(t, cluster, mode.With(keys{"topic": "missing,logs", "buffer_size": "100K"}))
		var retried [][]byte
		for i := range 50 {
			chunk := rig.Numbered(i*100, (i+1)*100)
			verdict := o.flush(chunk)
			if verdict == pipeline.Retry {
				verdict = o.flush(chunk) // Fluent Bit offers the chunk again.
			}
			if verdict == pipeline.Retry {
				retried = append(retried, chunk)
			}
			cluster.AwaitCount(t, "logs", (i+1)*100)
		}
		atLeast(t, "retried chunks", len(retried), 41)
		cluster.CreateTopic(t, "missing", 1, nil)
		for _, chunk := range retried {
			equal(t, o.persist(chunk), pipeline.Safe)
		}
		o.awaitPending(0)
		equal(t, cluster.Audit(t, "logs", 5000), rig.Audit{})
		equal(t, cluster.Audit(t, "missing", 5000), rig.Audit{})
	})
}

func TestUnusableTopicIsDivertedUntilItWorks(t *testing.T) {
	for reason, spoil := range map[string]func(*testing.T, *rig.Cluster) (mend func()){
		"topic_missing": func(t *testing.T, c *rig.Cluster) func() {
			return func() { c.CreateTopic(t, "logs-a", 5, nil) }
		},
		"topic_denied": func(t *testing.T, c *rig.Cluster) func() {
			c.CreateTopic(t, "logs-a", 5, nil)
			return c.Deny(t, "logs-a")
		},
	} {
		t.Run(reason, func(t *testing.T) {
			inBothModes(t, func(t *testing.T, mode keys) {
				cluster := clusterWith(t, 2, 3, "other")
				mend := spoil(t, cluster)
				o := start(t, cluster, mode.With(byNamespace).With(keys{"topic_wait": "300ms", "buffer_size": "100K"}))
				for i := range 20 {
					equal(t, o.persist(inNamespace("a", i*100, (i+1)*100)), pipeline.Safe)
				}
				o.awaitPending(0)
				equal(t, cluster.Audit(t, "other", 2000), rig.Audit{})
				for _, record := range cluster.Read(t, "other", 2000) {
					equal(t, rig.Header(record, "fallback.reason"), reason)
					equal(t, rig.Header(record, "fallback.topic"), "logs-a")
				}
				equal(t, o.count(stats.Delivered, "other", ""), 2000)
				equal(t, o.Status().StalledTopics(), 0)

				mend()
				sent := 2000
				awaitAtLeast(t, "the count in the records' own topic", 1, func() int {
					o.persist(inNamespace("a", sent, sent+1))
					o.awaitPending(0)
					sent++
					return cluster.Count(t, "logs-a")
				})
				equal(t, len(cluster.Read(t, "logs-a", 1)[0].Headers), 0)
				equal(t, cluster.Count(t, "logs-a")+cluster.Count(t, "other"), sent)
			})
		})
	}
}

func TestNothingIsDivertedUnlessTheFallbackTakesRecords(t *testing.T) {
	for name, spoil := range map[string]func(*rig.Cluster) (mend func()){
		"an outage": func(c *rig.Cluster) func() {
			c.Proxies[0].Down()
			return c.Proxies[0].Up
		},
		"no rights at all": func(c *rig.Cluster) func() {
			requests := []kmsg.Key{kmsg.Metadata, kmsg.Produce}
			return c.Fake.Fault(kfake.Fault{Keys: requests, Err: kerr.TopicAuthorizationFailed, Count: -1}).Remove
		},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := clusterWith(t, 1, 2, "logs-a", "other")
			mend := spoil(cluster)
			o := start(t, cluster, byNamespace.With(keys{"topic_wait": "50ms", "wait_for_delivery": "off"}))
			o.flush(inNamespace("a", 0, 100))
			o.awaitErrors(16)
			equal(t, o.Status().StalledTopics(), 1)
			mend()
			o.awaitPending(0)
			equal(t, cluster.Audit(t, "logs-a", 100), rig.Audit{})
			equal(t, cluster.Count(t, "other"), 0)
		})
	}
}

func TestRecordsThatTheFallbackRefusesStayWithTheirTopic(t *testing.T) {
	cluster := clusterWith(t, 1, 2, "other")
	refusal := produceFault(cluster, "other", kerr.TopicAuthorizationFailed)
	o := start(t, cluster, byNamespace.With(keys{"topic_wait": "50ms", "wait_for_delivery": "off"}))
	o.flush(inNamespace("a", 0, 100))
	awaitAtLeast(t, "tries at the fallback topic", 4, refusal.Hits)
	cluster.CreateTopic(t, "logs-a", 3, nil)
	o.awaitPending(0)
	equal(t, cluster.Audit(t, "logs-a", 100), rig.Audit{})
}

func TestFixedTopicIsAlwaysWaitedFor(t *testing.T) {
	cluster := clusterWith(t, 1, 1, "other")
	o := start(t, cluster, byNamespace.With(keys{
		"topic": "logs-{ns},audit", "topic_wait": "0", "wait_for_delivery": "off",
	}))
	o.flush(inNamespace("a", 0, 10))
	o.awaitPending(10)
	o.awaitLog("topic audit: the topic does not exist")
	time.Sleep(4 * moment)
	equal(t, cluster.Count(t, "other"), 10)
	equal(t, o.Status().Buffer.Topics["audit"].Records, 10)
}

func TestWhichTopicsAreCreated(t *testing.T) {
	for _, c := range []struct {
		name    string
		given   keys
		created string
	}{
		{"a record's text creates none", keys{"topic": "{ns}"}, "other"},
		{"not even beside the tag", keys{"topic": "{ns},{tag}"}, "other tag"},
		{"a template's own words do", keys{"topic": `{absent||"default"},fixed`}, "default fixed"},
		{"allowed_topics vouches", keys{"topic": "{ns}", "allowed_topics": "app*"}, "app1 app2"},
		{"on means on", keys{"topic": "{ns}", "auto_create_topics": "on"}, "app1 app2"},
		{"a built-in section", keys{"topics": "other", "topic_key": "ns", "dynamic_topic": "on"}, "app1 app2"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			cluster := rig.StartFake(t, 1, kfake.AllowAutoTopicCreation())
			o := start(t, cluster, keys{"fallback_topic": "other", "topic_wait": "100ms"}.With(c.given))
			equal(t, o.persist(append(inNamespace("app1", 0, 1), inNamespace("app2", 1, 2)...)), pipeline.Safe)
			names := []string{"app1", "app2", "default", "fixed", "other", "tag"}
			names = slices.DeleteFunc(names, func(name string) bool { return cluster.Fake.TopicInfo(name) == nil })
			equal(t, strings.Join(names, " "), c.created)
		})
	}
}
