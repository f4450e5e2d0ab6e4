package kafka

import (
	"math"
	"slices"
	"time"

	"kafka_go/buffer"
	"kafka_go/kafka/diagnosis"
)

const (
	// A broker forgets a producer whose last batch is old, and then takes any sequence number as the first. A batch
	// could so overtake one that is refused. Batches are therefore pipelined only right after an acknowledgement,
	// and only if the acknowledged batch's own timestamp was recent.
	confirmationLifetime = time.Second
	oldestConfirmingTime = time.Hour
)

// partition is an ordered queue of batches. Those in flight come first, then the other stamped ones.
type partition struct {
	topic       *topic
	number      int32
	leader      *broker // nil if it has none
	leaderEpoch int32
	// doubtsLeader is set while its last failure is one that a stale leader would explain.
	doubtsLeader bool

	batches  []*batch
	inFlight int
	link     *link // that those in flight are on
	failed   bool  // one of them has failed; nothing more is sent until all are answered
	busy     bool  // it is in Writer.busy
	movedAt  time.Time

	producer       *producer // nil until the first batch, and when a new one is needed
	spent          *producer // the last one, which must not start again from sequence 0
	sequence       int32
	confirmedUntil time.Time // until when batches may be pipelined
	overtaken      bool      // a batch succeeded behind one that failed

	parked   bool
	resumeAt buffer.Position
	backoff

	placedBytes int64
}

func (w *Writer) markBusy(p *partition) {
	if !p.busy {
		p.busy, p.movedAt, w.busy = true, w.now, append(w.busy, p)
	}
}

// replace swaps batches [from, to) for others. The caller settles or puts back the old ones' records.
func (w *Writer) replace(p *partition, from, to int, others ...*batch) {
	for _, b := range p.batches[from:to] {
		b.recycle()
	}
	p.batches = slices.Replace(p.batches, from, to, others...)
	w.markBusy(p)
}

// putBack returns the records of the batches from index from on to the backlog.
func (w *Writer) putBack(p *partition, from int) {
	from = max(from, p.inFlight)
	for _, b := range p.batches[from:] {
		for _, r := range b.runs {
			r.block.PutBack(int(r.first), int(r.count))
			w.rewindTo(w.sourceOf(r.block), r.block.Position)
		}
	}
	w.replace(p, from, len(p.batches))
}

// sourceOf returns the topic whose backlog has the block. Only a diverted record is sent to another.
func (w *Writer) sourceOf(block *buffer.Block) *topic { return w.topics[block.Topic] }

// committed returns how many batches the partition must see through: the stamped ones,
// and the other pieces of a record that it has begun to send.
func (p *partition) committed() int {
	n := 0
	for n < len(p.batches) && (p.batches[n].stamped || p.batches[n].pieceOf != nil && p.batches[n].pieceOf.started) {
		n++
	}
	return n
}

func (p *partition) ambiguous() bool {
	return slices.ContainsFunc(p.batches, func(b *batch) bool { return b.ambiguous })
}

// shed puts back every batch that is surely not in the log.
func (w *Writer) shed(p *partition) {
	if p.inFlight == 0 && !p.ambiguous() {
		p.unstamp()
	}
	w.putBack(p, p.committed())
}

// unstamp frees the batches to be changed. None may be in flight. Their sequence numbers are
// used again if the broker surely took none of them; otherwise the partition changes producer.
func (p *partition) unstamp() {
	if len(p.batches) == 0 || !p.batches[0].stamped {
		return
	}
	if first := slices.IndexFunc(p.batches, (*batch).numbered); first >= 0 {
		p.sequence = p.batches[first].sequence
	}
	if p.overtaken || p.ambiguous() {
		p.dropProducer()
	}
	for _, b := range p.batches {
		b.stamped, b.ambiguous = false, false
	}
}

func (p *partition) dropProducer() {
	if p.producer != nil {
		p.spent = p.producer
	}
	p.producer, p.overtaken = nil, false
}

// stamp numbers the partition's next batch, and reports whether it could.
func (w *Writer) stamp(p *partition, b *batch) bool {
	if p.topic.limits.noIdempotence {
		b.stamp(anonymous, noSequence, w.now)
		return true
	}
	if p.producer == nil {
		if p.inFlight > 0 {
			return false
		}
		var ready bool
		if p.producer, ready = w.producerAfter(p.spent); !ready {
			return false
		}
		p.sequence, p.confirmedUntil = 0, time.Time{}
	}
	if p.producer == nil {
		b.stamp(anonymous, noSequence, w.now)
		return true
	}
	b.stamp(*p.producer, p.sequence, w.now)
	p.sequence = (p.sequence + int32(b.count)) & math.MaxInt32
	return true
}

// oldest returns the position of the first queued record that is not a diverted one, or Nowhere.
func (p *partition) oldest() buffer.Position {
	for _, b := range p.batches {
		for _, r := range b.runs {
			if r.block.Topic == p.topic.name {
				return r.block.Position
			}
		}
	}
	return buffer.Nowhere
}

func (p *partition) holdsUpRecords() bool { return len(p.batches) > 0 || p.resumeAt != buffer.Nowhere }

// mayPipeline reports whether a batch may be sent behind those in flight.
func (p *partition) mayPipeline(now time.Time) bool {
	idempotent := p.producer != nil && !p.topic.limits.noIdempotence && p.batches[0].numbered()
	return idempotent && now.Before(p.confirmedUntil) && p.link == p.leader.link && p.inFlight < p.link.conn.BatchesRemembered()
}

// park stops a partition from taking records. Those with no key go elsewhere; the others wait in the backlog.
func (w *Writer) park(p *partition) {
	if !p.parked {
		p.parked = true
		p.topic.parked++
	}
	w.putBack(p, p.committed())
}

func (w *Writer) resume(p *partition) {
	if !p.parked {
		return
	}
	t := p.topic
	p.parked, p.movedAt, t.openedAt = false, w.now, w.now
	t.parked--
	if t.current != nil {
		p.placedBytes = t.current.placedBytes // or least_bytes would flood it
	}
	w.rewind(t, &p.resumeAt)
	w.rewind(t, &t.resumeAt)
	w.activate(t)
	w.again()
}

// failPartition parks a partition until its backoff has passed and its leader answers.
func (w *Writer) failPartition(p *partition, problem *diagnosis.Problem) {
	t := p.topic
	holdsUpRecords := p.holdsUpRecords()
	p.confirmedUntil, p.doubtsLeader = time.Time{}, problem.Cause.SuggestsStaleMetadata()
	w.park(p)
	w.backOff(&p.backoff)
	t.wantsMetadata = true
	if holdsUpRecords || !t.open() && !t.backlog.Empty() {
		t.reported = t.reported || p.failures > routineFailures
		w.report(t, problem)
	}
	if w.countAttempt(t, &p.backoff) {
		w.giveUp(t, p.exhausted, p)
	}
}
