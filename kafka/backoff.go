package kafka

import (
	"math/rand/v2"
	"time"
)

// closingBackoff caps every pause during shutdown, when there is little time left to use.
const closingBackoff = 250 * time.Millisecond

// backoff spaces out the tries of something that is failing. The zero value is healthy.
type backoff struct {
	failures int
	retryAt  time.Time

	// With max_attempts: when the latest failures were, and the time of acceptance
	// up to which records have had all their attempts.
	failedAt  []time.Time
	exhausted time.Time
}

// backOff notes a failure and sets the time of the next try.
func (w *Writer) backOff(b *backoff) {
	pause := w.cfg.BackoffInit
	for i := 0; i < b.failures && pause < w.cfg.BackoffMax; i++ {
		pause *= 2
	}
	if pause = min(pause, w.cfg.BackoffMax); w.closing() {
		pause = min(pause, closingBackoff)
	}
	b.failures++
	b.retryAt = w.now.Add(pause - rand.N(pause/4+1))
}

// countAttempt notes a failed attempt at delivery, and reports whether some records may now have had their last.
func (w *Writer) countAttempt(b *backoff) bool {
	if w.cfg.MaxAttempts == 0 {
		return false
	}
	if b.failedAt = append(b.failedAt, w.now); len(b.failedAt) < w.cfg.MaxAttempts {
		return false
	}
	b.exhausted, b.failedAt = b.failedAt[0], b.failedAt[1:]
	return true
}

// due reports whether a time has come. If not, the loop will wake for it.
func (w *Writer) due(at time.Time) bool {
	if !w.now.Before(at) {
		return true
	}
	if at.Before(w.wakeAt) {
		w.wakeAt = at
	}
	return false
}
