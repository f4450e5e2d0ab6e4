package kafka

import (
	"cmp"

	kafkago "github.com/segmentio/kafka-go"

	"kafka_go/buffer"
	"kafka_go/internal/message"
	"kafka_go/internal/stats"
	"kafka_go/kafka/recordbatch"
)

// refusals deals with a batch that a broker refused for what is in it. It is the first of its partition,
// and none is in flight.
type refusals struct {
	*shared
	topics  *topicSet
	letters *deadLetters
	resizer *resizer
}

// tooLarge halves the topic's batches. A single record is cut by a quarter, as on_oversize allows.
func (r *refusals) tooLarge(p *partition) {
	p.releaseSequences()
	b, t := p.batches[0], p.topic
	if t.limits.learntAt.IsZero() {
		r.log.Infof("topic %s refused %d bytes as too large, so smaller batches are sent. To save the refusals, "+
			"set batch_bytes and max_message_bytes to its max.message.bytes", t.name, b.WireSize())
	}
	t.limits.learntAt = r.clock.now
	if b.Count() > 1 {
		t.limits.batch = min(t.limits.batch, b.Size()/2)
		p.split(0, b.Count(), nil)
		return
	}
	record, m, batches := p.soleRecord()
	if m.Records > 1 && b.pieceOf == nil {
		t.limits.batch = min(t.limits.batch, b.Size()/2)
		p.replace(0, 1, r.resizer.cutRequest(record, m, t.requestLimit())...)
		return
	}
	smaller := (b.Size() - recordbatch.HeaderSize) * 3 / 4
	if b.pieceOf != nil {
		smaller = min(smaller, b.pieceOf.limit*3/4)
	}
	pieces := r.resizer.carryOut(r.cfg.decideOversize(m, min(smaller, t.limits.piece), smaller), record, m)
	if len(pieces) > 0 {
		pieces[0].pieceOf.refused = true
	}
	p.replace(0, batches, pieces...)
}

// invalid narrows a refusal to the records that caused it: those the broker names, or else by halving.
func (r *refusals) invalid(p *partition, f *failure) {
	p.releaseSequences()
	b := p.batches[0]
	source := r.topics.sourceOf(b.firstBlock())
	named := make(map[int]string, len(f.records))
	for _, bad := range f.records {
		if bad.BatchIndex >= 0 && int(bad.BatchIndex) < b.Count() {
			named[int(bad.BatchIndex)] = bad.BatchIndexErrorMessage
		}
	}
	switch {
	case b.Count() == 1:
		record, m, batches := p.soleRecord()
		r.invalidRecord(record, m, f, named[0])
		p.replace(0, batches)
	case len(named) > 0:
		p.split(0, b.Count(), func(index int, record buffer.Run, m *message.Message) bool {
			detail, bad := named[index]
			if bad {
				r.invalidRecord(record, m, f, detail)
			}
			return bad
		})
	default:
		p.split(0, (b.Count()+1)/2, nil)
	}
	if source.refused.from.IsSet() && !p.topic.sending() {
		source.report(f.problem)
		source.backlog.AskForProof()
	}
}

// invalidRecord makes a dead letter of a record, unless the fault may yet prove to be its topic's.
func (r *refusals) invalidRecord(record buffer.Run, m *message.Message, f *failure, detail string) {
	source := r.topics.sourceOf(record.Block)
	if m.Flags&message.DeadLetter == 0 && source.canAwaitProof(record.Block) {
		source.postpone(record)
		return
	}
	reason := stats.Invalid
	if f.code == kafkago.InvalidTimestamp {
		reason = stats.BadTimestamp
	}
	r.letters.add(record, m, reason, cmp.Or(detail, f.code.Title()))
}
