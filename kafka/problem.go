package kafka

import (
	"fmt"
	"slices"
	"strings"

	kafkago "github.com/segmentio/kafka-go"
)

// Cause is the kind of a problem, as metrics and `check --json` name it.
type Cause string

// The causes.
const (
	CauseDNS               Cause = "dns"
	CauseRefused           Cause = "connection_refused"
	CauseTimeout           Cause = "timeout"
	CauseUnreachable       Cause = "unreachable"
	CauseClosed            Cause = "connection_closed"
	CauseNotKafka          Cause = "not_kafka"
	CauseWrongProtocol     Cause = "wrong_security_protocol"
	CauseTLS               Cause = "tls"
	CauseClientCertificate Cause = "client_certificate"
	CauseCredential        Cause = "credential_unavailable"
	CauseMechanism         Cause = "sasl_mechanism"
	CauseAuthentication    Cause = "authentication"
	CauseAuthorization     Cause = "authorization"
	CauseTooOld            Cause = "unsupported_version"
	CauseMissingTopic      Cause = "missing_topic"
	CauseLeaderChange      Cause = "leader"
	CauseReplicas          Cause = "replicas"
	CauseRecordsRefused    Cause = "records_refused"
	CauseProducer          Cause = "producer_state"
	CauseThrottled         Cause = "throttled"
	CauseMessageFormat     Cause = "message_format"
	CauseClock             Cause = "clock"
	CauseDisk              Cause = "disk"
	CauseOther             Cause = "other"
)

// suggestsStaleMetadata is false for the failures that only a partition's true leader reports.
func (c Cause) suggestsStaleMetadata() bool {
	return !slices.Contains([]Cause{CauseReplicas, CauseThrottled, CauseProducer, CauseClock}, c)
}

// Problem is a failure in plain words: where, what, and what to change. It never holds a secret.
type Problem struct {
	Stage  Stage
	Cause  Cause
	Broker string
	Topic  string
	What   string
	Fix    string
}

func (p *Problem) Error() string {
	var where []string
	if p.Broker != "" {
		where = append(where, "broker "+p.Broker)
	}
	if p.Topic != "" {
		where = append(where, "topic "+p.Topic)
	}
	return strings.TrimPrefix(strings.Join(where, ", ")+": "+p.Advice(), ": ")
}

// Advice is the problem without the place.
func (p *Problem) Advice() string { return strings.TrimSpace(p.What + ". " + p.Fix) }

// advertised amends a failure to reach an address that came from the cluster, not from the user.
func (p *Problem) advertised(bootstrap []string) *Problem {
	if p.Stage <= StageTCP && !slices.Contains(bootstrap, p.Broker) {
		p.Fix = "This address is not in brokers: the cluster advertises it. If that broker is up, " +
			"set its advertised.listeners to an address that this host can reach."
	}
	return p
}

func leaderless(p *partition) *Problem {
	problem := explainCode("", p.topic.name, kafkago.LeaderNotAvailable, "")
	problem.What = fmt.Sprintf("partition %d has no leader", p.number)
	return problem
}

// wrongClock amends the refusal of a timestamp that the writer itself gave.
func wrongClock(refusal *Problem) *Problem {
	problem := *refusal
	problem.Cause, problem.What = CauseClock, "it refuses the time of sending as too old or too new"
	problem.Fix = "A pause of the broker causes that once. If it lasts, check this host's clock and the broker's, " +
		"or widen the topic's message.timestamp limits."
	return &problem
}
