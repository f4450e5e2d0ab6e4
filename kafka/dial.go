package kafka

import (
	"context"
	"crypto/tls"
	"net"

	"github.com/segmentio/kafka-go/protocol"
)

// Stage is one step on the way to a broker.
type Stage uint8

// The stages, in order.
const (
	StageDNS Stage = iota
	StageTCP
	StageTLS
	StageProtocol
	StageSASL
	StageMetadata
)

func (s Stage) String() string {
	return [...]string{"dns", "tcp", "tls", "kafka", "sasl", "metadata"}[s]
}

// dialer opens connections. It is safe for concurrent use.
type dialer struct {
	cfg    *Config
	tokens tokenSource
}

func newDialer(cfg *Config) *dialer { return &dialer{cfg: cfg, tokens: newTokenSource(cfg)} }

// dial returns a connection that is ready for requests. Every credential is read anew, so
// a rotated one is used from the next connection on.
func (d *dialer) dial(parent context.Context, address string) (*conn, *Problem) {
	ctx, cancel := context.WithTimeout(parent, d.cfg.DialTimeout)
	defer cancel()
	var tlsConfig *tls.Config
	var certificateAsked bool
	if d.cfg.TLS != nil {
		var err error
		if tlsConfig, err = d.cfg.TLS.load(address, &certificateAsked); err != nil {
			return nil, unreadableCredential(StageTLS, address, err)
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
		c.close()
	}
	// In TLS 1.3 the verdict on our certificate comes after the handshake, as the first thing read.
	if certificateAsked && stage <= StageProtocol && isHangUp(err) {
		return nil, clientCertificateRefused(address, d.cfg.TLS, err)
	}
	return nil, d.explain(parent, stage, address, err)
}

// connect gets as far as the first Kafka response.
func (d *dialer) connect(ctx context.Context, address string, tlsConfig *tls.Config) (*conn, Stage, error) {
	tcpDialer := net.Dialer{KeepAlive: d.cfg.KeepAlive}
	if d.cfg.KeepAlive == 0 {
		tcpDialer.KeepAlive = -1
	}
	tcp, err := tcpDialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, StageTCP, err
	}
	socket := tcp
	if tlsConfig != nil {
		tcp = &corked{Conn: tcp}
		secured := tls.Client(tcp, tlsConfig)
		if err := secured.HandshakeContext(ctx); err != nil {
			_ = tcp.Close() // the handshake's error is the one to tell
			return nil, StageTLS, err
		}
		socket = secured
	}
	c := newConn(address, tcp, socket, d.cfg)
	return c, StageProtocol, c.negotiate(ctx)
}

func (d *dialer) handshake(ctx context.Context, c *conn) (Stage, error) {
	if err := c.require(protocol.Produce, firstBatchVersion, "Kafka 0.11 or later is needed."); err != nil {
		return StageProtocol, err
	}
	if d.cfg.Codec == Zstd {
		if err := c.require(protocol.Produce, firstZstdVersion, "zstd needs Kafka 2.1 or later; set compression to lz4."); err != nil {
			return StageProtocol, err
		}
	}
	if d.cfg.SASL == nil {
		return StageSASL, nil
	}
	return StageSASL, d.authenticate(ctx, c)
}
