package kafka

import (
	"math"
	"slices"
	"time"

	"kafka_go/kafka/recordbatch"
)

const (
	// A broker forgets a producer whose last batch is old, and then takes any sequence number as the first. A batch
	// could so overtake one that is refused. Batches are therefore pipelined only right after an acknowledgement,
	// and only if the acknowledged batch's own timestamp was recent.
	pipelineAfterAck = time.Second
	oldestRecentTime = time.Hour
)

// allowPipelining notes that a batch was acknowledged, with none failing before it.
func (p *partition) allowPipelining(acknowledged *batch) {
	// The batches that overtook are no longer in flight, but count among the few that the broker remembers. New ones
	// could push an overtaken batch out of its memory, so those that remain go one at a time.
	p.overtaken = p.overtaken && len(p.batches) > 0 && p.batches[0].sequenced
	if p.overtaken {
		return
	}
	now := p.topic.clock.now
	if acknowledged.HasSendingTime() || now.Sub(acknowledged.MaxTime()) < oldestRecentTime {
		p.pipelineUntil = now.Add(pipelineAfterAck)
	}
}

// mayPipeline reports whether a batch may be sent behind those in flight.
func (p *partition) mayPipeline() bool {
	idempotent := p.producer != nil && !p.topic.limits.noIdempotence && p.batches[0].idempotent()
	return idempotent && p.topic.clock.now.Before(p.pipelineUntil) &&
		p.link == p.leader.link && p.inFlight < p.link.conn.BatchesRemembered()
}

// assignSequence gives the next batch its producer and sequence number. It does nothing while it has to wait
// for a producer id, or for the batches that were sent without one.
func (p *partition) assignSequence(b *batch, ids *producers) {
	now, refusesIdempotence := p.topic.clock.now, p.topic.limits.noIdempotence
	if p.producer == nil && !refusesIdempotence {
		if p.inFlight > 0 {
			return
		}
		producer, ready := ids.after(p.lastProducer)
		if !ready {
			return
		}
		p.producer, p.sequence, p.pipelineUntil = producer, 0, time.Time{}
	}
	if p.producer == nil || refusesIdempotence {
		b.setSequence(recordbatch.NoProducer, recordbatch.NoSequence, now)
		return
	}
	b.setSequence(*p.producer, p.sequence, now)
	p.sequence = (p.sequence + int32(b.Count())) & math.MaxInt32
}

// releaseSequences frees the batches to be changed. None may be in flight. Their sequence numbers are
// used again if the broker surely took none of them; otherwise the partition changes producer.
func (p *partition) releaseSequences() {
	if len(p.batches) == 0 || !p.batches[0].sequenced {
		return
	}
	if first := slices.IndexFunc(p.batches, (*batch).idempotent); first >= 0 {
		p.sequence = p.batches[first].sequence
	}
	if p.overtaken || p.ambiguous() {
		p.dropProducer()
	}
	for _, b := range p.batches {
		b.sequenced, b.ambiguous = false, false
	}
}

func (p *partition) dropProducer() {
	if p.producer != nil {
		p.lastProducer = p.producer
	}
	p.producer, p.overtaken = nil, false
}
