package kafka

import (
	"time"

	"kafka_go/buffer"
)

// refusedRecords are those that a topic refused while it has taken nothing as recent. The fault may be the
// topic's, so they stay in the backlog. The next acknowledgement is the proof that the fault is theirs.
type refusedRecords struct {
	from          buffer.Bookmark
	since         time.Time       // The first of those at the bookmark was refused then.
	provenTo      buffer.Position // This is just after the newest block that the topic took a record of.
	refusingSince time.Time       // The first refusal came then. It is zero once the topic takes a record.
	backoff
}

const (
	// Resending refused records takes at most one part in resendDutyCycle of the time.
	resendDutyCycle   = 20
	longestResendWait = 5 * time.Minute
)

// canAwaitProof reports whether a block's refused records should stay queued. Where dead letters
// are kept, they do not stay at the cost of the room that good records need: in the buffer, or
// in Fluent Bit, which holds a chunk for as long as its flush is retried.
func (t *topic) canAwaitProof(block *buffer.Block) bool {
	if block.Position < t.refused.provenTo || t.cfg.HandBackRefused {
		return false
	}
	since := t.refused.refusingSince
	waitedLong := t.cfg.TopicWait >= 0 && !since.IsZero() && t.clock.now.Sub(since) > t.cfg.TopicWait
	inTheWay := t.backlog.Crowded() || block.Awaited() && waitedLong
	keepsDeadLetters := t.cfg.DeadLetterTopic != "" || t.buffer.Durable()
	return !inTheWay || !keepsDeadLetters
}

// postpone gives a refused record back, to be tried after the topic's next acknowledgement or a pause.
func (t *topic) postpone(record buffer.Run) {
	r, now := &t.refused, t.clock.now
	if r.refusingSince.IsZero() {
		r.refusingSince = now
	}
	if !r.from.IsSet() {
		r.since = now
		r.backOff(t.shared)
	}
	record.Postpone(&r.from)
	if later := now.Add(min(resendDutyCycle*now.Sub(r.since), longestResendWait)); later.After(r.retryAt) {
		r.retryAt = later
	}
	t.set.markActive(t)
	t.clock.wakeBy(r.retryAt)
}

// retryRefused has the refused records read again, once their pause is over.
func (t *topic) retryRefused() {
	switch r := &t.refused; {
	case !r.from.IsSet():
	case t.clock.reached(r.retryAt):
		t.returnTo(&r.from)
	default:
		t.clock.wakeBy(r.retryAt)
	}
}
