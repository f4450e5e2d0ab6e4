package e2e

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"kafka_go/test/rig"
)

// storeMaker runs keytool and openssl in one directory. The word PASSWORD in a command stands for password.
type storeMaker struct {
	t   *testing.T
	dir string
}

func (m storeMaker) run(command string) {
	words := strings.Fields(command)
	for i := range words {
		words[i] = strings.ReplaceAll(words[i], "PASSWORD", password)
	}
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Dir = m.dir
	rig.Output(m.t, cmd)
}

func (m storeMaker) keytool(arguments string) {
	m.run("keytool -J-XX:TieredStopAtLevel=1 -J-XX:+UseSerialGC -noprompt -storepass PASSWORD " + arguments)
}

func (m storeMaker) export(arguments string) {
	m.run("openssl pkcs12 -export -passout pass:PASSWORD " + arguments)
}

// makeStores returns a directory of stores. The clients' certificates are signed by an intermediate authority,
// which the broker knows only if they send it.
func makeStores(t *testing.T, ca *rig.Identity) string {
	m := storeMaker{t, t.TempDir()}
	intermediate := ca.Sign(t, x509.Certificate{
		Subject: pkix.Name{CommonName: "intermediate"}, IsCA: true, BasicConstraintsValid: true,
	})
	client, stranger := intermediate.Issue(t, "client", time.Hour), rig.NewAuthority(t, "stranger")
	for name, content := range map[string]string{
		"ca.pem": ca.CertPEM, "client.pem": client.CertPEM + client.KeyPEM,
		"intermediate.pem": intermediate.CertPEM + intermediate.KeyPEM,
		"bundle.pem":       stranger.CertPEM + ca.CertPEM + intermediate.CertPEM,
		"stranger.pem":     stranger.CertPEM + stranger.KeyPEM,
	} {
		rig.WriteFile(t, m.dir, name, content)
	}

	const chain = "-in client.pem -certfile bundle.pem "
	m.export(chain + "-out openssl.p12")
	m.export(chain + "-legacy -out openssl-old.p12")
	m.export(chain + "-name user -certpbe aes-128-cbc -keypbe aes-128-cbc -macalg sha256 -out strimzi-user.p12")
	m.export(chain + "-certpbe NONE -keypbe NONE -out openssl-plain.p12")
	m.run("openssl pkcs12 -export -passout pass: " + chain + "-out openssl-empty.p12")
	m.export("-nokeys -in bundle.pem -out openssl-trust.p12")
	m.export("-nokeys -in bundle.pem -legacy -out openssl-old-trust.p12")
	m.export("-in stranger.pem -name stranger -out stranger.p12")

	// These are the steps in Kafka's documentation.
	const jks = "-keystore keytool.jks -storetype JKS -keypass key-PASSWORD "
	m.keytool(jks + "-genkeypair -alias client -keyalg RSA -dname CN=client")
	m.keytool(jks + "-certreq -alias client -file request.pem")
	m.run("openssl x509 -req -in request.pem -CA intermediate.pem -set_serial 1 -out signed.pem")
	signed := fileText(t, filepath.Join(m.dir, "signed.pem"))
	rig.WriteFile(t, m.dir, "reply.pem", signed+intermediate.CertPEM+ca.CertPEM)
	m.keytool(jks + "-importcert -alias client -file reply.pem")

	const (
		convert = "-importkeystore -srckeystore keytool.jks -srcstorepass PASSWORD -srcalias client " +
			"-srckeypass key-PASSWORD -destkeypass PASSWORD -deststoretype PKCS12 "
		addCA  = "-importcert -alias CARoot -file ca.pem "
		legacy = "-J-Dkeystore.pkcs12.legacy "
	)
	m.keytool(convert + "-destkeystore keytool.p12")
	m.keytool(addCA + "-keystore keytool.p12")
	m.keytool(legacy + convert + "-destkeystore keytool-old.p12")
	m.keytool(addCA + "-storetype JKS -keystore keytool-trust.jks")
	m.keytool(addCA + "-storetype PKCS12 -keystore strimzi-ca.p12")
	m.keytool(legacy + addCA + "-storetype PKCS12 -keystore keytool-old-trust.p12")
	for from, to := range map[string]string{"keytool.p12": "two.p12", "keytool.jks": "two.jks"} {
		rig.WriteFile(t, m.dir, to, fileText(t, filepath.Join(m.dir, from)))
		m.keytool("-importkeystore -srckeystore stranger.p12 -srcstorepass PASSWORD -destkeystore " + to)
	}
	return m.dir
}

func TestStoresOfKeytoolAndOpenSSL(t *testing.T) {
	a := needApache(t)
	f := newFixture(t, 1, nil)
	dir := makeStores(t, a.ca)
	stores := func(keyStore, trustStore string) keys {
		return f.output(keys{
			"brokers": a.mtls, "tls_keystore": filepath.Join(dir, keyStore), "tls_keystore_password": password,
			"tls_truststore": filepath.Join(dir, trustStore), "tls_truststore_password": password,
		})
	}
	ownPassword := keys{"tls_client_key_password": "key-" + password}

	t.Run("pass mutual TLS", func(t *testing.T) {
		outputs := []keys{
			stores("openssl.p12", "openssl-trust.p12"),
			stores("openssl-old.p12", "openssl-old-trust.p12"),
			stores("openssl-plain.p12", "openssl-plain.p12"),
			stores("openssl-empty.p12", "two.p12").With(keys{"tls_keystore_password": ""}),
			stores("strimzi-user.p12", "strimzi-ca.p12"),
			stores("keytool.p12", "keytool.p12"),
			stores("keytool-old.p12", "keytool-old-trust.p12"),
			stores("keytool.jks", "keytool-trust.jks").With(ownPassword),
			stores("keytool.jks", "keytool.jks").With(ownPassword).With(keys{"tls_truststore_password": ""}),
			f.output(keys{
				"brokers": a.mtls, "topic": "", "topics": f.topic, "rdkafka.security.protocol": "ssl",
				"rdkafka.ssl.ca.location":       a.caFile,
				"rdkafka.ssl.keystore.location": filepath.Join(dir, "openssl-old.p12"),
				"rdkafka.ssl.keystore.password": password, "rdkafka.ssl.key.password": password,
				"rdkafka.ssl.providers": "default,legacy", "rdkafka.ssl.cipher.suites": "HIGH:!aNULL:!MD5",
				"rdkafka.ssl.curves.list":  "P-384",
				"rdkafka.ssl.crl.location": rig.WriteFile(t, dir, "crl.pem", a.ca.Revoke(t, time.Hour)),
			}),
		}
		wantEachDelivers(t, f, outputs)
	})

	t.Run("name what is wrong", func(t *testing.T) {
		wrong := keys{"tls_keystore_password": "not-" + password, "tls_truststore_password": "not-" + password}
		const wrongKeyStore = "tls_keystore_password does not open tls_keystore: the password is wrong"
		const wrongTrustStore = "tls_truststore_password does not open tls_truststore: the password is wrong"
		for _, c := range []struct {
			given keys
			want  []string
		}{
			{stores("keytool.p12", "openssl-trust.p12").With(wrong), []string{wrongKeyStore, wrongTrustStore}},
			{stores("keytool.jks", "keytool-trust.jks").With(wrong), []string{wrongKeyStore, wrongTrustStore}},
			{stores("keytool.jks", "ca.pem"), []string{"give that in tls_client_key_password", "use tls_ca_cert"}},
			{stores("strimzi-ca.p12", "two.jks"), []string{"tls_keystore: it holds no private key"}},
			{stores("keytool-trust.jks", "two.jks"), []string{"tls_keystore: it holds no private key"}},
			{stores("two.p12", "two.jks"), []string{`tls_keystore: it holds several keys ("client, stranger")`}},
			{stores("two.jks", "two.jks"), []string{`tls_keystore: it holds several keys ("client, stranger")`}},
			{stores("stranger.p12", "two.jks"), []string{"it refused the client certificate", "in tls_keystore"}},
			{stores("keytool.p12", "stranger.p12"), []string{"not trusted", "tls_truststore"}},
		} {
			out, _ := cli(t, "", append([]string{"check"}, c.given.Flags()...)...)
			contains(t, out, c.want...)
			wantAbsent(t, out, password)
		}
	})

	t.Run("are read again", func(t *testing.T) {
		mounted, topic := t.TempDir(), f.topic+"-rotated"
		f.CreateTopic(t, topic, 1, nil)
		files := func(keyStore, keyStorePassword, trustStore string) keys {
			return keys{
				"tls_keystore":               fileText(t, filepath.Join(dir, keyStore)),
				"tls_keystore_password_file": keyStorePassword,
				"tls_truststore":             fileText(t, filepath.Join(dir, trustStore)),
			}
		}
		output := stores("", "").With(keys{"topic": topic, "tls_keystore_password": "", "check_on_start": "off"})
		first := files("stranger.p12", password, "stranger.p12")
		mount(t, mounted, first)
		for key := range first {
			output[key] = filepath.Join(mounted, key)
		}
		host := rig.StartTestHost(t, output).Ready()
		host.Send("tag", rig.Numbered(0, 100))
		host.Await("not trusted", 1)
		mount(t, mounted, files("keytool.p12", "not-"+password, "keytool-trust.jks"))
		host.Await("tls_keystore_password does not open tls_keystore", 1)
		mount(t, mounted, files("keytool.p12", password+"\n", "keytool-trust.jks"))
		f.AwaitCount(t, topic, 100)
		stop(t, host)
		equal(t, f.Audit(t, topic, 100), rig.Audit{})
		wantAbsent(t, host.Log(), password)
	})
}

// wantEachDelivers runs outputs to the fixture's topic side by side, under each host. Each must pass its check too.
func wantEachDelivers(t *testing.T, f *fixture, outputs []keys) {
	for i := range outputs {
		outputs[i] = outputs[i].With(keys{"check_on_start": "fail", "log_level": "debug"})
	}
	hosts := []*rig.Host{rig.StartTestHost(t, outputs...)}
	if rig.FluentBit() != "" {
		hosts = append(hosts, rig.StartFluentBit(t, rig.Setup{Outputs: outputs}))
	}
	for i, host := range hosts {
		want := (i + 1) * 100 * len(outputs)
		host.Ready().Send("tag", rig.Numbered(0, 100))
		f.AwaitCount(t, f.topic, want)
		stop(t, host)
		equal(t, f.Count(t, f.topic), want)
		wantAbsent(t, host.Log(), password, clientSecret, "PRIVATE KEY", "eyJ")
	}
}
