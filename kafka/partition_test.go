package kafka

import (
	"math"
	"testing"
	"time"

	"kafka_go/internal/message"
)

func TestSequenceWraps(t *testing.T) {
	p := &partition{producer: &producer{}, sequence: math.MaxInt32 - 1}
	b := newBatch(0, time.Time{})
	for range 5 {
		b.add(&message.Message{}, 1)
	}
	b.seal(Uncompressed, nil, nil)
	if new(Writer).stamp(p, b); b.sequence != math.MaxInt32-1 || p.sequence != 3 {
		t.Errorf("the batch has %d, and the next will have %d", b.sequence, p.sequence)
	}
}

func TestBackoffDoublesWithJitterUpToItsLimit(t *testing.T) {
	w := &Writer{cfg: Config{BackoffInit: 100 * time.Millisecond, BackoffMax: time.Second}, now: time.Now()}
	var b backoff
	for i := range 100 {
		w.backOff(&b)
		most := min(100*time.Millisecond<<min(i, 10), time.Second)
		if pause := b.retryAt.Sub(w.now); pause > most || pause < most*3/4 {
			t.Fatalf("pause %d is %v", i, pause)
		}
	}
}
