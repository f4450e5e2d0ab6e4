package kafka

import (
	"errors"
	"math"
	"testing"
	"time"

	"kafka_go/buffer"
	"kafka_go/internal/logs"
	"kafka_go/internal/message"
	"kafka_go/internal/stats"
	"kafka_go/kafka/recordbatch"
)

func TestSequenceWraps(t *testing.T) {
	p := &partition{topic: &topic{shared: &shared{}}, producer: &recordbatch.Producer{}, sequence: math.MaxInt32 - 1}
	b := newBatch(0, time.Time{})
	for range 5 {
		b.Add(&message.Message{}, false)
	}
	b.Close(nil)
	p.assignSequence(b, nil)
	if got, want := [2]int32{b.sequence, p.sequence}, [2]int32{math.MaxInt32 - 1, 3}; got != want {
		t.Errorf("the batch's sequence and the next: got %d, want %d", got, want)
	}
}

func TestBackoffDoublesWithJitterUpToItsLimit(t *testing.T) {
	s := &shared{
		cfg:   Config{BackoffInit: 100 * time.Millisecond, BackoffMax: time.Second},
		clock: clock{now: time.Now(), startedAt: time.Now()},
	}
	var b backoff
	for i := range 100 {
		b.backOff(s)
		most := min(100*time.Millisecond<<min(i, 10), time.Second)
		if pause := b.retryAt.Sub(s.clock.now); pause > most || pause < most*3/4 {
			t.Fatalf("pause %d: got %v, want %v to %v", i, pause, most*3/4, most)
		}
	}
}

func TestIdleTopicIsForgottenWithItsProducer(t *testing.T) {
	t.Run("in use", func(t *testing.T) { testIdleTopic(t, false) })
	t.Run("dropped", func(t *testing.T) { testIdleTopic(t, true) })
}

func testIdleTopic(t *testing.T, dropped bool) {
	ledger, log := stats.NewLedger(1), logs.New(0, nil)
	buf, _ := buffer.Open(buffer.Config{Size: 1000}, ledger, log) // Memory cannot fail.
	set := message.Set{Topic: "logs"}
	set.Add(&message.Message{})
	_, offerErr := buf.Offer([]message.Set{set}, time.Now(), nil)
	w, err := newWriter(Config{}, buf, ledger, log)
	if err := errors.Join(offerErr, err); err != nil {
		t.Fatal(err)
	}
	ids, producer := &w.cluster.producers, &recordbatch.Producer{ID: 7}
	ids.newest = producer
	w.clock.beginPass()
	w.topics.collectArrivals()
	idle := w.topics.byName["logs"]
	idle.resize(1, ids)
	idle.partitions[0].producer = producer
	if dropped {
		idle.partitions[0].dropProducer()
	}
	expectAfterIdling := func(topics int, newest *recordbatch.Producer) {
		t.Helper()
		w.clock.now = w.clock.now.Add(topicIdleTime + time.Second)
		w.releaseIdle()
		if len(w.topics.byName) != topics || ids.newest != newest {
			t.Fatalf("got %d topics and producer %v, want %d and %v", len(w.topics.byName), ids.newest, topics, newest)
		}
	}
	expectAfterIdling(1, producer) // A record is pending.
	_, err = w.reader.ReadBlock(idle.backlog, func(cursor *buffer.Cursor) {
		cursor.Next(new(message.Message))
		cursor.Take().Deliver()
	})
	if err != nil {
		t.Fatal(err)
	}
	w.reader.SaveProgress()
	expectAfterIdling(0, nil) // Its sequence numbers must not be used again.
}

func TestDecide(t *testing.T) {
	const limit = 10
	halve := func(m *message.Message, _ int) []message.Message {
		return []message.Message{{Value: m.Value[:5]}, {Value: m.Value[5:]}}
	}
	cannot := func(*message.Message, int) []message.Message { return nil }
	for _, c := range []struct {
		name   string
		size   int
		flags  message.Flags
		shrink func(*message.Message, int) []message.Message
		action Action
		reason stats.Reason
		pieces int
	}{
		{"at the limit", limit, 0, halve, SendWhole, "", 0},
		{"split", limit + 1, 0, halve, SendPieces, "", 2},
		{"dropped", limit + 1, 0, nil, DropOversize, stats.Oversize, 0},
		{"cannot be cut", limit + 1, 0, cannot, DeadLetterOversize, stats.Oversize, 0},
		{"too deep", limit + 1, message.TooDeep, halve, DeadLetterUnencodable, stats.TooDeep, 0},
		{"too wide", 1, message.TooWide, nil, DeadLetterUnencodable, stats.Oversize, 0},
	} {
		cfg := Config{MaxMessageBytes: limit + recordbatch.HeaderSize + recordbatch.RecordOverhead, Shrink: c.shrink}
		got := cfg.Decide(&message.Message{Value: make([]byte, c.size), Flags: c.flags})
		if got.Action != c.action || got.Reason != c.reason || len(got.Pieces) != c.pieces {
			t.Errorf("%s: got action %d, reason %q and %d pieces, want %d, %q and %d",
				c.name, got.Action, got.Reason, len(got.Pieces), c.action, c.reason, c.pieces)
		}
	}
}
