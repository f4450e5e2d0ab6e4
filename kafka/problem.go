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
	CauseDisk              Cause = "disk"
	CauseOther             Cause = "other"
)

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

// explainCode describes an error code from a broker, which may have added a message.
func explainCode(broker, topic string, code kafkago.Error, message string) *Problem {
	p := &Problem{Stage: StageMetadata, Broker: broker, Topic: topic}
	say := func(cause Cause, what, fix string) { p.Cause, p.What, p.Fix = cause, what, fix }
	switch code {
	case kafkago.UnknownTopicOrPartition:
		say(CauseMissingTopic, "the topic does not exist",
			"Create it, or correct topic. To have it made on first use, both auto_create_topics and the broker's auto.create.topics.enable must be on.")
	case kafkago.InvalidTopic:
		say(CauseMissingTopic, "the broker will not take that name", "Change topic: it is internal, or differs from an existing one only in . and _.")
	case kafkago.TopicAuthorizationFailed:
		say(CauseAuthorization, "access is denied", "Grant Write on the topic to the principal of sasl_username or tls_client_cert, or correct topic.")
	case kafkago.ClusterAuthorizationFailed, kafkago.TransactionalIDAuthorizationFailed:
		say(CauseAuthorization, "idempotent writes are denied",
			"Grant Write on the topic (before Kafka 2.8, also IdempotentWrite on the cluster), or set idempotence off.")
	case kafkago.NotLeaderForPartition, kafkago.LeaderNotAvailable, kafkago.KafkaStorageError, kafkago.ReplicaNotAvailable:
		say(CauseLeaderChange, "a partition is between leaders", "If this lasts, check the cluster's health.")
	case kafkago.NotEnoughReplicas, kafkago.NotEnoughReplicasAfterAppend:
		say(CauseReplicas, "too few replicas are in sync", "Bring the missing brokers back, or lower the topic's min.insync.replicas.")
	case kafkago.RequestTimedOut:
		say(CauseTimeout, "the replicas did not confirm a write in time", "Check the cluster's health, or raise broker_timeout.")
	case kafkago.InvalidMessage, kafkago.InvalidRecord:
		say(CauseRecordsRefused, "every recent record was refused as invalid", "A compacted topic needs a key: set key or key_field.")
	case kafkago.InvalidTimestamp:
		say(CauseRecordsRefused, "every recent record was refused for its time",
			"Set kafka_timestamp now, check this host's clock, or widen the topic's message.timestamp limits.")
	case kafkago.OutOfOrderSequenceNumber, kafkago.InvalidProducerEpoch, kafkago.UnknownProducerId:
		say(CauseProducer, "the broker no longer knows this producer's sequence, so a new one is begun", "")
	case kafkago.UnsupportedCompressionType:
		say(CauseTooOld, "the codec is not supported", "Change compression.")
	case kafkago.UnsupportedForMessageFormat, kafkago.UnsupportedVersion:
		say(CauseTooOld, "the broker or the topic's message format is too old", "Kafka 0.11 or later is needed.")
	case kafkago.PolicyViolation, kafkago.ThrottlingQuotaExceeded:
		say(CauseOther, "a quota or policy refused the write", "On Event Hubs this is throttling: add throughput units.")
	default:
		say(CauseOther, fmt.Sprintf("error %d, %s", int(code), code.Title()), "See the broker's log.")
	}
	if message != "" && p.Cause != CauseAuthorization {
		p.What += fmt.Sprintf(" (the broker says %.200q)", message)
	}
	return p
}

func leaderless(p *partition) *Problem {
	problem := explainCode("", p.topic.name, kafkago.LeaderNotAvailable, "")
	problem.What = fmt.Sprintf("partition %d has no leader", p.number)
	return problem
}
