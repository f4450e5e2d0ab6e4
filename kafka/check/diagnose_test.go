package check_test

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http/httptest"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kversion"

	"kafka_go/internal/settings"
	"kafka_go/kafka/check"
	"kafka_go/test/rig"
)

type keys = rig.Keys

// firstFailure returns the first failed step, or "ok".
func firstFailure(t *testing.T, given keys) string {
	t.Helper()
	given = keys{"topic": "logs"}.With(given)
	s, err := settings.Load(settings.Section{Get: func(key string) string { return given[key] }})
	rig.Check(t, err)
	steps := check.Run(t.Context(), s.Kafka, s.KnownTopics())
	at := slices.IndexFunc(steps, func(step check.Step) bool { return step.Status == check.Failed })
	if at >= 0 {
		return fmt.Sprintf("%s %s %s: %s", steps[at].Name, steps[at].Cause, steps[at].Subject, steps[at].Detail)
	}
	return "ok"
}

func broker(t *testing.T, options ...kfake.Opt) string {
	return rig.StartFake(t, 1, append(options, kfake.SeedTopics(1, "logs"))...).Brokers()
}

// server runs a TCP server that is not Kafka.
func server(t *testing.T, serve func(net.Conn)) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				serve(conn)
				_ = conn.Close()
			}()
		}
	}()
	return listener.Addr().String()
}

// posing answers the first request with its correlation id, between the given bytes.
func posing(size, body string) func(net.Conn) {
	return func(conn net.Conn) {
		request := make([]byte, 512)
		_, _ = conn.Read(request)
		_, _ = conn.Write([]byte(size + string(request[8:12]) + body))
	}
}

// unanswering returns an address whose queue of connections is full, so that the kernel ignores new ones.
func unanswering(t *testing.T) string {
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	rig.Check(t, err)
	t.Cleanup(func() { _ = syscall.Close(socket) })
	rig.Check(t, syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	rig.Check(t, syscall.Listen(socket, 0))
	bound, err := syscall.Getsockname(socket)
	rig.Check(t, err)
	inet, _ := bound.(*syscall.SockaddrInet4)
	address := fmt.Sprint("127.0.0.1:", inet.Port)
	filler, err := net.Dial("tcp", address)
	rig.Check(t, err)
	t.Cleanup(func() { _ = filler.Close() })
	return address
}

func TestDiagnoses(t *testing.T) {
	ca := rig.NewAuthority(t, "test CA")
	secure := func(name string, lifetime time.Duration, change func(*tls.Config)) keys {
		config := ca.Issue(t, name, lifetime).TLS()
		if change != nil {
			change(config)
		}
		return keys{"brokers": broker(t, kfake.TLS(config)), "tls_ca_cert": ca.CertPEM}
	}
	mutual := func(version uint16) keys {
		return secure("127.0.0.1", time.Hour, func(c *tls.Config) {
			c.ClientAuth, c.ClientCAs, c.MaxVersion = tls.RequireAndVerifyClientCert, ca.Pool(), version
		})
	}
	good, stranger := secure("127.0.0.1", time.Hour, nil), rig.NewAuthority(t, "stranger")
	foreign := stranger.Issue(t, "client", time.Hour)
	login := keys{
		"brokers": broker(t, kfake.EnableSASL(), kfake.EnableACLs(),
			kfake.Superuser("PLAIN", "admin", "hunter2"), kfake.User("PLAIN", "guest", "hunter2")),
		"security_protocol": "SASL_PLAINTEXT", "sasl_username": "admin", "sasl_password": "hunter2",
	}
	web := httptest.NewServer(nil)
	defer web.Close()
	astray := rig.StartFake(t, 2, kfake.SeedTopics(1, "logs"))
	rig.Check(t, astray.Fake.MoveTopicPartition("logs", 0, 1))
	astray.Proxies[1].Down()
	reset := server(t, func(conn net.Conn) {
		tcp, _ := conn.(*net.TCPConn)
		_, _ = conn.Read(make([]byte, 1))
		_ = tcp.SetLinger(0)
	})
	ssh := server(t, func(conn net.Conn) {
		_, _ = conn.Write([]byte("SSH-2.0-x\r\n"))
		_, _ = conn.Read(make([]byte, 99))
	})
	tokenFile := rig.WriteFile(t, t.TempDir(), "t", "hunter")

	for name, c := range map[string]struct {
		keys keys
		want string // In it, * stands for any text.
	}{
		"all is well":     {good, "ok"},
		"a spare is down": {keys{"brokers": rig.FreeAddress(t) + "," + broker(t)}, "ok"},
		"logged in":       {login, "ok"},
		"refused": {
			keys{"brokers": rig.FreeAddress(t)},
			"tcp connection_refused 127.0.0.1:*the connection was refused*the port in brokers",
		},
		"timeout": {
			keys{"brokers": unanswering(t), "dial_timeout": "200ms"},
			"tcp timeout*timed out after 200ms*firewalls*dial_timeout",
		},
		// The name is malformed, so no query is sent.
		"no such name": {
			keys{"brokers": "no..such.host"},
			"dns dns no..such.host:9092: the name no..such.host does not resolve*brokers",
		},
		"reset": {
			keys{"brokers": reset},
			"kafka connection_closed*closed the connection at the first request*security_protocol",
		},
		"silent": {
			keys{"brokers": server(t, func(c net.Conn) { _, _ = io.Copy(io.Discard, c) }), "dial_timeout": "200ms"},
			"kafka timeout*does not answer as Kafka would",
		},
		"HTTP": {keys{"brokers": web.Listener.Addr().String()}, "kafka not_kafka*it speaks HTTP*brokers"},
		"HTTP, with TLS": {
			keys{"brokers": "tls://" + web.Listener.Addr().String()},
			"tls not_kafka*it speaks HTTP",
		},
		"SSH": {keys{"brokers": ssh}, `kafka not_kafka*starts "SSH-2.0-"`},
		"echo": {
			keys{"brokers": server(t, func(c net.Conn) { _, _ = io.Copy(c, c) })},
			"kafka not_kafka",
		},
		"a giant frame": {keys{"brokers": server(t, posing("\x7f\xff\xff\xff", ""))}, "kafka not_kafka"},
		"a giant list": {
			keys{"brokers": server(t, posing("\x00\x00\x00\x0a", "\x00\x00\x7f\xff\xff\xff"))},
			"kafka not_kafka",
		},
		"TLS to plaintext": {
			keys{"brokers": "tls://" + broker(t)},
			"tls wrong_security_protocol*speaks plaintext Kafka*security_protocol PLAINTEXT",
		},
		"plaintext to TLS": {
			good.With(keys{"tls_ca_cert": ""}),
			"kafka wrong_security_protocol*expects TLS*security_protocol SSL",
		},
		"untrusted": {
			good.With(keys{"tls_ca_cert": stranger.CertPEM}),
			"tls tls*not trusted (\"CN=test CA\")*tls_ca_cert",
		},
		"untrusted, no name": {
			good.With(keys{"tls_ca_cert": stranger.CertPEM, "tls_verify": "certificate"}),
			"tls tls*not trusted",
		},
		"expired": {secure("127.0.0.1", -time.Hour, nil), "tls tls*has expired or is not valid yet*Renew"},
		"wrong name": {
			secure("kafka.example", time.Hour, nil),
			`tls tls*not for 127.0.0.1, but for "kafka.example"*tls_server_name`,
		},
		"named": {
			secure("kafka.example", time.Hour, nil).With(keys{"tls_server_name": "kafka.example"}),
			"ok",
		},
		"old TLS": {
			mutual(tls.VersionTLS12).With(keys{"tls_min_version": "1.3"}),
			"tls tls*ended the TLS handshake*tls_min_version",
		},
		"mTLS 1.2": {
			mutual(tls.VersionTLS12),
			"tls client_certificate*requires a client certificate*tls_client_cert and tls_client_key",
		},
		"mTLS 1.3": {mutual(tls.VersionTLS13), "tls client_certificate*requires a client certificate"},
		"foreign client": {
			mutual(tls.VersionTLS13).With(keys{"tls_client_cert": foreign.CertPEM, "tls_client_key": foreign.KeyPEM}),
			"tls client_certificate*refused the client certificate",
		},
		"wrong password": {
			login.With(keys{"sasl_password": "hunter3"}),
			"sasl authentication*PLAIN authentication failed*sasl_password",
		},
		"no credentials": {
			keys{"brokers": login["brokers"]},
			"metadata wrong_security_protocol*requires SASL*sasl_username",
		},
		"wrong mechanism": {
			keys{"brokers": login["brokers"], "security_protocol": "SASL_PLAINTEXT", "sasl_token_file": tokenFile},
			"sasl sasl_mechanism*does not offer OAUTHBEARER*PLAIN",
		},
		"not authorized": {
			login.With(keys{"sasl_username": "guest"}),
			"topic authorization logs: access is denied. Grant Write",
		},
		"missing topic": {
			keys{"brokers": broker(t), "topic": "absent"},
			"topic missing_topic absent: the topic does not exist*auto_create_topics",
		},
		"advertised": {
			keys{"brokers": astray.Proxies[0].Address},
			"leader connection_refused logs on " + astray.Proxies[1].Address + "*advertised.listeners",
		},
		"too old": {
			keys{"brokers": broker(t, kfake.MaxVersions(kversion.V0_10_2()))},
			"kafka unsupported_version*too old*Kafka 0.11 or later",
		},
		"too old for zstd": {
			keys{"brokers": broker(t, kfake.MaxVersions(kversion.V2_0_0())), "compression": "zstd"},
			"kafka unsupported_version*set compression",
		},
	} {
		t.Run(name, func(t *testing.T) { matches(t, firstFailure(t, c.keys), c.want) })
	}
}

// matches checks that got starts as want does, where * stands for any text, and that it holds no password.
func matches(t *testing.T, got, want string) {
	t.Helper()
	rest, found := got, !strings.Contains(got, "hunter")
	for i, part := range strings.Split(want, "*") {
		before, after, ok := strings.Cut(rest, part)
		rest, found = after, found && ok && (i > 0 || before == "")
	}
	if !found {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
}

func TestScramPasswordIsNotNormalised(t *testing.T) {
	for _, mechanism := range []string{"SCRAM-SHA-256", "SCRAM-SHA-512"} {
		matches(t, firstFailure(t, keys{
			"brokers":           broker(t, kfake.EnableSASL(), kfake.Superuser(mechanism, "admin", "10µs²")),
			"security_protocol": "SASL_PLAINTEXT", "sasl_mechanism": mechanism,
			"sasl_username": "admin", "sasl_password": "10µs²",
		}), "ok")
	}
}

func TestCheckCreatesNoTopic(t *testing.T) {
	cluster := rig.StartFake(t, 1, kfake.AllowAutoTopicCreation())
	firstFailure(t, keys{"brokers": cluster.Brokers()})
	if cluster.Fake.TopicInfo("logs") != nil {
		t.Error("the topic was created")
	}
}
