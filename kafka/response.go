package kafka

import (
	"slices"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/produce"

	"kafka_go/internal/stats"
)

// routineFailures is how often a leader change or a topic's creation may fail before it is worth a warning.
const routineFailures = 4

// failure is why one attempt at a batch did not succeed.
type failure struct {
	code      kafkago.Error // 0 if there was no answer
	problem   *Problem
	ambiguous bool // the batch may be in the log all the same
	records   []produce.ResponseError
}

// refusedBeforeAppend lists the errors after which a batch is surely not in the log.
// Any other may come after the append: NOT_LEADER does, when leadership moves during replication.
var refusedBeforeAppend = []kafkago.Error{
	kafkago.MessageSizeTooLarge, kafkago.RecordListTooLarge,
	kafkago.InvalidMessage, kafkago.InvalidRecord, kafkago.InvalidTimestamp,
	kafkago.OutOfOrderSequenceNumber, kafkago.InvalidProducerEpoch, kafkago.UnknownProducerId,
	kafkago.TopicAuthorizationFailed, kafkago.ClusterAuthorizationFailed, kafkago.InvalidTopic,
	kafkago.UnsupportedCompressionType, kafkago.UnsupportedForMessageFormat, kafkago.NotEnoughReplicas,
}

// answered applies the response to a link's oldest request. With acks=0 there is none.
func (w *Writer) answered(b *broker, l *link, response *produce.Response) {
	r := l.pending[0]
	l.pending, l.usedAt = slices.Delete(l.pending, 0, 1), w.now
	if response == nil {
		for _, e := range r.entries {
			w.batchDelivered(e.partition, e.batch)
		}
		return
	}
	if response.ThrottleTimeMs > 0 && l.conn.clientThrottles() {
		b.mutedUntil = w.now.Add(min(time.Duration(response.ThrottleTimeMs)*time.Millisecond, w.cfg.WriteTimeout))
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
			code: code, problem: explainCode(l.conn.address, p.topic.name, code, answer.ErrorMessage),
			ambiguous: !slices.Contains(refusedBeforeAppend, code), records: answer.RecordErrors,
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
		r.block.Deliver(int(r.first), int(r.count))
		if r.block.Accepted.After(t.suspects.provenTo) {
			t.suspects.provenTo = r.block.Accepted
		}
	}
	w.ledger.Add(stats.SentBytes, t.name, "", b.wireSize())
	if b.pieceOf != nil && len(b.runs) > 0 {
		w.ledger.Add(stats.Resized, t.name, "", 1)
	}
	at := slices.Index(p.batches, b)
	w.replace(p, at, at+1)
	p.inFlight--
	if p.failed {
		p.overtaken = true
		w.recover(p)
		return
	}
	p.confirmed, p.movedAt, p.backoff = true, w.now, backoff{}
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
	t.backoff, t.suspects.backoff = backoff{}, backoff{}
	w.rewind(t, &t.suspects.from)
}

func (w *Writer) batchFailed(p *partition, b *batch, f *failure) {
	b.failure, b.ambiguous = f, b.ambiguous || f.ambiguous
	p.inFlight--
	p.failed, p.confirmed = true, false
	w.recover(p)
}

// recover deals with a partition's failure once every batch in flight is answered. Only the
// first batch's error says what is wrong: those behind it failed because it did.
func (w *Writer) recover(p *partition) {
	if p.inFlight > 0 {
		return
	}
	f, t := p.batches[0].failure, p.topic
	p.failed, p.movedAt = false, w.now
	switch f.code {
	case kafkago.MessageSizeTooLarge, kafkago.RecordListTooLarge:
		w.refusedAsTooLarge(p)
	case kafkago.InvalidMessage, kafkago.InvalidRecord, kafkago.InvalidTimestamp:
		w.refusedAsInvalid(p, f)
	case kafkago.OutOfOrderSequenceNumber, kafkago.InvalidProducerEpoch, kafkago.UnknownProducerId, kafkago.ClusterAuthorizationFailed:
		p.unstamp()
		p.dropProducer()
		w.failPartition(p, f.problem)
	case kafkago.TopicAuthorizationFailed, kafkago.InvalidTopic, kafkago.UnsupportedCompressionType, kafkago.UnsupportedForMessageFormat:
		w.control.deniedUntil = time.Time{} // the fix may bring the right to a producer id with it
		if t.down {
			w.shed(p)
		} else {
			w.failTopic(t, f.problem, false)
		}
	default:
		w.failPartition(p, f.problem)
	}
}
