package pipeline

import (
	"context"
	"slices"

	"kafka_go/buffer"
	"kafka_go/format"
	"kafka_go/internal/bytepool"
	"kafka_go/internal/logs"
	"kafka_go/internal/message"
	"kafka_go/internal/registry"
	"kafka_go/internal/settings"
	"kafka_go/internal/stats"
	"kafka_go/kafka"
)

// The buffer holds finished messages, so a record cannot enter it before its topic has a schema. Such a topic is
// left out of its chunk as one that has no room is, and Fluent Bit holds the records meanwhile.

// newFormatter returns an output's formatter, and the source of its schemas if they come from a registry.
func newFormatter(s *settings.Settings, log *logs.Logger) (*format.Formatter, *registry.Subjects) {
	if !s.Schemas.NeedsRegistry() {
		return format.New(s.Format), nil
	}
	subjects, config := registry.NewSubjects(&s.Schemas, log), s.Format
	config.Schema.Source = subjects
	return format.New(config), subjects
}

// startSubjects begins the look-ups, once there is a writer. It returns what ends them.
func (p *Pipeline) startSubjects() (stop func()) {
	if p.subjects == nil {
		return func() {}
	}
	finder := kafka.NewTopicFinder(p.settings.Kafka, func() bool { return p.writer.Status().OnStandby })
	p.subjects.Start(registry.Topics{VouchesFor: p.formatter.VouchesFor, Find: finder.Find})
	return func() {
		p.subjects.Close()
		finder.Close()
	}
}

// checkRegistry is the registry's part of the start-up check. It reports whether that passed.
func (p *Pipeline) checkRegistry(ctx context.Context, level logs.Level) bool {
	if !p.settings.Schemas.NeedsRegistry() {
		return true
	}
	steps := registry.Check(ctx, &p.settings.Schemas, p.settings.SchemaTopics())
	return ctx.Err() == nil && p.logCheck(steps, p.settings.Schemas.Access.URLs, level)
}

// diversion is a set that was written with the schema of fallback_topic, because its own topic has none.
type diversion struct {
	topic   string
	records int
	reason  stats.Reason
}

// format formats a chunk, and says which of its sets are for fallback_topic in spite of their names.
func (p *Pipeline) format(chunk Chunk) (result format.Result, diversions []diversion) {
	if p.subjects == nil {
		return p.formatter.Format(chunk.Tag, chunk.Data), nil
	}
	for {
		before := p.subjects.Diversions()
		result, diversions = p.formatter.Format(chunk.Tag, chunk.Data), nil
		for _, set := range result.Sets {
			if reason := p.subjects.Diverted(set.Topic); reason != "" {
				diversions = append(diversions, diversion{set.Topic, set.Count, reason})
			}
		}
		if p.subjects.Diversions() == before {
			return result, diversions
		}
		message.Recycle(result.Sets) // It is not known whose schema each set has.
	}
}

// awaitSchemas formats again the chunks whose schemas were only just being looked up, which spares them a retry. It
// comes before any of the group enters, so that the chunks keep their order.
func (p *Pipeline) awaitSchemas(entries []entry) []entry {
	hasWaiting := func(e entry) bool { return len(e.result.Waiting) > 0 }
	if !slices.ContainsFunc(entries, hasWaiting) {
		return entries
	}
	kept := entries[:0]
	for _, e := range entries {
		arrived, ok := false, true
		for _, waiting := range e.result.Waiting {
			arrived = p.subjects.Await(waiting.Topic) || arrived
		}
		if arrived {
			message.Recycle(e.result.Sets)
			e, ok = e.flush.formatRest()
		}
		if ok {
			kept = append(kept, e)
		}
	}
	// The wait must not make Kafka look slow.
	deadline := p.flushDeadline()
	for _, e := range kept {
		e.flush.deadline = deadline
	}
	return kept
}

// divert moves the messages of the diverted sets that are still to enter into the set of fallback_topic.
func (e *entry) divert(diversions []diversion, fallbackTopic string) {
	joined, kept := message.Set{Topic: fallbackTopic}, e.result.Sets[:0]
	for _, set := range e.result.Sets {
		at := slices.IndexFunc(diversions, func(d diversion) bool { return d.topic == set.Topic })
		if at < 0 && set.Topic != fallbackTopic {
			kept = append(kept, set)
			continue
		}
		joined.Data = bytepool.Grow(joined.Data, len(set.Data))
		for m := range set.All {
			if at >= 0 {
				m.Partition = message.AnyPartition
				m.Headers = m.Headers.With(message.HeaderFallbackReason, string(diversions[at].reason)).
					With(message.HeaderFallbackTopic, set.Topic)
			}
			joined.Add(m)
		}
		if at >= 0 {
			e.diversions = append(e.diversions, diversions[at])
		}
		e.inFallback = append(e.inFallback, digestOf(&set))
		bytepool.Put(set.Data)
	}
	if joined.Count > 0 {
		kept = append(kept, joined)
	}
	e.result.Sets = kept
}

// noteSchemas counts and explains what is particular to schemas, for the sets of e that have just entered.
func (p *Pipeline) noteSchemas(e *entry, leftOut []message.Set) {
	fallbackTopic := p.settings.Format.FallbackTopic
	entered := func(topic string) bool {
		isTopic := func(set message.Set) bool { return set.Topic == topic }
		return slices.ContainsFunc(e.result.Sets, isTopic) && !slices.ContainsFunc(leftOut, isTopic)
	}
	for _, unplaced := range e.result.Unplaced {
		if slices.ContainsFunc(e.diversions, func(d diversion) bool { return d.topic == unplaced.Topic }) {
			unplaced.Topic = fallbackTopic
		}
		if entered(unplaced.Topic) {
			p.ledger.Add(stats.Unplaced, unplaced.Topic, "", unplaced.Count)
			p.unplaced.log(p.log, unplaced)
		}
	}
	for _, d := range e.diversions {
		if entered(fallbackTopic) {
			p.ledger.Add(stats.Fallbacks, "", d.reason, d.records)
			p.log.Warnf("topic %s has had no schema for topic_wait (%s), so its records go to %s until it has one",
				d.topic, d.reason, fallbackTopic)
		}
	}
	for _, waiting := range e.result.Waiting {
		cause := p.subjects.NoteHeldUp(waiting.Topic)
		p.ledger.Add(stats.Errors, "", cause, 1)
		p.log.Warnf("topic %s has no schema yet (%s), so Fluent Bit is asked to retry its records",
			waiting.Topic, cause)
	}
}

// addHeldUp shows the topics whose records Fluent Bit holds for want of a schema as stalled.
func (p *Pipeline) addHeldUp(state buffer.State) {
	if p.subjects == nil {
		return
	}
	for name, cause := range p.subjects.HeldUp() {
		if topic := state.Topics[name]; topic.Cause == "" {
			topic.Cause = cause
			state.Topics[name] = topic
		}
	}
}
