package consume

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/fetch"

	"kafka_go/kafka/diagnosis"
)

const (
	// A broker answers with at most this much, or with one batch if that is larger.
	fetchBytes = 2 << 20
	// idlePause spaces out the fetches while no records come.
	idlePause = 200 * time.Millisecond
	noSession = -1
)

// Endless, as a span's End, follows the partition for ever.
const Endless = math.MaxInt64

// Span is the part of a partition that is still to be read: from Next up to, and not including, End.
type Span struct {
	Topic     string
	Partition int32
	Next, End int64
}

// Left returns how many offsets the span still covers.
func (s *Span) Left() int64 { return max(s.End-s.Next, 0) }

// Poll fetches once from each leader, calls visit with the committed records that it gets, and moves the spans on.
// A partition's records come in order. If there are none, it pauses for a moment. An error from visit ends it.
//
// A partition that is failing holds up no other: its failure is returned only once the others have no more.
func (c *Client) Poll(ctx context.Context, spans []*Span, visit func(*Record) error) error {
	round := fetchRound{client: c, visit: visit}
	err := c.persist(ctx, func() *diagnosis.Problem {
		problem := round.fetchAll(ctx, spans)
		if round.moved || round.err != nil {
			if problem != nil && problem.Cause != diagnosis.CauseTimeout {
				clear(c.leaders)
			}
			return nil
		}
		return problem
	})
	if err := cmp.Or(round.err, err, ctx.Err()); err != nil || round.moved {
		return err
	}
	return sleep(ctx, idlePause)
}

// fetchRound is the state of one Poll.
type fetchRound struct {
	client *Client
	visit  func(*Record) error
	moved  bool  // Some span has moved on.
	err    error // It came from visit or from a batch, and trying again would not help.
}

// fetchAll returns the first problem that it met.
func (r *fetchRound) fetchAll(ctx context.Context, spans []*Span) (first *diagnosis.Problem) {
	led := map[string][]*Span{}
	for _, span := range spans {
		if span.Left() == 0 {
			continue
		}
		leaders, problem := r.client.leadersOf(ctx, span.Topic)
		switch {
		case problem != nil && problem.Topic == "": // No broker answers.
			return problem
		case problem != nil:
			first = cmp.Or(first, problem)
		case int(span.Partition) >= len(leaders) || leaders[span.Partition] == "":
			first = cmp.Or(first, explainPartition(span.Topic, kafkago.LeaderNotAvailable))
		default:
			led[leaders[span.Partition]] = append(led[leaders[span.Partition]], span)
		}
	}
	for _, address := range slices.Sorted(maps.Keys(led)) {
		if r.err == nil {
			first = cmp.Or(first, r.fetch(ctx, address, led[address]))
		}
	}
	return first
}

type partitionName struct {
	topic  string
	number int32
}

func (r *fetchRound) fetch(ctx context.Context, address string, spans []*Span) (first *diagnosis.Problem) {
	request := &fetch.Request{
		ReplicaID: consumerReplica, MaxBytes: fetchBytes, IsolationLevel: readCommitted, SessionEpoch: noSession,
	}
	asked := map[partitionName]*Span{}
	// A broker fills its answer in the order of asking, so a busy partition must not always be first.
	start := rand.N(len(spans))
	for _, span := range slices.Concat(spans[start:], spans[:start]) {
		asked[partitionName{span.Topic, span.Partition}] = span
		if n := len(request.Topics); n == 0 || request.Topics[n-1].Topic != span.Topic {
			request.Topics = append(request.Topics, fetch.RequestTopic{Topic: span.Topic})
		}
		topic := &request.Topics[len(request.Topics)-1]
		topic.Partitions = append(topic.Partitions, fetch.RequestPartition{
			Partition: span.Partition, CurrentLeaderEpoch: noLeaderEpoch, FetchOffset: span.Next,
			LogStartOffset: -1, PartitionMaxBytes: fetchBytes,
		})
	}
	response, problem := call[*fetchResponse](ctx, r.client, address, request)
	if problem != nil {
		return problem
	}
	if response.ErrorCode != 0 {
		return diagnosis.ExplainCode(address, "", kafkago.Error(response.ErrorCode), "")
	}
	for _, topic := range response.Topics {
		for i := range topic.Partitions {
			fetched := &topic.Partitions[i]
			if span := asked[partitionName{topic.Name, fetched.Number}]; span != nil && r.err == nil {
				first = cmp.Or(first, r.apply(ctx, span, fetched))
			}
		}
	}
	return first
}

func (r *fetchRound) apply(ctx context.Context, span *Span, fetched *fetchedPartition) *diagnosis.Problem {
	before := span.Next
	switch code := kafkago.Error(fetched.ErrorCode); code {
	case 0:
		r.err = readBatches(span, fetched, r.visit)
		if span.Next == before && before < fetched.LastStableOffset { // Other partitions may have filled the answer.
			return &diagnosis.Problem{
				Cause: diagnosis.CauseTimeout, Topic: span.Topic, Fix: "See the broker's log.",
				What: fmt.Sprintf("partition %d gives nothing at offset %d, yet has more", span.Partition, before),
			}
		}
	case kafkago.OffsetOutOfRange:
		r.err = r.client.findLog(ctx, span)
		if span.Next == before {
			return explainPartition(span.Topic, kafkago.LeaderNotAvailable)
		}
	default:
		return explainPartition(span.Topic, code)
	}
	r.moved = r.moved || span.Next != before
	return nil
}

// findLog deals with a span whose next offset is no longer in its partition.
func (c *Client) findLog(ctx context.Context, span *Span) error {
	all, err := c.Spans(ctx, span.Topic)
	if err != nil || int(span.Partition) >= len(all) {
		return err
	}
	switch log := all[span.Partition]; {
	case span.Next < log.Next:
		c.cfg.Note(fmt.Sprintf("topic %s, partition %d: offsets %d to %d were deleted before they could be read",
			span.Topic, span.Partition, span.Next, log.Next-1))
		span.Next = min(log.Next, span.End)
	case span.Next > log.End:
		return fmt.Errorf("topic %s, partition %d: it now ends at offset %d, before %d, which was to be read next. "+
			"It was truncated or made again; run the command again", span.Topic, span.Partition, log.End, span.Next)
	}
	return nil
}
