package e2e

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"kafka_go/test/rig"
)

// These faults depend on what Apache Kafka itself refuses.

func TestCompactedTopicRecoversOnceTheKeyIsCorrected(t *testing.T) {
	needApache(t)
	f := newFixture(t, 1, keys{"cleanup.policy": "compact"})
	dir := t.TempDir()
	output := f.output(keys{"buffer_dir": dir, "buffer_size": "20K", "shutdown_timeout": "1s"})
	keyless := rig.StartTestHost(t, output).Ready()
	keyless.Send("app", rig.Numbered(1000, 1300))
	keyless.Await("FLB_OK", 1)
	stop(t, keyless)

	keyed := rig.StartTestHost(t, output.With(keys{"key_field": "n"})).Ready()
	keyed.Send("app", rig.Numbered(0, 40))
	equal(t, f.expect(keyed, 40), rig.Audit{})
	listing, _ := cli(t, "", "buffer", "ls", dir)
	contains(t, listing, "No backlog", "dead-letters.jsonl: 300")
}

func TestTopicThatRecompressesShrinksOnlyWhatItRefused(t *testing.T) {
	needApache(t)
	f := newFixture(t, 1, keys{"compression.type": "uncompressed", "max.message.bytes": "50000"})
	host := rig.StartTestHost(t, f.output(keys{"compression": "zstd", "on_oversize": "drop"})).Ready()
	host.Send("app", rig.Chunk(`{"log":"`+strings.Repeat("a", 200_000)+`"}`))
	host.Await("it was discarded", 1)
	for n := range 20 {
		text := rand.Text() + rand.Text() + rand.Text() + rand.Text()
		host.Send("app", rig.Chunk(fmt.Sprintf(`{"n":%d,"log":"%s"}`, n, text)))
	}
	host.Await("FLB_OK", 21)
	stop(t, host)
	equal(t, f.Audit(t, f.topic, 20), rig.Audit{})
}

func TestPausedBrokerDoesNotRefuseOurOwnTimestamps(t *testing.T) {
	needApache(t)
	f := newFixture(t, 1, keys{"message.timestamp.before.max.ms": "2000"})
	host := rig.StartTestHost(t, f.output(keys{"wait_for_delivery": "off", "batch_size": "10"})).Ready()
	host.Send("app", rig.Numbered(0, 10))
	f.AwaitCount(t, f.topic, 10)
	thaw := f.Proxies[0].Freeze()
	for n := 10; n < 90; n += 10 {
		host.Send("app", rig.Numbered(n, n+10))
		time.Sleep(500 * time.Millisecond)
	}
	thaw()
	f.AwaitCount(t, f.topic, 11)
	stop(t, host)
	equal(t, f.Audit(t, f.topic, 90), rig.Audit{})
}

func TestQuotaDuplicatesNothing(t *testing.T) {
	needApache(t)
	f := newFixture(t, 4, nil)
	f.Admin(t, func(ctx context.Context, admin *kadm.Client) error {
		_, err := admin.AlterClientQuotas(ctx, []kadm.AlterClientQuotaEntry{{
			Entity: kadm.ClientQuotaEntity{{Type: "client-id", Name: &f.topic}},
			Ops:    []kadm.AlterClientQuotaOp{{Key: "producer_byte_rate", Value: 100_000}},
		}})
		return err
	})
	time.Sleep(time.Second) // The broker applies it a moment after the controller.
	host := rig.StartTestHost(t, f.output(keys{
		"client_id": f.topic, "required_acks": "1", "write_timeout": "2s", "wait_for_delivery": "off",
		"batch_bytes": "400K", "shutdown_timeout": "90s",
	})).Ready()
	host.Send("app", rig.Numbered(0, 12_000))
	f.AwaitCountWithin(t, rig.LongPatience, f.topic, 12_000) // Under a quota, the broker imposes long pauses.
	equal(t, f.expect(host, 12_000), rig.Audit{})
	contains(t, host.Log(), "is throttling this client")
}
