package transport

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"syscall"
	"time"

	kafkago "github.com/segmentio/kafka-go"

	"kafka_go/kafka/diagnosis"
)

// A broker that dislikes a connection mostly just closes it. To learn why, the dialer tries once
// more in the other manner, sending no credential and no record.

const probeTimeout = 2 * time.Second

// Explain diagnoses an error met at one stage of connecting.
func (d *Dialer) Explain(ctx context.Context, stage diagnosis.Stage, address string, err error) *diagnosis.Problem {
	p := &diagnosis.Problem{Stage: stage, Broker: address}
	unsupported, isUnsupported := errors.AsType[*unsupportedError](err)
	switch {
	case isUnsupported:
		p.Cause, p.What = diagnosis.CauseTooOld, "the broker is too old, or offers "+err.Error()
		p.Fix = unsupported.need
	case stage == diagnosis.StageTCP:
		d.explainNetwork(p, err)
	case stage == diagnosis.StageTLS:
		d.explainTLS(ctx, p, err)
	case stage == diagnosis.StageProtocol:
		d.explainFirstReply(ctx, p, err)
	case stage == diagnosis.StageSASL:
		d.explainSASL(p, err)
	case d.cfg.SASL == nil && isHangUp(err):
		d.explainHangUpOnMetadata(ctx, p)
	}
	if p.Cause == "" {
		p = ConnectionLost(address, err)
		p.Stage = stage
		if p.Cause == diagnosis.CauseTimeout {
			p.Fix = "Check the broker's health and the network, or raise dial_timeout."
		}
	}
	return p
}

func isTimeout(err error) bool {
	netErr, ok := errors.AsType[net.Error](err)
	return ok && netErr.Timeout()
}

// isHangUp reports whether the peer ended the connection, with or without a TLS alert.
func isHangUp(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE) || isAlert(err)
}

func isAlert(err error) bool {
	opErr, ok := errors.AsType[*net.OpError](err)
	return ok && opErr.Op == "remote error"
}

// reason drops the addresses from a network error; its ephemeral port would make each repeat look new.
func reason(err error) error {
	if opErr, ok := errors.AsType[*net.OpError](err); ok {
		return opErr.Err
	}
	return err
}

// ConnectionLost describes the end of a connection that had been working.
func ConnectionLost(address string, err error) *diagnosis.Problem {
	p := &diagnosis.Problem{Stage: diagnosis.StageMetadata, Broker: address}
	switch _, garbled := errors.AsType[*notKafkaError](err); {
	case garbled:
		p.Cause, p.What = diagnosis.CauseNotKafka, "it sent something that is not a Kafka response"
		p.Fix = "Check any proxy in front of the broker."
	case isTimeout(err):
		p.Cause, p.What = diagnosis.CauseTimeout, "it did not answer in time"
		p.Fix = "Check the broker's health and the network, or raise write_timeout."
	case isHangUp(err):
		p.Cause, p.What = diagnosis.CauseClosed, "it closed the connection"
		p.Fix = "If the broker is not restarting, check that security_protocol matches its listener, and see its log."
	default:
		p.Cause, p.What = diagnosis.CauseClosed, fmt.Sprintf("the connection failed: %v", reason(err))
		p.Fix = "Check the network."
	}
	return p
}

func unreadableCredential(stage diagnosis.Stage, address string, err error) *diagnosis.Problem {
	return &diagnosis.Problem{Stage: stage, Cause: diagnosis.CauseCredential, Broker: address, What: err.Error()}
}

func (d *Dialer) explainNetwork(p *diagnosis.Problem, err error) {
	dnsErr, isDNS := errors.AsType[*net.DNSError](err)
	switch {
	case isDNS:
		p.Stage, p.Cause = diagnosis.StageDNS, diagnosis.CauseDNS
		p.What = fmt.Sprintf("the name %s does not resolve", dnsErr.Name)
		p.Fix = "Check its spelling in brokers, and this host's DNS."
		if !dnsErr.IsNotFound {
			p.What += ", because the DNS server does not answer"
		}
	case errors.Is(err, syscall.ECONNREFUSED):
		p.Cause, p.What = diagnosis.CauseRefused, "the connection was refused"
		p.Fix = "Check that the broker is running, and the port in brokers."
	case isTimeout(err):
		p.Cause, p.What = diagnosis.CauseTimeout, fmt.Sprintf("connecting timed out after %v", d.cfg.DialTimeout)
		p.Fix = "Check firewalls and network policies on the way to it; on a slow link, raise dial_timeout."
	case errors.Is(err, syscall.EMFILE):
		p.Cause, p.What = diagnosis.CauseUnreachable, "this process has no file descriptors left"
		p.Fix = "Raise its RLIMIT_NOFILE."
	default:
		p.Cause, p.What = diagnosis.CauseUnreachable, fmt.Sprintf("it cannot be reached: %v", reason(err))
		p.Fix = "Check the address in brokers, and the route to it."
	}
}

// protocolName is the security_protocol for a listener, given what else is configured.
func (d *Dialer) protocolName(withTLS bool) string {
	return map[[2]bool]string{
		{false, false}: "PLAINTEXT", {true, false}: "SSL", {false, true}: "SASL_PLAINTEXT", {true, true}: "SASL_SSL",
	}[[2]bool{withTLS, d.cfg.SASL != nil}]
}

func (d *Dialer) explainTLS(ctx context.Context, p *diagnosis.Problem, err error) {
	if explainCertificate(p, err) {
		return
	}
	header, notTLS := errors.AsType[tls.RecordHeaderError](err)
	switch {
	case isAlert(err):
		p.Cause, p.What = diagnosis.CauseTLS, fmt.Sprintf("it ended the TLS handshake: %v", reason(err))
		p.Fix = "Check tls_min_version and tls_server_name against what the broker offers, " +
			"and any tls_cipher_suites or tls_curves."
	case d.probe(ctx, p.Broker, nil, nil):
		p.Cause, p.What = diagnosis.CauseWrongProtocol, "TLS is configured, but this port speaks plaintext Kafka"
		p.Fix = "Put the broker's TLS port in brokers, or set security_protocol " + d.protocolName(false) + "."
	case notTLS:
		notKafka(p, header.RecordHeader[:])
	}
}

func (d *Dialer) explainFirstReply(ctx context.Context, p *diagnosis.Problem, err error) {
	garbled, isGarbled := errors.AsType[*notKafkaError](err)
	const tlsAlert = "\x15\x03"
	gotAlert := isGarbled && bytes.HasPrefix(garbled.start, []byte(tlsAlert))
	if d.cfg.TLS == nil && (gotAlert || !isGarbled && d.speaksTLS(ctx, p.Broker)) {
		p.Cause, p.What = diagnosis.CauseWrongProtocol, "this port expects TLS, and none is configured"
		p.Fix = "Set security_protocol " + d.protocolName(true) + ", or put the broker's plaintext port in brokers."
		return
	}
	switch {
	case isGarbled:
		notKafka(p, garbled.start)
	case isTimeout(err):
		p.Cause, p.What = diagnosis.CauseTimeout, "it accepts connections but does not answer as Kafka would"
		p.Fix = "Check that the port in brokers is a Kafka listener, and that the broker is not hung; " +
			"or raise dial_timeout."
	case isHangUp(err):
		p.Cause, p.What = diagnosis.CauseClosed, "it closed the connection at the first request"
		p.Fix = "Check that the port in brokers is a listener of Kafka 0.11 or later, " +
			"and that security_protocol matches it."
	}
}

func notKafka(p *diagnosis.Problem, start []byte) {
	p.Cause, p.What = diagnosis.CauseNotKafka, fmt.Sprintf("this port is not Kafka: its reply starts %q", start)
	if bytes.HasPrefix(start, []byte("HTTP/")) {
		p.What = "this port is not Kafka: it speaks HTTP"
	}
	p.Fix = "Put a Kafka listener's port in brokers, usually 9092, or 9093 for TLS."
}

func (d *Dialer) explainSASL(p *diagnosis.Problem, err error) {
	if missing, ok := errors.AsType[credentialError](err); ok {
		address := p.Broker
		*p = *unreadableCredential(diagnosis.StageSASL, address, missing)
		if explained, ok := errors.AsType[*diagnosis.Problem](missing); ok {
			*p = *explained
			p.Broker = address
		}
		return
	}
	refusal, refused := errors.AsType[*saslError](err)
	switch mechanism := d.cfg.SASL.Mechanism; {
	case !refused && !isHangUp(err):
	case refused && refusal.code == kafkago.UnsupportedSASLMechanism:
		p.Cause, p.What = diagnosis.CauseMechanism, fmt.Sprintf("it does not offer %s", mechanism)
		p.Fix = fmt.Sprintf("Set sasl_mechanism to one that it does: %.200s.", strings.Join(refusal.offered, ", "))
	case refused && refusal.code == kafkago.IllegalSASLState:
		p.Cause, p.What = diagnosis.CauseWrongProtocol, "credentials are configured, but this port does not use SASL"
		p.Fix = "Put the broker's SASL port in brokers, or remove the sasl_ settings and change security_protocol."
	default:
		p.Cause, p.What = diagnosis.CauseAuthentication, fmt.Sprintf("%s authentication failed", mechanism)
		if refused && refusal.credential != "" {
			p.What += " with " + refusal.credential
		}
		if refused && refusal.message != "" {
			p.What += fmt.Sprintf(" (the broker says %.200q)", refusal.message)
		}
		p.Fix = d.authenticator.Advice()
	}
}

func (d *Dialer) explainHangUpOnMetadata(ctx context.Context, p *diagnosis.Problem) {
	var tlsConfig *tls.Config
	if d.cfg.TLS != nil {
		var err error
		tlsConfig, err = d.cfg.TLS.Load(p.Broker, new(bool))
		if err != nil {
			return
		}
	}
	d.probe(ctx, p.Broker, tlsConfig, func(ctx context.Context, c *Conn) {
		refusal, ok := errors.AsType[*saslError](offerMechanism(ctx, c, "NONE"))
		if ok && refusal.code == kafkago.UnsupportedSASLMechanism && len(refusal.offered) > 0 {
			p.Stage, p.Cause = diagnosis.StageSASL, diagnosis.CauseWrongProtocol
			p.What = "this port requires SASL, and no credentials are configured"
			p.Fix = fmt.Sprintf("Set sasl_username and sasl_password, a token or a keytab, "+
				"with a sasl_mechanism that it offers: %.200s.", strings.Join(refusal.offered, ", "))
		}
	})
}

// probe reports whether Kafka answers at address, and if so lets then ask it more.
func (d *Dialer) probe(
	ctx context.Context, address string, tlsConfig *tls.Config, then func(context.Context, *Conn),
) bool {
	ctx, cancel := context.WithTimeout(ctx, min(probeTimeout, d.cfg.DialTimeout))
	defer cancel()
	c, _, err := d.connect(ctx, address, tlsConfig)
	if c != nil {
		defer c.Close()
	}
	if err == nil && then != nil {
		then(ctx, c)
	}
	return err == nil
}

// speaksTLS stops as soon as the port shows a certificate.
func (d *Dialer) speaksTLS(ctx context.Context, address string) (speaks bool) {
	host, _, _ := net.SplitHostPort(address)
	stop := func(tls.ConnectionState) error {
		speaks = true
		return errors.ErrUnsupported
	}
	d.probe(ctx, address, &tls.Config{ServerName: host, InsecureSkipVerify: true, VerifyConnection: stop}, nil)
	return speaks
}
