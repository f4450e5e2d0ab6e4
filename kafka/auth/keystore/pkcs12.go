package keystore

import (
	"crypto"
	"crypto/ed25519"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"

	"software.sslmate.com/src/go-pkcs12"
)

func (p *pkcs12File) keyEntry(password, _ string) (crypto.PrivateKey, []*x509.Certificate, error) {
	key, certificates, err := decodeChain(p.der, password)
	if aliases := p.keyAliases(); len(aliases) > 1 && !errors.Is(err, ErrPassword) {
		err = severalKeys(aliases)
	}
	return key, certificates, err
}

// certificates takes them all. go-pkcs12's own call for this refuses a store that OpenSSL wrote, or that has a key,
// and its call for key stores needs exactly one key. So that one is given a copy with a stand-in for the keys.
func (p *pkcs12File) certificates(password string) ([]*x509.Certificate, error) {
	if !p.isSigned() {
		password = "" // Java's own cacerts has none, though it is usual to give one.
	}
	if _, _, err := decodeChain(p.der, password); errors.Is(err, ErrPassword) {
		return nil, err
	}
	standIn, err := x509.MarshalPKCS8PrivateKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	if err != nil {
		return nil, err
	}
	der, err := p.withOnlyKey(standIn, password)
	if err != nil {
		return nil, err
	}
	_, certificates, err := decodeChain(der, password)
	if errors.Is(err, errNoCertificate) {
		return nil, nil
	}
	return certificates, err
}

var errNoCertificate = errors.New("it holds no certificate for its key")

// decodeChain puts go-pkcs12's errors, most of which are only text, into plain words.
func decodeChain(der []byte, password string) (crypto.PrivateKey, []*x509.Certificate, error) {
	key, first, rest, err := pkcs12.DecodeChain(der, password)
	if err == nil {
		return key, slices.Insert(rest, 0, first), nil
	}
	switch says := func(text string) bool { return strings.Contains(err.Error(), text) }; {
	case errors.Is(err, pkcs12.ErrIncorrectPassword):
		err = ErrPassword
	case says("private key missing"):
		err = errNoKey
	case says("certificate missing"):
		err = errNoCertificate
	case says("unknown algorithm"):
		err = unusableKey(err)
	default:
		err = unsupported(err.Error())
	}
	return nil, nil, err
}

func unsupported(detail string) error {
	return fmt.Errorf("this form of PKCS#12 is not supported (%.200s); "+
		"export it anew with the defaults of keytool or openssl", detail)
}
