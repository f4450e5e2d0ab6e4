package e2e

import (
	"crypto"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"kafka_go/test/rig"
)

const jwtBearerGrant = "urn:ietf:params:oauth:grant-type:jwt-bearer"

// issuer is a token endpoint that verifies assertions as RFC 7523 asks, and gives tokens that the broker takes.
type issuer struct {
	url      string
	platform *rig.Identity               // It signs the workloads' own tokens, as Kubernetes does.
	keys     map[string]crypto.PublicKey // These are by the issuer of an assertion.
	seen     sync.Map
}

func startIssuer(t *testing.T, s *security, clientKeys map[string]crypto.PublicKey) *issuer {
	i := &issuer{platform: rig.NewAuthority(t, "platform"), keys: clientKeys}
	i.keys["platform"] = i.platform.Key.Public()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch subject, err := i.verify(r); {
		case err != nil:
			w.WriteHeader(http.StatusBadRequest)
			_, _ = fmt.Fprintf(w, `{"error":"invalid_grant","error_description":%q}`, fmt.Sprint(err, r.Form))
		case subject == "wants-an-id-token":
			_, _ = fmt.Fprintf(w, `{"id_token":%q}`, s.token(t, time.Hour))
		default:
			_, _ = fmt.Fprintf(w, `{"access_token":%q,"token_type":"Bearer","expires_in":3600}`, s.token(t, time.Hour))
		}
	}))
	server.TLS = i.platform.Issue(t, "127.0.0.1", time.Hour).TLS()
	i.url = "https://" + server.Listener.Addr().String() + "/token"
	server.StartTLS()
	t.Cleanup(server.Close)
	return i
}

func (i *issuer) verify(r *http.Request) (subject string, err error) {
	assertion := r.PostFormValue("assertion")
	switch grant := r.PostFormValue("grant_type"); {
	case r.Header.Get("Authorization") != "" || r.PostForm.Has("client_secret") || r.PostFormValue("scope") != "logs":
		return "", errors.New("a second way to authenticate, or the wrong scope")
	case grant == "client_credentials" && r.PostFormValue("client_id") == "shipper" &&
		r.PostFormValue("client_assertion_type") == "urn:ietf:params:oauth:client-assertion-type:jwt-bearer":
		assertion = r.PostFormValue("client_assertion")
	case grant != jwtBearerGrant:
		return "", errors.New("an unknown grant")
	}
	var claims jwt.RegisteredClaims
	_, err = jwt.ParseWithClaims(assertion, &claims, func(token *jwt.Token) (any, error) {
		if claims.Issuer == "rsa" && token.Header["kid"] != "key-1" {
			return nil, errors.New("no kid")
		}
		return i.keys[claims.Issuer], nil
	}, jwt.WithAudience(i.url), jwt.WithExpirationRequired(), jwt.WithIssuedAt(), jwt.WithLeeway(time.Minute))
	if _, isReplay := i.seen.LoadOrStore(claims.ID, true); isReplay && claims.Issuer != "platform" {
		return "", errors.New("a replay")
	}
	if claims.Subject == "" {
		return "", errors.New("no subject")
	}
	return claims.Subject, err
}

func (i *issuer) workloadToken(t *testing.T, lifetime time.Duration) string {
	token, err := jwt.NewWithClaims(jwt.SigningMethodES256, jwt.RegisteredClaims{
		Issuer: "platform", Subject: "system:serviceaccount:logging:fluent-bit", Audience: []string{i.url},
		ExpiresAt: jwt.NewNumericDate(time.Now().Add(lifetime)),
	}).SignedString(i.platform.Key)
	rig.Check(t, err)
	return token + "\n"
}

func TestAssertionsAndTheJWTBearerGrant(t *testing.T) {
	a := needApache(t)
	f := newFixture(t, 1, nil)
	m, client := storeMaker{t, t.TempDir()}, rig.NewAuthority(t, "client")
	m.run("openssl genpkey -algorithm RSA -aes256 -pass pass:PASSWORD -out rsa.pem")
	m.run("openssl pkey -in rsa.pem -passin pass:PASSWORD -pubout -out public.pem")
	rsaKey, err := jwt.ParseRSAPublicKeyFromPEM([]byte(fileText(t, filepath.Join(m.dir, "public.pem"))))
	rig.Check(t, err)
	i := startIssuer(t, a.security, map[string]crypto.PublicKey{"rsa": rsaKey, "shipper": client.Key.Public()})
	ecKey := rig.WriteFile(t, m.dir, "ec.pem", client.KeyPEM)
	issuerCA := rig.WriteFile(t, m.dir, "ca", i.platform.CertPEM)
	workload := rig.WriteFile(t, m.dir, "workload", i.workloadToken(t, time.Hour))
	template := rig.WriteFile(t, m.dir, "template", `{"header": {"kid": "key-1"}, "payload": {"iss": "replaced"}}`)

	ours := f.output(keys{
		"brokers": a.saslSSL, "tls_ca_cert": a.caFile, "sasl_token_url": i.url, "sasl_token_ca_cert": issuerCA,
		"sasl_scope": "logs",
	})
	const oauth = "rdkafka.sasl.oauthbearer."
	builtin := f.output(keys{
		"brokers": a.saslSSL, "topic": "", "topics": f.topic, "rdkafka.security.protocol": "SASL_SSL",
		"rdkafka.ssl.ca.location": a.caFile, "rdkafka.https.ca.location": issuerCA,
		"rdkafka.sasl.mechanism": "OAUTHBEARER", oauth + "method": "oidc", oauth + "grant.type": jwtBearerGrant,
		oauth + "token.endpoint.url": i.url, oauth + "scope": "logs",
	})
	wantEachDelivers(t, f, []keys{
		ours.With(keys{"sasl_client_id": "shipper", "sasl_client_assertion_file": workload}),
		ours.With(keys{"sasl_client_id": "shipper", "sasl_jwt_key": ecKey}),
		ours.With(keys{"sasl_jwt_key": ecKey, "sasl_jwt_claims": "iss=shipper, sub=wants-an-id-token"}),
		builtin.With(keys{oauth + "assertion.file": workload}),
		builtin.With(keys{
			oauth + "assertion.private.key.file":       filepath.Join(m.dir, "rsa.pem"),
			oauth + "assertion.private.key.passphrase": password, oauth + "assertion.algorithm": "RS256",
			oauth + "assertion.jwt.template.file": template, oauth + "assertion.claim.iss": "rsa",
			oauth + "assertion.claim.sub": "me", oauth + "assertion.claim.aud": i.url,
			oauth + "assertion.claim.exp.seconds": "600", oauth + "assertion.claim.jti.include": "true",
			oauth + "client.id": "unused", oauth + "client.secret": clientSecret,
		}),
	})

	for want, given := range map[string]keys{
		"(400 Bad Request, invalid_grant); check sasl_jwt_key, sasl_jwt_claims": {
			"sasl_client_id": "shipper", "sasl_jwt_key": rig.WriteFile(t, m.dir, "other", a.ca.KeyPEM),
		},
		"sasl_token_url cannot be reached: tls: failed to verify certificate": {
			"sasl_jwt_file": workload, "sasl_token_ca_cert": "",
		},
	} {
		out, code := cli(t, "", append([]string{"check"}, ours.With(given).Flags()...)...)
		contains(t, out, want)
		wantAbsent(t, out, "eyJ")
		equal(t, code, 1)
	}

	// The platform replaces a workload's token when it expires.
	topic := f.topic + "-rotated"
	f.CreateTopic(t, topic, 1, nil)
	mount(t, m.dir, keys{"token": i.workloadToken(t, -time.Hour)})
	host := rig.StartTestHost(t, ours.With(keys{
		"topic": topic, "sasl_client_id": "shipper", "sasl_client_assertion_file": filepath.Join(m.dir, "token"),
	})).Ready()
	host.Send("tag", rig.Numbered(0, 100))
	host.Await("expiry of the JWT in sasl_client_assertion_file", 1)
	mount(t, m.dir, keys{"token": i.workloadToken(t, time.Hour)})
	f.AwaitCount(t, topic, 100)
	stop(t, host)
	wantAbsent(t, host.Log(), "eyJ")
}
