package auth

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"

	"kafka_go/kafka/auth/keystore"
)

// Store is a PKCS#12 or JKS file.
type Store struct {
	Path     string
	Password Secret
}

// read returns the store as it is now. key names its setting.
func (s Store) read(key string) (file []byte, password string, err error) {
	if password, err = s.Password.read(key + "_password_file"); err == nil {
		file, err = readBinaryCredential(key, s.Path)
	}
	return file, password, err
}

// explain blames the right setting. pemKeys are those that would take PEM.
func (s Store) explain(err error, key, pemKeys string) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, keystore.ErrPassword) && !s.Password.IsSet():
		return fmt.Errorf("%s: it has a password; set %[1]s_password", key)
	case errors.Is(err, keystore.ErrPassword):
		return fmt.Errorf("%s_password does not open %[1]s: %w", key, err)
	case errors.Is(err, keystore.ErrKeyPassword):
		return fmt.Errorf("%s: %w; give that in tls_client_key_password", key, err)
	case errors.Is(err, keystore.ErrPEM):
		return fmt.Errorf("%s: %w; use %s", key, err, pemKeys)
	}
	return fmt.Errorf("%s: %w", key, err)
}

func (s Store) identity(keyPassword Secret) (tls.Certificate, error) {
	const key = "tls_keystore"
	file, password, err := s.read(key)
	if err != nil {
		return tls.Certificate{}, err
	}
	ownPassword, err := keyPassword.read("tls_client_key_password_file")
	if err != nil {
		return tls.Certificate{}, err
	}
	certificate, err := keystore.Identity(file, password, ownPassword)
	return certificate, s.explain(err, key, "tls_client_cert and tls_client_key")
}

func (s Store) addAuthorities(pool *x509.CertPool) error {
	const key = "tls_truststore"
	if s.Path == "" {
		return nil
	}
	file, password, err := s.read(key)
	if err != nil {
		return err
	}
	certificates, err := keystore.Certificates(file, password)
	for _, certificate := range certificates {
		pool.AddCert(certificate)
	}
	return s.explain(err, key, "tls_ca_cert")
}
