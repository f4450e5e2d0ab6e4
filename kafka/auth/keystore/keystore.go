// Package keystore reads key stores and trust stores, in PKCS#12 and in Java's JKS. It tells them apart by content.
package keystore

import (
	"bytes"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// The caller knows which setting each of these is the fault of.
var (
	ErrPassword    = errors.New("the password is wrong, or the store is damaged")
	ErrKeyPassword = errors.New("the store opens, but its key has another password")
	ErrPEM         = errors.New("it is PEM, not PKCS#12 or JKS")
)

var (
	errNoKey   = errors.New("it holds no private key; it may be a trust store")
	errDamaged = errors.New("it is cut short or damaged")
)

// format is one kind of store.
type format interface {
	// keyEntry returns the only private key, and certificates that include its own.
	keyEntry(password, keyPassword string) (crypto.PrivateKey, []*x509.Certificate, error)
	certificates(password string) ([]*x509.Certificate, error)
}

func recognize(file []byte) (format, error) {
	switch starts := func(magic string) bool { return bytes.HasPrefix(file, []byte(magic)) }; {
	case len(file) == 0:
		return nil, errors.New("the file is empty")
	case starts("\xfe\xed\xfe\xed"):
		return jks(file), nil
	case starts("\xce\xce\xce\xce"):
		return nil, errors.New("it is JCEKS; convert it with keytool -importkeystore -deststoretype PKCS12")
	case starts("\x30"):
		return parsePKCS12(file)
	case bytes.Contains(file, []byte("-----BEGIN")):
		return nil, ErrPEM
	}
	return nil, errors.New("it is neither PKCS#12 nor JKS. A store is binary: decode it if it is base64")
}

// Identity returns a key store's only key, with its chain of certificates. Only JKS has a use for keyPassword.
func Identity(file []byte, password, keyPassword string) (tls.Certificate, error) {
	store, err := recognize(file)
	if err != nil {
		return tls.Certificate{}, err
	}
	key, certificates, err := store.keyEntry(password, keyPassword)
	if err != nil {
		return tls.Certificate{}, err
	}
	signer, canSign := key.(crypto.Signer)
	at := slices.IndexFunc(certificates, func(c *x509.Certificate) bool {
		public, comparable := c.PublicKey.(interface{ Equal(crypto.PublicKey) bool })
		return canSign && comparable && public.Equal(signer.Public())
	})
	if at < 0 {
		return tls.Certificate{}, errNoCertificate
	}
	return tls.Certificate{PrivateKey: key, Leaf: certificates[at], Certificate: chain(certificates, at)}, nil
}

// chain returns one certificate and then each issuer. A store has them in any order, among unrelated ones.
func chain(certificates []*x509.Certificate, at int) (der [][]byte) {
	certificates = slices.Clone(certificates)
	for at >= 0 {
		last := certificates[at]
		der = append(der, last.Raw)
		certificates = slices.DeleteFunc(certificates, last.Equal)
		at = slices.IndexFunc(certificates, func(c *x509.Certificate) bool {
			otherKey := last.AuthorityKeyId != nil && c.SubjectKeyId != nil &&
				!bytes.Equal(last.AuthorityKeyId, c.SubjectKeyId)
			return bytes.Equal(last.RawIssuer, c.RawSubject) && !otherKey
		})
	}
	return der
}

// Certificates returns all that a trust store holds. It may be a key store as well.
func Certificates(file []byte, password string) ([]*x509.Certificate, error) {
	store, err := recognize(file)
	if err != nil {
		return nil, err
	}
	certificates, err := store.certificates(password)
	if err == nil && len(certificates) == 0 {
		err = errors.New("it holds no certificate")
	}
	return certificates, err
}

func severalKeys(aliases []string) error {
	slices.Sort(aliases)
	return fmt.Errorf("it holds several keys (%.200q); copy the client's to a store of its own, "+
		"with keytool -importkeystore -srcalias", strings.Join(aliases, ", "))
}
