package kafka

import (
	"slices"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/initproducerid"

	"kafka_go/kafka/diagnosis"
	"kafka_go/kafka/recordbatch"
)

// producerRecheck is how long the writer goes without idempotence before asking for it again.
const producerRecheck = time.Minute

// producers gets producer ids from a cluster, and hands them out to partitions.
type producers struct {
	cluster     *cluster
	newest      *recordbatch.Producer // It is nil if there is none that a partition may start on.
	wanted      bool                  // Some partition waits for a new one.
	deniedUntil time.Time             // Batches go without one until then.
	backoff
}

// retire keeps a producer from being given to any more partitions.
func (ids *producers) retire(p *recordbatch.Producer) {
	if ids.newest == p {
		ids.newest = nil
	}
}

// after returns a producer that is newer than last, or nil to send without one. If there is none yet, it has one
// asked for. Other partitions keep theirs, so none waits for this one.
func (ids *producers) after(last *recordbatch.Producer) (_ *recordbatch.Producer, ready bool) {
	c := ids.cluster
	ids.retire(last)
	if ids.newest != nil || !c.cfg.Idempotent || c.clock.now.Before(ids.deniedUntil) {
		return ids.newest, true
	}
	ids.wanted = true
	return nil, false
}

func (ids *producers) request() {
	ask(&ids.cluster.control, &initproducerid.Request{ProducerID: -1, ProducerEpoch: -1}, ids.applyResponse)
}

func (ids *producers) applyResponse(response *initproducerid.Response, from string, problem *diagnosis.Problem) {
	c := ids.cluster
	ids.wanted = false
	answered := problem == nil
	if answered && response.ErrorCode == 0 {
		ids.newest = &recordbatch.Producer{ID: response.ProducerID, Epoch: response.ProducerEpoch}
		ids.backoff = backoff{}
		return
	}
	if answered {
		problem = diagnosis.ExplainCode(from, "", kafkago.Error(response.ErrorCode), "")
		c.control.askAnotherThan(from)
	}
	switch problem.Cause {
	case diagnosis.CauseAuthorization, diagnosis.CauseTooOld, diagnosis.CauseMessageFormat:
		ids.deniedUntil = c.clock.now.Add(producerRecheck)
		c.log.Warnf("sending without idempotence, so a lost ack can duplicate records. %v", problem)
		return
	}
	ids.backOff(c.shared)
	if answered && ids.failures <= routineFailures {
		return // A broker that has just started answers so, and the next may do better.
	}
	for _, p := range slices.Clone(c.topics.busy) {
		if p.producer == nil && p.inFlight == 0 && len(p.batches) > 0 {
			p.fail(problem)
		}
	}
}
