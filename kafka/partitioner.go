package kafka

import (
	"math/rand/v2"

	kafkago "github.com/segmentio/kafka-go"

	"kafka_go/buffer"
	"kafka_go/internal/message"
)

// Hash is the rule that maps a key to a partition.
type Hash uint8

// The hashes, each that of a well-known client.
const (
	Murmur2 Hash = iota // Java uses it.
	CRC32               // librdkafka uses it.
	FNV1a               // sarama uses it.
)

func (h Hash) balancer() kafkago.Balancer {
	return [...]kafkago.Balancer{
		Murmur2: kafkago.Murmur2Balancer{}, CRC32: kafkago.CRC32Balancer{}, FNV1a: &kafkago.Hash{},
	}[h]
}

// Partitioner spreads the records that have nothing to hash.
type Partitioner uint8

// The partitioners.
const (
	RoundRobin Partitioner = iota
	Random
	LeastBytes
)

// partitionChooser picks the partition for each record of one topic.
type partitionChooser struct {
	numbers []int // These are 0, 1, 2 and so on, as kafka-go's balancers want them.

	current   *partition // Records with nothing to hash go here.
	groupLeft int        // This many more do, under group_events.

	// Neighbouring records often share a key, such as their pod's name, so the last result is kept.
	lastKey               []byte
	lastAmong, lastHashed int
	keyChanged            bool // The last record had to be hashed.
}

// choose returns the partition for a record. It is nil if the record names one that the topic
// lacks, or if it may go anywhere and all are paused.
func (c *partitionChooser) choose(t *topic, block *buffer.Block, m *message.Message, hash kafkago.Balancer) *partition {
	c.keyChanged = false
	if m.Partition != message.AnyPartition {
		if t.cfg.isStandby { // The number is meant for the first cluster, which may have more partitions.
			return t.partitions[int(m.Partition)%len(t.partitions)]
		}
		if int(m.Partition) >= len(t.partitions) {
			return nil
		}
		return t.partitions[m.Partition]
	}
	key := m.HashKey
	if len(key) == 0 {
		key = m.Key
	}
	if len(key) == 0 {
		return c.spread(t, m)
	}
	among := len(t.partitions)
	if block.Topic == t.name && t.cfg.isStandby {
		among = block.SpreadOnStandby(among)
	} else if block.Topic == t.name {
		among = block.Spread(among)
	}
	if among != c.lastAmong || string(key) != string(c.lastKey) {
		c.keyChanged, c.lastAmong, c.lastKey = true, among, append(c.lastKey[:0], key...)
		c.lastHashed = hash.Balance(kafkago.Message{Key: key}, c.numbers[:among]...)
	}
	return t.partitions[c.lastHashed]
}

// spread stays on one partition for group_events records, or else until its batch is full or sent.
func (c *partitionChooser) spread(t *topic, m *message.Message) *partition {
	if p := c.current; p != nil && !p.state.paused() {
		if c.groupLeft > 0 {
			c.groupLeft--
			return p
		}
		if t.cfg.GroupEvents == 0 && p.openBatch(m) != nil {
			return p
		}
	}
	if t.pausedCount == len(t.partitions) {
		return nil
	}
	c.current, c.groupLeft = c.next(t.partitions, t.cfg.Partitioner), max(t.cfg.GroupEvents-1, 0)
	return c.current
}

// next picks a partition that is not paused. There must be one.
func (c *partitionChooser) next(partitions []*partition, rule Partitioner) *partition {
	n := len(partitions)
	start := rand.N(n) // A fleet of new processes must not begin on one partition.
	if c.current != nil && rule != Random {
		start = int(c.current.number) + 1
	}
	var best *partition
	for i := range n {
		switch p := partitions[(start+i)%n]; {
		case p.state.paused():
		case rule != LeastBytes:
			return p
		case best == nil || p.placedBytes < best.placedBytes:
			best = p
		}
	}
	return best
}
