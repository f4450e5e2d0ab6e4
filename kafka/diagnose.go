package kafka

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"syscall"
	"time"
	"unicode"

	kafkago "github.com/segmentio/kafka-go"
)

// A broker that dislikes a connection mostly just closes it. To learn why, the dialer tries once
// more in the other manner, sending no credential and no record.

const probeTimeout = 2 * time.Second

// explain diagnoses an error met at one stage of connecting.
func (d *dialer) explain(ctx context.Context, stage Stage, address string, err error) *Problem {
	p := &Problem{Stage: stage, Broker: address}
	unsupported, isUnsupported := errors.AsType[*unsupportedError](err)
	switch {
	case isUnsupported:
		p.Cause, p.What, p.Fix = CauseTooOld, "the broker is too old, or offers "+err.Error(), unsupported.need
	case stage == StageTCP:
		d.explainNetwork(p, err)
	case stage == StageTLS:
		d.explainTLS(ctx, p, err)
	case stage == StageProtocol:
		d.explainFirstReply(ctx, p, err)
	case stage == StageSASL:
		d.explainSASL(p, err)
	case d.cfg.SASL == nil && isHangUp(err):
		d.explainHangUpOnMetadata(ctx, p)
	}
	if p.Cause == "" {
		p = connectionLost(address, err)
		if p.Stage = stage; p.Cause == CauseTimeout {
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

func connectionLost(address string, err error) *Problem {
	p := &Problem{Stage: StageMetadata, Broker: address}
	switch _, garbled := errors.AsType[*notKafkaError](err); {
	case garbled:
		p.Cause, p.What, p.Fix = CauseNotKafka, "it sent something that is not a Kafka response", "Check any proxy in front of the broker."
	case isTimeout(err):
		p.Cause, p.What, p.Fix = CauseTimeout, "it did not answer in time", "Check the broker's health and the network, or raise write_timeout."
	case isHangUp(err):
		p.Cause, p.What = CauseClosed, "it closed the connection"
		p.Fix = "If the broker is not restarting, check that security_protocol matches its listener, and see its log."
	default:
		p.Cause, p.What, p.Fix = CauseClosed, fmt.Sprintf("the connection failed: %v", reason(err)), "Check the network."
	}
	return p
}

func unreadableCredential(stage Stage, address string, err error) *Problem {
	return &Problem{Stage: stage, Cause: CauseCredential, Broker: address, What: err.Error()}
}

func (d *dialer) explainNetwork(p *Problem, err error) {
	dnsErr, isDNS := errors.AsType[*net.DNSError](err)
	switch {
	case isDNS:
		p.Stage, p.Cause, p.What = StageDNS, CauseDNS, fmt.Sprintf("the name %s does not resolve", dnsErr.Name)
		if p.Fix = "Check its spelling in brokers, and this host's DNS."; !dnsErr.IsNotFound {
			p.What += ", because the DNS server does not answer"
		}
	case errors.Is(err, syscall.ECONNREFUSED):
		p.Cause, p.What, p.Fix = CauseRefused, "the connection was refused", "Check that the broker is running, and the port in brokers."
	case isTimeout(err):
		p.Cause, p.What = CauseTimeout, fmt.Sprintf("connecting timed out after %v", d.cfg.DialTimeout)
		p.Fix = "Check firewalls and network policies on the way to it; on a slow link, raise dial_timeout."
	case errors.Is(err, syscall.EMFILE):
		p.Cause, p.What, p.Fix = CauseUnreachable, "this process has no file descriptors left", "Raise its RLIMIT_NOFILE."
	default:
		p.Cause, p.What, p.Fix = CauseUnreachable, fmt.Sprintf("it cannot be reached: %v", reason(err)), "Check the address in brokers, and the route to it."
	}
}

// protocolName is the security_protocol for a listener, given what else is configured.
func (d *dialer) protocolName(withTLS bool) string {
	return map[[2]bool]string{
		{false, false}: "PLAINTEXT", {true, false}: "SSL", {false, true}: "SASL_PLAINTEXT", {true, true}: "SASL_SSL",
	}[[2]bool{withTLS, d.cfg.SASL != nil}]
}

func (d *dialer) explainTLS(ctx context.Context, p *Problem, err error) {
	if explainCertificate(p, err) {
		return
	}
	header, notTLS := errors.AsType[tls.RecordHeaderError](err)
	switch {
	case isAlert(err):
		p.Cause, p.What = CauseTLS, fmt.Sprintf("it ended the TLS handshake: %v", reason(err))
		p.Fix = "Check tls_min_version and tls_server_name against what the broker offers."
	case d.probe(ctx, p.Broker, nil, nil):
		p.Cause, p.What = CauseWrongProtocol, "TLS is configured, but this port speaks plaintext Kafka"
		p.Fix = "Put the broker's TLS port in brokers, or set security_protocol " + d.protocolName(false) + "."
	case notTLS:
		notKafka(p, header.RecordHeader[:])
	}
}

func explainCertificate(p *Problem, err error) bool {
	mismatch, wrongHost := errors.AsType[x509.HostnameError](err)
	invalid, isInvalid := errors.AsType[x509.CertificateInvalidError](err)
	unknown, untrusted := errors.AsType[x509.UnknownAuthorityError](err)
	_, unverified := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case wrongHost:
		explainWrongHost(p, mismatch)
	case isInvalid && invalid.Reason == x509.Expired:
		p.What = fmt.Sprintf("its certificate has expired or is not valid yet (it is good from %s to %s)",
			invalid.Cert.NotBefore.UTC().Format(time.DateTime), invalid.Cert.NotAfter.UTC().Format(time.DateTime))
		p.Fix = "Renew that certificate, or correct this host's clock; tls_ca_cert may be the one that is out of date."
	case untrusted:
		p.What = fmt.Sprintf("its certificate is signed by an authority that is not trusted (%.200q)", unknown.Cert.Issuer.String())
		p.Fix = "Set tls_ca_cert to that authority's certificate."
	case isInvalid || unverified:
		p.What, p.Fix = fmt.Sprintf("its certificate cannot be verified: %v", err), "Check tls_ca_cert."
	default:
		return false
	}
	p.Cause = CauseTLS
	return true
}

func explainWrongHost(p *Problem, mismatch x509.HostnameError) {
	certificate, host := withCommonName(mismatch.Certificate), mismatch.Host
	names := slices.Clone(certificate.DNSNames)
	for _, ip := range certificate.IPAddresses {
		names = append(names, ip.String())
	}
	const reissue = "Reissue it with a subject alternative name, or "
	switch {
	case certificate.VerifyHostname(host) == nil:
		p.What = fmt.Sprintf("its certificate has %s only in its common name, which counts only under tls_ca_cert", host)
		p.Fix = reissue + "set tls_ca_cert to its authority's certificate."
	case net.ParseIP(host) != nil && certificate.Subject.CommonName == host:
		p.What = fmt.Sprintf("its certificate has %s only in its common name, where an IP address does not count", host)
		p.Fix = reissue + "set tls_verify certificate."
	case len(names) == 0:
		p.What, p.Fix = "its certificate names no host", reissue+"set tls_verify certificate."
	default:
		p.What = fmt.Sprintf("its certificate is not for %s, but for %.200q", host, strings.Join(names, ", "))
		p.Fix = "Use one of those names in brokers or tls_server_name, or set tls_verify certificate."
	}
}

func clientCertificateRefused(address string, cfg *TLSConfig, err error) *Problem {
	p := &Problem{Stage: StageTLS, Cause: CauseClientCertificate, Broker: address}
	if p.What, p.Fix = "it requires a client certificate", "Set tls_client_cert and tls_client_key."; cfg.Cert != "" {
		p.What = fmt.Sprintf("it refused the client certificate (%v)", reason(err))
		p.Fix = "Check that tls_client_cert is in date, includes any intermediates, and is signed by an authority that the broker trusts."
	}
	return p
}

func (d *dialer) explainFirstReply(ctx context.Context, p *Problem, err error) {
	garbled, isGarbled := errors.AsType[*notKafkaError](err)
	const tlsAlert = "\x15\x03"
	if d.cfg.TLS == nil && (isGarbled && bytes.HasPrefix(garbled.start, []byte(tlsAlert)) || !isGarbled && d.speaksTLS(ctx, p.Broker)) {
		p.Cause, p.What = CauseWrongProtocol, "this port expects TLS, and none is configured"
		p.Fix = "Set security_protocol " + d.protocolName(true) + ", or put the broker's plaintext port in brokers."
		return
	}
	switch {
	case isGarbled:
		notKafka(p, garbled.start)
	case isTimeout(err):
		p.Cause, p.What = CauseTimeout, "it accepts connections but does not answer as Kafka would"
		p.Fix = "Check that the port in brokers is a Kafka listener, and that the broker is not hung; or raise dial_timeout."
	case isHangUp(err):
		p.Cause, p.What = CauseClosed, "it closed the connection at the first request"
		p.Fix = "Check that the port in brokers is a listener of Kafka 0.11 or later, and that security_protocol matches it."
	}
}

func notKafka(p *Problem, start []byte) {
	p.Cause, p.What = CauseNotKafka, fmt.Sprintf("this port is not Kafka: its reply starts %q", start)
	if bytes.HasPrefix(start, []byte("HTTP/")) {
		p.What = "this port is not Kafka: it speaks HTTP"
	}
	p.Fix = "Put a Kafka listener's port in brokers, usually 9092, or 9093 for TLS."
}

func (d *dialer) explainSASL(p *Problem, err error) {
	if missing, ok := errors.AsType[credentialError](err); ok {
		*p = *unreadableCredential(StageSASL, p.Broker, missing)
		return
	}
	refusal, refused := errors.AsType[*saslError](err)
	switch mechanism := d.cfg.SASL.Mechanism; {
	case !refused && !isHangUp(err):
	case refused && refusal.code == kafkago.UnsupportedSASLMechanism:
		p.Cause, p.What = CauseMechanism, fmt.Sprintf("it does not offer %s", mechanism)
		p.Fix = fmt.Sprintf("Set sasl_mechanism to one that it does: %.200s.", strings.Join(refusal.offered, ", "))
	case refused && refusal.code == kafkago.IllegalSASLState:
		p.Cause, p.What = CauseWrongProtocol, "credentials are configured, but this port does not use SASL"
		p.Fix = "Put the broker's SASL port in brokers, or remove the sasl_ settings and change security_protocol."
	default:
		p.Cause, p.What = CauseAuthentication, fmt.Sprintf("%s authentication failed", mechanism)
		if refused && refusal.message != "" {
			p.What += fmt.Sprintf(" (the broker says %.200q)", refusal.message)
		}
		switch p.Fix = "Check sasl_username and sasl_password."; mechanism {
		case ScramSHA256, ScramSHA512:
			if !isASCII(d.cfg.SASL.Username) {
				p.Fix += " Apache Kafka takes only ASCII in a SCRAM user's name."
			}
		case OAuthBearer:
			p.Fix = "Check that the broker accepts the token's issuer, audience and expiry; see sasl_token_file, or sasl_scope and sasl_extensions."
		case AWSMSKIAM:
			p.Fix = "Check aws_region, and that the role (aws_role_arn, or the pod's) is allowed kafka-cluster:Connect."
		}
	}
}

func isASCII(username Secret) bool {
	name, _ := username.read("sasl_username_file") // It was read a moment ago, and only the advice depends on it.
	return !strings.ContainsFunc(name, func(r rune) bool { return r > unicode.MaxASCII })
}

func (d *dialer) explainHangUpOnMetadata(ctx context.Context, p *Problem) {
	var tlsConfig *tls.Config
	if d.cfg.TLS != nil {
		var err error
		if tlsConfig, err = d.cfg.TLS.load(p.Broker, new(bool)); err != nil {
			return
		}
	}
	d.probe(ctx, p.Broker, tlsConfig, func(ctx context.Context, c *conn) {
		refusal, ok := errors.AsType[*saslError](offerMechanism(ctx, c, "NONE"))
		if ok && refusal.code == kafkago.UnsupportedSASLMechanism && len(refusal.offered) > 0 {
			p.Stage, p.Cause, p.What = StageSASL, CauseWrongProtocol, "this port requires SASL, and no credentials are configured"
			p.Fix = fmt.Sprintf("Set sasl_username and sasl_password, or a token, with a sasl_mechanism that it offers: %.200s.", strings.Join(refusal.offered, ", "))
		}
	})
}

// probe reports whether Kafka answers at address, and if so lets then ask it more.
func (d *dialer) probe(ctx context.Context, address string, tlsConfig *tls.Config, then func(context.Context, *conn)) bool {
	ctx, cancel := context.WithTimeout(ctx, min(probeTimeout, d.cfg.DialTimeout))
	defer cancel()
	c, _, err := d.connect(ctx, address, tlsConfig)
	if c != nil {
		defer c.close()
	}
	if err == nil && then != nil {
		then(ctx, c)
	}
	return err == nil
}

// speaksTLS stops as soon as the port shows a certificate.
func (d *dialer) speaksTLS(ctx context.Context, address string) (speaks bool) {
	host, _, _ := net.SplitHostPort(address)
	d.probe(ctx, address, &tls.Config{ServerName: host, InsecureSkipVerify: true, VerifyConnection: func(tls.ConnectionState) error {
		speaks = true
		return errors.ErrUnsupported
	}}, nil)
	return speaks
}
