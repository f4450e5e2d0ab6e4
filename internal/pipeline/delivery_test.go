package pipeline_test

import (
	"fmt"
	"math/rand/v2"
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

func TestSafeOnlyAfterTheAck(t *testing.T) {
	cluster := clusterWith(t, 1, 3, "logs")
	o, chunk := start(t, cluster, keys{"flush_timeout": "100ms"}), rig.Numbered(10, 20)
	equal(t, o.persist(rig.Numbered(0, 10)), pipeline.Safe)
	equal(t, cluster.Count(t, "logs"), 10)

	thaw := cluster.Proxies[0].Freeze()
	for range 3 {
		equal(t, o.flush(chunk), pipeline.Retry)
	}
	equal(t, o.Status().Buffer.Records, 10) // The chunk was queued only once.
	thaw()
	o.awaitPending(0)
	equal(t, o.flush(chunk), pipeline.Safe) // The retry is recognised even after delivery.
	equal(t, cluster.Audit(t, "logs", 20), rig.Audit{})

	equal(t, o.persist(chunk), pipeline.Safe) // It has had its verdict, so the same bytes are now a new chunk.
	equal(t, cluster.Audit(t, "logs", 20), rig.Audit{Duplicated: 10})
}

func TestIdenticalChunksBothArrive(t *testing.T) {
	cluster := clusterWith(t, 1, 1, "logs")
	cluster.Each((*rig.Proxy).Down)
	o, chunk := start(t, cluster, nil), rig.Numbered(0, 5)
	equal(t, o.flush(chunk), pipeline.Retry)
	equal(t, o.flush(chunk), pipeline.Retry) // This second chunk cannot be told from a retry of the first.
	cluster.Each((*rig.Proxy).Up)
	equal(t, o.persist(chunk), pipeline.Safe)
	equal(t, o.persist(chunk), pipeline.Safe)
	equal(t, cluster.Count(t, "logs"), 10)
}

func TestRandomFaultsLoseRepeatAndReorderNothing(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			cluster, random := clusterWith(t, 3, 6, "logs"), rand.New(rand.NewPCG(seed, 0))
			given := keys{
				"key_field": "k", "wait_for_delivery": "off", "batch_size": "20",
				"compression": []string{"none", "lz4", "zstd"}[seed%3],
			}
			if seed%2 == 1 {
				given = given.With(keys{"buffer_dir": t.TempDir(), "buffer_sync": "off"})
			}
			o, partitions := start(t, cluster, given), 6
			codes := []*kerr.Error{
				kerr.RequestTimedOut, kerr.NotEnoughReplicasAfterAppend, kerr.NotEnoughReplicas,
				kerr.NotLeaderForPartition,
				kerr.TopicAuthorizationFailed, kerr.UnknownTopicOrPartition, kerr.UnknownServerError,
			}
			const chunks, size = 120, 100
			for i := range chunks {
				equal(t, o.flush(rig.Numbered(i*size, (i+1)*size)), pipeline.Safe)
				switch proxy := cluster.Proxies[random.IntN(3)]; random.IntN(10) {
				case 0, 1:
					proxy.LoseAcks()
				case 2:
					proxy.Cut()
				case 3:
					cluster.Fake.ShufflePartitionLeaders()
				case 4, 5:
					refuse(cluster, codes[random.IntN(len(codes))], 1+random.IntN(3), random.Int32N(6))
				case 6:
					proxy.Down()
					time.Sleep(20 * time.Millisecond)
					proxy.Up()
				case 7:
					if i > chunks/2 && partitions < 8 {
						partitions++
						cluster.GrowTopic(t, "logs", partitions)
					}
				}
				time.Sleep(time.Duration(random.IntN(8)) * time.Millisecond)
			}
			o.awaitPending(0)
			equal(t, cluster.Audit(t, "logs", chunks*size), rig.Audit{})
			atLeast(t, "retries", o.Status().Total(stats.Retries), 1)
		})
	}
}

func TestLostProducerStateTakesANewID(t *testing.T) {
	cluster := clusterWith(t, 1, 2, "logs")
	o := start(t, cluster, keys{"key_field": "k"})
	for i, code := range []*kerr.Error{
		kerr.OutOfOrderSequenceNumber, kerr.UnknownProducerID, kerr.InvalidProducerEpoch,
	} {
		o.persist(rig.Numbered(200*i, 200*i+100))
		refuse(cluster, code, 1, 0)
		o.persist(rig.Numbered(200*i+100, 200*i+200))
	}
	equal(t, cluster.Audit(t, "logs", 600), rig.Audit{})
	producers := map[int32]map[int64]bool{0: {}, 1: {}}
	for _, record := range cluster.Read(t, "logs", 600) {
		producers[record.Partition][record.ProducerID] = true
	}
	equal(t, fmt.Sprint(len(producers[0]), len(producers[1])), "4 1")
}

func TestDeniedProducerIDWarnsAndGoesOn(t *testing.T) {
	cluster := clusterWith(t, 1, 1, "logs")
	cluster.Fake.Fault(kfake.Fault{
		Keys: []kmsg.Key{kmsg.InitProducerID}, TopLevel: true, Err: kerr.ClusterAuthorizationFailed, Count: -1,
	})
	o := start(t, cluster, keys{"batch_size": "7"})
	equal(t, o.persist(rig.Numbered(0, 100)), pipeline.Safe)
	equal(t, cluster.Audit(t, "logs", 100), rig.Audit{})
	o.wantLogged("sending without idempotence")
	equal(t, cluster.Read(t, "logs", 1)[0].ProducerID, -1)
}

func TestWeakerAcks(t *testing.T) {
	cluster := clusterWith(t, 1, 2, "0", "1")
	for _, acks := range []string{"0", "1"} {
		o := start(t, cluster, keys{"required_acks": acks, "topic": acks, "batch_size": "9"})
		equal(t, o.persist(rig.Numbered(0, 100)), pipeline.Safe)
		equal(t, cluster.Read(t, acks, 100)[0].ProducerID, -1)
		equal(t, cluster.Audit(t, acks, 100), rig.Audit{})
	}
}

func TestBatchLimitsAndLinger(t *testing.T) {
	cluster := clusterWith(t, 1, 1, "logs")
	var largest, most int
	measure := func(request kmsg.Request) bool {
		produce, _ := request.(*kmsg.ProduceRequest)
		var batch kmsg.RecordBatch
		records := produce.Topics[0].Partitions[0].Records
		if batch.ReadFrom(records) == nil {
			largest, most = max(largest, len(records)), max(most, int(batch.NumRecords))
		}
		return false
	}
	cluster.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Observe: true, Count: -1, When: measure})
	start(t, cluster, keys{"batch_size": "10"}).persist(rig.Numbered(0, 95))
	equal(t, fmt.Sprint(cluster.Count(t, "logs"), most), "95 10")
	start(t, cluster, keys{"batch_bytes": "8K"}).persist(rig.Numbered(0, 500))
	equal(t, cluster.Count(t, "logs"), 595)
	atLeast(t, "the largest batch's bytes", largest, 7001)
	atMost(t, "the largest batch's bytes", largest, 8000)

	lingering := start(t, cluster, keys{"batch_timeout": "1h", "wait_for_delivery": "off", "shutdown_timeout": "1m"})
	lingering.flush(rig.Numbered(0, 5))
	time.Sleep(4 * moment)
	equal(t, cluster.Count(t, "logs"), 595)
	lingering.close()
	equal(t, cluster.Count(t, "logs"), 600)
	// A flush that waits for delivery does not linger.
	equal(t, start(t, cluster, keys{"batch_timeout": "1h"}).flush(rig.Numbered(0, 5)), pipeline.Safe)
}

func TestFullBuffer(t *testing.T) {
	t.Parallel()
	// fill takes the broker down, and leaves no room in an output's buffer.
	fill := func(t *testing.T, given keys) (*rig.Cluster, *output) {
		cluster := clusterWith(t, 1, 1, "logs")
		cluster.Each((*rig.Proxy).Down)
		o := start(t, cluster, given.With(keys{"buffer_size": "1K"}))
		o.flush(rig.Numbered(0, 10))
		return cluster, o
	}
	t.Run("drop", func(t *testing.T) {
		inBothModes(t, func(t *testing.T, mode keys) {
			cluster, o := fill(t, mode.With(keys{"buffer_policy": "drop"}))
			equal(t, o.flush(rig.Numbered(10, 30)), pipeline.Safe)
			equal(t, o.count(stats.Dropped, "logs", stats.BufferFull), 20)
			o.close()
			if mode["buffer_dir"] == "" {
				o.wantLogged("10 records (logs: 10) are not delivered, and are lost")
				return
			}
			// The disk still has the records that found room, and none of those that were dropped.
			o.wantNotLogged("are lost")
			cluster.Each((*rig.Proxy).Up)
			start(t, cluster, mode).awaitPending(0)
			equal(t, cluster.Audit(t, "logs", 10), rig.Audit{})
		})
	})
	t.Run("block", func(t *testing.T) {
		inBothModes(t, func(t *testing.T, mode keys) {
			cluster, o := fill(t, mode)
			equal(t, o.flush(rig.Numbered(10, 30)), pipeline.Retry)
			cluster.Each((*rig.Proxy).Up)
			equal(t, o.persist(rig.Numbered(10, 30)), pipeline.Safe)
			o.awaitPending(0)
			equal(t, cluster.Audit(t, "logs", 30), rig.Audit{})
		})
	})
}

func TestBacklogSurvivesAChangeOfSettings(t *testing.T) {
	old, dir := clusterWith(t, 1, 4, "logs"), t.TempDir()
	refuse(old, kerr.NotEnoughReplicas, -1, 3)
	first := start(t, old, keys{"buffer_dir": dir, "key_field": "k"})
	first.flush(rig.Numbered(0, 640))
	awaitAtLeast(t, "deliveries", 1, func() int64 { return first.count(stats.Delivered, "logs", "") })
	first.awaitStalledTopics(1)
	first.close()
	delivered := old.Count(t, "logs")

	moved := rig.StartFake(t, 2, kfake.SeedTopics(2, "logs"))
	start(t, moved, keys{"buffer_dir": dir, "format": "raw", "compression": "gzip"}).awaitPending(0)
	// The new cluster gets only what the old one lacks.
	equal(t, moved.Audit(t, "logs", 640), rig.Audit{Lost: delivered})
}

func TestDamagedChunkDeliversWhatCameFirst(t *testing.T) {
	cluster := clusterWith(t, 1, 1, "logs")
	o, chunk := start(t, cluster, nil), rig.Numbered(0, 10)
	equal(t, o.persist(chunk[:len(chunk)-3]), pipeline.Failed)
	equal(t, cluster.Audit(t, "logs", 9), rig.Audit{})
	o.wantLogged("the chunk is damaged at byte")
}

func TestDisabledDiscardsAndCounts(t *testing.T) {
	o := start(t, &rig.Cluster{}, keys{"enabled": "off"})
	equal(t, o.flush(rig.Numbered(0, 3)), pipeline.Safe)
	equal(t, o.count(stats.Dropped, "", stats.Disabled), 3)
	o.wantLogged("every record is discarded")
}

// Large values are sent from where they lie in the buffer, so a batch that is resent or rebuilt must still find them.
func TestLargeRecordsSurviveResendsAndRefusals(t *testing.T) {
	cluster, random := clusterWith(t, 1, 2, "logs", "dead"), rand.New(rand.NewPCG(1, 0))
	refuseContent(cluster, "logs", "poison")
	o := start(t, cluster, keys{"format": "json", "timestamp_key": "off", "dead_letter_topic": "dead", "key": "same"})
	var want, poisoned []string
	for round := range 12 {
		var records []string
		for range 10 {
			text := strings.Repeat(fmt.Sprint(len(want), " "), 1<<random.IntN(16))
			want = append(want, fmt.Sprintf(`{"n":%d,"log":"%s"}`, len(want), text))
			records = append(records, want[len(want)-1])
		}
		switch round % 3 {
		case 1:
			cluster.Proxies[0].LoseAcks()
		case 2:
			poisoned = append(poisoned, `{"log":"poison`+strings.Repeat(fmt.Sprint(round), 30_000)+`"}`)
			records = slices.Insert(records, 5, poisoned[len(poisoned)-1])
		}
		equal(t, o.persist(rig.Chunk(records...)), pipeline.Safe)
	}
	for topic, values := range map[string][]string{"logs": want, "dead": poisoned} {
		var got []string
		for _, record := range cluster.Read(t, topic, len(values)) {
			got = append(got, string(record.Value))
		}
		if topic == "dead" {
			slices.Sort(got)
			slices.Sort(values)
		}
		sameText(t, strings.Join(got, "\n"), strings.Join(values, "\n"))
	}
	atLeast(t, "retries", o.Status().Total(stats.Retries), 1)
}

func TestOnlySoManyFlushesWaitAtOnce(t *testing.T) {
	cluster := clusterWith(t, 1, 1, "logs")
	o := start(t, cluster, keys{"flush_timeout": "1h", "write_timeout": "1h"})
	equal(t, o.persist(rig.Numbered(0, 1)), pipeline.Safe)
	thaw, waiting := cluster.Proxies[0].Freeze(), 0
	for ; o.HasSlack() && waiting < 1000; waiting++ {
		o.Begin("tag", rig.Numbered(waiting+1, waiting+2)).Notify(func(bool) {})
	}
	equal(t, waiting, 512)
	thaw()
	rig.WaitFor(t, "room for more flushes", func() (pipeline.Status, bool) { return o.Status(), o.HasSlack() })
}
