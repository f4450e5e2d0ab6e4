package transport

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"encoding/binary"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"slices"
	"time"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/apiversions"
)

const (
	// kafka-go's decoder trusts every length it reads, so a frame is checked before it gets there.
	maxFrame      = 64 << 20
	maxFirstFrame = 16 << 10

	firstBatchVersion    = 3 // Kafka 0.11 brought this version of Produce.
	firstPipelineVersion = 4 // Kafka 1.0 brought it.
	firstThrottleVersion = 6 // From it on, the client waits out a throttle, not the broker.
	firstZstdVersion     = 7 // Kafka 2.1 brought it.
)

// Conn is one connection to a broker. One goroutine may send while another receives.
type Conn struct {
	address    string
	socket     net.Conn
	tcp        net.Conn // It lies beneath any TLS.
	reader     *bufio.Reader
	clientID   string
	timeout    time.Duration // It limits each Call.
	versions   map[protocol.ApiKey]int16
	lastID     int32
	renewAt    time.Time // Its SASL session is nearly over then. Zero means never.
	credential string
	frame      []byte
	envelope   bytes.Buffer
}

// Correlation is what it takes to read a request's response.
type Correlation struct {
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

func newConn(address string, tcp, socket net.Conn, cfg *Access) *Conn {
	return &Conn{
		address: address, tcp: tcp, socket: socket, reader: bufio.NewReader(socket),
		clientID: cfg.ClientID, timeout: cfg.DialTimeout,
		lastID: rand.Int32N(1 << 30), // Another protocol's bytes will then not match by chance.
	}
}

// Close skips TLS's farewell, which can block on a dead peer. Kafka's frames show a cut anyway.
func (c *Conn) Close() { _ = c.tcp.Close() }

// Expired reports whether its SASL session is nearly over.
func (c *Conn) Expired(now time.Time) bool { return !c.renewAt.IsZero() && now.After(c.renewAt) }

// ClientThrottles reports whether the broker expects the client to wait out a throttle.
func (c *Conn) ClientThrottles() bool { return c.versions[protocol.Produce] >= firstThrottleVersion }

// BatchesRemembered is how many of a producer's batches the broker remembers for each partition, to spot repeats.
func (c *Conn) BatchesRemembered() int {
	if c.versions[protocol.Produce] < firstPipelineVersion {
		return 1
	}
	return 5
}

// Address returns the address that was dialled.
func (c *Conn) Address() string { return c.address }

// RemoteAddr returns what that address resolved to.
func (c *Conn) RemoteAddr() net.Addr { return c.tcp.RemoteAddr() }

// Version returns the version in which a request is sent.
func (c *Conn) Version(api protocol.ApiKey) int16 { return c.versions[api] }

// Credential describes the ticket that it logged in with, if there was one.
func (c *Conn) Credential() string { return c.credential }

// TLSState describes the connection's TLS. It is empty for plaintext.
func (c *Conn) TLSState() tls.ConnectionState {
	if secured, ok := c.socket.(*tls.Conn); ok {
		return secured.ConnectionState()
	}
	return tls.ConnectionState{}
}

// AwaitData blocks until the broker sends something or hangs up.
func (c *Conn) AwaitData() error {
	_, err := c.reader.Peek(1)
	return err
}

// negotiate learns the highest version of each request that both sides speak.
func (c *Conn) negotiate(ctx context.Context) error {
	response, err := Call[*apiversions.Response](ctx, c, &apiversions.Request{})
	if err != nil {
		return err
	}
	c.versions = map[protocol.ApiKey]int16{}
	for _, offered := range response.ApiKeys {
		api := protocol.ApiKey(offered.ApiKey)
		version := min(offered.MaxVersion, api.MaxVersion())
		if version >= max(offered.MinVersion, api.MinVersion()) {
			c.versions[api] = version
		}
	}
	return nil
}

// require fails unless the broker speaks at least this version of a request.
func (c *Conn) require(api protocol.ApiKey, version int16, need string) error {
	if have, ok := c.versions[api]; !ok || have < version {
		return &unsupportedError{api, need}
	}
	return nil
}

func (c *Conn) correlate(api protocol.ApiKey) Correlation {
	c.lastID++
	if api == protocol.ApiVersions {
		return Correlation{c.lastID, api, 0} // Every broker answers this version.
	}
	return Correlation{c.lastID, api, c.versions[api]}
}

// Call makes one request and waits for its response.
func Call[R protocol.Message](ctx context.Context, c *Conn, question protocol.Message) (response R, err error) {
	if api := question.ApiKey(); api != protocol.ApiVersions {
		if err := c.require(api, 0, ""); err != nil {
			return response, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	stop := context.AfterFunc(ctx, c.Close)
	sent := c.correlate(question.ApiKey())
	err = protocol.WriteRequest(c.socket, sent.version, sent.id, c.clientID, question)
	if err == nil {
		response, err = Receive[R](c, sent)
	}
	if !stop() {
		return response, ctx.Err()
	}
	return response, err
}

// Receive reads the response to the oldest request that has had none.
func Receive[R protocol.Message](c *Conn, sent Correlation) (response R, err error) {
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

func (c *Conn) readFrame(sent Correlation) error {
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
