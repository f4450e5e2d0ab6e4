package kafka

import (
	"fmt"
	"slices"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/produce"

	"kafka_go/internal/stats"
	"kafka_go/kafka/diagnosis"
)

// routineFailures is how often a leader change or a topic's creation may fail before it is worth a warning.
const routineFailures = 4

// failure is why one attempt at a batch did not succeed.
type failure struct {
	code    kafkago.Error // 0 if there was no answer
	problem *diagnosis.Problem
	remedy  diagnosis.Remedy
	records []produce.ResponseError
}

// answered applies the response to a link's oldest request. With acks=0 there is none.
func (w *Writer) answered(b *broker, l *link, response *produce.Response) {
	r := l.pending[0]
	l.pending, l.usedAt = slices.Delete(l.pending, 0, 1), w.now
	l.answerDue = w.now.Add(w.cfg.WriteTimeout)
	if response == nil {
		for _, e := range r.entries {
			w.batchDelivered(e.partition, e.batch)
		}
		return
	}
	if response.ThrottleTimeMs > 0 {
		w.throttled(b, l, time.Duration(response.ThrottleTimeMs)*time.Millisecond)
	}
	answers := answersOf(response, len(r.entries))
	for _, e := range r.entries {
		p := e.partition
		answer := answers[partitionName{p.topic.name, p.number}]
		if answer == nil {
			answer = &produce.ResponsePartition{ErrorCode: int16(kafkago.Unknown), ErrorMessage: "the response left this partition out"}
		}
		code := kafkago.Error(answer.ErrorCode)
		if code == 0 || code == kafkago.DuplicateSequenceNumber {
			w.batchDelivered(p, e.batch)
			continue
		}
		w.batchFailed(p, e.batch, &failure{
			code: code, problem: diagnosis.ExplainCode(l.conn.Address(), p.topic.name, code, answer.ErrorMessage),
			remedy: diagnosis.RemedyFor(code), records: answer.RecordErrors,
		})
	}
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

func (w *Writer) batchDelivered(p *partition, b *batch) {
	t := p.topic
	for _, r := range b.runs {
		source := t
		if r.block.Topic == t.name {
			r.block.Deliver(int(r.first), int(r.count))
		} else {
			source = w.sourceOf(r.block)
			w.divertedRunDelivered(source, r)
		}
		source.suspects.provenTo = max(source.suspects.provenTo, r.block.Position+1)
	}
	w.ledger.Add(stats.SentBytes, t.name, "", b.WireSize())
	if b.pieceOf != nil && len(b.runs) > 0 {
		w.shrunkDelivered(t, b.pieceOf)
	}
	if t.limits.noIdempotence && !b.numbered() {
		w.log.Warnf("topic %s has an old message format, so it is sent without idempotence, and a lost ack can "+
			"duplicate records. Raise its message.format.version to 0.11 or later", t.name)
	}
	confirms := b.hasSendingTime() || w.now.Sub(time.UnixMilli(b.maxTime)) < oldestConfirmingTime
	at := slices.Index(p.batches, b)
	w.replace(p, at, at+1)
	p.inFlight--
	if p.failed {
		p.overtaken = true
		w.recover(p)
		return
	}
	p.movedAt, p.backoff, p.doubtsLeader = w.now, backoff{}, false
	if confirms {
		p.confirmedUntil = w.now.Add(confirmationLifetime)
	}
	w.resume(p)
	w.topicWorks(t)
}

func (w *Writer) topicWorks(t *topic) {
	if t.down {
		return
	}
	if t.reported && t.parked == 0 {
		t.reported = false
		w.log.Infof("topic %s is taking records again", t.name)
	}
	if t.stalled && !t.holdsUpRecords() {
		t.stalled = false
		t.backlog.Recovered()
	}
	t.backoff, t.absence = backoff{}, absence{}
	t.suspects.backoff, t.suspects.refusingSince = backoff{}, time.Time{}
	w.rewind(t, &t.suspects.from)
}

func (w *Writer) batchFailed(p *partition, b *batch, f *failure) {
	b.failure, b.ambiguous = f, b.ambiguous || f.remedy == diagnosis.ResendUnchanged
	p.inFlight--
	p.failed, p.confirmedUntil = true, time.Time{}
	w.recover(p)
}

// recover deals with a partition's failure once every batch in flight is answered. Only the
// first batch's error says what is wrong: those behind it failed because it did.
func (w *Writer) recover(p *partition) {
	if p.inFlight > 0 {
		return
	}
	first := p.batches[0]
	f := first.failure
	p.failed, p.movedAt = false, w.now
	switch {
	case f.code == kafkago.InvalidTimestamp && first.hasSendingTime():
		w.failPartition(p, wrongClock(f.problem)) // No record is at fault, and the next try has a new time.
	case f.remedy == diagnosis.SendSmaller:
		w.refusedAsTooLarge(p)
	case f.remedy == diagnosis.FindBadRecords:
		w.refusedAsInvalid(p, f)
	case f.remedy == diagnosis.ChangeProducer:
		p.unstamp()
		p.dropProducer()
		w.failPartition(p, f.problem)
	case f.remedy == diagnosis.TryWithoutIdempotence && first.numbered() && !w.cfg.NeedsIdempotence:
		p.unstamp()
		p.topic.limits.noIdempotence, p.topic.limits.learntAt = true, w.now
	case f.remedy == diagnosis.TryWithoutIdempotence:
		p.topic.limits.noIdempotence = false // Going without it did not help.
		w.refusedByTopic(p, f)
	case f.remedy == diagnosis.WaitForTopic:
		w.refusedByTopic(p, f)
	default:
		w.failPartition(p, f.problem)
	}
}

func (w *Writer) refusedByTopic(p *partition, f *failure) {
	w.producers.deniedUntil = time.Time{} // The fix may bring the right to a producer id with it.
	if p.topic.down {
		w.shed(p)
	} else {
		w.failTopic(p.topic, f.problem, false)
	}
}

func leaderless(p *partition) *diagnosis.Problem {
	problem := diagnosis.ExplainCode("", p.topic.name, kafkago.LeaderNotAvailable, "")
	problem.What = fmt.Sprintf("partition %d has no leader", p.number)
	return problem
}

// wrongClock amends the refusal of a timestamp that the writer itself gave.
func wrongClock(refusal *diagnosis.Problem) *diagnosis.Problem {
	problem := *refusal
	problem.Cause, problem.What = diagnosis.CauseClock, "it refuses the time of sending as too old or too new"
	problem.Fix = "A pause of the broker causes that once. If it lasts, check this host's clock and the broker's, " +
		"or widen the topic's message.timestamp limits."
	return &problem
}
