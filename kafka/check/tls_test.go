package check_test

import (
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"kafka_go/kafka/auth"
	"kafka_go/test/rig"
)

func subject(commonName string) x509.Certificate {
	return x509.Certificate{Subject: pkix.Name{CommonName: commonName}}
}

func TestHostNameInTheCommonName(t *testing.T) {
	ca, stranger := rig.NewAuthority(t, "test CA"), rig.NewAuthority(t, "stranger")
	serving := func(id *rig.Identity) keys {
		return keys{
			"brokers": broker(t, kfake.TLS(id.TLS())), "tls_ca_cert": ca.CertPEM, "tls_server_name": "kafka.example",
		}
	}
	named := serving(ca.Sign(t, subject("kafka.example")))
	otherSAN, addressSAN, forClients := subject("kafka.example"), subject("kafka.example"), subject("kafka.example")
	otherSAN.DNSNames = []string{"other.example"}
	addressSAN.IPAddresses = []net.IP{net.IPv4(127, 0, 0, 1)}
	forClients.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}

	// limitedTo serves through an intermediate authority that may sign only for one domain.
	limitedTo := func(domain string) keys {
		template := subject("intermediate")
		template.IsCA, template.BasicConstraintsValid, template.PermittedDNSDomains = true, true, []string{domain}
		intermediate := ca.Sign(t, template)
		config := intermediate.Sign(t, subject("kafka.example")).TLS()
		chain := &config.Certificates[0].Certificate
		*chain = append(*chain, intermediate.TLS().Certificates[0].Certificate...)
		return named.With(keys{"brokers": broker(t, kfake.TLS(config))})
	}

	for name, c := range map[string]struct {
		keys keys
		want string
	}{
		"the name":           {named, "ok"},
		"in capitals":        {serving(ca.Sign(t, subject("KAFKA.example"))), "ok"},
		"a wildcard":         {serving(ca.Sign(t, subject("*.example"))), "ok"},
		"beside an address":  {serving(ca.Sign(t, addressSAN)), "ok"},
		"within constraints": {limitedTo("example"), "ok"},
		"past constraints":   {limitedTo("test"), "tls tls*cannot be verified*not permitted"},
		"beside a DNS name":  {serving(ca.Sign(t, otherSAN)), `tls tls*not for kafka.example, but for "other.example"`},
		"for clients only":   {serving(ca.Sign(t, forClients)), "tls tls*cannot be verified*key usage"},
		"untrusted":          {serving(stranger.Sign(t, subject("kafka.example"))), `tls tls*not trusted*CN=stranger`},
		"no name at all":     {serving(ca.Sign(t, subject(""))), "tls tls*names no host*Reissue"},
		"another name": {
			named.With(keys{"tls_server_name": "other.example"}),
			`tls tls*not for other.example, but for "kafka.example"`,
		},
		"the system's authorities": {
			named.With(keys{"tls_ca_cert": ""}), "tls tls*kafka.example only in its common name*set tls_ca_cert",
		},
		"an address": {
			serving(ca.Sign(t, subject("127.0.0.1"))).With(keys{"tls_server_name": ""}),
			"tls tls*an IP address does not count*tls_verify certificate",
		},
	} {
		t.Run(name, func(t *testing.T) { matches(t, firstFailure(t, c.keys), c.want) })
	}
}

// generate.sh in this directory says how OpenSSL and Java made the keys.
const (
	encryptedKeys = "../../internal/pkcs8/testdata/"
	keyPassword   = "pa55 w0rd#1"
)

// openKey returns what is wrong with an encrypted key, or "[]" if it opens and fits its certificate.
func openKey(key, password string) string {
	config := auth.TLSConfig{
		Cert: encryptedKeys + "certificate.pem", Key: key, KeyPassword: auth.Secret{Value: password},
	}
	return fmt.Sprint(config.Check())
}

func eachKey(t *testing.T, pattern string, test func(t *testing.T, path string)) {
	paths, err := filepath.Glob(encryptedKeys + pattern)
	if err != nil || len(paths) == 0 {
		t.Fatalf("got %d keys and error %v, want some keys", len(paths), err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) { test(t, path) })
	}
}

func TestEncryptedKeysOpen(t *testing.T) {
	eachKey(t, "supported/*", func(t *testing.T, path string) {
		matches(t, openKey(path, keyPassword), "[]")
		matches(t, openKey(path, "hunter2"), "[tls_client_key_password does not open tls_client_key")
	})
	eachKey(t, "unicode-*", func(t *testing.T, path string) {
		matches(t, openKey(path, "10µs² is a password with a 🔑 and over thirty-two letters"), "[]")
	})
}

func TestUnsupportedEncryptionIsNotBlamedOnThePassword(t *testing.T) {
	eachKey(t, "unsupported/*", func(t *testing.T, path string) {
		matches(t, openKey(path, keyPassword), "[tls_client_key: the key's encryption is not supported*openssl pkcs8")
	})
}

func TestTruncatedKeyIsNotBlamedOnThePassword(t *testing.T) {
	text, err := os.ReadFile(encryptedKeys + "supported/openssl-default.pem")
	rig.Check(t, err)
	block, _ := pem.Decode(text)
	matches(t, openKey(rig.PEM(block.Type, block.Bytes[:100]), keyPassword), "[tls_client_key: the key is damaged")
}

func TestRevocationLists(t *testing.T) {
	ca, namesake := rig.NewAuthority(t, "test CA"), rig.NewAuthority(t, "test CA")
	id, other := ca.Issue(t, "127.0.0.1", time.Hour), ca.Issue(t, "other", time.Hour)
	given := keys{"brokers": broker(t, kfake.TLS(id.TLS())), "tls_ca_cert": ca.CertPEM}
	for lists, want := range map[string]string{
		ca.Revoke(t, time.Hour, other):                      "ok",
		ca.Revoke(t, -time.Hour) + ca.Revoke(t, time.Hour):  "ok",
		ca.Revoke(t, time.Hour, other, id):                  "tls tls*its certificate has been revoked",
		ca.Revoke(t, -time.Hour):                            "tls tls*in tls_crl has expired",
		namesake.Revoke(t, time.Hour) + ca.CertPEM + "\r\n": `tls tls*no list that is signed by "CN=test CA"`,
	} {
		for _, verify := range []string{"full", "certificate"} {
			matches(t, firstFailure(t, given.With(keys{"tls_crl": lists, "tls_verify": verify})), want)
		}
	}
}

func TestCipherSuitesAndCurves(t *testing.T) {
	ca := rig.NewAuthority(t, "test CA")
	config := ca.Issue(t, "127.0.0.1", time.Hour).TLS()
	config.MaxVersion, config.CurvePreferences = tls.VersionTLS12, []tls.CurveID{tls.CurveP256}
	config.CipherSuites = []uint16{tls.TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384}
	given := keys{"brokers": broker(t, kfake.TLS(config)), "tls_ca_cert": ca.CertPEM}
	const refused = "tls tls*it ended the TLS handshake*tls_cipher_suites"
	for list, want := range map[string]string{
		"ECDHE-ECDSA-AES256-GCM-SHA384:DHE-RSA-AES256-SHA": "ok",
		"TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384":          "ok",
		"EECDH+AESGCM:!aNULL:@STRENGTH":                    "ok",
		"DEFAULT@SECLEVEL=1":                               "ok",
		"HIGH:-AES256:AESGCM":                              "ok",
		"HIGH:!AES256:AESGCM":                              refused,
		"ECDHE+aRSA:CHACHA20:+AES256":                      refused,
	} {
		matches(t, list+" "+firstFailure(t, given.With(keys{"tls_cipher_suites": list})), list+" "+want)
	}
	matches(t, firstFailure(t, given.With(keys{"tls_curves": "X448:prime256v1"})), "ok")
	matches(t, firstFailure(t, given.With(keys{"tls_curves": "X25519"})), refused)
}
