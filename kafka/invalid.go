package kafka

import (
	"cmp"
	"fmt"
	"time"

	kafkago "github.com/segmentio/kafka-go"

	"kafka_go/buffer"
	"kafka_go/internal/message"
	"kafka_go/internal/stats"
)

// suspects are records that a topic refused while it has taken nothing as recent. The fault may be
// the topic's, so they stay in the backlog: the next ack shows that it is theirs.
type suspects struct {
	from          buffer.Position // of the first; Nowhere if there are none
	since         time.Time
	provenTo      buffer.Position // just after the newest block that the topic took a record of
	refusingSince time.Time       // when the first was refused; zero once the topic takes a record
	backoff
}

const (
	// Resending suspects takes at most one part in suspectsDutyCycle of the time.
	suspectsDutyCycle  = 20
	longestSuspectWait = 5 * time.Minute
)

// refusedAsInvalid narrows a refusal to the records that caused it: those the broker names, or else by halving.
func (w *Writer) refusedAsInvalid(p *partition, f *failure) {
	p.unstamp()
	b, t := p.batches[0], p.topic
	source := w.sourceOf(b.firstBlock())
	named := make(map[int]string, len(f.records))
	for _, r := range f.records {
		if r.BatchIndex >= 0 && int(r.BatchIndex) < b.count {
			named[int(r.BatchIndex)] = r.BatchIndexErrorMessage
		}
	}
	switch {
	case b.count == 1:
		from, m, end := p.soleRecord(0)
		w.refuse(from, m, f, named[0])
		w.replace(p, 0, end)
	case len(named) > 0:
		w.recut(p, 0, b.count, func(index int, from origin, m *message.Message) bool {
			detail, bad := named[index]
			if bad {
				w.refuse(from, m, f, detail)
			}
			return bad
		})
	default:
		w.recut(p, 0, (b.count+1)/2, nil)
	}
	if source.suspects.from != buffer.Nowhere && !t.sending() {
		w.report(source, f.problem)
		source.backlog.AskForProof()
	}
}

func (w *Writer) refuse(from origin, m *message.Message, f *failure, detail string) {
	if m.Flags&message.DeadLetter == 0 && w.canAwaitProof(from.block) {
		w.suspect(from)
		return
	}
	reason := stats.Invalid
	if f.code == kafkago.InvalidTimestamp {
		reason = stats.BadTimestamp
	}
	w.deadLetter(from, m, reason, cmp.Or(detail, f.code.Title()))
}

// canAwaitProof reports whether a block's refused records should stay queued. Where dead letters
// are kept, they do not stay at the cost of the room that good records need: in the buffer, or
// in Fluent Bit, which holds a chunk for as long as its flush is retried.
func (w *Writer) canAwaitProof(block *buffer.Block) bool {
	t := w.sourceOf(block)
	if block.Position < t.suspects.provenTo {
		return false
	}
	since := t.suspects.refusingSince
	waitedLong := w.cfg.TopicWait >= 0 && !since.IsZero() && w.now.Sub(since) > w.cfg.TopicWait
	inTheWay := t.backlog.Crowded() || block.Awaited() && waitedLong
	return !inTheWay || !w.keepsDeadLetters()
}

// suspect puts a taken record back, to be tried after the topic's next ack or a pause.
func (w *Writer) suspect(from origin) {
	t := w.sourceOf(from.block)
	s := &t.suspects
	if s.refusingSince.IsZero() {
		s.refusingSince = w.now
	}
	from.block.PutBack(from.index, 1)
	if s.from == buffer.Nowhere {
		s.since = w.now
		w.backOff(&s.backoff)
	}
	s.from = min(s.from, from.block.Position)
	if later := w.now.Add(min(suspectsDutyCycle*w.now.Sub(s.since), longestSuspectWait)); later.After(s.retryAt) {
		s.retryAt = later
	}
	w.activate(t)
	w.due(s.retryAt)
}

func (w *Writer) retrySuspects(t *topic) {
	if t.suspects.from != buffer.Nowhere && w.due(t.suspects.retryAt) {
		w.rewind(t, &t.suspects.from)
	}
}

// refuseUnencodable dead-letters a free record that the formatter could not write as asked.
func (w *Writer) refuseUnencodable(from origin, m *message.Message) {
	from.block.Take(from.index)
	if m.Flags&message.TooDeep != 0 {
		w.deadLetter(from, m, stats.TooDeep, "it nests more than 128 levels deep; "+
			"the deeper part is given as base64 msgpack, or left out if a field filter had to search it")
	} else {
		w.deadLetter(from, m, stats.Oversize, "its message would be far larger than the record; it is given as plain JSON")
	}
}

func noSuchPartition(id int32, count int) string {
	return fmt.Sprintf("it asks for partition %d, and the topic has 0 to %d", id, count-1)
}
