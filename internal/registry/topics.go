package registry

import (
	"context"
	"slices"
	"strings"

	"kafka_go/internal/stats"
	"kafka_go/kafka/diagnosis"
)

// Topics says which topics may be given a subject. Anyone who can write a log line can choose a topic's name, so
// that alone must register nothing.
type Topics struct {
	// VouchesFor reports whether the configuration or a tag stands behind a name.
	VouchesFor func(topic string) bool
	// Find is asked about any other name. It is kafka.TopicFinder's method.
	Find func(ctx context.Context, topic string) (*diagnosis.Problem, stats.Reason)
}

// whyNotRegister returns nil if a topic's name is no reason to leave its subject unregistered.
func (s *Subjects) whyNotRegister(topic string) *Problem {
	if !s.cfg.MayRegister() || s.cfg.AnyTopic || !strings.Contains(s.cfg.Subject, TopicPlaceholder) ||
		slices.Contains(s.cfg.FixedTopics, topic) || s.topics.VouchesFor(topic) {
		return nil
	}
	problem, reason := s.topics.Find(s.ctx, topic)
	switch {
	case problem == nil:
		return nil
	case reason == stats.TopicMissing:
		return &Problem{reason, "it is not registered, since Kafka has no topic " + topic,
			"Create the topic. A record's text alone registers no subject, " +
				"unless it matches allowed_topics or auto_create_topics is on."}
	case reason != "":
		return &Problem{reason, "it is not registered, since Kafka denies access to the topic " + topic, problem.Fix}
	default:
		return &Problem{Cause: stats.Reason(problem.Cause), What: "it is not registered yet, since Kafka cannot say " +
			"whether it has the topic " + topic, Fix: problem.Error()}
	}
}

// isAbsence reports whether the problem is a topic that is missing or denied in Kafka.
func (p *Problem) isAbsence() bool {
	return p != nil && (p.Cause == stats.TopicMissing || p.Cause == stats.TopicDenied)
}

// isRefusal reports whether the problem is with one subject or topic, and no outage of the registry or of Kafka.
func (p *Problem) isRefusal() bool {
	return p.isAbsence() || p != nil && (p.Cause == Denied || p.Cause == Missing || p.Cause == Unusable)
}
