package kafka

import (
	"slices"

	"kafka_go/internal/stats"
	"kafka_go/kafka/transport"
)

const (
	// maxRequestBytes is under the 1,046,528 at which Event Hubs closes the connection.
	// A single batch that is larger goes alone.
	maxRequestBytes = 1_040_000
	// entryOverhead is the most that a request spends on one batch, beside the topic's name.
	entryOverhead = 10
)

// request is one produce request: at most one batch for each partition.
type request struct {
	entries []entry
	size    int
	sent    transport.Correlation
}

type entry struct {
	partition *partition
	batch     *batch
}

// send starts every request that can be started.
func (w *Writer) send() {
	for _, b := range w.brokers {
		w.watchLink(b)
	}
	for more := !w.closing() || !w.due(w.lastCall); more; {
		more = false
		w.turn++
		for i, n := 0, len(w.busy); i < n; i++ {
			more = w.offer(w.busy[(w.turn+i)%n]) || more
		}
		for _, b := range w.brokers {
			w.dispatch(b)
		}
	}
	w.busy = slices.DeleteFunc(w.busy, func(p *partition) bool {
		p.busy = p.parked || len(p.batches) > 0
		return !p.busy
	})
}

// offer adds the partition's next batch to its leader's request, and reports whether it did.
func (w *Writer) offer(p *partition) bool {
	idle := p.inFlight == len(p.batches)
	if idle && (!p.parked || p.inFlight > 0) || p.failed || p.topic.down || !w.due(p.retryAt) {
		return false
	}
	if p.leader == nil {
		if p.inFlight == 0 {
			w.failPartition(p, leaderless(p))
			w.due(p.retryAt)
		}
		return false
	}
	if !idle && !w.ready(p) || !w.connected(p.leader) {
		return false
	}
	if idle {
		w.resume(p)
		return false
	}
	b := w.prepare(p)
	size := b.WireSize() + len(p.topic.name) + entryOverhead
	if r := p.leader.next; r != nil && r.size+size > maxRequestBytes {
		if w.dispatch(p.leader); !w.connected(p.leader) {
			return false
		}
	}
	if b.stamped {
		w.ledger.Add(stats.Retries, p.topic.name, "", 1)
		b.renewTime(w.now)
	} else if !w.stamp(p, b) {
		return false
	}
	if p.leader.next == nil {
		p.leader.next = &request{}
	}
	r := p.leader.next
	r.entries, r.size = append(r.entries, entry{p, b}), r.size+size
	p.inFlight, p.link = p.inFlight+1, p.leader.link
	return true
}

// ready reports whether the partition may send its next batch, and that has lingered enough.
func (w *Writer) ready(p *partition) bool {
	if p.inFlight > 0 && !p.mayPipeline(w.now) {
		return false
	}
	b := p.batches[p.inFlight]
	return b.full || b.count >= w.cfg.BatchRecords || w.windowFull || w.closing() || w.due(b.sendAt)
}

// prepare seals the partition's next batch, first cutting it to what the topic is known to take.
func (w *Writer) prepare(p *partition) *batch {
	b := p.batches[p.inFlight]
	if !b.stamped && b.count > 1 && b.size() > p.topic.limits.batch {
		w.recut(p, p.inFlight, b.count, nil)
		b = p.batches[p.inFlight]
	}
	if b.wire == nil {
		b.seal(w.cfg.Codec, w.compress, &w.scratch)
	}
	return b
}
