package kafka

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/apiversions"
	"github.com/segmentio/kafka-go/protocol/rawproduce"
)

const (
	// kafka-go's decoder trusts every length it reads, so a frame is checked before it gets there.
	maxFrame      = 64 << 20
	maxFirstFrame = 16 << 10

	firstBatchVersion    = 3 // of Produce, Kafka 0.11
	firstPipelineVersion = 4 // Kafka 1.0
	firstThrottleVersion = 6 // from which the client waits out a throttle, not the broker
	firstZstdVersion     = 7 // Kafka 2.1
)

// conn is one connection to a broker. One goroutine may send while another receives.
type conn struct {
	address  string
	socket   net.Conn
	tcp      net.Conn // beneath any TLS
	reader   *bufio.Reader
	clientID string
	timeout  time.Duration // of a call
	versions map[protocol.ApiKey]int16
	lastID   int32
	renewAt  time.Time // when its SASL session is nearly over; zero for never
	frame    []byte
	envelope bytes.Buffer
}

// correlation is what it takes to read a request's response.
type correlation struct {
	id      int32
	api     protocol.ApiKey
	version int16
}

// notKafkaError is a reply that is no Kafka response.
type notKafkaError struct{ start []byte }

func (e *notKafkaError) Error() string { return fmt.Sprintf("unexpected bytes %q", e.start) }

// unsupportedError is a request that the broker and kafka-go have no version of in common.
type unsupportedError struct {
	api  protocol.ApiKey
	need string
}

func (e *unsupportedError) Error() string {
	return fmt.Sprintf("no usable version of the %s request", e.api)
}

func newConn(address string, tcp, socket net.Conn, cfg *Config) *conn {
	return &conn{
		address: address, tcp: tcp, socket: socket, reader: bufio.NewReader(socket),
		clientID: cfg.ClientID, timeout: cfg.DialTimeout,
		lastID: rand.Int32N(1 << 30), // so that another protocol's bytes will not match by chance
	}
}

// close skips TLS's farewell, which can block on a dead peer. Kafka's frames show a cut anyway.
func (c *conn) close() { _ = c.tcp.Close() }

func (c *conn) expired(now time.Time) bool { return !c.renewAt.IsZero() && now.After(c.renewAt) }

func (c *conn) clientThrottles() bool { return c.versions[protocol.Produce] >= firstThrottleVersion }

// batchesRemembered is how many of a producer's batches the broker remembers for each partition, to spot repeats.
func (c *conn) batchesRemembered() int {
	if c.versions[protocol.Produce] < firstPipelineVersion {
		return 1
	}
	return 5
}

// negotiate learns the highest version of each request that both sides speak.
func (c *conn) negotiate(ctx context.Context) error {
	response, err := call[*apiversions.Response](ctx, c, &apiversions.Request{})
	if err != nil {
		return err
	}
	c.versions = map[protocol.ApiKey]int16{}
	for _, offered := range response.ApiKeys {
		api := protocol.ApiKey(offered.ApiKey)
		if version := min(offered.MaxVersion, api.MaxVersion()); version >= max(offered.MinVersion, api.MinVersion()) {
			c.versions[api] = version
		}
	}
	return nil
}

// require fails unless the broker speaks at least this version of a request.
func (c *conn) require(api protocol.ApiKey, version int16, need string) error {
	if have, ok := c.versions[api]; !ok || have < version {
		return &unsupportedError{api, need}
	}
	return nil
}

func (c *conn) correlate(api protocol.ApiKey) correlation {
	c.lastID++
	if api == protocol.ApiVersions {
		return correlation{c.lastID, api, 0} // the one version that every broker answers
	}
	return correlation{c.lastID, api, c.versions[api]}
}

// call makes one request and waits for its response.
func call[R protocol.Message](ctx context.Context, c *conn, question protocol.Message) (response R, err error) {
	if api := question.ApiKey(); api != protocol.ApiVersions {
		if err := c.require(api, 0, ""); err != nil {
			return response, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	stop := context.AfterFunc(ctx, c.close)
	sent := c.correlate(question.ApiKey())
	if err = protocol.WriteRequest(c.socket, sent.version, sent.id, c.clientID, question); err == nil {
		response, err = receive[R](c, sent)
	}
	if !stop() {
		return response, ctx.Err()
	}
	return response, err
}

func receive[R protocol.Message](c *conn, sent correlation) (response R, err error) {
	if err := c.readFrame(sent); err != nil {
		return response, err
	}
	defer func() {
		if recover() != nil {
			err = &notKafkaError{bytes.Clone(c.frame[:8])}
		}
	}()
	_, decoded, err := protocol.ReadResponse(bytes.NewReader(c.frame), sent.api, sent.version)
	response, ok := decoded.(R)
	if err != nil || !ok {
		return response, &notKafkaError{bytes.Clone(c.frame[:8])}
	}
	return response, nil
}

func (c *conn) readFrame(sent correlation) error {
	be, first := binary.BigEndian, sent.api == protocol.ApiVersions
	start, err := c.reader.Peek(8)
	if err != nil && (len(start) == 0 || !first) {
		return err
	}
	if err != nil || int32(be.Uint32(start[4:])) != sent.id {
		return &notKafkaError{bytes.Clone(start)}
	}
	size := int(be.Uint32(start))
	if size < 4 || size > maxFrame || first && (size < 10 || size > maxFirstFrame) {
		return &notKafkaError{bytes.Clone(start)}
	}
	c.frame = slices.Grow(c.frame[:0], 4+size)[:4+size]
	if _, err := io.ReadFull(c.reader, c.frame); err != nil {
		return err
	}
	// The first response is an error code and a list of six-byte entries. A peer that gets that right is Kafka.
	if first && int64(be.Uint32(c.frame[10:]))*6 > int64(size-10) {
		return &notKafkaError{bytes.Clone(c.frame[:8])}
	}
	return nil
}

// splice stands in for a batch while kafka-go encodes a request, and notes where the batch belongs.
// The batch then goes to the socket from where it lies.
type splice struct {
	at int
}

var errNoSplice = errors.New("kafka-go did not encode the request into a sized buffer")

func (*splice) Read([]byte) (int, error) { return 0, errNoSplice }

func (s *splice) WriteTo(w io.Writer) (int64, error) {
	encoded, ok := w.(interface{ Size() int64 })
	if !ok {
		return 0, errNoSplice
	}
	s.at = int(encoded.Size())
	return 0, nil
}

func (c *conn) sendProduce(r *request, acks int16, timeout time.Duration) error {
	entries := slices.Clone(r.entries)
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.partition.topic.name, b.partition.topic.name) })
	question := rawproduce.Request{Acks: acks, Timeout: int32(timeout.Milliseconds())}
	splices, partitions := make([]splice, len(entries)), make([]rawproduce.RequestPartition, len(entries))
	for i, first := 0, 0; i < len(entries); i++ {
		p := entries[i].partition
		partitions[i] = rawproduce.RequestPartition{Partition: p.number, RecordSet: protocol.RawRecordSet{Reader: &splices[i]}}
		if i+1 == len(entries) || entries[i+1].partition.topic != p.topic {
			question.Topics = append(question.Topics, rawproduce.RequestTopic{Topic: p.topic.name, Partitions: partitions[first : i+1]})
			first = i + 1
		}
	}
	r.correlation = c.correlate(protocol.Produce)
	c.envelope.Reset()
	if err := protocol.WriteRequest(&c.envelope, r.version, r.id, c.clientID, &question); err != nil {
		return err
	}
	envelope, parts := c.envelope.Bytes(), make(net.Buffers, 0, 2*len(splices)+1)
	size, copied := len(envelope)-4, 0
	for i, s := range splices {
		b := entries[i].batch
		parts, size, copied = b.appendParts(append(parts, envelope[copied:s.at]), b.wire), size+b.wireSize(), s.at
	}
	binary.BigEndian.PutUint32(envelope, uint32(size))
	return c.write(append(parts, envelope[copied:]))
}

func (c *conn) write(parts net.Buffers) error {
	write := func() error {
		_, err := parts.WriteTo(c.socket)
		return err
	}
	if beneathTLS, ok := c.tcp.(*corked); ok {
		return beneathTLS.gather(write)
	}
	return write()
}
