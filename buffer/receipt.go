package buffer

import (
	"slices"
	"time"

	"kafka_go/internal/stats"
)

// Outcome is what has become of a chunk.
type Outcome uint8

// The outcomes.
const (
	// Pending means that some records are still queued.
	Pending Outcome = iota
	// Safe means that every record is delivered, dead-lettered, or dropped by a setting.
	Safe
	// Failed means that no record is queued, and some were lost.
	Failed
)

// Receipt follows one chunk's records. Its fields are guarded by the buffer's mutex.
type Receipt struct {
	buffer  *Buffer
	waiting []*Backlog // A backlog is listed once for each unfinished block.
	failed  bool
	refusal *Refusal
	stalled bool // A record was queued for a failing partition while nobody watched.

	watcher func(Outcome)
	timer   *time.Timer
}

// Holdup names a topic that the receipt waits for, and why. The cause is empty if none is known.
func (r *Receipt) Holdup() (topic string, cause stats.Reason) {
	r.buffer.mu.Lock()
	defer r.buffer.mu.Unlock()
	for _, q := range r.waiting {
		if cause == "" || cause == stats.Slow {
			topic, cause = q.Topic, q.waitCause()
		}
	}
	return topic, cause
}

// Watch calls done once: when the chunk is settled, when one of its topics stalls, or at deadline,
// which stalls them. done may run before Watch returns, and must not call into the buffer.
func (r *Receipt) Watch(deadline time.Time, done func(Outcome)) {
	b := r.buffer
	b.mu.Lock()
	defer b.mu.Unlock()
	r.watcher = done
	switch {
	case len(r.waiting) == 0:
		r.report(r.outcome())
	case r.stalled || slices.ContainsFunc(r.waiting, func(q *Backlog) bool { return q.stalled }):
		r.report(Pending)
	default:
		b.watched[r] = struct{}{}
		r.timer = time.AfterFunc(time.Until(deadline), r.expire)
	}
}

func (r *Receipt) expire() {
	r.buffer.mu.Lock()
	defer r.buffer.mu.Unlock()
	if r.watcher == nil {
		return
	}
	r.report(Pending)
	for _, q := range r.waiting {
		q.stall()
	}
}

func (r *Receipt) stall() {
	r.buffer.mu.Lock()
	defer r.buffer.mu.Unlock()
	r.stalled = true
	r.report(Pending)
}

// Settled reports whether none of its records is still queued.
func (r *Receipt) Settled() bool {
	r.buffer.mu.Lock()
	defer r.buffer.mu.Unlock()
	return len(r.waiting) == 0
}

func (r *Receipt) await(q *Backlog, position Position) {
	q.awaited[position], r.waiting = r, append(r.waiting, q)
}

func (r *Receipt) finish(q *Backlog, position Position) {
	delete(q.awaited, position)
	if at := slices.Index(r.waiting, q); at >= 0 {
		r.waiting = slices.Delete(r.waiting, at, at+1)
	}
	if len(r.waiting) == 0 {
		r.report(r.outcome())
	}
}

func (r *Receipt) outcome() Outcome {
	if r.failed {
		return Failed
	}
	return Safe
}

func (r *Receipt) report(outcome Outcome) {
	if r.watcher == nil {
		return
	}
	if r.timer != nil {
		r.timer.Stop()
	}
	done := r.watcher
	r.watcher, r.timer, r.stalled = nil, nil, false
	delete(r.buffer.watched, r)
	done(outcome)
}
