package pipeline_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.opentelemetry.io/collector/pdata/plog"

	"kafka_go/buffer"
	"kafka_go/format/otlp"
	"kafka_go/internal/message"
	"kafka_go/internal/pipeline"
	"kafka_go/internal/stats"
	"kafka_go/test/rig"
)

// inBothEncodings runs a test with each OTLP format.
func inBothEncodings(t *testing.T, test func(t *testing.T, format keys)) {
	t.Parallel()
	for _, name := range []string{"otlp_proto", "otlp_json"} {
		t.Run(name, func(t *testing.T) { test(t, keys{"format": name}) })
	}
}

// numbersIn returns the attribute n of each log record in a topic. Every value must be a whole request.
func numbersIn(t *testing.T, cluster *rig.Cluster, topic string) (numbers []int) {
	t.Helper()
	cluster.Scan(t, topic, func(r *kgo.Record) {
		equal(t, rig.Header(r, otlp.SignalHeader)+rig.Header(r, message.HeaderSplitID), "logs")
		var reader plog.Unmarshaler = new(plog.ProtoUnmarshaler)
		if r.Value[0] == '{' {
			reader = new(plog.JSONUnmarshaler)
		}
		logs, err := reader.UnmarshalLogs(r.Value)
		rig.Check(t, err)
		for _, record := range logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().All() {
			n, found := record.Attributes().Get("n")
			need(t, found, "a numbered record", len(record.Body().Str()))
			numbers = append(numbers, int(n.Int()))
		}
	})
	return numbers
}

// wantNumbers checks that a topic of one partition has exactly the records below end, in order.
func wantNumbers(t *testing.T, cluster *rig.Cluster, topic string, end int) {
	t.Helper()
	want := make([]int, end)
	for n := range want {
		want[n] = n
	}
	sameText(t, fmt.Sprint(numbersIn(t, cluster, topic)), fmt.Sprint(want))
}

// refuseForNow makes the topic logs fail each request that holds text, until the fault is removed.
func refuseForNow(cluster *rig.Cluster, text string) *kfake.FaultHandle {
	return cluster.Fake.Fault(kfake.Fault{
		Keys: []kmsg.Key{kmsg.Produce}, Topic: "logs", Err: kerr.NotEnoughReplicas, Count: -1,
		When: func(request kmsg.Request) bool { return bytes.Contains(request.AppendTo(nil), []byte(text)) },
	})
}

func largeLine(size int) string { return `{"log":"` + strings.Repeat("x", size) + `"}` }

func TestRequestsAreCountedInRecords(t *testing.T) {
	inBothModes(t, func(t *testing.T, mode keys) {
		cluster := clusterWith(t, 1, 1, "otlp_logs")
		outage := produceFault(cluster, "otlp_logs", kerr.NotEnoughReplicas)
		given := keys{"format": "otlp_proto", "topic": "otlp_{signal}", "wait_for_delivery": "off"}
		o := start(t, cluster, mode.With(given))
		o.BeginGroup([]pipeline.Chunk{{Tag: "a", Data: rig.Numbered(0, 70)}, {Tag: "b", Data: rig.Numbered(70, 100)}})
		equal(t, o.count(stats.Accepted, "otlp_logs", ""), 100)
		equal(t, o.Status().Buffer.Records, 100)
		outage.Remove()
		o.awaitPending(0)
		equal(t, o.count(stats.Delivered, "otlp_logs", ""), 100)
		equal(t, cluster.Count(t, "otlp_logs"), 2)
		wantNumbers(t, cluster, "otlp_logs", 100)
	})
}

func TestARefusedRequestIsCutBetweenRecords(t *testing.T) {
	inBothEncodings(t, func(t *testing.T, format keys) {
		cluster, dir := clusterWith(t, 1, 1), t.TempDir()
		cluster.CreateTopic(t, "logs", 1, keys{"max.message.bytes": "8000"})
		o := start(t, cluster, format.With(keys{"buffer_dir": dir}))
		nearly := `{"n":500,"log":"` + strings.Repeat("y", 7000) + `"}`
		chunk := slices.Concat(rig.Numbered(0, 500), rig.Chunk(largeLine(9000), nearly), rig.Numbered(501, 1000))
		equal(t, o.persist(chunk), pipeline.Safe)
		equal(t, o.persist(rig.Numbered(1000, 2000)), pipeline.Safe)
		o.awaitPending(0)
		wantNumbers(t, cluster, "logs", 2000)
		equal(t, o.count(stats.Delivered, "logs", ""), 2000)
		equal(t, o.count(stats.DeadLettered, "logs", stats.Oversize), 1)
		equal(t, strings.Count(deadLetterFile(t, dir), "\n"), 1)
	})
}

func TestALogRecordThatCanNeverFit(t *testing.T) {
	inBothEncodings(t, func(t *testing.T, format keys) {
		run := func(name string, given keys, verdict pipeline.Verdict, then func(*testing.T, *rig.Cluster, *output)) {
			t.Run(name, func(t *testing.T) {
				cluster := clusterWith(t, 1, 1, "logs", "dead")
				o := start(t, cluster, format.With(given).With(keys{"max_message_bytes": "2000"}))
				equal(t, o.persist(around(largeLine(3000))), verdict)
				wantNumbers(t, cluster, "logs", 100)
				then(t, cluster, o)
			})
		}
		run("is lost with nowhere to go", nil, pipeline.Failed, func(t *testing.T, _ *rig.Cluster, o *output) {
			equal(t, o.count(stats.Dropped, "logs", stats.Oversize), 1)
			o.wantLogged("cannot be cut between records")
			o.wantNotLogged("on_oversize is split")
		})
		dropping, keeping := keys{"on_oversize": "drop"}, keys{"dead_letter_topic": "dead", "on_oversize": "truncate"}
		run("is dropped if asked", dropping, pipeline.Safe, func(t *testing.T, _ *rig.Cluster, o *output) {
			equal(t, o.count(stats.Dropped, "logs", stats.Oversize), 1)
		})
		run("is kept whole", keeping, pipeline.Safe, func(t *testing.T, cluster *rig.Cluster, o *output) {
			equal(t, o.count(stats.DeadLettered, "logs", stats.Oversize), 1)
			letters := 0
			cluster.Scan(t, "dead", func(r *kgo.Record) { letters += bytes.Count(r.Value, []byte("x")) })
			atLeast(t, "the line's letters in dead_letter_topic", letters, 3000)
		})
	})
}

func formatOf(t *testing.T, dir string) string {
	text, err := os.ReadFile(filepath.Join(dir, "FORMAT"))
	rig.Check(t, err)
	return string(text)
}

func TestARequestOnDiskIsCutAndSettledInParts(t *testing.T) {
	inBothEncodings(t, func(t *testing.T, format keys) {
		cluster, dir := clusterWith(t, 1, 1, "logs"), t.TempDir()
		fault := refuseForNow(cluster, "held up")
		first := start(t, cluster, format.With(keys{"buffer_dir": dir}))
		equal(t, formatOf(t, dir), "kafka_go buffer 1\n")
		first.BeginGroup([]pipeline.Chunk{
			{Data: slices.Concat(rig.Numbered(0, 299), rig.Chunk(`{"n":299,"log":"held up"}`))}, {Data: []byte{}},
		})
		first.close()
		equal(t, formatOf(t, dir), "kafka_go buffer 2\n")

		// The format is no longer OTLP, so only the stored flags can tell that these must not be split.
		smaller := keys{"buffer_dir": dir, "max_message_bytes": "2000"}
		second := start(t, cluster, smaller)
		equal(t, second.count(stats.Accepted, "logs", ""), 300)
		second.awaitPending(299)
		second.close()
		contents, err := buffer.Inspect(dir)
		rig.Check(t, err)
		equal(t, contents.Topics[0].Records, 300-second.count(stats.Delivered, "logs", ""))

		fault.Remove()
		third := start(t, cluster, smaller)
		third.awaitPending(0)
		third.close()
		equal(t, third.count(stats.Delivered, "logs", ""), contents.Topics[0].Records)
		// A piece that was in flight at the stop may be sent twice, but none that was acknowledged.
		equal(t, len(slices.Compact(slices.Sorted(slices.Values(numbersIn(t, cluster, "logs"))))), 300)
		equal(t, formatOf(t, dir), "kafka_go buffer 1\n")
	})
}

func TestAReloadHandsOverWhatIsLeftOfARequest(t *testing.T) {
	cluster := clusterWith(t, 1, 1)
	cluster.CreateTopic(t, "logs", 1, keys{"max.message.bytes": "4000"})
	given := keys{"format": "otlp_proto", "wait_for_delivery": "off"}
	// The fault must spare the whole request, which has to be refused as too large.
	fault := cluster.Fake.Fault(kfake.Fault{
		Keys: []kmsg.Key{kmsg.Produce}, Topic: "logs", Err: kerr.NotEnoughReplicas, Count: -1,
		When: func(request kmsg.Request) bool {
			sent := request.AppendTo(nil)
			return len(sent) < 4000 && bytes.Contains(sent, []byte("held up"))
		},
	})
	old := start(t, cluster, given)
	old.flush(slices.Concat(rig.Numbered(0, 299), rig.Chunk(`{"n":299,"log":"held up"}`)))
	old.awaitLog("NOT_ENOUGH_REPLICAS")
	old.Suspend()
	old.handedOver = true
	left := old.Status().Buffer.Records
	need(t, left > 0 && left < 300, "a request that is delivered in part", left)

	fault.Remove()
	next := start(t, cluster, given.With(keys{"buffer_dir": t.TempDir()}))
	handOver([]*output{old}, []*output{next})
	next.awaitPending(0)
	equal(t, next.count(stats.Delivered, "logs", ""), left)
	wantNumbers(t, cluster, "logs", 300)
}

func TestADeadRequestIsCountedInRecords(t *testing.T) {
	inBothEncodings(t, func(t *testing.T, format keys) {
		cluster, dir := clusterWith(t, 1, 1, "logs"), t.TempDir()
		produceFault(cluster, "logs", kerr.NotEnoughReplicas)
		o := start(t, cluster, format.With(keys{"buffer_dir": dir, "max_attempts": "2"}))
		o.flush(rig.Numbered(0, 100))
		o.awaitPending(0)
		o.close()
		equal(t, o.count(stats.DeadLettered, "logs", stats.MaxAttempts), 100)
	})
}
