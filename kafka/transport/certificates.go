package transport

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"kafka_go/kafka/auth"
	"kafka_go/kafka/diagnosis"
)

func explainCertificate(p *diagnosis.Problem, err error) bool {
	mismatch, wrongHost := errors.AsType[x509.HostnameError](err)
	invalid, isInvalid := errors.AsType[x509.CertificateInvalidError](err)
	unknown, untrusted := errors.AsType[x509.UnknownAuthorityError](err)
	_, unverified := errors.AsType[*tls.CertificateVerificationError](err)
	revocation, notCleared := errors.AsType[*auth.RevocationError](err)
	switch {
	case notCleared:
		p.What, p.Fix = revocation.What, revocation.Fix
	case wrongHost:
		explainWrongHost(p, mismatch)
	case isInvalid && invalid.Reason == x509.Expired:
		p.What = fmt.Sprintf("its certificate has expired or is not valid yet (it is good from %s to %s)",
			invalid.Cert.NotBefore.UTC().Format(time.DateTime), invalid.Cert.NotAfter.UTC().Format(time.DateTime))
		p.Fix = "Renew that certificate, or correct this host's clock; tls_ca_cert may be the one that is out of date."
	case untrusted:
		p.What = fmt.Sprintf("its certificate is signed by an authority that is not trusted (%.200q)",
			unknown.Cert.Issuer.String())
		p.Fix = "Set tls_ca_cert to that authority's certificate, or add that to tls_truststore."
	case isInvalid || unverified:
		p.What, p.Fix = fmt.Sprintf("its certificate cannot be verified: %v", err), "Check tls_ca_cert."
	default:
		return false
	}
	p.Cause = diagnosis.CauseTLS
	return true
}

func explainWrongHost(p *diagnosis.Problem, mismatch x509.HostnameError) {
	certificate, host := auth.WithCommonName(mismatch.Certificate), mismatch.Host
	names := slices.Clone(certificate.DNSNames)
	for _, ip := range certificate.IPAddresses {
		names = append(names, ip.String())
	}
	const reissue = "Reissue it with a subject alternative name, or "
	switch {
	case certificate.VerifyHostname(host) == nil:
		p.What = fmt.Sprintf("its certificate has %s only in its common name, which counts only under tls_ca_cert",
			host)
		p.Fix = reissue + "set tls_ca_cert to its authority's certificate."
	case net.ParseIP(host) != nil && certificate.Subject.CommonName == host:
		p.What = fmt.Sprintf("its certificate has %s only in its common name, where an IP address does not count",
			host)
		p.Fix = reissue + "set tls_verify certificate."
	case len(names) == 0:
		p.What, p.Fix = "its certificate names no host", reissue+"set tls_verify certificate."
	default:
		p.What = fmt.Sprintf("its certificate is not for %s, but for %.200q", host, strings.Join(names, ", "))
		p.Fix = "Use one of those names in brokers or tls_server_name, or set tls_verify certificate."
	}
}

func clientCertificateRefused(address string, cfg *auth.TLSConfig, err error) *diagnosis.Problem {
	p := &diagnosis.Problem{Stage: diagnosis.StageTLS, Cause: diagnosis.CauseClientCertificate, Broker: address}
	p.What, p.Fix = "it requires a client certificate", "Set tls_client_cert and tls_client_key, or tls_keystore."
	if cfg.Cert != "" || cfg.KeyStore.Path != "" {
		setting := "tls_client_cert"
		if cfg.Cert == "" {
			setting = "the one in tls_keystore"
		}
		p.What = fmt.Sprintf("it refused the client certificate (%v)", reason(err))
		p.Fix = "Check that " + setting + " is in date, includes any intermediates, " +
			"and is signed by an authority that the broker trusts."
	}
	return p
}
