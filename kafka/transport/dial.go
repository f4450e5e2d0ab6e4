// Package transport connects to one broker at a time: TCP, TLS, version negotiation, SASL, and the framing of
// requests. When connecting fails, it finds out why. It knows nothing of topics or retries.
package transport

import (
	"context"
	"crypto/tls"
	"net"
	"strconv"
	"time"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/metadata"

	"kafka_go/kafka/auth"
	"kafka_go/kafka/diagnosis"
)

// Access is how to reach one cluster and log in to it.
type Access struct {
	Brokers  []string // Each has the form host:port.
	ClientID string
	TLS      *auth.TLSConfig  // It is nil for plaintext.
	SASL     *auth.SASLConfig // It is nil if there is no login.

	DialTimeout time.Duration
	KeepAlive   time.Duration // Zero turns it off.
}

// Dialer opens connections to one cluster. It is safe for concurrent use.
type Dialer struct {
	cfg           Access
	needsZstd     bool
	authenticator auth.Authenticator // It is nil if there is no login.
}

// NewDialer returns a dialer. With needsZstd, it refuses brokers that are too old for that codec.
func NewDialer(cfg Access, needsZstd bool) *Dialer {
	d := &Dialer{cfg: cfg, needsZstd: needsZstd}
	if cfg.SASL != nil {
		d.authenticator = auth.NewAuthenticator(auth.Cluster{Brokers: cfg.Brokers, TLS: cfg.TLS, SASL: cfg.SASL})
	}
	return d
}

// AddressOf returns the address of a broker that metadata lists.
func AddressOf(node metadata.ResponseBroker) string {
	return net.JoinHostPort(node.Host, strconv.Itoa(int(node.Port)))
}

// Dial returns a connection that is ready for requests. Every credential is read anew, so
// a rotated one is used from the next connection on.
func (d *Dialer) Dial(parent context.Context, address string) (*Conn, *diagnosis.Problem) {
	ctx, cancel := context.WithTimeout(parent, d.cfg.DialTimeout)
	defer cancel()
	var tlsConfig *tls.Config
	var certificateAsked bool
	if d.cfg.TLS != nil {
		var err error
		tlsConfig, err = d.cfg.TLS.Load(address, &certificateAsked)
		if err != nil {
			return nil, unreadableCredential(diagnosis.StageTLS, address, err)
		}
	}
	c, stage, err := d.connect(ctx, address, tlsConfig)
	if err == nil {
		stage, err = d.handshake(ctx, c)
	}
	if err == nil {
		return c, nil
	}
	if c != nil {
		c.Close()
	}
	// In TLS 1.3 the verdict on our certificate comes after the handshake, as the first thing read.
	if certificateAsked && stage <= diagnosis.StageProtocol && isHangUp(err) {
		return nil, clientCertificateRefused(address, d.cfg.TLS, err)
	}
	return nil, d.Explain(parent, stage, address, err)
}

// connect gets as far as the first Kafka response.
func (d *Dialer) connect(ctx context.Context, address string, tlsConfig *tls.Config) (*Conn, diagnosis.Stage, error) {
	tcpDialer := net.Dialer{KeepAlive: d.cfg.KeepAlive}
	if d.cfg.KeepAlive == 0 {
		tcpDialer.KeepAlive = -1
	}
	tcp, err := tcpDialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, diagnosis.StageTCP, err
	}
	socket := tcp
	if tlsConfig != nil {
		tcp = &gatheringConn{Conn: tcp}
		secured := tls.Client(tcp, tlsConfig)
		if err := secured.HandshakeContext(ctx); err != nil {
			_ = tcp.Close() // The handshake's error is the one to tell.
			return nil, diagnosis.StageTLS, err
		}
		socket = secured
	}
	c := newConn(address, tcp, socket, &d.cfg)
	return c, diagnosis.StageProtocol, c.negotiate(ctx)
}

func (d *Dialer) handshake(ctx context.Context, c *Conn) (diagnosis.Stage, error) {
	if err := c.require(protocol.Produce, firstBatchVersion, "Kafka 0.11 or later is needed."); err != nil {
		return diagnosis.StageProtocol, err
	}
	if d.needsZstd {
		const need = "zstd needs Kafka 2.1 or later; set compression to lz4."
		if err := c.require(protocol.Produce, firstZstdVersion, need); err != nil {
			return diagnosis.StageProtocol, err
		}
	}
	if d.cfg.SASL == nil {
		return diagnosis.StageSASL, nil
	}
	return diagnosis.StageSASL, authenticate(ctx, c, d.authenticator)
}
