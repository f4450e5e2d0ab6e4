package settings_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"kafka_go/internal/settings"
	"kafka_go/kafka"
	"kafka_go/test/rig"
)

var withStandby = ours.With(keys{"standby_brokers": "spare"})

// describeAccess shows a cluster's protection and login.
func describeAccess(cfg kafka.Config) string {
	text := "plaintext"
	if cfg.TLS != nil {
		text = fmt.Sprintf("tls(verify=%d name=%s cert=%t)", cfg.TLS.Verify, cfg.TLS.ServerName, cfg.TLS.Cert != "")
	}
	if s := cfg.SASL; s != nil {
		parts := []string{
			string(s.Mechanism), s.Username.Value, s.Password.Value, s.TokenFile, s.AWSRegion, s.AWSRoleARN,
		}
		if s.Password.File != "" {
			parts = append(parts, "file")
		}
		text += " " + strings.Join(strings.Fields(strings.Join(parts, " ")), " ")
	}
	return text
}

func TestStandbyInherits(t *testing.T) {
	const verified = "tls(verify=0 name= cert=false)"
	client, file := rig.NewAuthority(t, "client"), rig.WriteFile(t, t.TempDir(), "password", "other")
	mutual := keys{"tls_client_cert": client.CertPEM, "tls_client_key": client.KeyPEM}
	scram := login.With(keys{"sasl_mechanism": "SCRAM-SHA-256"})
	for _, c := range []struct {
		name       string
		first, own keys
		want       string
	}{
		{"nothing", nil, nil, "plaintext"},
		{"a login", login, nil, verified + " PLAIN bob hunter2"},
		{"TLS that a scheme asked for", keys{"brokers": "tls://kafka"}, nil, verified},
		{"TLS refused by a scheme", keys{"tls_server_name": "a"}, keys{"standby_brokers": "tcp://spare"}, "plaintext"},
		{"a certificate", mutual, nil, "tls(verify=0 name= cert=true)"},
		{"one key replaced", login, keys{"standby_sasl_password": "other"}, verified + " PLAIN bob other"},
		{"the other form", login, keys{"standby_sasl_password_file": file}, verified + " PLAIN bob file"},
		{"unset", keys{"tls_server_name": "a"}, keys{"standby_tls_server_name": "unset"}, verified},
		{"no protection to lose", login.With(keys{"security_protocol": "SASL_PLAINTEXT"}), nil,
			"plaintext PLAIN bob hunter2"},
		{"better protection", login.With(keys{"security_protocol": "SASL_PLAINTEXT"}),
			keys{"standby_brokers": "tls://spare"}, verified + " PLAIN bob hunter2"},
		{"no login", login.With(mutual), keys{"standby_security_protocol": "plaintext"}, "plaintext"},
		{"only TLS", login, keys{"standby_security_protocol": "SSL"}, verified},
		{"a sister mechanism", scram, keys{"standby_sasl_mechanism": "SCRAM-SHA-512"},
			verified + " SCRAM-SHA-512 bob hunter2"},
		{"another kind of login", scram, keys{"standby_sasl_token_file": "t"}, verified + " OAUTHBEARER t"},
		{"another mechanism", login, keys{"standby_sasl_mechanism": "AWS_MSK_IAM"}, verified + " AWS_MSK_IAM"},
		{"another region", keys{"aws_role_arn": "role"}, keys{"standby_aws_region": "eu"},
			verified + " AWS_MSK_IAM eu role"},
		{"its own credentials, less protected", scram, keys{
			"standby_security_protocol": "SASL_PLAINTEXT", "standby_sasl_username": "eve",
			"standby_sasl_password": "pw",
		}, "plaintext SCRAM-SHA-256 eve pw"},
		{"from librdkafka's properties", keys{
			"topic": "", "topics": "logs", "rdkafka.security.protocol": "SASL_SSL", "rdkafka.sasl.mechanism": "PLAIN",
			"rdkafka.sasl.username": "bob", "rdkafka.sasl.password": "hunter2",
		}, nil, verified + " PLAIN bob hunter2"},
	} {
		s, err := load(withStandby.With(c.first).With(c.own))
		if err != nil {
			t.Errorf("%s: %v", c.name, err)
			continue
		}
		if got := describeAccess(s.Kafka.ForStandby()); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.want)
		}
		alone, err := load(ours.With(c.first))
		rig.Check(t, err)
		if got, want := describeAccess(s.Kafka), describeAccess(alone.Kafka); got != want {
			t.Errorf("%s: the first cluster has %s, want %s", c.name, got, want)
		}
	}
}

func TestStandbyHasItsOwnConnection(t *testing.T) {
	s, err := load(withStandby.With(keys{
		"client_id": "first", "dial_timeout": "3s", "compression": "lz4", "failback_after": "7s",
		"standby_url": "tcp://more:1", "standby_write_timeout": "6s", "standby_metadata_refresh": "1s",
		"standby_backoff_init": "2s", "standby_backoff_max": "4s", "standby_keep_alive": "0",
	}))
	rig.Check(t, err)
	k := s.Kafka.ForStandby()
	got := fmt.Sprintln(k.Brokers, k.ClientID, k.DialTimeout, k.WriteTimeout, k.BrokerTimeout, k.MetadataRefresh,
		k.BackoffInit, k.BackoffMax, k.KeepAlive, k.Codec == s.Kafka.Codec, s.Kafka.Standby.FailoverAfter,
		s.Kafka.Standby.FailbackAfter, s.Kafka.WriteTimeout)
	if want := "[more:1 spare:9092] first 3s 6s 5s 1s 2s 4s 0s true 1m0s 7s 30s\n"; got != want {
		t.Errorf("\n got %swant %s", got, want)
	}
}

func TestStandbyProblems(t *testing.T) {
	client := rig.NewAuthority(t, "client")
	secured := withStandby.With(login)
	for _, c := range []struct {
		want  string
		given keys
	}{
		{"would inherit sasl_username, but it has no TLS",
			secured.With(keys{"standby_security_protocol": "SASL_PLAINTEXT"})},
		{"would inherit sasl_password, but it has no TLS",
			secured.With(keys{"standby_security_protocol": "SASL_PLAINTEXT", "standby_sasl_username": "eve"})},
		{"tcp:// would send the credentials unencrypted", secured.With(keys{"standby_brokers": "tcp://spare"})},
		{"its tls_verify checks less", secured.With(keys{"standby_tls_verify": "none"})},
		{"its tls_min_version is lower",
			secured.With(keys{"tls_min_version": "1.3", "standby_tls_min_version": "unset"})},
		{"would inherit tls_client_cert", withStandby.With(keys{
			"tls_client_cert": client.CertPEM, "tls_client_key": client.KeyPEM, "standby_tls_verify": "none",
		})},
		{"would inherit sasl_mechanism",
			withStandby.With(keys{"sasl_mechanism": "AWS_MSK_IAM", "standby_tls_verify": "none"})},
		{"PLAIN would send the password itself", secured.With(keys{
			"security_protocol": "SASL_PLAINTEXT", "sasl_mechanism": "SCRAM-SHA-512", "standby_sasl_mechanism": "PLAIN",
		})},
		{"standby_sasl_password: required", withStandby.With(keys{"standby_sasl_username": "eve"})},
		{"standby: sasl_password_file: cannot read", secured.With(keys{"standby_sasl_password_file": "hunter2"})},
		{"sasl_token_url (inherited, unless standby_sasl_token_url is unset): ", withStandby.With(keys{
			"sasl_token_url": "https://idp", "sasl_client_id": "a", "sasl_client_secret": "hunter2",
			"standby_sasl_token_file": "t",
		})},
		{`standby_dial_timeout "soon": want a duration`, withStandby.With(keys{"standby_dial_timeout": "soon"})},
		{`standby_brokers "tls://spare": credentials do not go`,
			ours.With(keys{"standby_brokers": "tls://a:hunter2@spare"})},
		{"standby_brokers: kafka:9092 is a broker of the first", ours.With(keys{"standby_brokers": "spare,kafka"})},
		{"standby_url: the standby has the same topics", ours.With(keys{"standby_url": "tcp://spare/other"})},
		{`failover_after "0": want a duration from 100ms`, withStandby.With(keys{"failover_after": "0"})},
		{`max_bytes_per_second "10": want a size from 1000 bytes`, ours.With(keys{"max_bytes_per_second": "10"})},
	} {
		_, err := load(c.given)
		if got := fmt.Sprint(err); !strings.Contains(got, c.want) || strings.Contains(got, "hunter2") {
			t.Errorf("got %q, want it to contain %q and no secret", got, c.want)
		}
	}
}

func TestStandbyWarnings(t *testing.T) {
	for want, given := range map[string]keys{
		"standby_client_id: it has no effect": ours.With(keys{"standby_client_id": "a"}),
		"failback_after: it has no effect":    ours.With(keys{"failback_after": "1m"}),
		"max_attempts: an outage may":         withStandby.With(keys{"max_attempts": "3"}),
		"standby_tls_verify: brokers are not": withStandby.With(keys{"standby_tls_verify": "none"}),
	} {
		s, err := load(given)
		rig.Check(t, err)
		if len(s.Warnings) != 1 || !strings.HasPrefix(s.Warnings[0], want) {
			t.Errorf("got %q, want one that starts with %q", s.Warnings, want)
		}
	}
}

func TestEverySecurityKeyHasOneStandbyForm(t *testing.T) {
	counts := map[string]int{}
	for _, key := range settings.Keys() {
		counts[key.Name]++
	}
	for name := range counts {
		family, _, _ := strings.Cut(name, "_")
		isOurs := slices.Contains([]string{"sasl", "tls", "security", "brokers"}, family)
		if got := counts["standby_"+name]; isOurs && got != 1 {
			t.Errorf("standby_%s is listed %d times, want once", name, got)
		}
	}
}
