package keystore

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	javastore "github.com/pavlo-v-chernykh/keystore-go/v4"
)

// jks is the content of a file in Java's own format.
type jks []byte

// isWrongDigest recognises a wrong password, for which keystore-go has no error value.
func isWrongDigest(err error) bool {
	return err != nil && strings.HasSuffix(err.Error(), "got invalid digest")
}

// latin1 encodes a password for keystore-go, which takes each byte for one of Java's characters.
func latin1(password string) (encoded []byte, err error) {
	for _, r := range password {
		if r > unicode.MaxLatin1 {
			return nil, errors.New("a JKS password must be within Latin-1; change it, or convert the store to PKCS#12")
		}
		encoded = append(encoded, byte(r))
	}
	return encoded, nil
}

// load returns the entries even with ErrPassword, since the password only signs them.
func (file jks) load(password string) (javastore.KeyStore, error) {
	store := javastore.New(javastore.WithCaseExactAliases(), javastore.WithOrderedAliases())
	encoded, err := latin1(password)
	if err != nil {
		return store, err
	}
	switch err := store.Load(bytes.NewReader(file), encoded); {
	case isWrongDigest(err):
		return store, ErrPassword
	case err != nil:
		return store, errDamaged
	}
	return store, nil
}

func (file jks) keyEntry(password, keyPassword string) (crypto.PrivateKey, []*x509.Certificate, error) {
	store, err := file.load(password)
	if err != nil {
		return nil, nil, err
	}
	aliases := slices.DeleteFunc(store.Aliases(), func(alias string) bool { return !store.IsPrivateKeyEntry(alias) })
	switch {
	case len(aliases) == 0:
		return nil, nil, errNoKey
	case len(aliases) > 1:
		return nil, nil, severalKeys(aliases)
	}
	encoded, err := latin1(cmp.Or(keyPassword, password))
	if err != nil {
		return nil, nil, err
	}
	entry, err := store.GetPrivateKeyEntry(aliases[0], encoded)
	switch {
	case isWrongDigest(err):
		return nil, nil, ErrKeyPassword
	case err != nil:
		return nil, nil, errDamaged
	}
	key, err := x509.ParsePKCS8PrivateKey(entry.PrivateKey)
	if err != nil {
		return nil, nil, unusableKey(err)
	}
	return key, jksCertificates(store), nil
}

func unusableKey(err error) error {
	return fmt.Errorf("its key is not RSA, ECDSA or Ed25519; keytool makes DSA without -keyalg (%w)", err)
}

// certificates does as Java does, which needs no password to read them.
func (file jks) certificates(password string) ([]*x509.Certificate, error) {
	store, err := file.load(password)
	if err != nil && (password != "" || !errors.Is(err, ErrPassword)) {
		return nil, err
	}
	return jksCertificates(store), nil
}

// jksCertificates lists the keys' chains first. It skips what Go cannot parse, as is done in a PEM bundle.
func jksCertificates(store javastore.KeyStore) (parsed []*x509.Certificate) {
	var chains, trusted []javastore.Certificate
	for _, alias := range store.Aliases() {
		if chain, err := store.GetPrivateKeyEntryCertificateChain(alias); err == nil {
			chains = append(chains, chain...)
		} else if entry, err := store.GetTrustedCertificateEntry(alias); err == nil {
			trusted = append(trusted, entry.Certificate)
		}
	}
	for _, encoded := range append(chains, trusted...) {
		if certificate, err := x509.ParseCertificate(encoded.Content); err == nil {
			parsed = append(parsed, certificate)
		}
	}
	return parsed
}
