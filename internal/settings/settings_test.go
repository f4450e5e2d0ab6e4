package settings_test

import (
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"kafka_go/internal/settings"
	"kafka_go/test/rig"
)

type keys = rig.Keys

var (
	ours    = keys{"brokers": "kafka", "topic": "logs"}
	builtin = keys{"brokers": "kafka", "topics": "logs"}
	login   = keys{"sasl_username": "bob", "sasl_password": "hunter2"}
)

func load(given keys) (*settings.Settings, error) {
	return settings.Load(settings.Section{Get: func(key string) string { return given[key] }, Name: "out"})
}

func TestValues(t *testing.T) {
	security := func(s *settings.Settings) string { return fmt.Sprint(s.Kafka.TLS != nil, s.Kafka.SASL != nil) }
	key := rig.NewAuthority(t, "client")
	der, err := x509.MarshalECPrivateKey(key.Key)
	rig.Check(t, err)
	//nolint:staticcheck // Such keys are in use.
	legacy, err := x509.EncryptPEMBlock(rand.Reader, "EC PRIVATE KEY", der, []byte("pw"), x509.PEMCipherAES256)
	rig.Check(t, err)
	for _, c := range []struct {
		keys keys
		show func(*settings.Settings) string
		want string
	}{
		{ours.With(keys{"brokers": " a , b:1,[::1]:2, ::1,tcp://c/,", "url": "tcp://d:3/other"}),
			func(s *settings.Settings) string { return fmt.Sprint(s.Kafka.Brokers, s.KnownTopics()) },
			"[d:3 a:9092 b:1 [::1]:2 [::1]:9092 c:9092] [logs]"},
		{keys{"url": "tls://d:9093/a,b"},
			func(s *settings.Settings) string { return fmt.Sprint(s.KnownTopics(), security(s)) }, "[a b]true false"},
		{ours.With(keys{"buffer_size": "10M", "batch_bytes": "1 MiB", "flush_timeout": "1.5", "batch_timeout": "500MS",
			"buffer_policy": "DROP"}),
			func(s *settings.Settings) string {
				return fmt.Sprint(s.Buffer.Size, s.Kafka.BatchBytes, s.FlushTimeout, s.Kafka.Linger, s.WaitForDelivery)
			}, "10000000 1048576 1.5s 500ms false"},
		{ours, func(s *settings.Settings) string {
			return fmt.Sprint(s.Buffer.Size>>20, s.WaitForDelivery, s.Kafka.Idempotent, security(s))
		}, "64 true truefalse false"},
		{ours.With(keys{"buffer_dir": "d", "required_acks": "1"}), func(s *settings.Settings) string {
			return fmt.Sprint(s.Buffer.Size>>20, s.WaitForDelivery, s.Kafka.Idempotent)
		}, "1024 false false"},
		{ours.With(keys{"write_timeout": "6s"}),
			func(s *settings.Settings) string { return s.Kafka.BrokerTimeout.String() }, "5s"},
		{ours.With(login), security, "true true"},
		{ours.With(login).With(keys{"security_protocol": "sasl_plaintext"}), security, "false true"},
		{ours.With(keys{"tls_client_cert": key.CertPEM, "tls_client_key": string(pem.EncodeToMemory(legacy)),
			"tls_client_key_password": "pw"}), security, "true false"},
		{ours.With(login).With(keys{"sasl_password": " pw \n"}),
			func(s *settings.Settings) string { return s.Kafka.SASL.Password.Value }, " pw "},
		{builtin.With(keys{"rdkafka.sasl.username": "bob", "rdkafka.ssl.ca.location": "/none"}),
			func(s *settings.Settings) string { return fmt.Sprint(security(s), len(s.Warnings)) }, "false false2"},
		{builtin.With(keys{"rdkafka.queue.buffering.max.kbytes": "10240", "rdkafka.request.timeout.ms": "60000",
			"rdkafka.acks": "-1", "rdkafka.linger.ms": "0.5"}),
			func(s *settings.Settings) string {
				return fmt.Sprint(s.Buffer.Size>>20, s.Kafka.WriteTimeout, s.Kafka.Acks, s.Kafka.Linger)
			}, fmt.Sprint(10, 65*time.Second, -1, 500*time.Microsecond)},
	} {
		if s, err := load(c.keys); err != nil {
			t.Errorf("%v: %v", c.keys, err)
		} else if got := c.show(s); got != c.want {
			t.Errorf("%v:\n got %s\nwant %s", c.keys, got, c.want)
		}
	}
}

func TestProblems(t *testing.T) {
	a, b := rig.NewAuthority(t, "a"), rig.NewAuthority(t, "b")
	for _, c := range []struct {
		want  string
		given keys
	}{
		{"brokers: required", keys{"topic": "logs"}},
		{"add: topics fluent-bit", keys{"brokers": "kafka"}},
		{`brokers "a:1 b:2": want host, host:port`, ours.With(keys{"brokers": "a:1 b:2"})},
		{`brokers "a:99999"`, ours.With(keys{"brokers": "a:99999"})},
		{`url "tls://kafka/logs": credentials do not go`, ours.With(keys{"url": "tls://bob:hunter2@/x@kafka/logs"})},
		{`buffer_size "1,5M": want a size`, ours.With(keys{"buffer_size": "1,5M"})},
		{`flush_timeout "-1": want a duration`, ours.With(keys{"flush_timeout": "-1"})},
		{`include_meta "on # yes": want on or off`, ours.With(keys{"include_meta": "on # yes"})},
		{`topic: "\"logs\"" cannot be a topic`, ours.With(keys{"topic": `"logs"`})},
		{`topic: "a/x" cannot be a topic`, ours.With(keys{"topic": `a/{b}`, "fallback_topic": "f"})},
		{"fallback_topic: required", ours.With(keys{"topic": "{tag}"})},
		{"key_field: set either", ours.With(keys{"key": "a", "key_field": "b"})},
		{`headers: the plugin sets "split.id"`, ours.With(keys{"headers": "split.id=1"})},
		{"filter_forward: format raw", ours.With(keys{"format": "raw", "exclude_fields": "a"})},
		{"template: required", ours.With(keys{"format": "template"})},
		{"timestamp_key: this format uses", ours.With(keys{"timestamp_key": "host"})},
		{`already has a field "data"`, ours.With(keys{"format": "envelope", "envelope_fields": "data=1"})},
		{"idempotence: it needs required_acks all", ours.With(keys{"required_acks": "1", "idempotence": "on"})},
		{"compression_level: want 1 to 9", ours.With(keys{"compression": "gzip", "compression_level": "12"})},
		{"dead_letter_topic: it is the topic", ours.With(keys{"dead_letter_topic": "logs"})},
		{"PLAINTEXT has no TLS, but tls:// asks",
			ours.With(keys{"brokers": "tls://a", "security_protocol": "PLAINTEXT"})},
		{"SSL has no SASL, but sasl_username", ours.With(login).With(keys{"security_protocol": "SSL"})},
		{"tcp:// would send the credentials unencrypted", ours.With(login).With(keys{"brokers": "tcp://a"})},
		{"tcp:// means no TLS", ours.With(keys{"brokers": "tcp://a,tls://b"})},
		{"sasl_password: required", ours.With(keys{"sasl_username": "bob"})},
		{"sasl_password_file: cannot read", ours.With(keys{"sasl_username": "bob", "sasl_password_file": "hunter2"})},
		{"sasl_username: OAUTHBEARER does not use it", ours.With(login).With(keys{"sasl_token_file": "t"})},
		{`sasl_token_url "http://idp/token": want https`,
			ours.With(keys{"sasl_token_url": "http://idp/token?secret=hunter2"})},
		{"set both tls_client_cert and tls_client_key", ours.With(keys{"tls_client_cert": a.CertPEM})},
		{"are not a pair", ours.With(keys{"tls_client_cert": a.CertPEM, "tls_client_key": b.KeyPEM})},
		{"tls_client_key: cannot read", ours.With(keys{"tls_client_cert": a.CertPEM, "tls_client_key": "hunter2"})},
		{"tls_ca_cert: not PEM", ours.With(keys{"tls_ca_cert": strings.ReplaceAll(a.CertPEM, "\n", " ")})},
		{"tls_verify: with no host name check", ours.With(keys{"tls_verify": "certificate"})},
		{"only in a section that has topics; use batch_timeout", ours.With(keys{"rdkafka.linger.ms": "5"})},
		{"message_key: this is a key of the built-in output", ours.With(keys{"message_key": "k"})},
		{"topics: it contradicts topic", ours.With(keys{"topics": "other"})},
		{"unset, it means GSSAPI", builtin.With(keys{"rdkafka.security.protocol": "SASL_SSL"})},
		{"rdkafka.transactional.id: transactions", builtin.With(keys{"rdkafka.transactional.id": "x"})},
		{`rdkafka.request.required.acks "2": want all, 1 or 0`,
			builtin.With(keys{"rdkafka.request.required.acks": "2"})},
	} {
		_, err := load(c.given)
		if got := fmt.Sprint(err); !strings.Contains(got, c.want) || strings.Contains(got, "hunter2") {
			t.Errorf("got %q, want it to contain %q and no secret", got, c.want)
		}
	}
}

var update = flag.Bool("update", false, "write docs/settings.md")

func TestReferencePage(t *testing.T) {
	path := filepath.Join(rig.Root(), "docs", "settings.md")
	if *update {
		rig.Check(t, os.WriteFile(path, []byte(settings.Reference()), 0o644))
	}
	page, err := os.ReadFile(path)
	rig.Check(t, err)
	const end = "\n(the end of the page)"
	got, want := strings.Split(string(page)+end, "\n"), strings.Split(settings.Reference()+end, "\n")
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("docs/settings.md is out of date; run make docs. Line %d:\n got %s\nwant %s", i+1, got[i], want[i])
		}
	}
}
