package kafka

import (
	"time"

	"kafka_go/buffer"
	"kafka_go/internal/message"
	"kafka_go/internal/stats"
	"kafka_go/kafka/diagnosis"
)

// A topic that a record or a tag named may be missing or denied for good. After topic_wait its
// records are diverted: they stay in its backlog, but are placed in fallback_topic's batches. So
// nothing is written twice, and a record that fallback_topic does not take can still reach its own topic.

// absence is the state of a topic that is missing or denied. The zero value is a topic that is neither.
type absence struct {
	since  time.Time
	seenAt time.Time
}

var absenceReasons = map[diagnosis.Cause]stats.Reason{
	diagnosis.CauseMissingTopic:  stats.TopicMissing,
	diagnosis.CauseAuthorization: stats.TopicDenied,
}

// noteAbsence follows the topic's failures, and reports whether its records are now being diverted.
func (t *topic) noteAbsence(cause diagnosis.Cause) (diverting bool) {
	reason, now := absenceReasons[cause], t.clock.now
	if reason == "" || !t.cfg.divertible(t.name) {
		t.absence = absence{}
		return false
	}
	if t.absence.since.IsZero() {
		t.absence.since = now
	}
	t.absence.seenAt, t.absenceReason = now, reason
	fallback := t.set.use(t.cfg.FallbackTopic)
	if waitEnds := t.absence.since.Add(t.cfg.TopicWait); now.Before(waitEnds) {
		if waitEnds.Before(t.retryAt) {
			t.retryAt = waitEnds
		}
		return false
	}
	t.returnTo(&t.untilOpen)
	for _, p := range t.partitions {
		if p.inFlight == 0 {
			p.releaseSequences()
			p.putBack(0)
		}
		t.returnTo(&p.untilResumed)
	}
	t.set.markActive(t)
	fallbackFails := fallback.failures > 0 && fallback.state.stalled()
	return fallback.open() && fallback.pausedCount == 0 && !fallbackFails
}

// overdue reports whether the topic has been missing or denied for all of topic_wait.
func (t *topic) overdue() bool {
	return t.state.down() && !t.absence.since.IsZero() && t.absence.seenAt.Sub(t.absence.since) >= t.cfg.TopicWait
}

// diversion returns fallback_topic if t's next block should go there, and otherwise nil.
func (t *topic) diversion() *topic {
	// Batches that are still on their way to t may come back, and must not be overtaken.
	if !t.overdue() || t.hasBatches() {
		return nil
	}
	fallback := t.set.byName[t.cfg.FallbackTopic]
	if fallback == nil || fallback.pausedCount > 0 || !fallback.takesMore() {
		return nil
	}
	// Whatever has just brought fallback_topic back may have mended t too, so t must have failed since.
	if t.absence.seenAt.Before(fallback.openedAt) {
		return nil
	}
	return fallback
}

// labelAsDiverted tells a consumer of fallback_topic that the message was meant for t.
func (t *topic) labelAsDiverted(m *message.Message) {
	m.Partition = message.AnyPartition
	m.Headers = m.Headers.With(message.HeaderFallbackReason, string(t.absenceReason)).
		With(message.HeaderFallbackTopic, t.name)
}

// settleDiverted settles records of t that fallback_topic has acknowledged.
func (t *topic) settleDiverted(records buffer.Run) {
	records.Divert()
	t.ledger.Add(stats.Delivered, t.cfg.FallbackTopic, "", records.Len())
	t.ledger.Add(stats.Diverted, t.name, t.absenceReason, records.Len())
	if t.state.stalled() {
		t.endStall()
		t.log.Warnf("topic %s has been missing or denied for topic_wait, so its records go to %s until it works",
			t.name, t.cfg.FallbackTopic)
	}
}
