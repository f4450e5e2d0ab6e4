package kafka

import (
	"time"

	"kafka_go/internal/message"
	"kafka_go/kafka/recordbatch"
	"kafka_go/kafka/transport"
)

// Config says where and how to send. internal/settings fills and checks it.
type Config struct {
	transport.Access

	WriteTimeout    time.Duration
	BrokerTimeout   time.Duration
	MetadataRefresh time.Duration
	BackoffInit     time.Duration
	BackoffMax      time.Duration

	AutoCreateTopics bool
	// MayCreate narrows AutoCreateTopics to some names. It is nil if all may be created.
	MayCreate func(topic string) bool
	// FallbackTopic takes the records of a topic that is missing or denied for TopicWait, unless
	// that is one of FixedTopics. A negative TopicWait never ends.
	FallbackTopic string
	FixedTopics   []string
	TopicWait     time.Duration

	Hash        Hash
	Partitioner Partitioner
	GroupEvents int // Zero means a batch at a time.

	Acks       int16 // It is AllReplicas, 1 or 0.
	Idempotent bool
	// NeedsIdempotence is set if the user asked for it, so that a topic that refuses it is waited for.
	NeedsIdempotence bool
	Codec            recordbatch.Codec
	CompressionLevel int // Zero means the codec's default.
	BatchRecords     int
	BatchBytes       int
	Linger           time.Duration

	MaxMessageBytes int
	// Shrink turns a message that is too large into ones whose Size is at most limit, or nil if it
	// cannot. Without it, such a message is dropped.
	Shrink          func(m *message.Message, limit int) []message.Message
	MaxAttempts     int // Zero means no limit.
	DeadLetterTopic string
	// HandBackRefused is for a sender that still has its records, as replay does. One that is refused is settled at
	// once and makes no dead letter. Its receipt says why.
	HandBackRefused bool
}

// AllReplicas, as Config.Acks, waits for every in-sync replica.
const AllReplicas = -1

// NewDialer returns a dialer for the cluster.
func (c *Config) NewDialer() *transport.Dialer {
	return transport.NewDialer(c.Access, c.Codec == recordbatch.Zstd)
}
