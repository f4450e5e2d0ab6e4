package transport

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/rawproduce"
)

// Batch is an encoded record batch, with the length that a produce request puts first.
type Batch interface {
	WireSize() int
	// AppendWire appends the batch's bytes, in as many parts as it has.
	AppendWire(parts net.Buffers) net.Buffers
}

// PartitionBatch is one batch of a produce request, and where it goes.
type PartitionBatch struct {
	Topic     string
	Partition int32
	Batch     Batch
}

// SendProduce writes a produce request, and returns what it takes to read the response. It reorders batches.
func (c *Conn) SendProduce(batches []PartitionBatch, acks int16, timeout time.Duration) (Correlation, error) {
	slices.SortFunc(batches, func(a, b PartitionBatch) int { return strings.Compare(a.Topic, b.Topic) })
	request := rawproduce.Request{Acks: acks, Timeout: int32(timeout.Milliseconds())}
	placeholders := make([]placeholder, len(batches))
	partitions := make([]rawproduce.RequestPartition, len(batches))
	first := 0
	for i, b := range batches {
		partitions[i].Partition, partitions[i].RecordSet.Reader = b.Partition, &placeholders[i]
		if i+1 == len(batches) || batches[i+1].Topic != b.Topic {
			topic := rawproduce.RequestTopic{Topic: b.Topic, Partitions: partitions[first : i+1]}
			request.Topics = append(request.Topics, topic)
			first = i + 1
		}
	}
	sent := c.correlate(protocol.Produce)
	c.envelope.Reset()
	if err := protocol.WriteRequest(&c.envelope, sent.version, sent.id, c.clientID, &request); err != nil {
		return sent, err
	}
	envelope, parts := c.envelope.Bytes(), make(net.Buffers, 0, 2*len(batches)+1)
	size, copied := len(envelope)-4, 0
	for i, b := range batches {
		at := placeholders[i].at
		parts = b.Batch.AppendWire(append(parts, envelope[copied:at]))
		size, copied = size+b.Batch.WireSize(), at
	}
	binary.BigEndian.PutUint32(envelope, uint32(size))
	return sent, c.write(append(parts, envelope[copied:]))
}

func (c *Conn) write(parts net.Buffers) error {
	write := func() error {
		_, err := parts.WriteTo(c.socket)
		return err
	}
	if beneathTLS, ok := c.tcp.(*gatheringConn); ok {
		return beneathTLS.gather(write)
	}
	return write()
}

// placeholder stands in for a batch while kafka-go encodes a request, and notes where the batch belongs.
// The batch then goes to the socket from where it lies.
type placeholder struct {
	at int
}

var errNoPlaceholder = errors.New("kafka-go did not encode the request into a sized buffer")

func (*placeholder) Read([]byte) (int, error) { return 0, errNoPlaceholder }

func (s *placeholder) WriteTo(w io.Writer) (int64, error) {
	encoded, ok := w.(interface{ Size() int64 })
	if !ok {
		return 0, errNoPlaceholder
	}
	s.at = int(encoded.Size())
	return 0, nil
}
