package consume

import (
	"context"
	"crypto/rand"
	"net"
	"strconv"
	"sync"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/consumer"
	"github.com/segmentio/kafka-go/protocol/findcoordinator"
	"github.com/segmentio/kafka-go/protocol/heartbeat"
	"github.com/segmentio/kafka-go/protocol/joingroup"
	"github.com/segmentio/kafka-go/protocol/leavegroup"
	"github.com/segmentio/kafka-go/protocol/offsetcommit"
	"github.com/segmentio/kafka-go/protocol/offsetfetch"
	"github.com/segmentio/kafka-go/protocol/syncgroup"

	"kafka_go/kafka/diagnosis"
)

const (
	sessionTimeout    = 30 * time.Second
	heartbeatInterval = 3 * time.Second
	// joinTime is how much longer than other requests a join may take: a coordinator waits for more members first.
	joinTime = 10 * time.Second
	// With this protocol type, Kafka's own tools can show and reset the group's offsets.
	protocolType = "consumer"

	// MaxMetadata is how much text a broker keeps with an offset, unless it is set otherwise.
	MaxMetadata = 4096
)

// Commit is what a group remembers for one partition.
type Commit struct {
	Offset   int64
	Metadata string
}

// Group is a consumer group that reads one topic, and has one member at a time. Each member offers a protocol that
// nobody else knows, so the coordinator turns a second one away and leaves the first undisturbed.
type Group struct {
	name, topic   string
	stopHeartbeat context.CancelFunc
	heartbeats    sync.WaitGroup

	mu          sync.Mutex // It guards the fields below, which the heartbeats use too.
	client      *Client
	coordinator string // It is empty if that has to be found.
	protocol    string
	memberID    string
	generation  int32
}

// NewGroup returns a group that has not been joined. It has connections of its own.
func NewGroup(cfg Config, name, topic string) *Group {
	cfg.DialTimeout += joinTime
	return &Group{name: name, topic: topic, client: New(cfg), protocol: rand.Text(), stopHeartbeat: func() {}}
}

// askCoordinator repeats a request until the coordinator accepts it. codeOf gives the error in a response.
func askCoordinator[R protocol.Message](
	ctx context.Context, g *Group, request protocol.Message, codeOf func(R) int16,
) (response R, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	err = g.client.persist(ctx, func() *diagnosis.Problem {
		problem := g.findCoordinator(ctx)
		if problem == nil {
			response, problem = call[R](ctx, g.client, g.coordinator, request)
		}
		if problem == nil {
			if code := codeOf(response); code != 0 {
				problem = explainGroup(g.name, g.topic, kafkago.Error(code))
			}
		}
		if problem != nil {
			g.coordinator = ""
		}
		return problem
	})
	return response, err
}

func (g *Group) findCoordinator(ctx context.Context) *diagnosis.Problem {
	if g.coordinator != "" {
		return nil
	}
	response, problem := callAny[*findcoordinator.Response](ctx, g.client, &findcoordinator.Request{Key: g.name})
	if problem != nil {
		return problem
	}
	if response.ErrorCode != 0 {
		return explainGroup(g.name, g.topic, kafkago.Error(response.ErrorCode))
	}
	g.coordinator = net.JoinHostPort(response.Host, strconv.Itoa(int(response.Port)))
	return nil
}

// Join makes this the group's member, waiting for any other to leave for as long as the patience lasts.
func (g *Group) Join(ctx context.Context) error {
	subscription, err := protocol.Marshal(0, consumer.Subscription{Topics: []string{g.topic}})
	if err != nil {
		return err
	}
	request := &joingroup.Request{
		GroupID: g.name, ProtocolType: protocolType,
		SessionTimeoutMS: int32(sessionTimeout.Milliseconds()), RebalanceTimeoutMS: int32(joinTime.Milliseconds()),
		Protocols: []joingroup.RequestProtocol{{Name: g.protocol, Metadata: subscription}},
	}
	joined, err := askCoordinator(ctx, g, request, func(response *joingroup.Response) int16 {
		switch kafkago.Error(response.ErrorCode) {
		case kafkago.MemberIDRequired:
			request.MemberID, g.memberID = response.MemberID, response.MemberID
			return int16(kafkago.GroupLoadInProgress) // This has the request sent again.
		case kafkago.UnknownMemberId, kafkago.RebalanceInProgress:
			request.MemberID = ""
			return int16(kafkago.GroupLoadInProgress)
		case kafkago.InconsistentGroupProtocol:
			// Two began at once. Until this one gives its id back, the coordinator keeps the other waiting for it.
			g.leave(ctx)
			request.MemberID = ""
		}
		return response.ErrorCode
	})
	if err != nil {
		return err
	}
	g.memberID, g.generation = joined.MemberID, joined.GenerationID
	if err := g.sync(ctx); err != nil {
		return err
	}
	beating, stop := context.WithCancel(context.WithoutCancel(ctx))
	g.stopHeartbeat = stop
	g.heartbeats.Go(func() { g.beat(beating) })
	return nil
}

func (g *Group) sync(ctx context.Context) error {
	assignment, err := protocol.Marshal(0, consumer.Assignment{})
	if err != nil {
		return err
	}
	_, err = askCoordinator(ctx, g, &syncgroup.Request{
		GroupID: g.name, GenerationID: g.generation, MemberID: g.memberID,
		ProtocolType: protocolType, ProtocolName: g.protocol,
		Assignments: []syncgroup.RequestAssignment{{MemberID: g.memberID, Assignment: assignment}},
	}, func(response *syncgroup.Response) int16 { return response.ErrorCode })
	return err
}

func (g *Group) beat(ctx context.Context) {
	for sleep(ctx, heartbeatInterval) == nil {
		if err := g.Confirm(ctx); err != nil {
			return
		}
	}
}

// Confirm returns an error unless this is still the group's member, and will be for the length of a session.
func (g *Group) Confirm(ctx context.Context) error {
	request := &heartbeat.Request{GroupID: g.name, GenerationID: g.generation, MemberID: g.memberID}
	_, err := askCoordinator(ctx, g, request, func(response *heartbeatResponse) int16 { return response.ErrorCode })
	return err
}

// Commits returns what the group remembers for the partitions below count. It needs no membership.
func (g *Group) Commits(ctx context.Context, count int) (map[int32]Commit, error) {
	asked := offsetfetch.RequestTopic{Name: g.topic}
	for number := range int32(count) {
		asked.PartitionIndexes = append(asked.PartitionIndexes, number)
	}
	commits := map[int32]Commit{}
	request := &offsetfetch.Request{GroupID: g.name, Topics: []offsetfetch.RequestTopic{asked}}
	_, err := askCoordinator(ctx, g, request, func(response *offsetfetch.Response) int16 {
		clear(commits)
		if kafkago.Error(response.ErrorCode) == kafkago.GroupIdNotFound { // Not every broker calls that an error.
			return 0
		}
		for _, topic := range response.Topics {
			for _, p := range topic.Partitions {
				if p.ErrorCode != 0 {
					return p.ErrorCode
				}
				if p.CommittedOffset >= 0 {
					commits[p.PartitionIndex] = Commit{p.CommittedOffset, p.Metadata}
				}
			}
		}
		return response.ErrorCode
	})
	return commits, err
}

// Commit has the group remember a partition's offset. The coordinator takes it only from the member.
func (g *Group) Commit(ctx context.Context, partition int32, commit Commit) error {
	const brokersRetention = -1
	_, err := askCoordinator(ctx, g, &offsetcommit.Request{
		GroupID: g.name, GenerationID: g.generation, MemberID: g.memberID, RetentionTimeMs: brokersRetention,
		Topics: []offsetcommit.RequestTopic{{Name: g.topic, Partitions: []offsetcommit.RequestPartition{{
			PartitionIndex: partition, CommittedOffset: commit.Offset, CommittedMetadata: commit.Metadata,
			CommittedLeaderEpoch: noLeaderEpoch,
		}}}},
	}, func(response *offsetcommit.Response) int16 {
		if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
			return int16(kafkago.Unknown)
		}
		return response.Topics[0].Partitions[0].ErrorCode
	})
	return err
}

// Close leaves the group, so that the next member need not wait for the session to end.
func (g *Group) Close() {
	g.stopHeartbeat()
	g.heartbeats.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), joinTime)
	defer cancel()
	g.leave(ctx)
	g.client.Close()
}

// leave makes one try. If that fails, the session ends by itself.
func (g *Group) leave(ctx context.Context) {
	if g.memberID != "" && g.findCoordinator(ctx) == nil {
		_, _ = call[*leavegroup.Response](ctx, g.client, g.coordinator, &leavegroup.Request{
			GroupID: g.name, MemberID: g.memberID, Members: []leavegroup.RequestMember{{MemberID: g.memberID}},
		})
	}
	g.memberID = ""
}
