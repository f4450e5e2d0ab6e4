package auth

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
)

// Verify is how much of a broker's certificate is checked.
type Verify uint8

// The verification modes.
const (
	VerifyFull        Verify = iota
	VerifyCertificate        // The chain is checked, but not the host name.
	VerifyNone
)

// TLSConfig holds the TLS settings. CA, CRL, Cert and Key are each a path or inline PEM.
type TLSConfig struct {
	CA, CRL    string
	TrustStore Store

	Cert, Key   string
	KeyStore    Store // It stands for Cert and Key.
	KeyPassword Secret

	Verify       Verify
	ServerName   string
	MinVersion   uint16
	CipherSuites []uint16      // Nil leaves them to Go.
	Curves       []tls.CurveID // Nil leaves them to Go.
}

// HasAuthorities reports whether it names whom to trust in place of the system's authorities.
func (c *TLSConfig) HasAuthorities() bool { return c.CA != "" || c.TrustStore.Path != "" }

// Check reads the certificates and the key, and returns what is wrong with them.
func (c *TLSConfig) Check() []error {
	_, caErr := c.roots(x509.NewCertPool())
	_, listErr := c.revocationLists()
	_, certErr := c.clientCertificate()
	return presentErrors(caErr, listErr, certErr)
}

func presentErrors(errs ...error) (present []error) {
	for _, err := range errs {
		if err != nil {
			present = append(present, err)
		}
	}
	return present
}

// Load builds the configuration for one connection. It sets certificateAsked if the broker wants ours.
func (c *TLSConfig) Load(address string, certificateAsked *bool) (*tls.Config, error) {
	var roots *x509.CertPool
	lists, listErr := c.revocationLists()
	certificate, err := c.clientCertificate()
	if err == nil && c.HasAuthorities() {
		roots, err = c.roots(x509.NewCertPool())
	}
	if err := cmp.Or(err, listErr); err != nil {
		return nil, err
	}
	host, _, _ := net.SplitHostPort(address) // Addresses are checked at start-up, or built by us.
	config := &tls.Config{
		RootCAs: roots, ServerName: cmp.Or(c.ServerName, host), MinVersion: c.MinVersion,
		CipherSuites: c.CipherSuites, CurvePreferences: c.Curves,
		InsecureSkipVerify: c.Verify != VerifyFull, DynamicRecordSizingDisabled: true,
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			*certificateAsked = true
			return &certificate, nil
		},
	}
	switch {
	case c.Verify == VerifyNone:
	case c.HasAuthorities() || c.Verify == VerifyCertificate:
		// Go's own check can neither leave out the host name nor look for it in the common name.
		name := config.ServerName
		if c.Verify == VerifyCertificate {
			name = ""
		}
		config.InsecureSkipVerify = true
		config.VerifyConnection = func(state tls.ConnectionState) error {
			chains, err := verifyBroker(state.PeerCertificates, roots, name)
			if err != nil {
				return err
			}
			return checkRevocation(chains[0], lists)
		}
	default:
		config.VerifyConnection = func(state tls.ConnectionState) error {
			return checkRevocation(state.VerifiedChains[0], lists)
		}
	}
	return config, nil
}

// roots adds tls_ca_cert and tls_truststore to pool.
func (c *TLSConfig) roots(pool *x509.CertPool) (*x509.CertPool, error) {
	return pool, cmp.Or(addAuthorities(pool, "tls_ca_cert", c.CA), c.TrustStore.addAuthorities(pool))
}

func (c *TLSConfig) clientCertificate() (tls.Certificate, error) {
	if c.KeyStore.Path != "" {
		return c.KeyStore.identity(c.KeyPassword)
	}
	if c.Cert == "" || c.Key == "" {
		return tls.Certificate{}, nil
	}
	certPEM, certErr := readPEM("tls_client_cert", c.Cert)
	key, keyErr := readPrivateKey("tls_client_key", c.Key, c.KeyPassword)
	if err := cmp.Or(certErr, keyErr); err != nil {
		return tls.Certificate{}, err
	}
	certificate, err := tls.X509KeyPair(certPEM, pem.EncodeToMemory(key))
	if err != nil {
		return certificate, fmt.Errorf("tls_client_cert and tls_client_key are not a pair: %w", err)
	}
	return certificate, nil
}
