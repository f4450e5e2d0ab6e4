package pipeline

import (
	"time"

	"kafka_go/buffer"
)

// Verdict is the answer for a chunk.
type Verdict uint8

// The verdicts.
const (
	// Safe: Kafka has the records, or the disk buffer does, or a setting let them go.
	Safe Verdict = iota
	// Retry: offer the chunk again. Records that are queued already will not be queued twice.
	Retry
	// Failed: some records are lost, and all the others are safe.
	Failed
)

// Flush is one chunk on its way to a verdict.
type Flush struct {
	pipeline *Pipeline
	chunk    Chunk
	deadline time.Time
	ticket   ticket
	// turnedAway is set if some records found no room, or have no schema yet.
	turnedAway bool
	id         *chunkID
	// outcome is nil until Kafka has answered, or time is up.
	outcome *buffer.Outcome
}

func (f *Flush) identify() chunkID {
	if f.id == nil {
		f.id = new(identify(f.chunk.Tag, f.chunk.Data))
	}
	return *f.id
}

// Waits reports whether the verdict depends on Kafka's answer.
func (f *Flush) Waits() bool { return !f.turnedAway && f.ticket.receipt != nil }

// Notify, for a flush that Waits, calls ready once from any goroutine. Then either the chunk is
// safe, or Verdict says without blocking what else it is.
func (f *Flush) Notify(ready func(safe bool)) {
	f.ticket.receipt.Watch(f.deadline, func(outcome buffer.Outcome) {
		f.outcome = &outcome
		ready(outcome == buffer.Safe && !f.ticket.damaged)
	})
}

// Verdict waits for the answer, for at most flush_timeout from Begin. Call it once.
func (f *Flush) Verdict() Verdict {
	outcome := f.await()
	switch {
	case outcome == buffer.Pending:
		if f.ticket.entered {
			f.pipeline.tickets.leave(f.identify(), f.ticket)
		}
		return Retry
	case outcome == buffer.Failed || f.ticket.damaged:
		return Failed
	default:
		return Safe
	}
}

// Abandon takes the place of Verdict for a flush that Waits, once Fluent Bit has stopped listening. If the chunk is
// offered again after a reload, its records are not queued twice.
func (f *Flush) Abandon() {
	f.ticket.receipt.Unwatch()
	if f.ticket.entered {
		f.pipeline.tickets.leave(f.identify(), f.ticket)
	}
}

func (f *Flush) await() buffer.Outcome {
	switch {
	case f.turnedAway:
		return buffer.Pending
	case !f.Waits():
		return buffer.Safe
	case f.outcome == nil && f.pipeline.stopping():
		return buffer.Pending // Fluent Bit no longer listens, and Close delivers what is queued.
	case f.outcome == nil:
		answered := make(chan struct{})
		f.Notify(func(bool) { close(answered) })
		<-answered
	}
	if *f.outcome == buffer.Pending && !f.pipeline.stopping() {
		f.pipeline.explainer.explainUnanswered(f.ticket.receipt)
	}
	return *f.outcome
}
