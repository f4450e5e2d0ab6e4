package recovery

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"kafka_go/format"
	"kafka_go/internal/logs"
	"kafka_go/kafka/consume"
	"kafka_go/kafka/diagnosis"
)

const (
	// readJoinLimit is how much memory the pieces of incomplete records may take together.
	readJoinLimit = 64 << 20
	// lookAgainAfter is how often a reader that follows looks for new topics and partitions.
	lookAgainAfter = 15 * time.Second
)

// Start says where reading begins. The zero value is the start of each partition.
type Start struct {
	AtEnd bool
	Ago   time.Duration
}

// UnmarshalText takes start, end or a duration.
func (s *Start) UnmarshalText(text []byte) error {
	*s = Start{AtEnd: string(text) == "end"}
	if s.AtEnd || string(text) == "start" {
		return nil
	}
	var err error
	if s.Ago, err = time.ParseDuration(string(text)); err != nil || s.Ago <= 0 {
		return fmt.Errorf("want start, end, or how long ago, such as 90s, 15m or 48h; got %.40q", text)
	}
	return nil
}

// apply moves on the spans of one topic.
func (s Start) apply(ctx context.Context, client *consume.Client, spans []*consume.Span) error {
	if s.Ago > 0 {
		return client.SkipTo(ctx, spans, time.Now().Add(-s.Ago))
	}
	for _, span := range spans {
		if s.AtEnd {
			span.Next = span.End
		}
	}
	return nil
}

// Reading is a reading of an output's topics. It uses no consumer group.
type Reading struct {
	Options
	From   Start
	Follow bool
	// Visit gets each record. It is valid until Visit returns.
	Visit func(*Record) error
	// Waiting is called before each wait for more records.
	Waiting func() error
}

// ErrSkipped says that some topics could not be read. The log has said why.
var ErrSkipped = errors.New("some topics could not be read")

type reader struct {
	*Reading
	client     *consume.Client
	names      *format.TopicNames // It is nil if only the topics that are known by name are read.
	spans      []*consume.Span
	partitions map[string]int // It says how many of each topic's partitions have a span.
	skipped    map[string]bool
	err        error
}

// Run reads up to where the topics end now, or follows them until ctx ends.
func (reading *Reading) Run(ctx context.Context) error {
	r := reader{
		Reading: reading, client: consume.New(reading.consumerConfig()), names: reading.patterns(),
		partitions: map[string]int{}, skipped: map[string]bool{},
	}
	defer r.client.Close()
	if err := r.findSpans(ctx, r.From); err != nil {
		return err
	}
	if len(r.spans) == 0 && !r.Follow {
		return ErrSkipped
	}
	pieces := newJoiner(readJoinLimit, func(set *PieceSet) { r.Log.Each(logs.Warn, set.String()) })
	defer pieces.finish()
	total, lookedAt := r.left(), time.Now()
	for r.Follow || r.left() > 0 {
		err := r.client.Poll(ctx, r.spans, func(fetched *consume.Record) error {
			if record := pieces.add(fetched); record != nil {
				return r.Visit(record)
			}
			return nil
		})
		if err == nil {
			err = r.Waiting()
		}
		if err == nil && r.Follow && time.Since(lookedAt) > lookAgainAfter {
			err, lookedAt = r.findSpans(ctx, Start{}), time.Now()
		}
		if err != nil {
			return err
		}
		if !r.Follow {
			r.Progress(total-r.left(), total)
		}
	}
	return r.err
}

// patterns returns what finds the topics that records or tags have named, if they can be told from all the others.
func (reading *Reading) patterns() *format.TopicNames {
	names := format.NewTopicNames(&reading.Settings.Format)
	switch {
	case len(reading.Topics) > 0 || reading.Settings.Format.FallbackTopic == "":
		return nil
	case names.Has(rand.Text()):
		reading.Log.Warnf("topic may give any name, so the topics that it names are not read; list them with --topic")
		return nil
	default:
		return names
	}
}

func (r *reader) left() (offsets int64) {
	if r.Follow {
		return 0
	}
	for _, span := range r.spans {
		offsets += span.Left()
	}
	return offsets
}

// findSpans adds a span for each partition that has none yet.
func (r *reader) findSpans(ctx context.Context, from Start) error {
	topics := slices.Clone(r.Topics)
	if len(topics) == 0 {
		topics = r.Settings.KnownTopics()
	}
	if r.names != nil {
		all, err := r.client.Topics(ctx)
		if err != nil {
			return err
		}
		topics = append(topics, slices.DeleteFunc(all, func(topic string) bool { return !r.names.Has(topic) })...)
	}
	slices.Sort(topics)
	for _, topic := range slices.Compact(topics) {
		spans, err := r.client.Spans(ctx, topic)
		if err == nil {
			spans = spans[min(r.partitions[topic], len(spans)):]
			err = from.apply(ctx, r.client, spans)
		}
		if problem, ok := errors.AsType[*diagnosis.Problem](err); ok && problem.Topic == topic {
			r.skip(problem)
			continue
		} else if err != nil {
			return err
		}
		for _, span := range spans {
			if r.Follow {
				span.End = consume.Endless
			}
		}
		r.spans = append(r.spans, spans...)
		r.partitions[topic] += len(spans)
	}
	return nil
}

// skip tells of a topic that cannot be read, once. It is no failure that one was never created, unless it was named.
func (r *reader) skip(problem *diagnosis.Problem) {
	if !r.skipped[problem.Topic] {
		r.skipped[problem.Topic] = true
		r.Log.Each(logs.Warn, problem.Error())
	}
	if problem.Cause != diagnosis.CauseMissingTopic || len(r.Topics) > 0 {
		r.err = ErrSkipped
	}
}
