package settings_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/keytab"

	"kafka_go/kafka/auth"
	"kafka_go/test/rig"
)

// kerberosFiles returns a keytab for shipper and other, and makes the default krb5.conf one of the test's own.
func kerberosFiles(t *testing.T) string {
	dir, table := t.TempDir(), keytab.New()
	config := rig.Krb5Conf(&rig.KDC{Realm: "A", Address: rig.FreeAddress(t)})
	t.Setenv("KRB5_CONFIG", rig.WriteFile(t, dir, "krb5.conf", config))
	for _, name := range []string{"shipper", "other"} {
		rig.Check(t, table.AddEntry(name, "A", "hunter2", time.Now(), 1, etypeID.RC4_HMAC))
	}
	file, err := table.Marshal()
	rig.Check(t, err)
	return rig.WriteFile(t, dir, "keytab", string(file))
}

// properties is a built-in section over SASL_SSL, with rdkafka. in front of each key that is given.
func properties(given keys) keys {
	section := builtin.With(keys{"rdkafka.security.protocol": "SASL_SSL"})
	for key, value := range given {
		section["rdkafka."+key] = value
	}
	return section
}

func TestKerberosProperties(t *testing.T) {
	path := kerberosFiles(t)
	for command, want := range map[string]string{
		``: "shipper",
		`kinit -R -t "%{sasl.kerberos.keytab}" -k %{sasl.kerberos.principal} || kinit -k`:    "shipper",
		`kinit -S "%{sasl.kerberos.service.name}/%{broker.name}" -k -t KEYTAB other@A`:       "other@A",
		`kinit -R 2>/dev/null || /usr/bin/kinit -l 1h -c /tmp/cache -kt "KEYTAB" other 2>&1`: "other",
		`echo nothing`: "shipper",
	} {
		given := keys{
			"sasl.kerberos.principal": "shipper", "sasl.kerberos.keytab": path, "sasl.password": "left over",
			"sasl.kerberos.kinit.cmd": strings.ReplaceAll(command, "KEYTAB", path),
		}
		if strings.Contains(command, "KEYTAB") {
			delete(given, "sasl.kerberos.keytab")
		}
		s, err := load(properties(given))
		rig.Check(t, err)
		got, wanted := s.Kafka.SASL.Kerberos, auth.KerberosConfig{Principal: want, Keytab: path, ServiceName: "kafka"}
		if got != wanted || s.Kafka.SASL.Mechanism != auth.GSSAPI {
			t.Errorf("%s:\n got %s %+v\nwant GSSAPI %+v", command, s.Kafka.SASL.Mechanism, got, wanted)
		}
	}
}

func TestStandbyInheritsOrReplacesTheLogin(t *testing.T) {
	path, ca := kerberosFiles(t), rig.NewAuthority(t, "test CA")
	kerberized := ours.With(keys{
		"sasl_kerberos_keytab": path, "sasl_kerberos_principal": "shipper", "standby_brokers": "other",
	})
	for _, c := range []struct {
		given keys
		want  string
	}{
		{kerberized.With(keys{"standby_sasl_kerberos_service_name": "queue"}), "<nil>"},
		{kerberized.With(keys{"standby_sasl_kerberos_principal": "nobody"}), `it has no key for "nobody@A"`},
		{kerberized.With(keys{"standby_sasl_username": "bob", "standby_sasl_password": "hunter2"}), "<nil>"},
		{kerberized.With(keys{"tls_crl": ca.Revoke(t, time.Hour), "standby_tls_crl": "unset"}), "it has no tls_crl"},
		{ours.With(keys{
			"sasl_token_url": "https://127.0.0.1/token", "sasl_client_id": "me", "sasl_client_secret": "hunter2",
			"standby_brokers": "other", "standby_sasl_client_assertion_file": "token",
		}), "<nil>"},
	} {
		if _, err := load(c.given); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

func TestLeftOverPropertiesOnlyWarn(t *testing.T) {
	s, err := load(properties(keys{
		"sasl.mechanisms": "scram-sha-512", "sasl.username": "bob", "sasl.password": "hunter2",
		"sasl.kerberos.service.name": "kafka", "sasl.oauthbearer.assertion.claim.iss": "me",
		"https.ca.location": "/none", "ssl.key.password": "hunter2", "ssl.keystore.password": "hunter2",
	}))
	rig.Check(t, err)
	if got := strings.Join(s.Warnings, "\n"); strings.Count(got, "as librdkafka ignores it") != 5 {
		t.Errorf("got these warnings, want 5:\n%s", got)
	}
}

func TestSecurityProblems(t *testing.T) {
	path, id := kerberosFiles(t), rig.NewAuthority(t, "client")
	token := ours.With(keys{"sasl_token_url": "https://127.0.0.1/token"})
	signed := token.With(keys{"sasl_jwt_key": id.KeyPEM})
	for _, c := range []struct {
		want  string
		given keys
	}{
		{"GSSAPI needs this or sasl_password", ours.With(keys{"sasl_mechanism": "gssapi"})},
		{"set either this or sasl_password",
			ours.With(keys{"sasl_kerberos_keytab": path, "sasl_password": "hunter2"})},
		{"sasl_kerberos_principal: required", ours.With(login).With(keys{"sasl_mechanism": "GSSAPI"})},
		{"it holds several principals", ours.With(keys{"sasl_kerberos_keytab": "FILE:" + path})},
		{"sasl_kerberos_keytab: cannot read", ours.With(keys{"sasl_kerberos_keytab": "hunter2"})},
		{"want only the part before the /", ours.With(keys{"sasl_kerberos_service_name": "kafka/host@A"})},
		{"sasl_kerberos_keytab: PLAIN does not",
			ours.With(keys{"sasl_kerberos_keytab": path, "sasl_mechanism": "PLAIN"})},
		{"tls_keystore: cannot read", ours.With(keys{"tls_keystore": "hunter2"})},
		{"there is no tls_truststore for it", ours.With(keys{"tls_truststore_password": "hunter2"})},
		{"set either this or tls_keystore", ours.With(keys{"tls_keystore": path, "tls_client_key": id.KeyPEM})},
		{"tls_crl: it holds no revocation list", ours.With(keys{"tls_crl": id.CertPEM})},
		{"it leaves no suite of TLS 1.2", ours.With(keys{"tls_cipher_suites": "RC4-SHA:!"})},
		{"sasl_client_secret: required", token.With(keys{"sasl_client_id": "me"})},
		{"takes the place of sasl_client_secret",
			token.With(keys{"sasl_client_assertion_file": "f", "sasl_client_secret": "s"})},
		{"sasl_jwt_key: required by sasl_jwt_", token.With(keys{"sasl_jwt_claims": "iss=me"})},
		{"sasl_jwt_key: it holds no private key", token.With(keys{"sasl_jwt_key": id.CertPEM})},
		{"comes signed from sasl_jwt_file", signed.With(keys{"sasl_jwt_file": "f"})},
		{"sasl_jwt_claims: want a list", signed.With(keys{"sasl_jwt_claims": "hunter2"})},
		{"sasl_jwt_claims: it starts with {", signed.With(keys{"sasl_jwt_claims": `{"a": hunter2}`})},
		{"sasl_jwt_template_file: want JSON", signed.With(keys{"sasl_jwt_template_file": path})},
		{"rdkafka.ssl.providers: OpenSSL's", properties(keys{"ssl.providers": "fips"})},
		{"this grant needs an assertion's private key",
			properties(keys{"sasl.mechanism": "OAUTHBEARER", "sasl.oauthbearer.grant.type": auth.JWTBearerGrant})},
	} {
		_, err := load(c.given)
		if got := fmt.Sprint(err); !strings.Contains(got, c.want) || strings.Contains(got, "hunter2") {
			t.Errorf("got %q, want it to contain %q and no secret", got, c.want)
		}
	}
}
