package pipeline_test

import (
	"crypto/tls"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"kafka_go/test/rig"
)

// securedCluster has an authority of its own, whose certificate it returns, and the user alice.
func securedCluster(t *testing.T, mechanism, password string) (*rig.Cluster, string) {
	ca := rig.NewAuthority(t, mechanism)
	cluster := rig.StartFake(t, 1, kfake.SeedTopics(2, "logs"), kfake.TLS(ca.Issue(t, "127.0.0.1", time.Hour).TLS()),
		kfake.EnableSASL(), kfake.Superuser(mechanism, "alice", password))
	login := plain.Auth{User: "alice", Pass: password}.AsMechanism()
	if mechanism != "PLAIN" {
		login = scram.Auth{User: "alice", Pass: password}.AsSha256Mechanism()
	}
	cluster.LogInWith(kgo.DialTLSConfig(&tls.Config{RootCAs: ca.Pool()}), kgo.SASL(login))
	return cluster, ca.CertPEM
}

func TestAFailedLoginMovesToASecuredStandbyAndBack(t *testing.T) {
	t.Parallel()
	first, firstCA := securedCluster(t, "SCRAM-SHA-256", "secret-first")
	standby, standbyCA := securedCluster(t, "PLAIN", "secret-standby")
	dir := t.TempDir()
	o := start(t, first, keys{
		"tls_ca_cert": firstCA, "sasl_mechanism": "SCRAM-SHA-256", "sasl_username": "alice",
		"sasl_password_file": rig.WriteFile(t, dir, "password", "secret-expired"),
		"standby_brokers":    standby.Brokers(), "standby_tls_ca_cert": standbyCA,
		"standby_sasl_mechanism": "PLAIN", "standby_sasl_password": "secret-standby",
		"failover_after": "1s", "failback_after": "100ms", "key_field": "k",
	})
	o.deliver(rig.Numbered(0, 100))
	atLeast(t, "the records on the standby", standby.Count(t, "logs"), 100)
	o.awaitLog("records stay on the standby")

	rig.WriteFile(t, dir, "password", "secret-first")
	lost, _ := copies(t, o.deliverUntilBack(first, 100), first, standby)
	equal(t, lost, 0)
	o.wantNotLogged("secret-")
}

func TestASplitRecordIsWholeInTheClusterThatItMovesTo(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"flattened", "avro", "protobuf"} {
		t.Run(format, func(t *testing.T) {
			first, standby, given := twoClusters(t, 1, 3)
			refuseForNow(first, "the end")
			standby.Each((*rig.Proxy).Down)
			o := start(t, first, given.With(keys{
				"format": format, "max_message_bytes": "2000", "max_bytes_per_second": "100K", "failback_after": never,
			}))
			line := strings.Repeat("x", 10_000) + strings.Repeat("the end", 3)
			o.Begin("tag", rig.Chunk(fmt.Sprintf(`{"log":%q}`, line)))
			first.AwaitCount(t, "logs", 1)
			standby.Each((*rig.Proxy).Up)
			o.awaitPending(0)
			equal(t, len(wholeValues(t, first, "logs")), 0)
			values := wholeValues(t, standby, "logs")
			atLeast(t, "the count of whole records", len(values), 1)
			need(t, strings.Contains(string(values[0]), line), "the whole line", len(values[0]))
		})
	}
}
