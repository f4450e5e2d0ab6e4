package kafka

import (
	"slices"
	"time"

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

func (w *Writer) divertible(t *topic) bool {
	return w.cfg.FallbackTopic != "" && w.cfg.TopicWait >= 0 && !slices.Contains(w.cfg.FixedTopics, t.name)
}

// noteAbsence follows a topic's failures, and reports whether its records are now being diverted.
func (w *Writer) noteAbsence(t *topic, cause diagnosis.Cause) (diverting bool) {
	reason := map[diagnosis.Cause]stats.Reason{diagnosis.CauseMissingTopic: stats.TopicMissing, diagnosis.CauseAuthorization: stats.TopicDenied}[cause]
	if reason == "" || !w.divertible(t) {
		t.absence = absence{}
		return false
	}
	if t.absence.since.IsZero() {
		t.absence.since = w.now
	}
	t.absence.seenAt, t.absenceReason = w.now, reason
	fallback := w.topicNamed(w.cfg.FallbackTopic)
	if waitEnds := t.absence.since.Add(w.cfg.TopicWait); w.now.Before(waitEnds) {
		if waitEnds.Before(t.retryAt) {
			t.retryAt = waitEnds
		}
		return false
	}
	w.rewind(t, &t.resumeAt)
	for _, p := range t.partitions {
		if p.inFlight == 0 {
			p.unstamp()
			w.putBack(p, 0)
		}
		w.rewind(t, &p.resumeAt)
	}
	w.activate(t)
	return fallback.open() && fallback.parked == 0 && !fallback.failing()
}

// overdue reports whether the topic has been missing or denied for all of topic_wait.
func (w *Writer) overdue(t *topic) bool {
	return t.down && !t.absence.since.IsZero() && t.absence.seenAt.Sub(t.absence.since) >= w.cfg.TopicWait
}

// diversion returns fallback_topic if t's next block should go there, and otherwise nil.
func (w *Writer) diversion(t *topic) *topic {
	// Batches that are still on their way to t may come back, and must not be overtaken.
	if !w.overdue(t) || t.hasBatches() {
		return nil
	}
	fallback := w.topics[w.cfg.FallbackTopic]
	// Whatever has just brought fallback_topic back may have mended t too, so t must have failed since.
	if fallback == nil || fallback.parked > 0 || !fallback.takesMore() || t.absence.seenAt.Before(fallback.openedAt) {
		return nil
	}
	return fallback
}

// labelAsDiverted tells a consumer of fallback_topic where the message was meant to go.
func labelAsDiverted(m *message.Message, from *topic) {
	m.Partition = message.AnyPartition
	m.Headers = m.Headers.With(message.HeaderFallbackReason, string(from.absenceReason)).
		With(message.HeaderFallbackTopic, from.name)
}

// divertedRunDelivered settles records of source that fallback_topic has acknowledged.
func (w *Writer) divertedRunDelivered(source *topic, r run) {
	r.block.Divert(int(r.first), int(r.count))
	w.ledger.Add(stats.Delivered, w.cfg.FallbackTopic, "", int(r.count))
	w.ledger.Add(stats.Diverted, source.name, source.absenceReason, int(r.count))
	if source.stalled {
		source.stalled = false
		source.backlog.Recovered()
		w.log.Warnf("topic %s has been missing or denied for topic_wait, so its records go to %s until it works",
			source.name, w.cfg.FallbackTopic)
	}
}
