package kafka

import (
	"cmp"
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/metadata"

	"kafka_go/internal/logs"
	"kafka_go/kafka/diagnosis"
	"kafka_go/kafka/transport"
)

const (
	firstAuthorizedOperations = 8 // From this version of Metadata, in Kafka 2.3, it tells what we may do.
	writeOperation            = 1 << 4
)

// MayWrite reads a topic's metadata, which was asked for on conn with the authorized operations.
// If the broker has not told those, writing counts as permitted.
func MayWrite(conn *transport.Conn, info *metadata.ResponseTopic) (permitted, told bool) {
	operations := info.TopicAuthorizedOperations
	told = conn.Version(protocol.Metadata) >= firstAuthorizedOperations && operations > 0
	return !told || operations&writeOperation != 0, told
}

// prober looks at a cluster that is not in use. It writes no record, and keeps no connection.
type prober struct {
	cfg    *Config
	dialer *transport.Dialer
	log    *logs.Logger
}

// finding is what a probe found of one topic.
type finding struct {
	problem *diagnosis.Problem // It is nil if every partition's leader answered.
	usable  bool               // Some partition's leader answered.
	leaders []string
}

// probe looks up the topics, and logs in to their leaders. Those in use are created if the writer would create them.
// The problem is nil if the cluster answered.
func (pr *prober) probe(ctx context.Context, inUse, others []string) (map[string]*finding, *diagnosis.Problem) {
	conn, problem := pr.connect(ctx)
	if problem != nil {
		return nil, problem
	}
	defer conn.Close()
	findings := map[string]*finding{}
	for _, create := range []bool{true, false} {
		request := &metadata.Request{
			TopicNames: []string{}, AllowAutoTopicCreation: create, IncludeTopicAuthorizedOperations: true,
		}
		for i, name := range slices.Concat(inUse, others) {
			if name != "" && findings[name] == nil && create == (i < len(inUse) && pr.cfg.mayCreate(name)) {
				request.TopicNames, findings[name] = append(request.TopicNames, name), &finding{}
			}
		}
		response, err := transport.Call[*metadata.Response](ctx, conn, request)
		if err != nil {
			return nil, pr.dialer.Explain(ctx, diagnosis.StageMetadata, conn.Address(), err)
		}
		described := topicsByName(response)
		for _, name := range request.TopicNames {
			findings[name].describe(conn, name, described[name], response.Brokers)
		}
	}
	pr.reachLeaders(ctx, findings, conn.Address())
	return findings, nil
}

// connect tries the brokers in random order, so that a fleet's probes are spread over them.
func (pr *prober) connect(ctx context.Context) (conn *transport.Conn, problem *diagnosis.Problem) {
	for _, i := range rand.Perm(len(pr.cfg.Brokers)) {
		if conn, problem = pr.dialer.Dial(ctx, pr.cfg.Brokers[i]); problem == nil {
			break
		}
	}
	return conn, problem
}

func (f *finding) describe(
	conn *transport.Conn, topic string, info *metadata.ResponseTopic, brokers []metadata.ResponseBroker,
) {
	code := diagnosis.TopicError(info)
	if code == 0 {
		if permitted, _ := MayWrite(conn, info); !permitted {
			code = kafkago.TopicAuthorizationFailed
		}
	}
	if code != 0 {
		f.problem = diagnosis.ExplainCode(conn.Address(), topic, code, "")
		return
	}
	for _, p := range info.Partitions {
		at := slices.IndexFunc(brokers, func(b metadata.ResponseBroker) bool { return b.NodeID == p.LeaderID })
		if at < 0 {
			f.problem = diagnosis.ExplainCode("", topic, kafkago.LeaderNotAvailable, "")
		} else {
			f.leaders = append(f.leaders, transport.AddressOf(brokers[at]))
		}
	}
}

// reachLeaders dials all the leaders at once, but for the one that has answered already.
func (pr *prober) reachLeaders(ctx context.Context, findings map[string]*finding, answered string) {
	problems := map[string]*diagnosis.Problem{}
	for _, f := range findings {
		for _, address := range f.leaders {
			problems[address] = nil
		}
	}
	delete(problems, answered)
	var dials sync.WaitGroup
	var mu sync.Mutex
	for _, address := range slices.Collect(maps.Keys(problems)) {
		dials.Go(func() {
			defer pr.log.Recover(nil)
			conn, problem := pr.dialer.Dial(ctx, address)
			if problem == nil {
				conn.Close()
				return
			}
			mu.Lock()
			defer mu.Unlock()
			problems[address] = problem.Advertised(pr.cfg.Brokers)
		})
	}
	dials.Wait()
	for _, f := range findings {
		for _, address := range f.leaders {
			f.problem, f.usable = cmp.Or(f.problem, problems[address]), f.usable || problems[address] == nil
		}
	}
}

// whyUseless returns nil if the cluster looks able to take records for at least one of the topics.
func (pr *prober) whyUseless(ctx context.Context, waiting []string) *diagnosis.Problem {
	findings, problem := pr.probe(ctx, waiting, []string{pr.cfg.FallbackTopic})
	for _, name := range slices.Sorted(maps.Keys(findings)) {
		if findings[name].usable {
			return nil
		}
		problem = cmp.Or(problem, findings[name].problem)
	}
	return problem
}

// whyUnhealthy returns nil if the cluster looks able to take over all that works on the other one. A missing or
// denied topic counts against it only if that topic is among working, and has no fallback_topic to go to.
func (pr *prober) whyUnhealthy(ctx context.Context, working []string) *diagnosis.Problem {
	findings, problem := pr.probe(ctx, working, pr.cfg.FixedTopics)
	for _, name := range slices.Sorted(maps.Keys(findings)) {
		found := findings[name].problem
		if found != nil && (IsOutage(found.Cause) || !pr.cfg.divertible(name) && slices.Contains(working, name)) {
			return found
		}
	}
	return problem
}
