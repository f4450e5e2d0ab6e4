package auth

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"

	"kafka_go/internal/pkcs8"
)

// Verify is how much of a broker's certificate is checked.
type Verify uint8

// The verification modes.
const (
	VerifyFull        Verify = iota
	VerifyCertificate        // The chain is checked, but not the host name.
	VerifyNone
)

// TLSConfig holds the TLS settings. CA, Cert and Key are each a path or inline PEM.
type TLSConfig struct {
	CA, Cert, Key string
	KeyPassword   Secret
	Verify        Verify
	ServerName    string
	MinVersion    uint16
}

// Check reads the certificates and the key, and returns what is wrong with them.
func (c *TLSConfig) Check() []error {
	_, caErr := c.roots(x509.NewCertPool())
	_, certErr := c.clientCertificate()
	return presentErrors(caErr, certErr)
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
	certificate, err := c.clientCertificate()
	if err == nil && c.CA != "" {
		roots, err = c.roots(x509.NewCertPool())
	}
	if err != nil {
		return nil, err
	}
	host, _, _ := net.SplitHostPort(address) // Addresses are checked at start-up, or built by us.
	config := &tls.Config{
		RootCAs: roots, ServerName: cmp.Or(c.ServerName, host), MinVersion: c.MinVersion,
		InsecureSkipVerify: c.Verify != VerifyFull, DynamicRecordSizingDisabled: true,
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			*certificateAsked = true
			return &certificate, nil
		},
	}
	// Go's own check can neither leave out the host name nor look for it in the common name.
	if c.Verify == VerifyCertificate || c.Verify == VerifyFull && c.CA != "" {
		name := config.ServerName
		if c.Verify == VerifyCertificate {
			name = ""
		}
		config.InsecureSkipVerify = true
		config.VerifyConnection = func(state tls.ConnectionState) error {
			return verifyBroker(state.PeerCertificates, roots, name)
		}
	}
	return config, nil
}

// roots adds tls_ca_cert, which may also be a directory, to pool.
func (c *TLSConfig) roots(pool *x509.CertPool) (*x509.CertPool, error) {
	if c.CA == "" {
		return pool, nil
	}
	if entries, err := os.ReadDir(c.CA); err == nil {
		found := false
		for _, entry := range entries {
			text, err := readPEM("tls_ca_cert", filepath.Join(c.CA, entry.Name()))
			found = err == nil && pool.AppendCertsFromPEM(text) || found
		}
		if !found {
			return nil, errors.New("tls_ca_cert: the directory holds no certificate")
		}
		return pool, nil
	}
	text, err := readPEM("tls_ca_cert", c.CA)
	if err == nil && !pool.AppendCertsFromPEM(text) {
		err = errors.New("tls_ca_cert: it holds no certificate")
	}
	return pool, err
}

func (c *TLSConfig) clientCertificate() (tls.Certificate, error) {
	if c.Cert == "" || c.Key == "" {
		return tls.Certificate{}, nil
	}
	certPEM, certErr := readPEM("tls_client_cert", c.Cert)
	keyPEM, keyErr := readPEM("tls_client_key", c.Key)
	if keyErr == nil {
		keyPEM, keyErr = c.decryptKey(keyPEM)
	}
	if err := cmp.Or(certErr, keyErr); err != nil {
		return tls.Certificate{}, err
	}
	certificate, err := tls.X509KeyPair(certPEM, keyPEM)
	if err != nil {
		return certificate, fmt.Errorf("tls_client_cert and tls_client_key are not a pair: %w", err)
	}
	return certificate, nil
}

// readPEM returns inline PEM, which may have its line breaks written as \n, or the content of the file at a path.
func readPEM(key, setting string) ([]byte, error) {
	text := strings.NewReplacer(`\r`, "", `\n`, "\n").Replace(setting)
	if !strings.Contains(setting, "-----BEGIN") {
		var err error
		text, err = readCredential(key, setting)
		if err != nil {
			return nil, err
		}
	}
	if block, _ := pem.Decode([]byte(text)); block == nil {
		return nil, fmt.Errorf(`%s: not PEM. It needs -----BEGIN and -----END lines of their own `+
			`(inline, write a line break as \n); `+
			"convert DER, PKCS#12 or JKS with openssl or keytool", key)
	}
	return []byte(text), nil
}

// decryptKey returns the first private key in text, unencrypted.
func (c *TLSConfig) decryptKey(text []byte) ([]byte, error) {
	block, rest := pem.Decode(text)
	for block != nil && !strings.HasSuffix(block.Type, "PRIVATE KEY") {
		block, rest = pem.Decode(rest)
	}
	if block == nil {
		return nil, errors.New("tls_client_key: it holds no private key")
	}
	_, legacy := block.Headers["DEK-Info"]
	if !legacy && block.Type != "ENCRYPTED PRIVATE KEY" {
		return text, nil
	}
	if !c.KeyPassword.IsSet() {
		return nil, errors.New("tls_client_key: the key is encrypted; set tls_client_key_password")
	}
	password, err := c.KeyPassword.read("tls_client_key_password_file")
	if err != nil {
		return nil, err
	}
	decrypted := pem.Block{Type: "PRIVATE KEY"}
	if legacy {
		//nolint:staticcheck // `openssl rsa -aes256 -traditional` writes these.
		decrypted.Bytes, err = x509.DecryptPEMBlock(block, []byte(password))
	} else {
		decrypted.Bytes, err = pkcs8.Decrypt(block.Bytes, password)
	}
	switch {
	case errors.Is(err, pkcs8.ErrUnsupported):
		return nil, fmt.Errorf("tls_client_key: %w; encrypt it anew with openssl pkcs8 -topk8 -v2 aes256", err)
	case errors.Is(err, pkcs8.ErrDamaged):
		return nil, fmt.Errorf("tls_client_key: %w", err)
	case err != nil:
		return nil, fmt.Errorf("tls_client_key_password does not open tls_client_key: %w", err)
	}
	return pem.EncodeToMemory(&decrypted), nil
}
