package kafka

import (
	"context"
	"slices"
	"time"

	"kafka_go/kafka/diagnosis"
)

// notOutages are the causes that lie with a topic, a record, a quota or this host. The cluster itself works.
var notOutages = []diagnosis.Cause{
	diagnosis.CauseMissingTopic, diagnosis.CauseAuthorization, diagnosis.CauseRecordsRefused,
	diagnosis.CauseMessageFormat, diagnosis.CauseClock, diagnosis.CauseThrottled, diagnosis.CauseDisk,
}

// IsOutage reports whether a failure with this cause counts towards failover_after.
func IsOutage(cause diagnosis.Cause) bool { return !slices.Contains(notOutages, cause) }

// topicOutage is what one topic has seen of its cluster since its last acknowledgement.
type topicOutage struct {
	since    time.Time          // Its records were first seen waiting for the cluster then.
	problem  *diagnosis.Problem // This is its last failure, or nil.
	failedAt time.Time
	ackedAt  time.Time
}

func (o *topicOutage) noteFailure(problem *diagnosis.Problem, now time.Time) {
	o.problem, o.failedAt = problem, now
	if !IsOutage(problem.Cause) {
		o.since = time.Time{}
	}
}

// health says how a writer's cluster is doing.
type health struct {
	waiting bool // It has records to take, beside those of missing, denied or refusing topics.
	// outage is how long it has taken nothing while it had something to take.
	outage time.Duration
	// problem is the last failure of that time. It is nil if the cluster is only silent.
	problem *diagnosis.Problem
	// working lists the topics in use that it has acknowledged records of.
	working []string
}

// health asks the loop. The outage is measured from the first call that sees it, so call it often.
func (w *Writer) health(ctx context.Context) (h health, answered bool) {
	answer := make(chan health, 1)
	select {
	case w.loop.events <- func() { answer <- w.assess() }:
	case <-ctx.Done():
		return h, false
	}
	select {
	case h = <-answer:
		return h, true
	case <-ctx.Done():
		return h, false
	}
}

func (w *Writer) assess() (h health) {
	now := w.clock.now
	since := now
	var ackedAt, failedAt time.Time
	for _, t := range w.topics.byName {
		o := &t.outage
		if !o.ackedAt.IsZero() {
			ackedAt, h.working = latest(ackedAt, o.ackedAt), append(h.working, t.name)
		}
		hasRecords := (o.problem == nil || IsOutage(o.problem.Cause)) && (t.hasBatches() || !t.backlog.Empty())
		h.waiting = h.waiting || hasRecords
		if !hasRecords || !w.waitsForCluster(t) {
			o.since = time.Time{}
			continue
		}
		if o.since.IsZero() {
			o.since = now
		}
		if o.since.Before(since) {
			since = o.since
		}
		if o.failedAt.After(failedAt) {
			failedAt, h.problem = o.failedAt, o.problem
		}
	}
	since = latest(since, ackedAt)
	// To wait for the pace or a quota is no outage, unless the tries in between fail.
	freeSince := latest(since, w.pacer.lastHeld())
	for _, b := range w.cluster.brokers {
		freeSince = latest(freeSince, b.throttledUntil)
	}
	h.outage = max(failedAt.Sub(since), now.Sub(freeSince), 0)
	return h
}

// waitsForCluster reports whether a working cluster would have taken some of a topic's records by now. It would not
// those that linger, or that it has refused and that wait for proof.
func (w *Writer) waitsForCluster(t *topic) bool {
	hasFailed := t.outage.problem != nil
	isDue := func(p *partition) bool { return len(p.batches) > 0 && (hasFailed || !w.sender.lingers(p.batches[0])) }
	hasUnplaced := t.reading != caughtUp || t.untilOpen.IsSet()
	return slices.ContainsFunc(t.partitions, isDue) || t.holdsUpRecords() || hasUnplaced && (hasFailed || !t.open())
}
