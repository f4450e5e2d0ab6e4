package rig

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"math/big"
	"net"
	"os/exec"
	"time"
)

// Identity is a certificate and its key.
type Identity struct {
	CertPEM, KeyPEM string
	Key             *ecdsa.PrivateKey
	certificate     *x509.Certificate
}

// NewAuthority makes a certificate authority.
func NewAuthority(t T, name string) *Identity {
	return issue(t, nil, &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IsCA: true, BasicConstraintsValid: true,
		KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageCRLSign, NotAfter: time.Now().Add(24 * time.Hour),
	})
}

// Issue signs a certificate for a server or client with this DNS name or IP address, good for that long.
func (ca *Identity) Issue(t T, name string, lifetime time.Duration) *Identity {
	template := &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotAfter: time.Now().Add(lifetime)}
	if ip := net.ParseIP(name); ip != nil {
		template.IPAddresses = []net.IP{ip}
	} else {
		template.DNSNames = []string{name}
	}
	return issue(t, ca, template)
}

// Sign makes a certificate from a template, good for an hour.
func (ca *Identity) Sign(t T, template x509.Certificate) *Identity {
	template.NotAfter = time.Now().Add(time.Hour)
	return issue(t, ca, &template)
}

func issue(t T, ca *Identity, template *x509.Certificate) *Identity {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	Check(t, err)
	if ca == nil {
		ca = &Identity{Key: key, certificate: template}
	}
	template.NotBefore = time.Now().Add(-48 * time.Hour)
	der, err := x509.CreateCertificate(rand.Reader, template, ca.certificate, key.Public(), ca.Key)
	Check(t, err)
	certificate, err := x509.ParseCertificate(der)
	Check(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	Check(t, err)
	return &Identity{PEM("CERTIFICATE", der), PEM("PRIVATE KEY", keyDER), key, certificate}
}

// PEM encodes one block.
func PEM(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

// Pool trusts only this certificate.
func (id *Identity) Pool() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(id.certificate)
	return pool
}

// TLS is a configuration that presents this certificate.
func (id *Identity) TLS() *tls.Config {
	return &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{id.certificate.Raw}, PrivateKey: id.Key}}}
}

// Revoke returns a revocation list with these certificates, as PEM. It is due for renewal after lifetime.
func (ca *Identity) Revoke(t T, lifetime time.Duration, revoked ...*Identity) string {
	list := &x509.RevocationList{
		Number: big.NewInt(1), ThisUpdate: time.Now().Add(-48 * time.Hour), NextUpdate: time.Now().Add(lifetime),
	}
	for _, id := range revoked {
		list.RevokedCertificateEntries = append(list.RevokedCertificateEntries,
			x509.RevocationListEntry{SerialNumber: id.certificate.SerialNumber, RevocationTime: list.ThisUpdate})
	}
	der, err := x509.CreateRevocationList(rand.Reader, list, ca.certificate, ca.Key)
	Check(t, err)
	return PEM("X509 CRL", der)
}

// Certificate returns the parsed certificate.
func (id *Identity) Certificate() *x509.Certificate { return id.certificate }

// Output runs one of the tools that make keys and credentials, and returns what it printed.
func Output(t T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", cmd, err, out)
	}
	return string(out)
}
