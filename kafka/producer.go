package kafka

import (
	"slices"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/initproducerid"

	"kafka_go/kafka/diagnosis"
)

// producerRecheck is how long the writer goes without idempotence before asking for it again.
const producerRecheck = time.Minute

// producer is an identity for idempotent writes.
type producer struct {
	id    int64
	epoch int16
}

var anonymous = producer{-1, -1}

// noSequence is the sequence number of an anonymous batch.
const noSequence = -1

// producers hands out producer ids to partitions.
type producers struct {
	newest      *producer
	wanted      bool
	deniedUntil time.Time
	backoff
}

// retire keeps a producer from being given to any more partitions.
func (ids *producers) retire(p *producer) {
	if ids.newest == p {
		ids.newest = nil
	}
}

// producerAfter returns a producer that is newer than spent, or nil to send without one.
// Other partitions keep theirs, so none waits for this one.
func (w *Writer) producerAfter(spent *producer) (_ *producer, ready bool) {
	ids := &w.producers
	ids.retire(spent)
	if ids.newest != nil || !w.cfg.Idempotent || w.now.Before(ids.deniedUntil) {
		return ids.newest, true
	}
	ids.wanted = true
	return nil, false
}

func (w *Writer) producerAssigned(response *initproducerid.Response, from string, problem *diagnosis.Problem) {
	ids := &w.producers
	ids.wanted = false
	answered := problem == nil
	if answered && response.ErrorCode == 0 {
		ids.newest, ids.backoff = &producer{response.ProducerID, response.ProducerEpoch}, backoff{}
		return
	}
	if answered {
		problem = diagnosis.ExplainCode(from, "", kafkago.Error(response.ErrorCode), "")
		w.moveOn(from)
	}
	switch problem.Cause {
	case diagnosis.CauseAuthorization, diagnosis.CauseTooOld, diagnosis.CauseMessageFormat:
		ids.deniedUntil = w.now.Add(producerRecheck)
		w.log.Warnf("sending without idempotence, so a lost ack can duplicate records. %v", problem)
		return
	}
	w.backOff(&ids.backoff)
	if answered && ids.failures <= routineFailures {
		return // A broker that has just started answers so, and the next may do better.
	}
	for _, p := range slices.Clone(w.busy) {
		if p.producer == nil && p.inFlight == 0 && len(p.batches) > 0 {
			w.failPartition(p, problem)
		}
	}
}
