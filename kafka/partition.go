package kafka

import (
	"slices"
	"time"

	"kafka_go/buffer"
	"kafka_go/internal/message"
	"kafka_go/kafka/diagnosis"
	"kafka_go/kafka/recordbatch"
)

// partition is an ordered queue of batches. Those in flight come first, then the others that were sent before.
// sequence.go numbers the batches, and split.go takes them apart.
type partition struct {
	topic  *topic
	number int32

	state partitionState
	backoff
	listedBusy   bool            // It is in topicSet.busy.
	progressAt   time.Time       // It last became busy, or had an answer, then.
	untilResumed buffer.Bookmark // These records were left in the backlog while it was paused.

	leader       *broker // It is nil if there is none.
	leaderEpoch  int32
	doubtsLeader bool // Its last failure is one that a stale leader would explain.

	batches     []*batch
	inFlight    int
	link        *link // The batches in flight are on it.
	placedBytes int64

	producer      *recordbatch.Producer // It is nil until the first batch, and when a new one is needed.
	lastProducer  *recordbatch.Producer // It must not start again from sequence 0.
	sequence      int32
	pipelineUntil time.Time // Batches may be pipelined until then.
	overtaken     bool      // A batch succeeded behind one that is still to be resent.
}

// replace swaps batches [from, to) for others. The caller settles or puts back the old ones' records.
func (p *partition) replace(from, to int, others ...*batch) {
	for _, b := range p.batches[from:to] {
		b.Recycle()
	}
	p.batches = slices.Replace(p.batches, from, to, others...)
	p.topic.set.markBusy(p)
}

func (p *partition) enqueue(batches ...*batch) { p.replace(len(p.batches), len(p.batches), batches...) }

// openBatch returns the last batch if m may join it. Otherwise that batch is full from now on.
func (p *partition) openBatch(m *message.Message) *batch {
	if len(p.batches) == 0 {
		return nil
	}
	b := p.batches[len(p.batches)-1]
	b.full = b.full || !p.topic.fits(b, m) || b.HasSendingTime() != (m.Time == 0)
	if b.full {
		return nil
	}
	return b
}

// putBack returns the records of the batches from index from on to the backlog. Those in flight stay.
func (p *partition) putBack(from int) {
	from = max(from, p.inFlight)
	for _, b := range p.batches[from:] {
		for _, r := range b.runs {
			r.PutBack()
			p.topic.set.sourceOf(r.Block).rewound()
		}
	}
	p.replace(from, len(p.batches))
}

// putBackUnwritten puts back every batch that is surely not in the log.
func (p *partition) putBackUnwritten() {
	if p.inFlight == 0 && !p.ambiguous() {
		p.releaseSequences()
	}
	p.putBack(p.mustFinish())
}

// mustFinish returns how many batches the partition must see through: those that have their sequence numbers,
// and the other pieces of a record that it has begun to send.
func (p *partition) mustFinish() int {
	for n, b := range p.batches {
		if !b.sequenced && (b.pieceOf == nil || !b.pieceOf.started) {
			return n
		}
	}
	return len(p.batches)
}

// ambiguous reports whether some batch that was not acknowledged may be in the log.
func (p *partition) ambiguous() bool {
	return slices.ContainsFunc(p.batches, func(b *batch) bool { return b.ambiguous })
}

// oldest returns the position of the first queued record that is not a diverted one, or Nowhere.
func (p *partition) oldest() buffer.Position {
	for _, b := range p.batches {
		for _, r := range b.runs {
			if r.Block.Topic == p.topic.name {
				return r.Block.Position
			}
		}
	}
	return buffer.Nowhere
}

func (p *partition) holdsUpRecords() bool { return len(p.batches) > 0 || p.untilResumed.IsSet() }

// pause stops the partition from taking records, and puts back those that it need not keep.
func (p *partition) pause() {
	if !p.state.paused() {
		onPause.apply(&p.state)
		p.topic.pausedCount++
	}
	p.putBack(p.mustFinish())
}

// resume lets a paused partition take records again, starting with those that waited for it.
func (p *partition) resume() {
	if p.state != partitionPaused {
		return
	}
	t := p.topic
	onResume.apply(&p.state)
	t.pausedCount--
	p.progressAt, t.openedAt = t.clock.now, t.clock.now
	if current := t.chooser.current; current != nil {
		p.placedBytes = current.placedBytes // Otherwise least_bytes would flood it.
	}
	t.returnTo(&p.untilResumed)
	t.returnTo(&t.untilOpen)
	t.set.markActive(t)
	t.clock.wakeNow()
}

// fail pauses the partition until its backoff has passed and its leader answers.
func (p *partition) fail(problem *diagnosis.Problem) {
	t := p.topic
	holdsUpRecords := p.holdsUpRecords()
	p.pipelineUntil, p.doubtsLeader = time.Time{}, problem.Cause.SuggestsStaleMetadata()
	p.pause()
	p.backOff(t.shared)
	t.wantsMetadata = true
	if holdsUpRecords || !t.open() && !t.backlog.Empty() {
		t.warned = t.warned || p.failures > routineFailures
		t.report(problem)
	}
	usedUp := p.countAttempt(t)
	if usedUp {
		t.expire(p.exhausted, p)
	}
}

// setLeader applies metadata, and reports whether the partition now has a leader that is worth trying.
func (p *partition) setLeader(leader *broker, epoch int32) (promising bool) {
	// An older epoch is a stale view. If the newer one keeps failing too, the topic was made again.
	if epoch >= 0 && epoch < p.leaderEpoch && p.failures <= routineFailures {
		return false
	}
	moved := leader != nil && leader != p.leader
	if moved {
		p.retryAt = p.topic.clock.now // Its backoff was earned elsewhere.
	}
	p.leader, p.leaderEpoch = leader, epoch
	if leader == nil || leader.failures > 0 {
		p.pause()
		return false
	}
	return moved || !p.doubtsLeader
}
