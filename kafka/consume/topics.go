package consume

import (
	"context"
	"slices"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/listoffsets"
	"github.com/segmentio/kafka-go/protocol/metadata"

	"kafka_go/kafka/diagnosis"
	"kafka_go/kafka/transport"
)

const (
	// These stand in for a time in a ListOffsets request.
	latestOffset, earliestOffset = -1, -2

	consumerReplica = -1
	noLeaderEpoch   = -1
	readCommitted   = 1
)

// Topics lists the topics that the principal may see, but for Kafka's own.
func (c *Client) Topics(ctx context.Context) (names []string, err error) {
	err = c.persist(ctx, func() *diagnosis.Problem {
		response, problem := callAny[*metadata.Response](ctx, c, &metadata.Request{})
		if problem != nil {
			return problem
		}
		for _, topic := range response.Topics {
			if !topic.IsInternal {
				names = append(names, topic.Name)
			}
		}
		return nil
	})
	slices.Sort(names)
	return names, err
}

// Unwritable returns why a topic will take no records, as far as metadata shows, or nil. It creates no topic.
func (c *Client) Unwritable(ctx context.Context, topic string) (why *diagnosis.Problem, err error) {
	err = c.persist(ctx, func() *diagnosis.Problem {
		info, problem := c.describe(ctx, topic)
		if problem != nil {
			return problem
		}
		const writeOperation = 1 << 4
		code := diagnosis.TopicError(info)
		if code == 0 && info.TopicAuthorizedOperations > 0 && info.TopicAuthorizedOperations&writeOperation == 0 {
			code = kafkago.TopicAuthorizationFailed
		}
		if code == 0 || code == kafkago.LeaderNotAvailable {
			return nil
		}
		why = diagnosis.ExplainCode("", "", code, "")
		if code == kafkago.UnknownTopicOrPartition {
			why.Fix = "Create it."
		}
		return nil
	})
	return why, err
}

// describe returns a topic's metadata, which is nil if the broker left it out.
func (c *Client) describe(ctx context.Context, topic string) (*metadata.ResponseTopic, *diagnosis.Problem) {
	request := &metadata.Request{TopicNames: []string{topic}, IncludeTopicAuthorizedOperations: true}
	response, problem := callAny[*metadata.Response](ctx, c, request)
	if problem != nil {
		return nil, problem
	}
	clear(c.brokers)
	for _, node := range response.Brokers {
		c.brokers[node.NodeID] = transport.AddressOf(node)
	}
	if len(response.Topics) == 0 {
		return nil, nil
	}
	return &response.Topics[0], nil
}

// leadersOf returns the address of each partition's leader, or "" where there is none.
func (c *Client) leadersOf(ctx context.Context, topic string) ([]string, *diagnosis.Problem) {
	if leaders := c.leaders[topic]; leaders != nil {
		return leaders, nil
	}
	info, problem := c.describe(ctx, topic)
	if problem != nil {
		return nil, problem
	}
	if code := diagnosis.TopicError(info); code != 0 {
		return nil, explainTopic(topic, code)
	}
	leaders := make([]string, len(info.Partitions))
	for _, p := range info.Partitions {
		if number := int(p.PartitionIndex); number >= 0 && number < len(leaders) {
			leaders[number] = c.brokers[p.LeaderID]
		}
	}
	c.leaders[topic] = leaders
	return leaders, nil
}

// Spans returns all that each of a topic's partitions now holds. That ends before any open transaction.
func (c *Client) Spans(ctx context.Context, topic string) (spans []*Span, err error) {
	delete(c.leaders, topic) // It may have gained partitions.
	starts, err := c.offsets(ctx, topic, earliestOffset)
	if err != nil {
		return nil, err
	}
	ends, err := c.offsets(ctx, topic, latestOffset)
	for number := range min(len(starts), len(ends)) {
		spans = append(spans, &Span{Topic: topic, Partition: int32(number), Next: starts[number], End: ends[number]})
	}
	return spans, err
}

// SkipTo moves each of one topic's spans on to its first record whose timestamp is not before a time.
func (c *Client) SkipTo(ctx context.Context, spans []*Span, at time.Time) error {
	if len(spans) == 0 {
		return nil
	}
	offsets, err := c.offsets(ctx, spans[0].Topic, max(at.UnixMilli(), 0))
	if err != nil {
		return err
	}
	for _, span := range spans {
		offset := span.End
		if int(span.Partition) < len(offsets) && offsets[span.Partition] >= 0 {
			offset = min(offset, offsets[span.Partition])
		}
		span.Next = max(span.Next, offset)
	}
	return nil
}

// offsets returns each partition's offset for a time, or -1 if all its records are older.
func (c *Client) offsets(ctx context.Context, topic string, at int64) (offsets []int64, err error) {
	err = c.persist(ctx, func() *diagnosis.Problem {
		leaders, problem := c.leadersOf(ctx, topic)
		if problem != nil {
			return problem
		}
		offsets = make([]int64, len(leaders))
		led := map[string][]listoffsets.RequestPartition{}
		for number, address := range leaders {
			led[address] = append(led[address], listoffsets.RequestPartition{
				Partition: int32(number), CurrentLeaderEpoch: noLeaderEpoch, Timestamp: at,
			})
		}
		for address, partitions := range led {
			question := listoffsets.RequestTopic{Topic: topic, Partitions: partitions}
			if problem := c.askOffsets(ctx, address, question, offsets); problem != nil {
				return problem
			}
		}
		return nil
	})
	return offsets, err
}

func (c *Client) askOffsets(
	ctx context.Context, address string, question listoffsets.RequestTopic, offsets []int64,
) *diagnosis.Problem {
	if address == "" {
		return explainPartition(question.Topic, kafkago.LeaderNotAvailable)
	}
	response, problem := call[*listoffsets.Response](ctx, c, address, &listoffsets.Request{
		ReplicaID: consumerReplica, IsolationLevel: readCommitted, Topics: []listoffsets.RequestTopic{question},
	})
	if problem != nil {
		return problem
	}
	if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != len(question.Partitions) {
		return explainPartition(question.Topic, kafkago.Unknown)
	}
	for _, p := range response.Topics[0].Partitions {
		if p.ErrorCode != 0 {
			return explainPartition(question.Topic, kafkago.Error(p.ErrorCode))
		}
		if p.Partition >= 0 && int(p.Partition) < len(offsets) {
			offsets[p.Partition] = p.Offset
		}
	}
	return nil
}
