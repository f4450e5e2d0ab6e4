package e2e

import (
	"context"
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"kafka_go/test/rig"
)

const (
	password     = "pa55 w0rd#1"
	clientSecret = "client-5ecret"
	commonName   = "kafka.example"
)

// encryptedKeys holds one client key in many encryptions, each under password.
var encryptedKeys = filepath.Join(rig.Root(), "internal", "pkcs8", "testdata")

// encryptedKeysCertificate is that key's self-signed certificate, which the broker trusts.
func encryptedKeysCertificate(t rig.T) string {
	text, err := os.ReadFile(filepath.Join(encryptedKeys, "certificate.pem"))
	rig.Check(t, err)
	return string(text)
}

// security is the secured side of the shared Apache Kafka.
type security struct {
	ca, signer     *rig.Identity
	caFile, tokens string
	// These are the listeners' addresses. The one called astray advertises an address that nothing listens on.
	ssl, mtls, saslPlain, saslSSL, astray string
	keyStore, trustStore, keySet          string
	// This listener's certificate has no subject alternative name.
	commonName, commonNameKeyStore string
}

var base64URL = base64.RawURLEncoding.EncodeToString

func newSecurity(t rig.T) *security {
	s, dir := &security{ca: rig.NewAuthority(t, "test CA")}, t.TempDir()
	for _, address := range []*string{&s.ssl, &s.mtls, &s.saslPlain, &s.saslSSL, &s.astray, &s.commonName} {
		*address = rig.FreeAddress(t)
	}
	server := s.ca.Issue(t, "127.0.0.1", time.Hour)
	s.caFile = rig.WriteFile(t, dir, "ca.pem", s.ca.CertPEM)
	s.keyStore = rig.WriteFile(t, dir, "server.pem", server.KeyPEM+server.CertPEM)
	s.trustStore = rig.WriteFile(t, t.TempDir(), "trusted.pem", s.ca.CertPEM+encryptedKeysCertificate(t))
	named := s.ca.Sign(t, x509.Certificate{Subject: pkix.Name{CommonName: commonName}})
	s.commonNameKeyStore = rig.WriteFile(t, t.TempDir(), "named.pem", named.KeyPEM+named.CertPEM)

	s.signer = rig.NewAuthority(t, "tokens")
	point, err := s.signer.Key.PublicKey.Bytes()
	rig.Check(t, err)
	s.keySet = "file://" + rig.WriteFile(t, dir, "keys.json",
		fmt.Sprintf(`{"keys":[{"kty":"EC","crv":"P-256","kid":"1","x":%q,"y":%q}]}`, base64URL(point[1:33]),
			base64URL(point[33:])))
	tokens := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		id, secret, _ := r.BasicAuth()
		if id != "shipper" || secret != clientSecret || r.FormValue("scope") != "logs" {
			w.WriteHeader(http.StatusUnauthorized)
			_, _ = fmt.Fprintf(w, `{"error":"invalid_client","error_description":%q}`, secret)
			return
		}
		_, _ = fmt.Fprintf(w, `{"access_token":%q,"token_type":"bearer","expires_in":20}`, s.token(t, 20*time.Second))
	}))
	t.Cleanup(tokens.Close)
	s.tokens = tokens.URL
	return s
}

// token signs a JWT.
func (s *security) token(t rig.T, lifetime time.Duration) string {
	claims := fmt.Sprintf(`{"sub":"shipper","aud":"kafka","iss":"test","iat":%d,"exp":%d}`,
		time.Now().Add(-2*time.Hour).Unix(), time.Now().Add(lifetime).Unix())
	signed := base64URL([]byte(`{"alg":"ES256","kid":"1"}`)) + "." + base64URL([]byte(claims))
	digest := sha256.Sum256([]byte(signed))
	r, sig, err := ecdsa.Sign(rand.Reader, s.signer.Key, digest[:])
	rig.Check(t, err)
	return signed + "." + base64URL(append(r.FillBytes(make([]byte, 32)), sig.FillBytes(make([]byte, 32))...))
}

func (s *security) apache() rig.Apache {
	const kafka, oauth = "org.apache.kafka.common.security.", "listener.name.saslssl.oauthbearer."
	settings := keys{
		"authorizer.class.name":          "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
		"allow.everyone.if.no.acl.found": "true",

		"ssl.keystore.type": "PEM", "ssl.keystore.location": s.keyStore,
		"ssl.truststore.type": "PEM", "ssl.truststore.location": s.trustStore,
		"listener.name.commonname.ssl.keystore.location": s.commonNameKeyStore,
		"listener.name.mtls.ssl.client.auth":             "required",

		"connections.max.reauth.ms": "10000", "num.network.threads": "1",

		"sasl.oauthbearer.jwks.endpoint.url": s.keySet,
		"sasl.oauthbearer.expected.audience": "kafka",
		"sasl.oauthbearer.expected.issuer":   "test",

		oauth + "sasl.jaas.config":                   kafka + "oauthbearer.OAuthBearerLoginModule required;",
		oauth + "sasl.server.callback.handler.class": kafka + "oauthbearer.OAuthBearerValidatorCallbackHandler",
	}
	for listener, more := range map[string]string{
		"listener.name.saslplain.": "", "listener.name.saslssl.": ",OAUTHBEARER",
	} {
		settings[listener+"sasl.enabled.mechanisms"] = "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512" + more
		settings[listener+"plain.sasl.jaas.config"] = fmt.Sprintf(
			`%splain.PlainLoginModule required user_alice=%q;`, kafka, password)
		settings[listener+"scram-sha-256.sasl.jaas.config"] = kafka + "scram.ScramLoginModule required;"
		settings[listener+"scram-sha-512.sasl.jaas.config"] = kafka + "scram.ScramLoginModule required;"
	}
	return rig.Apache{
		Nodes: 1, Settings: settings, JVM: []string{"-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls=" + s.keySet},
		Listeners: []rig.Listener{
			{Name: "TLS", Protocol: "SSL", Address: s.ssl}, {Name: "MTLS", Protocol: "SSL", Address: s.mtls},
			{Name: "SASLPLAIN", Protocol: "SASL_PLAINTEXT", Address: s.saslPlain},
			{Name: "SASLSSL", Protocol: "SASL_SSL", Address: s.saslSSL},
			{Name: "COMMONNAME", Protocol: "SSL", Address: s.commonName},
			{Name: "ASTRAY", Protocol: "PLAINTEXT", Address: s.astray, Advertised: rig.FreeAddress(&shared)},
		},
	}
}

func setPassword(t rig.T, cluster *rig.Cluster, user, password string) {
	for _, mechanism := range []kadm.ScramMechanism{kadm.ScramSha256, kadm.ScramSha512} {
		cluster.Admin(t, func(ctx context.Context, admin *kadm.Client) error {
			altered, err := admin.AlterUserSCRAMs(ctx, nil, []kadm.UpsertSCRAM{
				{User: user, Mechanism: mechanism, Iterations: 4096, Password: password},
			})
			if err != nil {
				return err
			}
			return altered.Error()
		})
	}
}
