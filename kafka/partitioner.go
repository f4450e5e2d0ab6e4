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
	Murmur2 Hash = iota // Java
	CRC32               // librdkafka
	FNV1a               // sarama
)

func (h Hash) balancer() kafkago.Balancer {
	return [...]kafkago.Balancer{Murmur2: kafkago.Murmur2Balancer{}, CRC32: kafkago.CRC32Balancer{}, FNV1a: &kafkago.Hash{}}[h]
}

// Partitioner spreads the records that have nothing to hash.
type Partitioner uint8

// The partitioners.
const (
	RoundRobin Partitioner = iota
	Random
	LeastBytes
)

// choose returns the partition for a record. It is nil if the record names one that the topic
// lacks, or if it may go anywhere and none is open.
func (w *Writer) choose(t *topic, block *buffer.Block, m *message.Message) *partition {
	if m.Partition != message.AnyPartition {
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
		return w.spread(t, m)
	}
	// Neighbouring records often share a key: their pod's name, say.
	among := len(t.partitions)
	if block.Topic == t.name {
		among = block.Spread(among)
	}
	if among != t.lastAmong || string(key) != string(t.lastKey) {
		t.lastAmong, t.lastKey = among, append(t.lastKey[:0], key...)
		t.lastHashed = w.balancer.Balance(kafkago.Message{Key: key}, t.numbers[:among]...)
	}
	return t.partitions[t.lastHashed]
}

// spread stays on one partition for group_events records, or else until its batch is full or sent.
func (w *Writer) spread(t *topic, m *message.Message) *partition {
	if p := t.current; p != nil && !p.parked {
		if t.groupLeft > 0 {
			t.groupLeft--
			return p
		}
		if w.cfg.GroupEvents == 0 && w.openBatch(p, m) != nil {
			return p
		}
	}
	if t.parked == len(t.partitions) {
		return nil
	}
	t.current, t.groupLeft = t.nextOpen(w.cfg.Partitioner), max(w.cfg.GroupEvents-1, 0)
	return t.current
}

// nextOpen picks a partition that is not parked. There must be one.
func (t *topic) nextOpen(rule Partitioner) *partition {
	n := len(t.partitions)
	start := rand.N(n) // so that a fleet of new processes does not begin on one partition
	if t.current != nil && rule != Random {
		start = int(t.current.number) + 1
	}
	var best *partition
	for i := range n {
		switch p := t.partitions[(start+i)%n]; {
		case p.parked:
		case rule != LeastBytes:
			return p
		case best == nil || p.placedBytes < best.placedBytes:
			best = p
		}
	}
	return best
}
