package recovery

import (
	"context"
	"fmt"
	"math"
	"time"

	"kafka_go/format"
	"kafka_go/format/shrink"
	"kafka_go/internal/message"
	"kafka_go/kafka/consume"
)

// groupMemory is how long Kafka keeps the offsets of a group that has no member, unless it is set otherwise.
const groupMemory = 7 * 24 * time.Hour

// Source is a topic whose records were meant for others.
type Source struct {
	// Fallback chooses fallback_topic, and not dead_letter_topic.
	Fallback bool
	// Group remembers the place. If it is empty, the topic's name gives one.
	Group string
	// From says where to begin in a partition for which no place is remembered. If it is nil, that is the start,
	// unless a place may have been forgotten.
	From *Start
}

// topicReplay is the replay of one topic. partitionreplay.go has that of each of its partitions.
type topicReplay struct {
	*Replay
	Source
	topic       string
	header      string // It names the topic that a record was meant for.
	names       *format.TopicNames
	group       *consume.Group
	copier      *sender // It writes records to the source again.
	done, total int64
}

// FromTopic replays what the source holds now, and has not been sent before.
func (r *Replay) FromTopic(ctx context.Context, source Source) error {
	s := r.Settings
	t := &topicReplay{
		Replay: r, Source: source, topic: s.Kafka.DeadLetterTopic, header: message.HeaderDeadLetterTopic,
		names: format.NewTopicNames(&s.Format),
	}
	if source.Fallback {
		t.topic, t.header = s.Format.FallbackTopic, message.HeaderFallbackTopic
	}
	if t.Group == "" {
		t.Group = "kafka_go.replay." + t.topic
	}
	t.group = consume.NewGroup(r.consumerConfig(), t.Group, t.topic)
	defer t.group.Close()

	copying := s.Kafka
	copying.Shrink, copying.MaxMessageBytes = shrink.Split, math.MaxInt32 // The topic has taken each record before.
	t.copier = newSender(copying, r.Patience, r.Log)
	defer t.copier.close()
	return t.run(ctx)
}

func (t *topicReplay) run(ctx context.Context) error {
	if _, err := t.client.Spans(ctx, t.topic); err != nil { // A wrong name is told before the wait to join.
		return err
	}
	if err := t.join(ctx); err != nil {
		return err
	}
	// What is written from here on waits for the next run, so nothing that this one writes can come round again.
	spans, err := t.client.Spans(ctx, t.topic)
	if err != nil {
		return err
	}
	places, err := t.findPlaces(ctx, spans)
	if err != nil {
		return err
	}
	for i, span := range spans {
		span.Next = max(span.Next, places[i].from)
		t.total += span.Left()
		// This renews the group's memory, and shows that it can be written before anything is sent.
		if err := t.remember(ctx, span.Partition, places[i]); err != nil {
			return err
		}
	}
	for i, span := range spans {
		if err := newPartitionReplay(t, span, places[i]).run(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (t *topicReplay) join(ctx context.Context) error {
	if t.DryRun {
		return nil
	}
	why, err := t.client.Unwritable(ctx, t.topic)
	if why != nil {
		return fmt.Errorf("topic %s: replay may have to write to it, and %s", t.topic, why.Advice())
	} else if err != nil {
		return err
	}
	return t.group.Join(ctx)
}

func (t *topicReplay) remember(ctx context.Context, partition int32, p place) error {
	if t.DryRun {
		return nil
	}
	return t.group.Commit(ctx, partition, p.commit())
}

// findPlaces returns the place for each span.
func (t *topicReplay) findPlaces(ctx context.Context, spans []*consume.Span) ([]place, error) {
	commits, err := t.group.Commits(ctx, len(spans))
	if err != nil {
		return nil, err
	}
	places := make([]place, len(spans))
	var unplaced []*consume.Span
	for i, span := range spans {
		commit, remembered := commits[span.Partition]
		if remembered {
			if places[i], err = parsePlace(commit); err != nil {
				return nil, fmt.Errorf("group %s, partition %d: %w; choose another --group", t.Group, i, err)
			}
		}
		switch p := places[i]; {
		case remembered && p.next > span.End && t.From == nil:
			return nil, fmt.Errorf("topic %s, partition %d: the last replay got to offset %d, and it now ends at %d. "+
				"It was truncated or made again; say where to begin with --from", t.topic, i, p.next, span.End)
		case !remembered || p.next > span.End:
			unplaced = append(unplaced, span)
		case p.next < span.Next:
			t.Log.Warnf("topic %s, partition %d: offsets %d to %d were deleted before any replay had read them",
				t.topic, i, p.next, span.Next-1)
		}
	}
	if err := t.chooseStart(ctx, unplaced); err != nil {
		return nil, err
	}
	for _, span := range unplaced {
		places[span.Partition] = placeAt(span.Next)
	}
	return places, nil
}

// chooseStart moves on the spans for which no place is remembered. A place that Kafka has forgotten was at least
// groupMemory old, so only records that are as old can have been sent before.
func (t *topicReplay) chooseStart(ctx context.Context, spans []*consume.Span) error {
	if t.From != nil {
		return t.From.apply(ctx, t.client, spans)
	}
	recent := make([]*consume.Span, len(spans))
	for i, span := range spans {
		recent[i] = new(*span)
	}
	if err := t.client.SkipTo(ctx, recent, time.Now().Add(-groupMemory)); err != nil {
		return err
	}
	for i, span := range spans {
		if recent[i].Next == span.Next {
			continue
		}
		doubt := fmt.Sprintf("no earlier replay of topic %s is remembered, but Kafka forgets one after a week, "+
			"and some records are older than that", t.topic)
		if t.Fallback && t.Settings.Format.EventTimestamp { // Their times do not tell when they were written.
			t.Log.Warnf("%s. If they were replayed then, they are now sent again", doubt)
			return nil
		}
		return fmt.Errorf("%s. If they were never replayed, add --from start; "+
			"otherwise give the time since the last replay, as in --from 240h", doubt)
	}
	return nil
}
