package pipeline

import (
	"errors"
	"runtime"
	"time"

	"kafka_go/buffer"
	"kafka_go/format"
	"kafka_go/internal/message"
	"kafka_go/internal/stats"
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

// Flush is one chunk on its way to a verdict. The tag and chunk must stay valid until then.
type Flush struct {
	pipeline *Pipeline
	tag      string
	chunk    []byte
	deadline time.Time
	ticket   ticket
	// turnedAway is set if some records found no room.
	turnedAway bool
	id         *chunkID
	// outcome is nil until Kafka has answered, or time is up.
	outcome *buffer.Outcome
}

const largeChunk = 256 << 10

// Begin formats and queues a chunk, or finds its records queued by an earlier try.
func (p *Pipeline) Begin(tag string, chunk []byte) *Flush {
	f := &Flush{pipeline: p, tag: tag, chunk: chunk, deadline: p.flushDeadline()}
	if !p.settings.Enabled {
		count := format.Count(chunk)
		p.ledger.Add(stats.Accepted, "", "", count)
		p.ledger.Add(stats.Dropped, "", stats.Disabled, count)
		return f
	}
	if !p.tickets.empty() {
		f.ticket = p.tickets.claim(f.identify())
	}
	if f.ticket.wholeChunkEntered() {
		return f
	}
	err := buffer.ErrFull
	if !p.buffer.Blocked() {
		err = f.enqueue()
	}
	if len(chunk) >= largeChunk {
		runtime.Gosched() // the writer may share this core, and should get the messages while they are in its cache
	}
	if errors.Is(err, buffer.ErrFull) {
		p.explainFullBuffer()
	}
	f.turnedAway = err != nil
	return f
}

func (f *Flush) enqueue() error {
	p, t := f.pipeline, &f.ticket
	result := p.formatter.Format(f.tag, f.chunk)
	sets := t.stillToEnter(result.Sets)
	if t.receipt == nil && p.settings.WaitForDelivery {
		t.receipt = p.buffer.NewReceipt()
	}
	leftOut, err := p.buffer.Offer(sets, f.deadline, t.receipt)
	defer message.Recycle(leftOut)
	if err != nil && len(leftOut) == len(sets) {
		return err
	}
	if !t.entered {
		p.noteFormatting(f.tag, &result)
	}
	t.entered, t.damaged, t.leftOut = true, result.Damage != nil, digestsOf(leftOut)
	return err
}

func (f *Flush) identify() chunkID {
	if f.id == nil {
		f.id = new(identify(f.tag, f.chunk))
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
		f.pipeline.writer.Hurry()
		f.Notify(func(bool) { close(answered) })
		<-answered
	}
	if *f.outcome == buffer.Pending {
		f.pipeline.explainUnanswered(f.ticket.receipt)
	}
	return *f.outcome
}

// So many queued bytes, or waiting flushes, keep the writer busy. More would only cost memory: each flush has a stack in the host.
const overlapBytes, overlapFlushes = 6 << 20, 256

// HasSlack reports whether it would help to begin another flush while one waits.
func (p *Pipeline) HasSlack() bool {
	_, bytes := p.buffer.Pending()
	return !p.stopping() && bytes < min(overlapBytes, p.settings.Buffer.Size/2) && p.buffer.Watched() < overlapFlushes
}
