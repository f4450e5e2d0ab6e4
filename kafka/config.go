package kafka

import (
	"slices"
	"strings"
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

	MaxBytesPerSecond int64    // Zero means no limit.
	Standby           *Standby // It is nil if there is none.
	isStandby         bool     // ForStandby made this configuration.
}

// Standby is a second cluster, and says when to use it. Its connection's fields are those of Config.
type Standby struct {
	transport.Access
	WriteTimeout, BrokerTimeout, MetadataRefresh, BackoffInit, BackoffMax time.Duration

	FailoverAfter, FailbackAfter time.Duration
}

// AsStandby returns the connection that c describes, as a standby for another cluster.
func (c *Config) AsStandby(failoverAfter, failbackAfter time.Duration) *Standby {
	return &Standby{
		c.Access, c.WriteTimeout, c.BrokerTimeout, c.MetadataRefresh, c.BackoffInit, c.BackoffMax,
		failoverAfter, failbackAfter,
	}
}

// ForStandby returns c with the standby's connection in place of the first cluster's. There must be a standby.
func (c *Config) ForStandby() Config {
	s, other := c.Standby, *c
	other.Access, other.WriteTimeout, other.BrokerTimeout = s.Access, s.WriteTimeout, s.BrokerTimeout
	other.MetadataRefresh, other.BackoffInit, other.BackoffMax = s.MetadataRefresh, s.BackoffInit, s.BackoffMax
	other.Standby, other.isStandby = nil, true
	return other
}

// Destination names the brokers for the log.
func (c *Config) Destination() string {
	if c.Standby == nil {
		return strings.Join(c.Brokers, ", ")
	}
	return strings.Join(c.Brokers, ", ") + " or to the standby " + strings.Join(c.Standby.Brokers, ", ")
}

func (c *Config) mayCreate(topic string) bool {
	return c.AutoCreateTopics && (c.MayCreate == nil || c.MayCreate(topic))
}

func (c *Config) divertible(topic string) bool {
	return c.FallbackTopic != "" && c.TopicWait >= 0 && !slices.Contains(c.FixedTopics, topic)
}

// AllReplicas, as Config.Acks, waits for every in-sync replica.
const AllReplicas = -1

// NewDialer returns a dialer for the cluster.
func (c *Config) NewDialer() *transport.Dialer {
	return transport.NewDialer(c.Access, c.Codec == recordbatch.Zstd)
}
