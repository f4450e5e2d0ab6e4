package kafka

import (
	"time"

	"kafka_go/buffer"
)

// closingBackoff caps every pause during shutdown, when there is little time left to use.
const closingBackoff = 250 * time.Millisecond

// routineFailures is how often a leader change or a topic's creation may fail before it is worth a warning.
const routineFailures = 4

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
func (b *backoff) backOff(s *shared) {
	pause := s.cfg.BackoffInit
	for i := 0; i < b.failures && pause < s.cfg.BackoffMax; i++ {
		pause *= 2
	}
	pause = min(pause, s.cfg.BackoffMax)
	if s.clock.closing() {
		pause = min(pause, closingBackoff)
	}
	b.failures++
	// Tries are rounded to a common interval, so that a thousand failing topics share a pass and a request.
	// The intervals count from the writer's start, which keeps the nodes of a fleet out of step.
	start := s.clock.startedAt
	b.retryAt = start.Add(s.clock.now.Add(pause).Sub(start).Truncate(pause / 4))
}

// countAttempt notes a failed attempt at delivery, and reports whether some records may now have had their last.
func (b *backoff) countAttempt(t *topic) (usedUp bool) {
	if t.cfg.MaxAttempts == 0 {
		return false
	}
	b.failedAt = append(b.failedAt, t.backlog.End())
	if len(b.failedAt) < t.cfg.MaxAttempts {
		return false
	}
	b.exhausted, b.failedAt = b.failedAt[0], b.failedAt[1:]
	return true
}
