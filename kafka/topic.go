package kafka

import (
	"slices"
	"time"

	"kafka_go/buffer"
	"kafka_go/internal/message"
	"kafka_go/internal/stats"
	"kafka_go/kafka/diagnosis"
	"kafka_go/kafka/recordbatch"
)

// topic is the writer's state for one backlog. divert.go has what it does while it is missing or denied,
// and proof.go what it does while it refuses every record.
type topic struct {
	*shared
	set     *topicSet
	name    string
	backlog *buffer.Backlog

	state   topicState
	reading readState
	backoff
	listedActive bool // It is in topicSet.active.
	warned       bool // A problem was logged, so its end will be.
	usedAt       time.Time
	openedAt     time.Time // The topic, or one of its partitions, last began to take records then.

	partitions  []*partition // There are none until the first metadata.
	pausedCount int          // This many of them are paused.
	chooser     partitionChooser
	limits      topicLimits

	wantsMetadata bool
	mayCreate     bool      // The last metadata request allowed the broker to create it.
	describedAt   time.Time // The metadata in use was asked for then.
	// The backlog ended at askedTo when the last metadata request was sent, and at describedTo for the metadata in use.
	askedTo, describedTo buffer.Position

	untilOpen     buffer.Bookmark // These records wait for a partition to resume, or for the topic to come up.
	untilMetadata buffer.Bookmark // These name a partition that the last metadata lacked.
	exhaustedTo   buffer.Position // Records before it that cannot be placed have used up max_attempts.

	pace          topicPace
	outage        topicOutage
	refused       refusedRecords
	absence       absence
	absenceReason stats.Reason // It outlasts the absence, for diverted records that are still in flight.
}

// returnTo has the records at a bookmark read again, if there are any.
func (t *topic) returnTo(mark *buffer.Bookmark) {
	if mark.IsSet() {
		t.reader.ReturnTo(t.backlog, mark)
		t.rewound()
	}
}

// rewound has the backlog read again in the next pass.
func (t *topic) rewound() {
	t.pace.unread = 0
	onBlocksToRead.apply(&t.reading)
	t.set.markActive(t)
	t.clock.wakeNow()
}

// open reports whether records can be placed on some partition.
func (t *topic) open() bool { return !t.state.down() && t.pausedCount < len(t.partitions) }

// sending reports whether some partition that is not paused has batches.
func (t *topic) sending() bool {
	return slices.ContainsFunc(t.partitions, func(p *partition) bool { return !p.state.paused() && len(p.batches) > 0 })
}

func (t *topic) hasBatches() bool {
	return slices.ContainsFunc(t.partitions, func(p *partition) bool { return len(p.batches) > 0 })
}

// takesMore reports whether to place another block. After a failure, one is enough to find out whether the topic works.
func (t *topic) takesMore() bool { return t.open() && (t.failures == 0 || !t.sending()) }

// holdsUpRecords reports whether some records wait for a paused partition.
func (t *topic) holdsUpRecords() bool {
	return t.pausedCount > 0 &&
		slices.ContainsFunc(t.partitions, func(p *partition) bool { return p.state.paused() && p.holdsUpRecords() })
}

// batchLimit returns the size that a batch of several records is kept within, before compression.
func (t *topic) batchLimit() int { return min(t.cfg.BatchBytes, t.limits.batch) }

// fits reports whether a batch has room for one more message.
func (t *topic) fits(b *batch, m *message.Message) bool {
	return b.Count() < t.cfg.BatchRecords && b.Size()+m.Size()+recordbatch.RecordOverhead <= t.batchLimit()
}

// goDown stops the topic until a backoff has passed and metadata says that it may be tried again.
func (t *topic) goDown(problem *diagnosis.Problem) {
	t.outage.noteFailure(problem, t.clock.now)
	onTopicFailure.apply(&t.state)
	t.wantsMetadata = true
	t.backOff(t.shared)
	for _, p := range t.partitions {
		p.putBackUnwritten()
	}
}

// failQuietly is for a failure that is expected to pass in a moment.
func (t *topic) failQuietly(problem *diagnosis.Problem) {
	t.goDown(problem)
	t.log.Debugf("%v", problem)
}

// fail takes the topic down, and reports why.
func (t *topic) fail(problem *diagnosis.Problem) {
	t.goDown(problem)
	diverting := t.noteAbsence(problem.Cause)
	if diverting {
		t.log.Warnf("%v Its records go to %s meanwhile.", problem, t.cfg.FallbackTopic)
		return
	}
	t.warned = t.warned || t.failures > routineFailures
	t.report(problem)
	usedUp := t.countAttempt(t)
	if usedUp {
		t.expire(t.exhausted, t.partitions...)
	}
}

// report stalls the topic and says why.
func (t *topic) report(problem *diagnosis.Problem) {
	t.outage.noteFailure(problem, t.clock.now)
	onProblem.apply(&t.state)
	t.backlog.Stall(stats.Reason(problem.Cause))
	t.ledger.Add(stats.Errors, "", stats.Reason(problem.Cause), 1)
	if problem.Cause == diagnosis.CauseLeaderChange && !t.warned {
		t.log.Debugf("%v", problem)
		return
	}
	t.warned = true
	t.log.Warnf("%v Records are kept, and will be retried.", problem)
}

// endStall says that the reported problem holds no records up any more.
func (t *topic) endStall() {
	onProblemOver.apply(&t.state)
	t.backlog.ClearCause()
}

// tookRecords notes an acknowledgement, which ends the topic's own failures.
func (t *topic) tookRecords() {
	if t.state.down() {
		return
	}
	if t.warned && t.pausedCount == 0 {
		t.warned = false
		t.log.Infof("topic %s is taking records again", t.name)
	}
	if t.state.stalled() && !t.holdsUpRecords() {
		t.endStall()
	}
	t.backoff, t.absence = backoff{}, absence{}
	t.refused.backoff, t.refused.refusingSince = backoff{}, time.Time{}
	t.returnTo(&t.refused.from)
}

// expire has the backlog read again, so that records before cutoff that still cannot be placed become dead letters.
func (t *topic) expire(cutoff buffer.Position, partitions ...*partition) {
	t.exhaustedTo = max(t.exhaustedTo, cutoff)
	for _, p := range partitions {
		if p.inFlight == 0 && p.oldest() < cutoff {
			p.releaseSequences()
			p.putBack(0)
		}
		t.returnTo(&p.untilResumed)
	}
	t.returnTo(&t.untilOpen)
	onAttemptsUsedUp.apply(&t.reading)
	t.set.markActive(t)
}

// resize gives the topic this many partitions. It loses some only if it was deleted and made again.
func (t *topic) resize(count int, ids *producers) {
	for number := len(t.partitions); number < count; number++ {
		t.partitions = append(t.partitions, &partition{topic: t, number: int32(number)})
		t.chooser.numbers = append(t.chooser.numbers, number)
	}
	for _, p := range t.partitions[count:] {
		p.putBack(0)
		p.resume()
		t.chooser.current = nil
		// The broker remembers the sequence numbers that are forgotten here.
		ids.retire(p.producer)
		ids.retire(p.lastProducer)
	}
	t.partitions, t.chooser.numbers = t.partitions[:count], t.chooser.numbers[:count]
}
