package kafka

import (
	"cmp"
	"slices"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/produce"

	"kafka_go/internal/stats"
	"kafka_go/kafka/diagnosis"
)

// failure is why one attempt at a batch did not succeed.
type failure struct {
	code    kafkago.Error // It is 0 if there was no answer.
	problem *diagnosis.Problem
	remedy  diagnosis.Remedy
	records []produce.ResponseError
}

// responses applies the outcome of each produce request to its batches.
type responses struct {
	*shared
	topics    *topicSet
	producers *producers
	refusals  *refusals
}

// answered applies a broker's response. With required_acks 0 it is nil, and to have written is success.
func (r *responses) answered(sent *request, response *produce.Response, from string) {
	if response == nil {
		for _, e := range sent.entries {
			r.batchDelivered(e.partition, e.batch)
		}
		return
	}
	answers := answersOf(response, len(sent.entries))
	for _, e := range sent.entries {
		p := e.partition
		answer := cmp.Or(answers[partitionName{p.topic.name, p.number}], &missingAnswer)
		code := kafkago.Error(answer.ErrorCode)
		if code == 0 || code == kafkago.DuplicateSequenceNumber {
			r.batchDelivered(p, e.batch)
			continue
		}
		r.batchFailed(p, e.batch, &failure{
			code: code, problem: diagnosis.ExplainCode(from, p.topic.name, code, answer.ErrorMessage),
			remedy: diagnosis.RemedyFor(code), records: answer.RecordErrors,
		})
	}
}

// unanswered fails a request whose connection ended. Its batches may be in the log.
func (r *responses) unanswered(sent *request, problem *diagnosis.Problem) {
	lost := &failure{problem: problem, remedy: diagnosis.ResendUnchanged}
	for _, e := range sent.entries {
		r.batchFailed(e.partition, e.batch, lost)
	}
}

var missingAnswer = produce.ResponsePartition{
	ErrorCode: int16(kafkago.Unknown), ErrorMessage: "the response left this partition out",
}

type partitionName struct {
	topic  string
	number int32
}

func answersOf(response *produce.Response, n int) map[partitionName]*produce.ResponsePartition {
	answers := make(map[partitionName]*produce.ResponsePartition, n)
	for _, t := range response.Topics {
		for i := range t.Partitions {
			answers[partitionName{t.Topic, t.Partitions[i].Partition}] = &t.Partitions[i]
		}
	}
	return answers
}

func (r *responses) batchDelivered(p *partition, b *batch) {
	t := p.topic
	r.settle(t, b)
	t.outage = topicOutage{ackedAt: r.clock.now}
	at := slices.Index(p.batches, b)
	p.replace(at, at+1)
	p.inFlight--
	if p.state.draining() {
		p.overtaken = true
		r.remedyIfDrained(p)
		return
	}
	p.progressAt, p.backoff, p.doubtsLeader = r.clock.now, backoff{}, false
	p.allowPipelining(b)
	p.resume()
	t.tookRecords()
}

// settle ends the way of the records in a batch that t has acknowledged.
func (r *responses) settle(t *topic, b *batch) {
	for _, records := range b.runs {
		source := t
		if records.Block.Topic == t.name {
			records.Deliver()
		} else {
			source = r.topics.sourceOf(records.Block)
			source.settleDiverted(records.Run)
		}
		source.refused.provenTo = max(source.refused.provenTo, records.Block.Position+1)
	}
	r.ledger.Add(stats.SentBytes, t.name, "", b.WireSize())
	if isLastPiece := b.pieceOf != nil && len(b.runs) > 0; isLastPiece {
		r.ledger.Add(stats.Resized, t.name, "", 1)
		if b.pieceOf.refused {
			t.limits.piece = b.pieceOf.limit
		}
	}
	if t.limits.noIdempotence && !b.idempotent() {
		r.log.Warnf("topic %s has an old message format, so it is sent without idempotence, and a lost ack can "+
			"duplicate records. Raise its message.format.version to 0.11 or later", t.name)
	}
}

func (r *responses) batchFailed(p *partition, b *batch, f *failure) {
	b.failure, b.ambiguous = f, b.ambiguous || f.remedy == diagnosis.ResendUnchanged
	p.inFlight--
	p.pipelineUntil = time.Time{}
	onFailure.apply(&p.state)
	r.remedyIfDrained(p)
}

// remedyIfDrained deals with a partition's failure once every batch in flight is answered. Only the
// first batch's error says what is wrong: those behind it failed because it did.
func (r *responses) remedyIfDrained(p *partition) {
	if p.inFlight > 0 {
		return
	}
	first, limits := p.batches[0], &p.topic.limits
	f := first.failure
	onDrained.apply(&p.state)
	p.progressAt = r.clock.now
	p.topic.outage.noteFailure(f.problem, r.clock.now)
	switch {
	case f.code == kafkago.InvalidTimestamp && first.HasSendingTime():
		p.fail(wrongClock(f.problem)) // No record is at fault, and the next try has a new time.
	case f.remedy == diagnosis.SendSmaller:
		r.refusals.tooLarge(p)
	case f.remedy == diagnosis.FindBadRecords:
		r.refusals.invalid(p, f)
	case f.remedy == diagnosis.ChangeProducer:
		p.releaseSequences()
		p.dropProducer()
		p.fail(f.problem)
	case f.remedy == diagnosis.TryWithoutIdempotence && first.idempotent() && !r.cfg.NeedsIdempotence:
		p.releaseSequences()
		limits.noIdempotence, limits.learntAt = true, r.clock.now
	case f.remedy == diagnosis.TryWithoutIdempotence:
		limits.noIdempotence = false // Going without it did not help.
		r.refusedByTopic(p, f)
	case f.remedy == diagnosis.WaitForTopic:
		r.refusedByTopic(p, f)
	default:
		p.fail(f.problem)
	}
}

func (r *responses) refusedByTopic(p *partition, f *failure) {
	r.producers.deniedUntil = time.Time{} // The fix may bring the right to a producer id with it.
	if p.topic.state.down() {
		p.putBackUnwritten()
	} else {
		p.topic.fail(f.problem)
	}
}

// wrongClock amends the refusal of a timestamp that the writer itself gave.
func wrongClock(refusal *diagnosis.Problem) *diagnosis.Problem {
	problem := *refusal
	problem.Cause, problem.What = diagnosis.CauseClock, "it refuses the time of sending as too old or too new"
	problem.Fix = "A pause of the broker causes that once. If it lasts, check this host's clock and the broker's, " +
		"or widen the topic's message.timestamp limits."
	return &problem
}
