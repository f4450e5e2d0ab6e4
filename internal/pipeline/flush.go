package pipeline

import (
	"errors"
	"runtime"
	"time"

	"kafka_go/buffer"
	"kafka_go/format"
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
	verdict  Verdict
	ticket   buffer.Ticket // it has a receipt if the verdict waits for Kafka
	id       *buffer.ChunkID
	outcome  *buffer.Outcome // nil until Kafka has answered, or time is up
}

const largeChunk = 256 << 10

// Begin formats and queues a chunk, or finds its records queued by an earlier try.
func (p *Pipeline) Begin(tag string, chunk []byte) *Flush {
	f := &Flush{pipeline: p, tag: tag, chunk: chunk, deadline: time.Now().Add(p.settings.FlushTimeout)}
	if !p.settings.Enabled {
		count := format.Count(chunk)
		p.ledger.Add(stats.Accepted, "", "", count)
		p.ledger.Add(stats.Dropped, "", stats.Disabled, count)
		return f
	}
	if !p.tickets.Empty() {
		var isRetry bool
		if f.ticket, isRetry = p.tickets.Claim(f.identify()); isRetry {
			return f
		}
	}
	err := buffer.ErrFull
	if !p.buffer.Blocked() {
		err = f.enqueue()
	}
	if len(chunk) >= largeChunk {
		runtime.Gosched() // the writer may share this core, and should get the messages while they are in its cache
	}
	if errors.Is(err, buffer.ErrFull) {
		p.ledger.Add(stats.Errors, "", stats.BufferFull, 1)
		p.log.Warnf("the buffer is full, so Fluent Bit is asked to retry. %s", p.whyFull())
	}
	if err != nil {
		f.verdict = Retry
	}
	return f
}

func (f *Flush) enqueue() (err error) {
	p := f.pipeline
	result := p.formatter.Format(f.tag, f.chunk)
	if len(result.Sets) > 0 {
		if f.ticket.Receipt, err = p.buffer.Put(result.Sets, f.deadline, p.settings.WaitForDelivery); err != nil {
			return err
		}
	}
	for kind, count := range result.Fallbacks {
		if count > 0 {
			p.noteFallback(format.Fallback(kind), count)
		}
	}
	if result.Damage != nil {
		p.ledger.Add(stats.Errors, "", "damaged_chunk", 1)
		p.log.Errorf("tag %.200q: %v; the records before that are sent", f.tag, result.Damage)
		f.ticket.Damaged = true
	}
	return nil
}

func (p *Pipeline) noteFallback(kind format.Fallback, count int) {
	p.ledger.Add(stats.Fallbacks, "", kind.Reason(), count)
	switch kind {
	case format.TopicLimit:
		p.log.Warnf("records name more topics than max_topics, so some go to %s", p.settings.Format.FallbackTopic)
	case format.TopicIllegal, format.TopicNotAllowed:
		p.log.Warnf("some records go to %s: %s", p.settings.Format.FallbackTopic, kind.Reason())
	default:
		p.log.Debugf("some records took a fallback: %s", kind.Reason())
	}
}

func (p *Pipeline) whyFull() string {
	if records, _ := p.buffer.Pending(); records == 0 && p.buffer.Durable() {
		return "It holds only dead letters or damaged blocks: drain or remove those from buffer_dir"
	}
	return "If Kafka is healthy, raise buffer_size"
}

func (f *Flush) identify() buffer.ChunkID {
	if f.id == nil {
		f.id = new(buffer.Identify(f.tag, f.chunk))
	}
	return *f.id
}

// Waits reports whether the verdict depends on Kafka's answer.
func (f *Flush) Waits() bool { return f.ticket.Receipt != nil }

// Notify, for a flush that Waits, calls ready once from any goroutine. Then either the chunk is
// safe, or Verdict says without blocking what else it is.
func (f *Flush) Notify(ready func(safe bool)) {
	f.ticket.Receipt.Watch(f.deadline, func(outcome buffer.Outcome) {
		f.outcome = &outcome
		ready(outcome == buffer.Safe && !f.ticket.Damaged)
	})
}

// Verdict waits for the answer, for at most flush_timeout from Begin. Call it once.
func (f *Flush) Verdict() Verdict {
	if f.Waits() {
		if f.outcome == nil {
			answered := make(chan struct{})
			f.pipeline.writer.Hurry()
			f.Notify(func(bool) { close(answered) })
			<-answered
		}
		switch *f.outcome {
		case buffer.Pending:
			f.pipeline.tickets.Leave(f.identify(), f.ticket)
			return Retry
		case buffer.Failed:
			return Failed
		}
	}
	if f.ticket.Damaged {
		return Failed
	}
	return f.verdict
}

// So many queued bytes, or waiting flushes, keep the writer busy. More would only cost memory: each flush has a stack in the host.
const overlapBytes, overlapFlushes = 6 << 20, 256

// HasSlack reports whether it would help to begin another flush while one waits.
func (p *Pipeline) HasSlack() bool {
	_, bytes := p.buffer.Pending()
	return bytes < min(overlapBytes, p.settings.Buffer.Size/2) && p.buffer.Watched() < overlapFlushes
}
