package auth

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"kafka_go/internal/pkcs8"
)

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
			`(inline, write a line break as \n). Convert DER with openssl; `+
			"PKCS#12 or JKS for the brokers goes in tls_keystore or tls_truststore", key)
	}
	return []byte(text), nil
}

// addAuthorities adds the certificates of a setting, which may be unset or name a directory, to pool.
func addAuthorities(pool *x509.CertPool, key, setting string) error {
	if setting == "" {
		return nil
	}
	if entries, err := os.ReadDir(setting); err == nil {
		found := false
		for _, entry := range entries {
			text, err := readPEM(key, filepath.Join(setting, entry.Name()))
			found = err == nil && pool.AppendCertsFromPEM(text) || found
		}
		if !found {
			return fmt.Errorf("%s: the directory holds no certificate", key)
		}
		return nil
	}
	text, err := readPEM(key, setting)
	if err == nil && !pool.AppendCertsFromPEM(text) {
		err = fmt.Errorf("%s: it holds no certificate", key)
	}
	return err
}

// readPrivateKey returns a setting's first private key, unencrypted. Its password's setting is key_password.
func readPrivateKey(key, setting string, secret Secret) (*pem.Block, error) {
	text, err := readPEM(key, setting)
	if err != nil {
		return nil, err
	}
	block, rest := pem.Decode(text)
	for block != nil && !strings.HasSuffix(block.Type, "PRIVATE KEY") {
		block, rest = pem.Decode(rest)
	}
	if block == nil {
		return nil, fmt.Errorf("%s: it holds no private key", key)
	}
	_, legacy := block.Headers["DEK-Info"]
	if !legacy && block.Type != "ENCRYPTED PRIVATE KEY" {
		return block, nil
	}
	if !secret.IsSet() {
		return nil, fmt.Errorf("%s: the key is encrypted; set %[1]s_password", key)
	}
	password, err := secret.read(key + "_password_file")
	if err != nil {
		return nil, err
	}
	decrypted := &pem.Block{Type: "PRIVATE KEY"}
	if legacy {
		//nolint:staticcheck // `openssl rsa -aes256 -traditional` writes these.
		decrypted.Bytes, err = x509.DecryptPEMBlock(block, []byte(password))
	} else {
		decrypted.Bytes, err = pkcs8.Decrypt(block.Bytes, password)
	}
	switch {
	case errors.Is(err, pkcs8.ErrUnsupported):
		return nil, fmt.Errorf("%s: %w; encrypt it anew with openssl pkcs8 -topk8 -v2 aes256", key, err)
	case errors.Is(err, pkcs8.ErrDamaged):
		return nil, fmt.Errorf("%s: %w", key, err)
	case err != nil:
		return nil, fmt.Errorf("%s_password does not open %[1]s: %w", key, err)
	}
	return decrypted, nil
}
