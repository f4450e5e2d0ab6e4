package keystore_test

import (
	"bytes"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	javastore "github.com/pavlo-v-chernykh/keystore-go/v4"
	"software.sslmate.com/src/go-pkcs12"

	"kafka_go/kafka/auth/keystore"
	"kafka_go/test/rig"
)

// test/e2e has keytool and openssl make stores. These come from the libraries, and so need no tool.

const password = "hünter2"

type stores struct{ keys, trust, unsigned, jks, certificate []byte }

func newStores(t rig.T) (s stores) {
	root, stranger := rig.NewAuthority(t, "root"), rig.NewAuthority(t, "stranger")
	authority := x509.Certificate{Subject: pkix.Name{CommonName: "issuer"}, IsCA: true, BasicConstraintsValid: true}
	issuer, earlierIssuer := root.Sign(t, authority), stranger.Sign(t, authority)
	client := issuer.Issue(t, "client", time.Hour)
	jumbled := []*x509.Certificate{earlierIssuer.Certificate(), client.Certificate(), issuer.Certificate()}
	var err error
	s.keys, err = pkcs12.LegacyRC2.WithIterations(1).Encode(client.Key, root.Certificate(), jumbled, password)
	rig.Check(t, err)
	s.trust, err = pkcs12.Modern2023.WithIterations(1).EncodeTrustStore(jumbled[:1], password)
	rig.Check(t, err)
	s.unsigned, err = pkcs12.Passwordless.EncodeTrustStore(jumbled[1:], "")
	rig.Check(t, err)

	key, err := x509.MarshalPKCS8PrivateKey(client.Key)
	rig.Check(t, err)
	store, file, inLatin1 := javastore.New(), bytes.Buffer{}, []byte("h\xfcnter2")
	rig.Check(t, store.SetPrivateKeyEntry("client", javastore.PrivateKeyEntry{
		PrivateKey: key, CertificateChain: []javastore.Certificate{{Type: "X.509", Content: client.Certificate().Raw}},
	}, inLatin1))
	rig.Check(t, store.Store(&file, inLatin1))
	s.jks, s.certificate = file.Bytes(), root.Certificate().Raw
	return s
}

// identity and trusted return the certificates' names, or the error.
func identity(file []byte, password string) string {
	found, err := keystore.Identity(file, password, "")
	certificates, _ := x509.ParseCertificates(bytes.Join(found.Certificate, nil))
	return describe(certificates, err)
}

func trusted(file []byte, password string) string {
	return describe(keystore.Certificates(file, password))
}

func describe(certificates []*x509.Certificate, err error) string {
	if err != nil {
		return err.Error()
	}
	var names []string
	for _, certificate := range certificates {
		names = append(names, certificate.Subject.CommonName)
	}
	return fmt.Sprint(names)
}

func TestStores(t *testing.T) {
	s := newStores(t)
	for i, c := range []struct{ got, want string }{
		{identity(s.keys, password), "[client issuer root]"},
		{identity(append(s.keys, '\n'), password), "[client issuer root]"},
		{identity(s.jks, password), "[client]"},
		{trusted(s.keys, password), "[root issuer client issuer]"},
		{trusted(s.trust, password), "[issuer]"},
		{trusted(s.unsigned, "changeit"), "[client issuer]"},
		{trusted(s.jks, ""), "[client]"},

		{identity(s.keys, "other"), "the password is wrong"},
		{identity(s.jks, ""), "the password is wrong"},
		{trusted(s.trust, ""), "the password is wrong"},
		{trusted(s.jks, "other"), "the password is wrong"},
		{identity(s.jks, "🔑"), "a JKS password must be within Latin-1"},
		{identity(s.trust, password), "it holds no private key"},
		{identity(s.keys[:len(s.keys)/2], password), "it is cut short or damaged"},
		{identity(s.jks[:len(s.jks)/2], password), "it is cut short or damaged"},
		{trusted(s.certificate, ""), "it is one certificate in DER"},
		{identity(base64.StdEncoding.AppendEncode(nil, s.keys), password), "it is neither PKCS#12 nor JKS"},
		{identity([]byte("\xce\xce\xce\xce"), password), "it is JCEKS"},
		{identity(nil, password), "the file is empty"},
	} {
		if !strings.HasPrefix(c.got, c.want) {
			t.Errorf("case %d:\n got %s\nwant %s", i, c.got, c.want)
		}
	}
}

func FuzzStores(f *testing.F) {
	s := newStores(f)
	for _, file := range [][]byte{s.keys, s.trust, s.unsigned, s.jks} {
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		for _, got := range []string{identity(file, password), trusted(file, password)} {
			if got == "[]" || strings.Contains(got, password) {
				t.Errorf("got %s, want certificates or an error with no secret", got)
			}
		}
	})
}
