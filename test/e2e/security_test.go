package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"kafka_go/test/rig"
)

func (s *security) oidc() keys {
	return keys{
		"brokers": s.saslSSL, "tls_ca_cert": s.caFile, "sasl_token_url": s.tokens, "sasl_client_id": "shipper",
		"sasl_client_secret": clientSecret,
		"sasl_scope":         "logs", "sasl_extensions": "logicalCluster=lkc-1,identityPoolId=pool-1",
	}
}

func (s *security) login(mechanism string) keys {
	return keys{
		"brokers": s.saslSSL, "tls_ca_cert": s.caFile, "sasl_mechanism": mechanism, "sasl_username": "alice",
		"sasl_password": password,
	}
}

func TestSecuredListeners(t *testing.T) {
	a, dir := needApache(t), t.TempDir()
	client := a.ca.Issue(t, "client", time.Hour)
	certificate := "\uFEFF" + strings.ReplaceAll(encryptedKeysCertificate(t), "\n", "\r\n")
	javaKey := filepath.Join(encryptedKeys, "supported", "java-PBEWithHmacSHA512AndAES_256.pem")
	oneLine := strings.NewReplacer("\n", `\n`).Replace
	outputs := map[string]keys{
		"SSL":          {"brokers": "tls://" + a.ssl, "tls_ca_cert": a.caFile},
		"SSL, TLS 1.3": {"brokers": a.ssl, "tls_ca_cert": filepath.Dir(a.caFile), "tls_min_version": "1.3"},
		"certificate only": {
			"brokers": a.ssl, "tls_ca_cert": a.caFile, "tls_server_name": "other.example", "tls_verify": "certificate",
		},
		"no verification": {"brokers": a.ssl, "tls_verify": "none"},
		"mTLS, inline": {
			"brokers": a.mtls, "tls_ca_cert": oneLine(a.ca.CertPEM), "tls_client_cert": oneLine(client.CertPEM),
			"tls_client_key": oneLine(client.KeyPEM),
		},
		"mTLS, encrypted key": {
			"brokers": a.mtls, "tls_ca_cert": a.caFile, "tls_client_cert": rig.WriteFile(t, dir, "cert", certificate),
			"tls_client_key":               javaKey,
			"tls_client_key_password_file": rig.WriteFile(t, dir, "pw", password+"\r\n"),
		},
		"OIDC": a.oidc(),
		"token file": {
			"brokers": a.saslSSL, "tls_ca_cert": a.caFile,
			"sasl_token_file": rig.WriteFile(t, dir, "token", a.token(t, time.Hour)+"\n"),
		},
		"a built-in section": {
			"brokers": "SASL_SSL://" + a.saslSSL, "rdkafka.security.protocol": "sasl_ssl",
			"rdkafka.ssl.ca.location": a.caFile,
			"rdkafka.sasl.mechanisms": "SCRAM-SHA-512", "rdkafka.sasl.username": "alice",
			"rdkafka.sasl.password": password,
		},
	}
	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
		outputs[mechanism+" over TLS"] = a.login(mechanism)
		outputs[mechanism] = a.login(mechanism).With(keys{
			"brokers": a.saslPlain, "tls_ca_cert": "", "security_protocol": "SASL_PLAINTEXT",
		})
	}
	for name, output := range outputs {
		t.Run(name, func(t *testing.T) {
			underEachHost(t, func(t *testing.T, start starter) {
				f := newFixture(t, 2, nil)
				output := f.output(output).With(keys{"log_level": "debug", "check_on_start": "fail"})
				if output["rdkafka.sasl.username"] != "" {
					output = output.With(keys{"topic": "", "topics": f.topic})
				}
				host := start(t, output).Ready()
				host.Send("tag", rig.Numbered(0, 100))
				equal(t, f.expect(host, 100), rig.Audit{})
				wantAbsent(t, host.Log(), password, clientSecret, "PRIVATE KEY", "eyJ")
			})
		})
	}
}

// Kafka stores and compares SCRAM credentials as they are typed, without the SASLprep that RFC 5802 asks for.
func TestScramCredentialsAreTakenAsTyped(t *testing.T) {
	a := needApache(t)
	f := newFixture(t, 1, nil)
	check := func(mechanism, user, password string) (string, int) {
		login := a.login(mechanism).With(keys{"sasl_username": user, "sasl_password": password})
		return cli(t, "", append([]string{"check"}, f.output(login).Flags()...)...)
	}
	for user, password := range map[string]string{
		"compatible": "10µs²", "decomposed": "cafe\u0301", "spaces": "no\u00a0break\u00adhyphen",
		"emoji": "🔑", "mixed-directions": "abcשלום", "CN=a b,OU=c": "tab\there",
	} {
		setPassword(t, f.Cluster, user, password)
		for _, mechanism := range []string{"SCRAM-SHA-256", "SCRAM-SHA-512"} {
			out, code := check(mechanism, user, password)
			if code != 0 {
				t.Errorf("%s as %q: got exit code %d, want 0:\n%s", mechanism, user, code, out)
			}
		}
	}

	// It stores such a name, but lets nobody log in with it.
	setPassword(t, f.Cluster, "10µs²", password)
	out, code := check("SCRAM-SHA-256", "10µs²", password)
	contains(t, out, "only ASCII in a SCRAM user's name")
	equal(t, code, 1)
}

func TestBrokerNamedOnlyInItsCommonName(t *testing.T) {
	a := needApache(t)
	f := newFixture(t, 1, nil)
	output := keys{"brokers": a.commonName, "tls_ca_cert": a.caFile, "tls_server_name": commonName}
	host := rig.StartTestHost(t, f.output(output).With(keys{"check_on_start": "fail"})).Ready()
	host.Send("tag", rig.Numbered(0, 100))
	equal(t, f.expect(host, 100), rig.Audit{})
}

// The broker ends a session after 10 s, and the token server's tokens last 20 s.
func TestSessionsAreRenewed(t *testing.T) {
	a := needApache(t)
	f := newFixture(t, 3, nil)
	other := f.topic + "-oidc"
	f.CreateTopic(t, other, 3, nil)
	withoutMetrics := f.output(keys{"test_host_without_metrics": "on"})
	host := rig.StartTestHost(t, withoutMetrics.With(a.login("SCRAM-SHA-512")),
		withoutMetrics.With(a.oidc()).With(keys{"topic": other})).Ready()
	sent := 0
	for start := time.Now(); time.Since(start) < time.Minute; sent += 20 {
		host.Send("tag", rig.Numbered(sent, sent+20))
		time.Sleep(20 * time.Millisecond)
		if sent == 25_000 {
			time.Sleep(15 * time.Second)
		}
	}
	f.AwaitCount(t, other, sent)
	host.Await("status: accepted=", 2) // This host has no metrics, so the plugin logs its counts.
	equal(t, f.expect(host, sent), rig.Audit{})
	equal(t, f.Audit(t, other, sent), rig.Audit{})
	// No session was ever cut.
	equal(t, len(regexp.MustCompile(`stopped: .* retries=0 errors=0`).FindAllString(host.Log(), -1)), 2)
}

// mount replaces a directory's files as Kubernetes does for a Secret: by swapping one symbolic link.
func mount(t *testing.T, dir string, files keys) {
	version, err := os.MkdirTemp(dir, "..version")
	rig.Check(t, err)
	for name, content := range files {
		rig.WriteFile(t, version, name, content)
		_ = os.Symlink(filepath.Join("..data", name), filepath.Join(dir, name)) // It exists after the first time.
	}
	rig.Check(t, os.Symlink(version, filepath.Join(dir, "..next")))
	rig.Check(t, os.Rename(filepath.Join(dir, "..next"), filepath.Join(dir, "..data")))
}

func TestCredentialsRotateWithoutARestart(t *testing.T) {
	a := needApache(t)
	stranger := rig.NewAuthority(t, "stranger")
	good, expired := a.ca.Issue(t, "client", time.Hour), a.ca.Issue(t, "client", -time.Hour)
	for name, c := range map[string]struct {
		output       keys
		stale, fresh keys
		complaint    string
	}{
		"authority": {
			keys{"brokers": a.ssl}, keys{"tls_ca_cert": stranger.CertPEM}, keys{"tls_ca_cert": a.ca.CertPEM},
			"not trusted",
		},
		"certificate": {
			keys{"brokers": a.mtls, "tls_ca_cert": a.caFile},
			keys{"tls_client_cert": expired.CertPEM, "tls_client_key": expired.KeyPEM},
			keys{"tls_client_cert": good.CertPEM, "tls_client_key": good.KeyPEM}, "refused the client certificate",
		},
		"password": {
			a.login("SCRAM-SHA-256").With(keys{"sasl_password": ""}), keys{"sasl_password_file": "old\n"},
			keys{"sasl_password_file": password + "\n"}, "authentication failed",
		},
		"token": {
			keys{"brokers": a.saslSSL, "tls_ca_cert": a.caFile}, keys{"sasl_token_file": a.token(t, -time.Hour)},
			keys{"sasl_token_file": a.token(t, time.Hour)}, "OAUTHBEARER authentication failed",
		},
		"client secret": {
			a.oidc().With(keys{"sasl_client_secret": ""}), keys{"sasl_client_secret_file": "old"},
			keys{"sasl_client_secret_file": clientSecret}, "invalid_client",
		},
	} {
		t.Run(name, func(t *testing.T) {
			f, dir := newFixture(t, 1, nil), t.TempDir()
			mount(t, dir, c.stale)
			output := f.output(c.output).With(keys{"check_on_start": "off"})
			for key := range c.stale {
				output[key] = filepath.Join(dir, key)
			}
			host := rig.StartTestHost(t, output).Ready()
			host.Send("tag", rig.Numbered(0, 100))
			host.Await(c.complaint, 1)
			mount(t, dir, c.fresh)
			equal(t, f.expect(host, 100), rig.Audit{})
		})
	}
}

func TestCheckAgainstApacheKafka(t *testing.T) {
	a := needApache(t)
	f := newFixture(t, 2, keys{"max.message.bytes": "65536"})
	denied := f.topic + "-denied"
	f.CreateTopic(t, denied, 1, nil)
	f.Deny(t, denied)
	check := func(given keys) (string, int) {
		return cli(t, "", append([]string{"check"}, f.output(given).Flags()...)...)
	}

	out, code := check(a.login("SCRAM-SHA-512"))
	equal(t, code, 0)
	contains(t, out, "ok    dns", "ok    tcp", "ok    tls", "ok    sasl", "ok    metadata", "ok    leader",
		"ok    write", "it takes at most 65536 bytes")

	for _, c := range []struct {
		given keys
		want  string
	}{
		{keys{"brokers": a.ssl}, "this port expects TLS, and none is configured. Set security_protocol SSL"},
		{keys{"security_protocol": "SSL"}, "this port speaks plaintext Kafka. Put the broker's TLS port in brokers"},
		{keys{"brokers": a.mtls, "tls_ca_cert": a.caFile}, "it requires a client certificate. Set tls_client_cert"},
		{keys{"brokers": a.saslPlain}, "this port requires SASL, and no credentials are configured"},
		{a.login("PLAIN").With(keys{"brokers": a.ssl}), "credentials are configured, but this port does not use SASL"},
		{a.login("PLAIN").With(keys{"sasl_password": "not-" + password}), "PLAIN authentication failed"},
		{
			a.oidc().With(keys{"brokers": a.saslPlain, "tls_ca_cert": "", "security_protocol": "SASL_PLAINTEXT"}),
			"it does not offer OAUTHBEARER. Set sasl_mechanism to one that it does",
		},
		{
			a.oidc().With(keys{"sasl_client_secret": "not-" + clientSecret}),
			"refused to give a token (401 Unauthorized, invalid_client)",
		},
		{keys{"brokers": a.astray}, "the cluster advertises it. If that broker is up, set its advertised.listeners"},
		{keys{"dead_letter_topic": denied}, fmt.Sprintf("fail  write     %s: access is denied. Grant Write", denied)},
		{
			keys{"topic": "{t}", "fallback_topic": f.topic + "-absent"},
			fmt.Sprintf("fail  topic     %s-absent: the topic does not exist. Create it", f.topic),
		},
	} {
		out, code := check(c.given)
		contains(t, out, c.want)
		wantAbsent(t, out, password, clientSecret)
		equal(t, code, 1)
	}
	equal(t, f.Count(t, f.topic), 0)
}
