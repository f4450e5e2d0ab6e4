package kafka

import (
	"time"

	"kafka_go/buffer"
)

// closingBackoff caps every pause during shutdown, when there is little time left to use.
const closingBackoff = 250 * time.Millisecond

// backoff spaces out the tries of something that is failing. The zero value is healthy.
type backoff struct {
	failures int
	retryAt  time.Time

	// With max_attempts, failedAt holds where the backlog ended at each of the latest failures.
	failedAt []buffer.Position
	// The records before exhausted have had all their attempts.
	exhausted buffer.Position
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
	// Tries are rounded to a beat, so that a thousand failing topics share a pass and a request.
	// The beat starts with the writer, which keeps the nodes of a fleet out of step.
	b.retryAt = w.startedAt.Add(w.now.Add(pause).Sub(w.startedAt).Truncate(pause / 4))
}

// countAttempt notes a failed attempt at delivery, and reports whether some records may now have had their last.
func (w *Writer) countAttempt(t *topic, b *backoff) bool {
	if w.cfg.MaxAttempts == 0 {
		return false
	}
	b.failedAt = append(b.failedAt, t.backlog.End())
	if len(b.failedAt) < w.cfg.MaxAttempts {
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
