package e2e

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"kafka_go/format/otlp"
	"kafka_go/test/rig"
	"kafka_go/test/telemetry"
)

// TestCollector has the OpenTelemetry Collector's Kafka receiver read what the plugin sends. Both have their default
// topics, and for otlp_proto the receiver is told nothing but the brokers.
func TestCollector(t *testing.T) {
	binary := os.Getenv("COLLECTOR")
	if binary == "" || rig.ApacheLibs() == "" {
		t.Skip("needs the Collector's receiver and Apache Kafka; run make test-collector")
	}
	start := startLatestTestHost
	if rig.FluentBit() != "" {
		start = startRealFluentBit
	}
	cluster := rig.StartApache(t, rig.Apache{Nodes: 1, Settings: keys{
		"offsets.topic.replication.factor": "1", "offsets.topic.num.partitions": "1",
		"group.initial.rebalance.delay.ms": "0",
	}})
	for _, signal := range otlp.Signals {
		cluster.CreateTopic(t, topicFor("otlp_{signal}", signal), 3, nil)
	}
	for format, flags := range map[string][]string{"otlp_proto": nil, "otlp_json": {"-encoding", "otlp_json"}} {
		t.Run(format, func(t *testing.T) {
			placeCollectorAtTheEnd(t, cluster)
			host := startForTelemetry(t, start, keys{"brokers": cluster.Brokers(), "format": format})
			host.sendEverySignal(6)
			collector := rig.Run(t, exec.Command(binary, append(flags, "-brokers", cluster.Brokers())...))
			for signal, want := range host.sent {
				var got telemetry.Records
				rig.WaitWithin(t, rig.LongPatience, fmt.Sprint(len(want), " of ", signal), func() (string, bool) {
					got = collected(t, collector, signal)
					return fmt.Sprintf("%d, and:\n%s", len(got), collector.Tail()), len(got) >= len(want)
				})
				t.Logf("the Collector read %d records of %s", len(got), signal)
				sameTelemetry(t, signal.String(), got, want)
			}
			wantAbsent(t, collector.Log(), "failed to unmarshal")
			stop(t, host.Host)
			collector.Signal(syscall.SIGTERM)
			equal(t, collector.Wait(), 0)
		})
	}
}

// placeCollectorAtTheEnd commits offsets for the receiver's default group. Without any, it would start at the end of
// each topic as it is when it has joined, and miss what came before.
func placeCollectorAtTheEnd(t *testing.T, cluster *rig.Cluster) {
	cluster.Admin(t, func(ctx context.Context, admin *kadm.Client) error {
		ends, err := admin.ListEndOffsets(ctx, "otlp_logs", "otlp_metrics", "otlp_spans")
		if err = cmp.Or(err, ends.Error()); err != nil {
			return err
		}
		return admin.CommitAllOffsets(ctx, "otel-collector", ends.Offsets())
	})
}

// collected returns the records of a signal that the receiver has printed. A rebalance may make it read some twice.
func collected(t *testing.T, collector *rig.Process, signal otlp.Signal) (records telemetry.Records) {
	seen := map[string]bool{}
	for line := range strings.Lines(collector.Log()) {
		request, isRequest := strings.CutPrefix(line, signal.String()+" ")
		if !isRequest || !strings.HasSuffix(line, "\n") || seen[request] {
			continue
		}
		decoded, err := telemetry.Decode(signal, otlp.JSON, []byte(request))
		rig.Check(t, err)
		records, seen[request] = append(records, decoded...), true
	}
	return records
}
