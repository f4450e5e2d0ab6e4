package kafka

import (
	"slices"
	"time"

	"kafka_go/buffer"
	"kafka_go/internal/stats"
	"kafka_go/kafka/diagnosis"
)

// topic is the writer's state for one backlog.
type topic struct {
	name       string
	backlog    *buffer.Backlog
	partitions []*partition // empty until the first metadata
	numbers    []int        // 0, 1, 2…, as kafka-go's balancers want them
	parked     int          // how many partitions are

	active bool // it is in Writer.active
	unread bool // the backlog may have blocks past its cursor
	usedAt time.Time

	// A topic is down from a failure that affects all of it until metadata says that it may be tried again.
	down bool
	backoff
	reported bool      // a problem was logged, so the recovery will be
	stalled  bool      // the backlog has been told of a problem
	openedAt time.Time // when the topic, or one of its partitions, last began to take records

	absence       absence
	absenceReason stats.Reason // outlasts the absence, for diverted records that are still in flight

	wantsMetadata bool
	mayCreate     bool      // the last metadata request allowed the broker to create it
	describedAt   time.Time // when the metadata in use was asked for
	// The backlog ended at askedTo when the last metadata request was sent, and at describedTo for the metadata in use.
	askedTo, describedTo buffer.Position

	// Where to rewind to, for records that were passed over.
	resumeAt  buffer.Position // when a partition opens, or the topic comes up
	recheckAt buffer.Position // after the next metadata, for partition ids that it lacked
	// Records before giveUpTo that cannot be placed have used up max_attempts.
	giveUpTo buffer.Position
	givingUp bool

	suspects suspects
	limits   topicLimits

	// The partitioner's:
	current               *partition
	groupLeft             int
	lastKey               []byte
	lastAmong, lastHashed int
}

func newTopic(backlog *buffer.Backlog) *topic {
	return &topic{
		name: backlog.Topic, backlog: backlog, wantsMetadata: true,
		resumeAt: buffer.Nowhere, recheckAt: buffer.Nowhere, suspects: suspects{from: buffer.Nowhere},
		limits: noLimits,
	}
}

func (w *Writer) activate(t *topic) {
	if !t.active {
		t.active, w.active = true, append(w.active, t)
	}
}

// rewind sends the topic back to a position that it had noted, and clears the note.
func (w *Writer) rewind(t *topic, to *buffer.Position) {
	if *to == buffer.Nowhere {
		return
	}
	w.rewindTo(t, *to)
	*to = buffer.Nowhere
}

func (w *Writer) rewindTo(t *topic, position buffer.Position) {
	t.backlog.Rewind(position)
	t.unread = true
	w.activate(t)
	w.again()
}

// open reports whether records can be placed on some partition.
func (t *topic) open() bool { return !t.down && t.parked < len(t.partitions) }

// sending reports whether some partition that is not parked has batches.
func (t *topic) sending() bool {
	return slices.ContainsFunc(t.partitions, func(p *partition) bool { return !p.parked && len(p.batches) > 0 })
}

func (t *topic) hasBatches() bool {
	return slices.ContainsFunc(t.partitions, func(p *partition) bool { return len(p.batches) > 0 })
}

func (t *topic) failing() bool { return t.failures > 0 && t.stalled }

// takesMore reports whether to place another block. After a failure, one is enough to find out whether the topic works.
func (t *topic) takesMore() bool { return t.open() && (t.failures == 0 || !t.sending()) }

// holdsUpRecords reports whether some records wait for a parked partition.
func (t *topic) holdsUpRecords() bool {
	return t.parked > 0 && slices.ContainsFunc(t.partitions, func(p *partition) bool { return p.parked && p.holdsUpRecords() })
}

// failTopic takes a topic down. A quiet failure is one that is expected to pass in a moment.
func (w *Writer) failTopic(t *topic, problem *diagnosis.Problem, quiet bool) {
	t.down, t.wantsMetadata = true, true
	w.backOff(&t.backoff)
	for _, p := range t.partitions {
		w.shed(p)
	}
	if quiet {
		w.log.Debugf("%v", problem)
		return
	}
	diverting := w.noteAbsence(t, problem.Cause)
	if diverting {
		w.log.Warnf("%v Its records go to %s meanwhile.", problem, w.cfg.FallbackTopic)
		return
	}
	t.reported = t.reported || t.failures > routineFailures
	w.report(t, problem)
	if w.countAttempt(t, &t.backoff) {
		w.giveUp(t, t.exhausted, t.partitions...)
	}
}

// report stalls a topic and says why.
func (w *Writer) report(t *topic, problem *diagnosis.Problem) {
	t.stalled = true
	t.backlog.Stall(stats.Reason(problem.Cause))
	w.ledger.Add(stats.Errors, "", stats.Reason(problem.Cause), 1)
	if problem.Cause == diagnosis.CauseLeaderChange && !t.reported {
		w.log.Debugf("%v", problem)
		return
	}
	t.reported = true
	w.log.Warnf("%v Records are kept, and will be retried.", problem)
}

// giveUp has the backlog read again, so that records before cutoff that still cannot be
// placed become dead letters.
func (w *Writer) giveUp(t *topic, cutoff buffer.Position, partitions ...*partition) {
	t.giveUpTo = max(t.giveUpTo, cutoff)
	for _, p := range partitions {
		if p.inFlight == 0 && p.oldest() < cutoff {
			p.unstamp()
			w.putBack(p, 0)
		}
		w.rewind(t, &p.resumeAt)
	}
	w.rewind(t, &t.resumeAt)
	t.givingUp = true
	w.activate(t)
}

// forget drops the state of an idle topic.
func (w *Writer) forget(t *topic) {
	w.resize(t, 0)
	delete(w.topics, t.name)
}

// resize gives a topic this many partitions. It loses some only if it was deleted and made again.
func (w *Writer) resize(t *topic, count int) {
	for number := len(t.partitions); number < count; number++ {
		t.partitions = append(t.partitions, &partition{topic: t, number: int32(number), resumeAt: buffer.Nowhere})
		t.numbers = append(t.numbers, number)
	}
	for _, p := range t.partitions[count:] {
		w.putBack(p, 0)
		w.resume(p)
		t.current = nil
		// The broker remembers the sequence numbers that are forgotten here.
		w.producers.retire(p.producer)
		w.producers.retire(p.spent)
	}
	t.partitions, t.numbers = t.partitions[:count], t.numbers[:count]
}
