package kafka

import (
	"fmt"

	kafkago "github.com/segmentio/kafka-go"

	"kafka_go/internal/stats"
	"kafka_go/kafka/diagnosis"
	"kafka_go/kafka/recordbatch"
)

const (
	// maxRequestBytes is under the 1,046,528 at which Event Hubs closes the connection.
	// A single batch that is larger goes alone.
	maxRequestBytes = 1_040_000
	// entryOverhead is the most that a request spends on one batch, beside the topic's name.
	entryOverhead = 10
)

// sender gathers the batches that are ready into produce requests.
type sender struct {
	*shared
	topics     *topicSet
	cluster    *cluster
	compressor *recordbatch.Compressor
}

// send starts every request that can be started. While the window is full, no batch lingers.
func (s *sender) send(windowFull bool) {
	for _, b := range s.cluster.brokers {
		b.enforceTimeout()
	}
	mayLinger := !windowFull && !s.clock.closing()
	for more := !s.clock.closing() || !s.clock.reached(s.clock.sendUntil); more; {
		more = false
		s.topics.turn++
		for i, n := 0, len(s.topics.busy); i < n; i++ {
			more = s.offer(s.topics.busy[(s.topics.turn+i)%n], mayLinger) || more
		}
		for _, b := range s.cluster.brokers {
			b.dispatch()
		}
		more = s.pacer.beginRound(more) || more
	}
	s.pacer.endPass()
	s.topics.pruneBusy()
}

// offer adds the partition's next batch to its leader's request, and reports whether it did.
// A paused partition that has no batch to try resumes instead, once its leader is connected.
func (s *sender) offer(p *partition, mayLinger bool) (added bool) {
	hasBatch := p.inFlight < len(p.batches)
	mayResume := p.state.paused() && len(p.batches) == 0
	if !hasBatch && !mayResume || p.state.draining() || p.topic.state.down() {
		return false
	}
	switch {
	case !s.clock.reached(p.retryAt):
		s.clock.wakeBy(p.retryAt)
		return false
	case p.leader == nil:
		if p.inFlight == 0 {
			p.fail(leaderless(p))
			s.clock.wakeBy(p.retryAt)
		}
		return false
	case p.inFlight > 0 && !p.mayPipeline():
		return false
	case hasBatch && mayLinger && s.lingers(p.batches[p.inFlight]):
		s.clock.wakeBy(p.batches[p.inFlight].sendAt)
		return false
	}
	ready := p.leader.getReady()
	if ready && mayResume {
		p.resume()
	}
	return ready && hasBatch && s.pacer.admits(p) && s.addToRequest(p)
}

func (s *sender) lingers(b *batch) bool {
	return !b.full && b.Count() < s.cfg.BatchRecords && !s.clock.reached(b.sendAt)
}

func (s *sender) addToRequest(p *partition) (added bool) {
	b, leader := s.closeNextBatch(p), p.leader
	size := b.WireSize() + len(p.topic.name) + entryOverhead
	if r := leader.next; r != nil && r.size+size > maxRequestBytes {
		leader.dispatch()
		ready := leader.getReady()
		if !ready {
			return false
		}
	}
	if b.sequenced {
		s.ledger.Add(stats.Retries, p.topic.name, "", 1)
		b.RenewTime(s.clock.now)
	} else {
		p.assignSequence(b, &s.cluster.producers)
	}
	if !b.sequenced {
		return false
	}
	if leader.next == nil {
		leader.next = &request{}
		s.pacer.charge(p.topic, requestOverhead+len(s.cfg.ClientID))
	}
	s.pacer.charge(p.topic, size)
	r := leader.next
	r.entries, r.size = append(r.entries, entry{p, b}), r.size+size
	p.inFlight, p.link = p.inFlight+1, leader.link
	return true
}

// closeNextBatch finishes the partition's next batch, first splitting it to what the topic is known to take.
func (s *sender) closeNextBatch(p *partition) *batch {
	b := p.batches[p.inFlight]
	if !b.sequenced && b.Count() > 1 && b.Size() > p.topic.limits.batch {
		p.split(p.inFlight, b.Count(), nil)
		b = p.batches[p.inFlight]
	}
	if !b.Closed() {
		b.Close(s.compressor)
		b.full = true
	}
	return b
}

func leaderless(p *partition) *diagnosis.Problem {
	problem := diagnosis.ExplainCode("", p.topic.name, kafkago.LeaderNotAvailable, "")
	problem.What = fmt.Sprintf("partition %d has no leader", p.number)
	return problem
}
