package kafka

import (
	"context"
	"sync"
	"time"

	"github.com/segmentio/kafka-go/protocol/metadata"

	"kafka_go/internal/stats"
	"kafka_go/kafka/diagnosis"
	"kafka_go/kafka/transport"
)

// TopicFinder asks whether topics exist before the writer has records for them. It creates none, and connects only
// when it is first asked. It is safe for concurrent use.
type TopicFinder struct {
	first, standby *topicAsker // The standby is nil if there is none.
	onStandby      func() bool
}

// NewTopicFinder returns a finder for the cluster that is in use, which onStandby tells.
func NewTopicFinder(cfg Config, onStandby func() bool) *TopicFinder {
	f := &TopicFinder{first: newTopicAsker(cfg), onStandby: onStandby}
	if cfg.Standby != nil {
		f.standby = newTopicAsker(cfg.ForStandby())
	}
	return f
}

// Find returns no problem if the topic exists and may be written to. If its records would be diverted after
// topic_wait, it also returns the reason. With any other problem they would wait.
func (f *TopicFinder) Find(ctx context.Context, topic string) (*diagnosis.Problem, stats.Reason) {
	inUse, other := f.first, f.standby
	if f.onStandby() {
		inUse, other = other, inUse
	}
	problem, reason := inUse.find(ctx, topic)
	if problem != nil && reason == "" && other != nil {
		// Only records in the buffer start a failover, so these must get there.
		if elsewhere, _ := other.find(ctx, topic); elsewhere == nil {
			return nil, ""
		}
	}
	return problem, reason
}

// Close releases the connections. No call of Find may be under way.
func (f *TopicFinder) Close() {
	f.first.disconnect()
	if f.standby != nil {
		f.standby.disconnect()
	}
}

// topicAsker keeps one connection to a cluster, since a login for each of many missing topics would load the brokers.
type topicAsker struct {
	prober

	mu       sync.Mutex
	conn     *transport.Conn
	outage   *diagnosis.Problem
	outageAt time.Time
}

func newTopicAsker(cfg Config) *topicAsker {
	return &topicAsker{prober: prober{cfg: &cfg, dialer: cfg.NewDialer()}}
}

func (a *topicAsker) find(ctx context.Context, topic string) (*diagnosis.Problem, stats.Reason) {
	problem, answered := a.describe(ctx, topic)
	if !answered {
		return problem, ""
	}
	if problem == nil || problem.Cause == diagnosis.CauseLeaderChange {
		return nil, ""
	}
	if problem.Cause == diagnosis.CauseAuthorization && a.cfg.FallbackTopic != "" {
		// A principal with no rights at all diverts nothing.
		fallback, answered := a.describe(ctx, a.cfg.FallbackTopic)
		if !answered || fallback != nil && fallback.Cause == diagnosis.CauseAuthorization {
			return problem, ""
		}
	}
	return problem, absenceReasons[problem.Cause]
}

// describe returns the topic's problem if the cluster answered, and otherwise the cluster's.
func (a *topicAsker) describe(ctx context.Context, topic string) (problem *diagnosis.Problem, answered bool) {
	askedAt := time.Now()
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.outageAt.After(askedAt) { // Those who waited their turn do not each wait for a timeout too.
		return a.outage, false
	}
	wasConnected := a.conn != nil
	problem, answered = a.ask(ctx, topic)
	if !answered && wasConnected { // A broker closes a connection that is idle, or whose login has expired.
		problem, answered = a.ask(ctx, topic)
	}
	if !answered {
		a.outage, a.outageAt = problem, time.Now()
	}
	return problem, answered
}

func (a *topicAsker) ask(ctx context.Context, topic string) (problem *diagnosis.Problem, answered bool) {
	if a.conn == nil {
		conn, problem := a.connect(ctx)
		if problem != nil {
			return problem, false
		}
		a.conn = conn
	}
	request := &metadata.Request{TopicNames: []string{topic}, IncludeTopicAuthorizedOperations: true}
	response, err := transport.Call[*metadata.Response](ctx, a.conn, request)
	if err != nil {
		defer a.disconnect()
		return a.dialer.Explain(ctx, diagnosis.StageMetadata, a.conn.Address(), err), false
	}
	var found finding
	found.describe(a.conn, topic, topicsByName(response)[topic], response.Brokers)
	return found.problem, true
}

func (a *topicAsker) disconnect() {
	if a.conn != nil {
		a.conn.Close()
		a.conn = nil
	}
}
