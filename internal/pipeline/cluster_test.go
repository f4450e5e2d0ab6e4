package pipeline_test

import (
	"fmt"
	"net"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafka_go/internal/pipeline"
	"kafka_go/test/rig"
)

// view is what a broker believes of a topic whose partitions all have one leader.
type view struct {
	brokers       []int32
	leader, epoch int32
}

// answerMetadata has one broker answer from the view that believes gives, whenever it gives one.
func answerMetadata(cluster *rig.Cluster, node int32, partitions int32, believes func() *view) {
	cluster.Fake.ControlKey(int16(kmsg.Metadata), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.Fake.KeepControl()
		asked, _ := request.(*kmsg.MetadataRequest)
		const pluginsVersion = 8 // The rig's own client speaks a later one, and gets the truth.
		if cluster.Fake.CurrentNode() != node || asked.Version != pluginsVersion {
			return nil, nil, false
		}
		v := believes()
		if v == nil {
			return nil, nil, false
		}
		response := &kmsg.MetadataResponse{Version: asked.Version}
		for _, id := range v.brokers {
			host, portText, _ := net.SplitHostPort(cluster.Proxies[id].Address)
			port, _ := strconv.Atoi(portText)
			response.Brokers = append(response.Brokers,
				kmsg.MetadataResponseBroker{NodeID: id, Host: host, Port: int32(port)})
		}
		for _, topic := range asked.Topics {
			described := kmsg.MetadataResponseTopic{Topic: topic.Topic}
			for number := range partitions {
				described.Partitions = append(described.Partitions,
					kmsg.MetadataResponseTopicPartition{Partition: number, Leader: v.leader, LeaderEpoch: v.epoch})
			}
			response.Topics = append(response.Topics, described)
		}
		return response, nil, true
	})
}

func producerIDFault(cluster *rig.Cluster, code *kerr.Error, count int, nodes ...int32) *kfake.FaultHandle {
	return cluster.Fake.Fault(kfake.Fault{
		Keys: []kmsg.Key{kmsg.InitProducerID}, Nodes: nodes, TopLevel: true, Err: code, Count: count,
	})
}

func TestOneConfusedBrokerIsPassedOver(t *testing.T) {
	all := []int32{0, 1, 2}
	for name, confuse := range map[string]func(*rig.Cluster){
		"no producer ids": func(c *rig.Cluster) { producerIDFault(c, kerr.CoordinatorLoadInProgress, -1, 0) },
		"a stale leader":  func(c *rig.Cluster) { answerMetadata(c, 0, 1, func() *view { return &view{all, 0, 0} }) },
		"no leader":       func(c *rig.Cluster) { answerMetadata(c, 0, 1, func() *view { return &view{all, -1, 0} }) },
		"no topic": func(c *rig.Cluster) {
			c.Fake.Fault(kfake.Fault{
				Keys: []kmsg.Key{kmsg.Metadata}, Nodes: []int32{0}, Err: kerr.UnknownTopicOrPartition, Count: -1,
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := clusterWith(t, 3, 1, "logs")
			rig.Check(t, cluster.Fake.MoveTopicPartition("logs", 0, 2))
			confuse(cluster)
			o := start(t, cluster, keys{"brokers": cluster.Proxies[0].Address})
			equal(t, o.persist(rig.Numbered(0, 100)), pipeline.Safe)
			equal(t, cluster.Count(t, "logs"), 100)
		})
	}
}

func TestNoProducerIDAnywhereIsAStall(t *testing.T) {
	cluster := clusterWith(t, 2, 1, "logs")
	fault := producerIDFault(cluster, kerr.CoordinatorLoadInProgress, -1)
	o := start(t, cluster, keys{"wait_for_delivery": "off"})
	o.flush(rig.Numbered(0, 10))
	o.awaitStalledTopics(1)
	o.awaitLog("cannot give out producer ids yet")
	fault.Remove()
	o.awaitPending(0)
}

func TestOlderLeaderEpochIsIgnored(t *testing.T) {
	cluster := clusterWith(t, 2, 1, "logs")
	for _, node := range []int32{0, 1} {
		rig.Check(t, cluster.Fake.MoveTopicPartition("logs", 0, node))
	}
	var stale atomic.Bool
	var staleAnswers atomic.Int32
	answerMetadata(cluster, 0, 1, func() *view {
		if !stale.Load() {
			return nil
		}
		staleAnswers.Add(1)
		return &view{[]int32{0, 1}, 0, 0}
	})
	o := start(t, cluster, keys{"metadata_refresh": "1ms"})
	o.persist(rig.Numbered(0, 1))
	misdirected := cluster.Fake.Fault(kfake.Fault{
		Keys: []kmsg.Key{kmsg.Produce}, Nodes: []int32{0}, Observe: true, Count: -1,
	})
	stale.Store(true)
	sent := 1
	flushOne := func() {
		time.Sleep(10 * time.Millisecond)
		equal(t, o.flush(rig.Numbered(sent, sent+1)), pipeline.Safe)
		sent++
	}
	for sent < 20 {
		flushOne()
	}
	awaitAtLeast(t, "the count of stale answers", 1, func() int32 {
		flushOne()
		return staleAnswers.Load()
	})
	equal(t, misdirected.Hits(), 0)
}

func TestDepartedBrokerIsForgotten(t *testing.T) {
	cluster := clusterWith(t, 2, 1, "logs")
	rig.Check(t, cluster.Fake.MoveTopicPartition("logs", 0, 0))
	var departed atomic.Bool
	var answers atomic.Int32
	answerMetadata(cluster, 0, 1, func() *view {
		if !departed.Load() {
			return nil
		}
		answers.Add(1)
		return &view{[]int32{0}, 0, 100}
	})
	o := start(t, cluster, keys{"brokers": cluster.Proxies[0].Address, "metadata_refresh": "1ms"})
	o.persist(rig.Numbered(0, 1))
	departed.Store(true)
	awaitAtLeast(t, "the count of answers without the broker", 2, func() int32 {
		equal(t, o.persist(rig.Numbered(0, 1)), pipeline.Safe)
		return answers.Load()
	})

	// Its address may now be another cluster's, so not even an outage sends anything there.
	before := cluster.Proxies[1].Sent.Load()
	cluster.Proxies[0].Down()
	o.flush(rig.Numbered(1, 2))
	o.awaitErrors(9)
	equal(t, cluster.Proxies[1].Sent.Load(), before)
}

func TestHangUpWithoutAcksFindsTheNewLeader(t *testing.T) {
	cluster := clusterWith(t, 2, 1, "logs")
	rig.Check(t, cluster.Fake.MoveTopicPartition("logs", 0, 0))
	o := start(t, cluster, keys{"required_acks": "0"})
	o.persist(rig.Numbered(0, 10))
	cluster.AwaitCount(t, "logs", 10)
	rig.Check(t, cluster.Fake.MoveTopicPartition("logs", 0, 1))
	cluster.Proxies[0].Cut() // Kafka does this at the next batch.
	time.Sleep(4 * moment)
	o.persist(rig.Numbered(10, 20))
	cluster.AwaitCount(t, "logs", 20)
	o.awaitLog("With required_acks 0 that is how it refuses a batch")
}

func TestMessageLimitCapsBatches(t *testing.T) {
	cluster := clusterWith(t, 1, 1)
	for topic, given := range map[string]keys{
		"ours": {"topic": "ours", "max_message_bytes": "10000", "required_acks": "0"},
		"builtin": {
			"topics": "builtin", "rdkafka.message.max.bytes": "10000", "rdkafka.batch.size": "500000",
			"rdkafka.acks": "0",
		},
	} {
		cluster.CreateTopic(t, topic, 1, keys{"max.message.bytes": "10000"})
		start(t, cluster, given).persist(rig.Numbered(0, 1000))
		cluster.AwaitCount(t, topic, 1000)
	}
}

func TestStaleTimeOfSendingIsRenewed(t *testing.T) {
	cluster := clusterWith(t, 1, 1, "logs")
	const tolerance = 500 * time.Millisecond
	isOld := func(r kmsg.Request) bool { return time.Since(time.UnixMilli(firstBatch(r).FirstTimestamp)) > tolerance }
	tooOld := cluster.Fake.Fault(kfake.Fault{
		Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.InvalidTimestamp, Count: -1, When: isOld,
	})
	o := start(t, cluster, keys{"wait_for_delivery": "off", "batch_size": "10"})
	o.flush(rig.Numbered(0, 10))
	o.awaitPending(0)
	thaw := cluster.Proxies[0].Freeze()
	o.flush(rig.Numbered(10, 100))
	time.Sleep(2 * tolerance)
	thaw()
	o.awaitPending(0)
	equal(t, cluster.Audit(t, "logs", 100), rig.Audit{})
	atLeast(t, "refusals", tooOld.Hits(), 1)
}

// firstBatch decodes the first record batch of a produce request.
func firstBatch(request kmsg.Request) (batch kmsg.RecordBatch) {
	produce, _ := request.(*kmsg.ProduceRequest)
	if err := batch.ReadFrom(produce.Topics[0].Partitions[0].Records); err != nil {
		panic(err)
	}
	return batch
}

func TestIdlePartitionSendsOneBatchBeforeItPipelines(t *testing.T) {
	cluster := clusterWith(t, 1, 1, "logs")
	o := start(t, cluster, keys{"wait_for_delivery": "off", "batch_size": "10"})
	o.flush(rig.Numbered(0, 10))
	o.awaitPending(0)
	time.Sleep(1200 * time.Millisecond)

	// A broker that has forgotten the producer would take the second batch after refusing the first.
	var sequences []int32
	noteSequence := func(r kmsg.Request) bool {
		sequences = append(sequences, firstBatch(r).FirstSequence)
		return false
	}
	cluster.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Observe: true, Count: -1, When: noteSequence})
	refuse(cluster, kerr.NotEnoughReplicas, 1)
	o.flush(rig.Numbered(10, 40))
	o.awaitPending(0)
	equal(t, cluster.Count(t, "logs"), 40)
	equal(t, fmt.Sprint(slices.Compact(sequences)), "[10 20 30]")
}

func TestMessageFormatError(t *testing.T) {
	refuseIf := func(cluster *rig.Cluster, refused func(kmsg.RecordBatch) bool) *kfake.FaultHandle {
		return cluster.Fake.Fault(kfake.Fault{
			Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.UnsupportedForMessageFormat, Count: -1,
			When: func(r kmsg.Request) bool { return refused(firstBatch(r)) },
		})
	}
	idempotent := func(batch kmsg.RecordBatch) bool { return batch.ProducerID >= 0 }

	t.Run("from idempotence", func(t *testing.T) {
		cluster := clusterWith(t, 1, 3, "logs")
		refuseIf(cluster, idempotent)
		o := start(t, cluster, keys{"key_field": "k", "batch_size": "10"})
		equal(t, o.persist(rig.Numbered(0, 300)), pipeline.Safe)
		equal(t, cluster.Audit(t, "logs", 300), rig.Audit{})
		o.awaitLog("it is sent without idempotence")
	})
	t.Run("from idempotence that was asked for", func(t *testing.T) {
		cluster := clusterWith(t, 1, 1, "logs")
		refuseIf(cluster, idempotent)
		o := start(t, cluster, keys{"idempotence": "on"})
		equal(t, o.flush(rig.Numbered(0, 10)), pipeline.Retry)
		o.awaitLog("message.format.version")
		equal(t, cluster.Count(t, "logs"), 0)
	})
	t.Run("from compression", func(t *testing.T) {
		cluster := clusterWith(t, 1, 1, "logs")
		refuseIf(cluster, func(batch kmsg.RecordBatch) bool { return batch.Attributes&7 != 0 })
		o := start(t, cluster, keys{"compression": "lz4"})
		equal(t, o.flush(rig.Numbered(0, 10)), pipeline.Retry)
		o.awaitLog("set compression none")
		o.wantNotLogged("it is sent without idempotence")
	})
}
