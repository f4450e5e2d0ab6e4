package auth

import (
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"slices"
)

// verifyBroker checks a broker's chain against roots, and its name against host unless that is empty.
func verifyBroker(chain []*x509.Certificate, roots *x509.CertPool, host string) ([][]*x509.Certificate, error) {
	options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool(), DNSName: host}
	for _, intermediate := range chain[1:] {
		options.Intermediates.AddCert(intermediate)
	}
	leaf := chain[0]
	if host != "" {
		leaf = WithCommonName(leaf)
	}
	verified, err := leaf.Verify(options)
	if err != nil {
		return nil, &tls.CertificateVerificationError{UnverifiedCertificates: chain, Err: err}
	}
	return verified, nil
}

var oidSubjectAltName = asn1.ObjectIdentifier{2, 5, 29, 17}

// WithCommonName returns a certificate that has no DNS names as if its common name were one, which is how Java and
// OpenSSL read it. Go then applies its rules for wildcards and name constraints. The signed bytes are not changed.
func WithCommonName(certificate *x509.Certificate) *x509.Certificate {
	if len(certificate.DNSNames) > 0 || certificate.Subject.CommonName == "" {
		return certificate
	}
	named := *certificate
	named.DNSNames = []string{certificate.Subject.CommonName}
	// Go applies an authority's name constraints only to certificates that have this extension.
	named.Extensions = append(slices.Clone(certificate.Extensions), pkix.Extension{Id: oidSubjectAltName})
	return &named
}
