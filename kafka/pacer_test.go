package kafka

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"kafka_go/buffer"
	"kafka_go/internal/logs"
	"kafka_go/internal/message"
	"kafka_go/internal/stats"
	"kafka_go/kafka/recordbatch"
	"kafka_go/kafka/transport"
)

// pacedRun drives a writer's placer and sender on a clock of its own, against a broker that answers at once.
type pacedRun struct {
	*Writer
	t          *testing.T
	broker     *broker
	partitions map[string]int
	mostQueued int
}

func newPacedRun(t *testing.T, rate int64, codec recordbatch.Codec) *pacedRun {
	ledger, log := stats.NewLedger(100), logs.New(0, nil)
	buf, _ := buffer.Open(buffer.Config{Size: 1 << 30}, ledger, log) // Memory cannot fail.
	w, err := newWriter(Config{
		MaxBytesPerSecond: rate, Codec: codec, BatchRecords: 10_000, BatchBytes: 1_000_000, MaxMessageBytes: 1_000_000,
		WriteTimeout: time.Second, MetadataRefresh: time.Hour,
	}, buf, ledger, log)
	if err != nil {
		t.Fatal(err)
	}
	b := &broker{cluster: w.cluster, link: &link{conn: &transport.Conn{}, outgoing: make(chan *request, maxRequests)}}
	w.cluster.brokers[0], w.clock.now = b, time.Now()
	return &pacedRun{Writer: w, t: t, broker: b, partitions: map[string]int{}}
}

// queue adds blocks of records, each with a key of its own, to a topic.
func (r *pacedRun) queue(topic string, partitions, blocks, records, size int) {
	r.partitions[topic] = partitions
	value := []byte(strings.Repeat("x", size))
	for range blocks {
		set := message.Set{Topic: topic}
		for i := range records {
			set.Add(&message.Message{Key: fmt.Append(nil, i), Value: value, Partition: message.AnyPartition})
		}
		if _, err := r.buffer.Offer([]message.Set{set}, time.Now(), nil); err != nil {
			r.t.Fatal(err)
		}
	}
	r.topics.collectArrivals()
	r.topics.byName[topic].resize(partitions, &r.cluster.producers)
	for _, p := range r.topics.byName[topic].partitions {
		p.leader = r.broker
	}
}

// runFor returns the bytes of batches that each topic got in that time.
func (r *pacedRun) runFor(span time.Duration) map[string]int {
	sent, l := map[string]int{}, r.broker.link
	for end := r.clock.now.Add(span); r.clock.now.Before(end); {
		r.clock.wakeAt = end
		r.placer.place()
		r.mostQueued = max(r.mostQueued, r.placer.windowUse())
		r.sender.send(r.placer.windowFull)
		for len(l.pending) > 0 {
			for _, e := range (<-l.outgoing).entries {
				sent[e.partition.topic.name] += e.batch.WireSize()
			}
			r.broker.answered(l, nil)
			r.clock.wakeNow()
		}
		r.saveProgress()
		for _, p := range r.topics.busy {
			if p.state.paused() {
				r.t.Fatalf("partition %d of %s is paused, want it only to wait", p.number, p.topic.name)
			}
		}
		r.clock.now = r.clock.wakeAt
	}
	return sent
}

func wantNear(t *testing.T, what string, got, want int, tolerance float64) {
	t.Helper()
	if ratio := float64(got) / float64(want); ratio < 1-tolerance || ratio > 1+tolerance {
		t.Errorf("%s: got %d, want %d within %.0f%%", what, got, want, 100*tolerance)
	}
}

func TestPaceIsSharedEquallyWhateverThePartitionsAndBlocks(t *testing.T) {
	const rate, seconds = 200_000, 40
	r := newPacedRun(t, rate, recordbatch.Uncompressed)
	r.queue("one partition", 1, 1, 2000, 1000)
	r.queue("small blocks", 3, 1000, 2, 1000)
	r.queue("large records", 2, 20, 1, 100_000)
	for i := range 5 {
		r.queue(fmt.Sprint("large blocks ", i), 24, 1, 4000, 1000)
	}
	sent, total := r.runFor(seconds*time.Second), 0
	for topic := range r.partitions {
		wantNear(t, topic, sent[topic], rate*seconds/len(r.partitions), 0.15)
		total += sent[topic]
	}
	wantNear(t, "all topics", total, rate*seconds, 0.03)
	if r.mostQueued > minWindow/2+100_000 {
		t.Errorf("%d bytes were in batches at once, want at most half the window and a record", r.mostQueued)
	}
}

func TestQuietTopicPassesABacklogAndSavesNothingUp(t *testing.T) {
	const rate = 100_000
	r := newPacedRun(t, rate, recordbatch.Uncompressed)
	r.queue("backlog", 12, 1, 10_000, 1000)
	r.queue("quiet", 1, 1, 1, 100)
	r.runFor(20 * time.Second)
	r.queue("quiet", 1, 1, 1, 100)
	if sent := r.runFor(600 * time.Millisecond); sent["quiet"] == 0 {
		t.Errorf("got %v, want the quiet topic's record among that", sent)
	}
	r.queue("quiet", 1, 1, 2000, 1000)
	wantNear(t, "the backlog's half", r.runFor(10 * time.Second)["backlog"], rate*10/2, 0.1)
}

func TestPaceCountsCompressedBytes(t *testing.T) {
	const rate = 20_000
	r := newPacedRun(t, rate, recordbatch.Snappy)
	r.queue("logs", 1, 4, 2000, 1000)
	wantNear(t, "bytes", r.runFor(10 * time.Second)["logs"], rate*10, 0.1)
}

func TestRecordOfManySecondsWorthGoesAndIsPaidFor(t *testing.T) {
	r := newPacedRun(t, 10_000, recordbatch.Uncompressed)
	r.queue("logs", 2, 1, 30, 100_000)
	wantNear(t, "bytes at once", r.runFor(9 * time.Second)["logs"], 100_000, 0.01)
	wantNear(t, "bytes later", r.runFor(100 * time.Second)["logs"], 1_000_000, 0.01)
}

func TestIdleTimeBuysNoBurst(t *testing.T) {
	const rate = 400_000
	r := newPacedRun(t, rate, recordbatch.Uncompressed)
	r.runFor(time.Hour)
	r.queue("logs", 1, 1, 2000, 1000)
	if got := r.runFor(time.Millisecond)["logs"]; got > rate/2 {
		t.Errorf("got %d bytes at once, want at most half a second's worth", got)
	}
}
