package e2e

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"kafka_go/test/rig"
)

// oldKafka is a broker that tests take turns at, because it has one proxy.
type oldKafka struct {
	inUse   sync.Mutex
	cluster *rig.Cluster
}

var oldKafkas = map[string]*oldKafka{rig.Kafka011: {}, rig.Kafka22: {}}

// newOldFixture is a topic of one partition on an old version of Apache Kafka.
func newOldFixture(t *testing.T, version string, topicSettings keys) *fixture {
	if rig.OldKafkaLibs(version) == "" {
		t.Skipf("needs Apache Kafka %s; run make test-kafka", version)
	}
	old := oldKafkas[version]
	old.inUse.Lock()
	t.Cleanup(old.inUse.Unlock)
	if old.cluster == nil {
		old.cluster = rig.StartOldKafka(&shared, version, nil)
	}
	t.Cleanup(func() { old.cluster.Proxies[0].Delay.Store(0) })
	return fixtureOn(t, old.cluster, topicSettings)
}

func fixtureOn(t *testing.T, cluster *rig.Cluster, topicSettings keys) *fixture {
	f := &fixture{Cluster: cluster, t: t, topic: strings.ReplaceAll(t.Name(), "/", "-")}
	f.CreateTopic(t, f.topic, 1, topicSettings)
	return f
}

// slowLink is a delay long enough for several batches to be in flight at once.
const slowLink = int64(20 * time.Millisecond)

func TestOldKafkaTakesEachCodec(t *testing.T) {
	t.Parallel()
	for version, codecs := range map[string][]string{
		rig.Kafka011: {"none", "gzip", "snappy", "lz4"},
		rig.Kafka22:  {"none", "gzip", "snappy", "lz4", "zstd"},
	} {
		for _, codec := range codecs {
			t.Run(version+"/"+codec, func(t *testing.T) {
				f := newOldFixture(t, version, nil)
				host := rig.StartTestHost(t, f.output(keys{"compression": codec, "check_on_start": "fail"})).Ready()
				host.Send("tag", rig.Numbered(0, 2000))
				equal(t, f.expect(host, 2000), rig.Audit{})
				first := f.Read(t, f.topic, 1)[0]
				equal(t, codecs[first.Attrs.CompressionType()], codec)
				if first.ProducerID < 0 {
					t.Errorf("got producer id %d, want an idempotent write", first.ProducerID)
				}
			})
		}
	}
}

func TestOldKafkaRefusesZstdInPlainWords(t *testing.T) {
	t.Parallel()
	f := newOldFixture(t, rig.Kafka011, nil)
	const advice = "zstd needs Kafka 2.1 or later; set compression to lz4."
	output := f.output(keys{"compression": "zstd"})
	out, code := cli(t, "", append([]string{"check"}, output.Flags()...)...)
	contains(t, out, advice)
	equal(t, code, 1)

	host := rig.StartTestHost(t, output.With(keys{"check_on_start": "off"})).Ready()
	host.Send("tag", rig.Numbered(0, 10))
	host.Await(advice, 1)
	equal(t, f.Count(t, f.topic), 0)
}

// Kafka 0.11 knows a repeat only of a producer's last batch, where later versions know the last five.
func TestOldKafkaGetsNoDuplicatesFromLostAcks(t *testing.T) {
	t.Parallel()
	f := newOldFixture(t, rig.Kafka011, nil)
	proxy := f.Proxies[0]
	lostBefore := f.lostAcks()
	proxy.Delay.Store(slowLink)
	host := rig.StartTestHost(t, f.output(keys{"batch_size": "20"})).Ready()
	const rounds, each = 8, 200
	for round := range rounds {
		if round > 0 { // Batches are pipelined only after a success.
			proxy.LoseAcks()
		}
		host.Send("tag", rig.Numbered(round*each, (round+1)*each))
		rig.WaitFor(t, "the round's records", func() (rig.Audit, bool) {
			audit := f.Audit(t, f.topic, (round+1)*each)
			return audit, audit.Lost == 0
		})
	}
	equal(t, f.expect(host, rounds*each), rig.Audit{})
	equal(t, f.lostAcks()-lostBefore, rounds-1)
}

var smallBatchLimit = keys{"max.message.bytes": "20000"}

// keepsOrderOnceForgotten has the broker forget the producer, and then refuse a batch that has others behind it.
// The topic must have smallBatchLimit.
func keepsOrderOnceForgotten(t *testing.T, f *fixture, awaitExpiry func()) {
	f.Proxies[0].Delay.Store(slowLink)
	host := rig.StartTestHost(t, f.output(keys{"batch_size": "10"})).Ready()
	host.Send("tag", rig.Chunk(`{"log":"this makes the producer known"}`))
	f.AwaitCount(t, f.topic, 1)
	f.DeleteRecords(t, f.topic)
	awaitExpiry()

	var tooLargeTogether []byte
	for n := range 10 {
		record := fmt.Sprintf(`{"n":%d,"log":%q}`, n, strings.Repeat("x", 3000))
		tooLargeTogether = append(tooLargeTogether, rig.Chunk(record)...)
	}
	host.Send("tag", append(tooLargeTogether, rig.Numbered(10, 100)...))
	equal(t, f.expect(host, 100), rig.Audit{})
}

// Kafka 2.2 forgets a producer with its last record, and then refuses any sequence but 0.
func TestOldKafkaKeepsOrderAfterDeletingAProducersRecords(t *testing.T) {
	t.Parallel()
	keepsOrderOnceForgotten(t, newOldFixture(t, rig.Kafka22, smallBatchLimit), func() {})
}

// Current Kafka takes any sequence from a producer that it has forgotten, so it does not guard the order.
func TestOrderIsKeptAfterProducerIDExpiry(t *testing.T) {
	if rig.ApacheLibs() == "" {
		t.Skip("needs Apache Kafka; run make test-kafka")
	}
	t.Parallel()
	settings := keys{
		"producer.id.expiration.ms": "3000", "producer.id.expiration.check.interval.ms": "200",
		"log.message.timestamp.type": "LogAppendTime", // Expiry counts from the last record's timestamp.
	}
	f := fixtureOn(t, rig.StartApache(t, rig.Apache{Nodes: 1, Settings: settings}), smallBatchLimit)
	keepsOrderOnceForgotten(t, f, func() {
		f.Admin(t, func(ctx context.Context, admin *kadm.Client) error {
			described, err := admin.DescribeProducers(ctx, kadm.TopicsSet{f.topic: {0: {}}})
			if known := len(described.SortedProducers()); err == nil && known > 0 {
				return fmt.Errorf("got %d producers, want none", known)
			}
			return err
		})
	})
}

// A message format from before Kafka 0.11 has no room for a producer id, so the broker answers with error 43.
var oldMessageFormat = keys{"message.format.version": "0.10.2"}

func TestOldMessageFormatIsSentWithoutIdempotence(t *testing.T) {
	t.Parallel()
	f := newOldFixture(t, rig.Kafka22, oldMessageFormat)
	host := rig.StartTestHost(t, f.output(nil)).Ready()
	host.Send("tag", rig.Numbered(0, 1000))
	host.Await("without idempotence", 1)
	contains(t, host.Log(), "message format")
	equal(t, f.expect(host, 1000), rig.Audit{})
}

func TestOldMessageFormatWaitsIfIdempotenceWasAskedFor(t *testing.T) {
	t.Parallel()
	f := newOldFixture(t, rig.Kafka22, oldMessageFormat)
	host := rig.StartTestHost(t, f.output(keys{"idempotence": "on"})).Ready()
	host.Send("tag", rig.Numbered(0, 1000))
	host.Await("message format", 1)
	contains(t, host.Log(), "message.format.version", "idempotence off")
	time.Sleep(time.Second) // A wrong retry without a producer id would arrive in this time.
	equal(t, f.Count(t, f.topic), 0)
}
