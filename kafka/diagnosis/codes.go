package diagnosis

import (
	"fmt"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/metadata"
)

// Remedy is what the writer does about an error in a produce response.
type Remedy uint8

// The remedies.
const (
	// ResendUnchanged is for an error that may come after the append, so the batch may be in the log.
	// NOT_LEADER does, when leadership moves during replication.
	ResendUnchanged Remedy = iota

	// After any of the others, the batch is surely not in the log.
	ResendLater
	SendSmaller
	FindBadRecords
	ChangeProducer
	WaitForTopic
	TryWithoutIdempotence
)

// meaning is what one of Kafka's error codes says, and what the writer and the user can do about it.
type meaning struct {
	remedy    Remedy
	cause     Cause
	what, fix string
}

func meaningOf(code kafkago.Error) meaning {
	switch code {
	case kafkago.UnknownTopicOrPartition, kafkago.UnknownTopicID:
		return meaning{ResendUnchanged, CauseMissingTopic, "the topic does not exist",
			"Create it, or correct topic. To have it made on first use, both auto_create_topics " +
				"and the broker's auto.create.topics.enable must be on."}
	case kafkago.InvalidTopic:
		return meaning{WaitForTopic, CauseMissingTopic, "the broker will not take that name",
			"Change topic: it is illegal or internal, or differs from an existing one only in . and _."}
	case kafkago.InvalidReplicationFactor, kafkago.InvalidPartitionNumber:
		return meaning{ResendUnchanged, CauseMissingTopic, "the topic does not exist, and the broker cannot create it",
			"Create it, or correct the broker's default.replication.factor and num.partitions."}
	case kafkago.TopicAuthorizationFailed:
		return meaning{WaitForTopic, CauseAuthorization, "access is denied",
			"Grant Write on the topic to the principal of the login or the client certificate, or correct topic."}
	case kafkago.ClusterAuthorizationFailed, kafkago.TransactionalIDAuthorizationFailed:
		return meaning{ChangeProducer, CauseAuthorization, "idempotent writes are denied",
			"Grant Write on the topic (before Kafka 2.8, also IdempotentWrite on the cluster), or set idempotence off."}

	case kafkago.NotLeaderForPartition, kafkago.LeaderNotAvailable, kafkago.KafkaStorageError,
		kafkago.ReplicaNotAvailable, kafkago.BrokerNotAvailable, kafkago.ListenerNotFound,
		kafkago.FencedLeaderEpoch, kafkago.UnknownLeaderEpoch:
		return meaning{ResendUnchanged, CauseLeaderChange, "a partition is between leaders",
			"If this lasts, check the cluster's health."}
	case kafkago.NotEnoughReplicas:
		return tooFewReplicas(ResendLater)
	case kafkago.NotEnoughReplicasAfterAppend:
		return tooFewReplicas(ResendUnchanged)
	case kafkago.RequestTimedOut, kafkago.NetworkException:
		return meaning{ResendUnchanged, CauseTimeout, "the cluster did not finish the request in time",
			"Check the cluster's health, or raise broker_timeout."}
	case kafkago.PolicyViolation, kafkago.ThrottlingQuotaExceeded:
		return meaning{ResendUnchanged, CauseThrottled, "a quota or policy refused the request",
			"On Event Hubs this is throttling: add throughput units."}

	case kafkago.MessageSizeTooLarge, kafkago.RecordListTooLarge:
		return meaning{SendSmaller, CauseRecordsRefused, "a batch is too large",
			"Set max_message_bytes to the topic's max.message.bytes."}
	case kafkago.InvalidMessage, kafkago.InvalidRecord:
		return meaning{FindBadRecords, CauseRecordsRefused, "every recent record was refused as invalid",
			"A compacted topic needs a key: set key or key_field."}
	case kafkago.InvalidTimestamp:
		return meaning{FindBadRecords, CauseRecordsRefused, "every recent record was refused for its time",
			"Set kafka_timestamp now, or widen the topic's message.timestamp limits."}

	case kafkago.OutOfOrderSequenceNumber, kafkago.InvalidProducerEpoch, kafkago.InvalidProducerIDMapping,
		kafkago.InvalidTransactionState, kafkago.UnknownProducerId, kafkago.ProducerFenced:
		return meaning{ChangeProducer, CauseProducer,
			"the broker no longer knows this producer's sequence, so a new one is begun",
			"If this lasts, see the broker's log."}
	case kafkago.GroupLoadInProgress, kafkago.GroupCoordinatorNotAvailable, kafkago.NotCoordinatorForGroup,
		kafkago.ConcurrentTransactions:
		return meaning{ResendUnchanged, CauseProducer, "the broker cannot give out producer ids yet",
			"If this lasts, check that it can reach the cluster's controller."}

	case kafkago.InvalidRequiredAcks:
		return meaning{WaitForTopic, CauseOther, "the broker does not take this kind of acknowledgement",
			"Change required_acks."}
	case kafkago.UnsupportedCompressionType:
		return meaning{WaitForTopic, CauseTooOld, "the codec is not supported", "Change compression."}
	case kafkago.UnsupportedForMessageFormat:
		return meaning{TryWithoutIdempotence, CauseMessageFormat,
			"the topic's message format does not support these batches",
			"If the broker is Event Hubs Standard, set compression none. If the topic's message.format.version " +
				"is below 0.11, raise it, or set idempotence off and send no headers."}
	case kafkago.UnsupportedVersion:
		return meaning{ResendUnchanged, CauseTooOld, "the broker is too old", "Kafka 0.11 or later is needed."}
	default:
		what := fmt.Sprintf("error %d, %s", int(code), code.Title())
		return meaning{ResendUnchanged, CauseOther, what, "See the broker's log."}
	}
}

func tooFewReplicas(r Remedy) meaning {
	return meaning{r, CauseReplicas, "too few replicas are in sync",
		"Bring the missing brokers back, or lower the topic's min.insync.replicas."}
}

// ExplainCode describes an error code from a broker, which may have added a message.
func ExplainCode(broker, topic string, code kafkago.Error, message string) *Problem {
	m := meaningOf(code)
	p := &Problem{Stage: StageMetadata, Cause: m.cause, Broker: broker, Topic: topic, What: m.what, Fix: m.fix}
	if message != "" && p.Cause != CauseAuthorization {
		p.What += fmt.Sprintf(" (the broker says %.200q)", message)
	}
	return p
}

// TopicError returns why metadata does not describe a usable topic, or 0.
func TopicError(info *metadata.ResponseTopic) kafkago.Error {
	switch {
	case info == nil:
		return kafkago.UnknownTopicOrPartition
	case info.ErrorCode == 0 && len(info.Partitions) == 0:
		return kafkago.LeaderNotAvailable
	default:
		return kafkago.Error(info.ErrorCode)
	}
}

// RemedyFor returns what to do about an error in a produce response.
func RemedyFor(code kafkago.Error) Remedy { return meaningOf(code).remedy }
