package kafka

import (
	"math"
	"testing"
	"time"

	"kafka_go/buffer"
	"kafka_go/internal/logs"
	"kafka_go/internal/message"
	"kafka_go/internal/stats"
)

func TestSequenceWraps(t *testing.T) {
	p := &partition{topic: &topic{}, producer: &producer{}, sequence: math.MaxInt32 - 1}
	b := newBatch(0, time.Time{})
	for range 5 {
		b.add(&message.Message{}, false)
	}
	b.seal(Uncompressed, nil, nil)
	if new(Writer).stamp(p, b); b.sequence != math.MaxInt32-1 || p.sequence != 3 {
		t.Errorf("the batch has %d, and the next will have %d", b.sequence, p.sequence)
	}
}

func TestBackoffDoublesWithJitterUpToItsLimit(t *testing.T) {
	w := &Writer{cfg: Config{BackoffInit: 100 * time.Millisecond, BackoffMax: time.Second}, now: time.Now(), startedAt: time.Now()}
	var b backoff
	for i := range 100 {
		w.backOff(&b)
		most := min(100*time.Millisecond<<min(i, 10), time.Second)
		if pause := b.retryAt.Sub(w.now); pause > most || pause < most*3/4 {
			t.Fatalf("pause %d is %v", i, pause)
		}
	}
}

func TestIdleTopicIsForgottenWithItsProducer(t *testing.T) {
	t.Run("in use", func(t *testing.T) { testIdleTopic(t, false) })
	t.Run("spent", func(t *testing.T) { testIdleTopic(t, true) })
}

func testIdleTopic(t *testing.T, spent bool) {
	buf, _ := buffer.Open(buffer.Config{Size: 1000}, stats.NewLedger(1), logs.New(0, nil)) // memory cannot fail
	set := message.Set{Topic: "logs"}
	set.Add(&message.Message{})
	if _, err := buf.Offer([]message.Set{set}, time.Now(), nil); err != nil {
		t.Fatal(err)
	}
	w := &Writer{buffer: buf, topics: map[string]*topic{}, now: time.Now(), producers: producers{newest: &producer{}}}
	w.collectArrivals()
	logs := w.topics["logs"]
	w.resize(logs, 1)
	logs.partitions[0].producer = w.producers.newest
	if spent {
		logs.partitions[0].dropProducer()
	}
	kept := func() bool {
		w.now = w.now.Add(topicIdleTime + time.Second)
		w.sweep()
		return len(w.topics) == 1 && w.producers.newest != nil
	}
	if !kept() {
		t.Fatal("it was forgotten with a record pending")
	}
	block, _ := logs.backlog.Next()
	block.Take(0)
	block.Deliver(0, 1)
	if buf.Commit(); kept() || len(w.topics) > 0 || w.producers.newest != nil {
		t.Error("it was kept, or its sequence numbers could be used again")
	}
}
