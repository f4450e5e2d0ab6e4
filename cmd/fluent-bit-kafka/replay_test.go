package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafka_go/test/rig"
)

var toDead = keys{"dead_letter_topic": "dead"}

func TestReplayRestoresKeyHeadersAndTimeOnce(t *testing.T) {
	given := keys{"partition_id_field": "p", "key_field": "k", "headers": "env=prod", "kafka_timestamp": "event"}
	for name, place := range map[string]keys{"topic": toDead, "file": {"buffer_dir": t.TempDir()}} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, given.With(place), "logs", "dead")
			f.ship(rig.Chunk(`{"n":0,"p":7,"k":"key"}`))
			f.run("replay --dry-run", 0, "logs 1 sent", "would send 1,")
			wantEqual(t, f.Count(t, "logs"), 0)
			f.run("replay", 0, "sent 1, left 0")
			f.run("replay", 0, "sent 0, left 0")
			f.wantEachOnce("logs", 1)
			got := f.Read(t, "logs", 1)[0]
			wantEqual(t, fmt.Sprint(string(got.Key), " ", headersOf(got), " ", got.Timestamp.UnixMilli()),
				fmt.Sprint("key env=prod ", rig.EventTime.UnixMilli()))
		})
	}
}

func TestARecordThatIsRefusedAgainStaysWhereItIs(t *testing.T) {
	f := newFixture(t, toDead, "logs", "dead")
	f.write(letters("logs", 0, 40)...)
	fault := f.refuse("logs", `"n":1`) // That is 1, and 10 to 19.
	f.run("replay", exitFailure, "logs 11 left, as they were refused: invalid_record", "sent 29, left 11")
	f.write(letters("logs", 40, 45)...)
	f.run("replay", exitFailure, "sent 5, left 11")
	fault.Remove()
	f.run("replay", 0, "sent 11, left 0")
	f.run("replay", 0, "sent 0, left 0")
	f.wantEachOnce("logs", 45)
	wantEqual(t, f.Count(t, "dead"), 45)
}

func TestMoreLeftThanAPlaceHoldsAreWrittenToTheEnd(t *testing.T) {
	const count = 1500
	f := newFixture(t, toDead.With(keys{"on_oversize": "drop"}), "logs", "dead")
	records := letters("logs", 0, count)
	for n := 1; n < count; n += 2 {
		records[n].Value = fmt.Appendf(nil, `{"n":%d,"log":"%s"}`, n, strings.Repeat("x", 1000))
	}
	f.write(records...)
	small := f.with(keys{"max_message_bytes": "1000"})
	small.run("replay", exitFailure, "were written to the end of their topic again", "sent 750, left 750")
	small.run("replay", exitFailure, "sent 0, left 750")
	f.run("replay", 0, "sent 750, left 0")
	f.run("replay", 0, "sent 0, left 0")
	f.wantEachOnce("logs", count)
}

func TestADeadLetterThatWasCutToFitIsSentWhole(t *testing.T) {
	line := strings.Repeat(`é\"`, 3000)
	for _, format := range []string{"json", "raw", "msgpack", "avro", "otlp_proto"} {
		t.Run(format, func(t *testing.T) {
			f := newFixture(t, toDead.With(keys{"format": format, "partition_id_field": "p"}), "logs", "dead")
			f.with(keys{"max_message_bytes": "2000"}).ship(rig.Chunk(`{"p":7,"log":"` + line + `"}`))
			letter := f.read("--topic", "dead")[0]
			wantEqual(t, letter.Pieces, f.Count(t, "dead"))
			f.run("replay", 0, "sent 1, left 0")
			wantEqual(t, f.Count(t, "logs"), 1)
			wantText(t, string(f.read("--topic", "logs")[0].Value), line)
			wantEqual(t, strings.Contains(headersOf(f.Read(t, "logs", 1)[0]), "split"), false)
		})
	}
}

func TestPiecesThatComeAfterAReplayCompleteTheirRecord(t *testing.T) {
	f := newFixture(t, toDead, "logs", "dead")
	piece := func(index, value string) {
		f.write(record("dead", value, "dead_letter.topic", "logs",
			"split.id", "a", "split.index", index, "split.count", "2"))
	}
	piece("0", `{"n":2,`)
	f.write(letters("logs", 0, 2)...)
	f.run("replay", 0, "only 1 of the 2 pieces", "sent 2, left 0, passed over 1")
	piece("1", `"log":"late"}`)
	f.run("replay", 0, "sent 1, left 0, passed over 0")
	f.run("replay", 0, "sent 0, left 0, passed over 0")
	f.wantEachOnce("logs", 3)
}

func TestAHeaderChoosesOnlyWhatTheOutputMight(t *testing.T) {
	f := newFixture(t, toDead.With(keys{
		"topic": "logs-{ns}", "fallback_topic": "other", "allowed_topics": "logs-a*", "auto_create_topics": "on",
	}), "logs-a", "logs-b", "payments", "other", "dead")
	f.write(slices.Concat(letters("payments", 0, 2), letters("logs-a", 0, 3), letters("logs-b", 0, 1),
		letters("dead", 0, 1), letters("__consumer_offsets", 0, 1), letters("\x1b[2J", 0, 1))...)
	f.write(record("dead", "no header"))
	f.run("replay", 0, "payments 2 left: this output does not send to that topic", "logs-b 1 left", "- 4 passed over",
		"sent 3, left 0, passed over 7")
	wantEqual(t, f.Count(t, "payments")+f.Count(t, "logs-b"), 0)
	wantEqual(t, f.Count(t, "dead"), 10)

	// Another output shares the topic, and finds its own letters still there.
	f.with(keys{"topic": "payments", "fallback_topic": "", "allowed_topics": ""}).run("replay", 0, "sent 2,")
	f.run("replay --topic logs-b --topic logs-a --topic dead", 0, "sent 1, left 0, passed over 0")
	f.wantEachOnce("logs-a", 3)
	f.wantEachOnce("payments", 2)
}

func TestFallbackRecordsWaitForTheirOwnTopics(t *testing.T) {
	for _, format := range []string{"json", "protobuf"} {
		t.Run(format, func(t *testing.T) {
			f := newFixture(t, keys{
				"topic": "logs-{ns}", "fallback_topic": "other", "topic_wait": "0",
				"max_message_bytes": "2000", "format": format,
			}, "other")
			long := strings.Repeat("x", 5000)
			f.ship(rig.Chunk(`{"ns":"a","log":"`+long+`"}`, `{"ns":"b","log":"1"}`,
				`{"ns":"a","log":"2"}`, `{"log":"3"}`))
			before := f.Count(t, "other")
			f.CreateTopic(t, "logs-b", 3, nil)
			f.run("replay --fallback", exitFailure, "logs-a 2 left: the topic does not exist. Create it.",
				"sent 1, left 2")
			f.CreateTopic(t, "logs-a", 1, nil)
			allow := f.Deny(t, "logs-a")
			f.run("replay --fallback", exitFailure, "access is denied", "sent 0, left 2")
			allow()
			f.run("replay --fallback", 0, "sent 2, left 0")
			got := f.read("--topic", "logs-a")
			wantEqual(t, len(got), 2)
			wantText(t, string(got[0].Value), long)
			wantEqual(t, headersOf(f.Read(t, "logs-b", 1)[0]), "")
			wantEqual(t, f.Count(t, "logs-b")+f.Count(t, "other"), 1+before)
		})
	}
}

func TestAFallbackForThousandsOfTopicsIsNotWrittenTo(t *testing.T) {
	const absent = 3000
	f := newFixture(t, keys{"topic": "logs-{ns}", "fallback_topic": "other", "allowed_topics": "logs-?"},
		"other", "logs-a")
	var records []*kgo.Record
	for n := range absent {
		for _, topic := range []string{fmt.Sprint("logs-dev", n), "logs-a", "logs-b"} {
			records = append(records, record("other", rig.NumberedLine(n), "fallback.topic", topic))
		}
	}
	f.write(records...)
	f.run("replay --fallback", exitFailure, "sent 3000, left 3000, passed over 3000")
	f.CreateTopic(t, "logs-b", 1, nil)
	f.CreateTopic(t, "logs-dev2999", 1, nil)
	f.run("replay --fallback", 0, "sent 3000, left 0, passed over 3000")
	f.run("replay --fallback --topic logs-dev2999 --topic logs-a", 0, "sent 1, left 0")
	f.run("replay --fallback", 0, "sent 0, left 0, passed over 2999")
	f.wantEachOnce("logs-a", absent)
	f.wantEachOnce("logs-b", absent)
	wantEqual(t, f.Count(t, "other"), len(records))
}

func TestRecoveryLogsInAsTheOutputDoes(t *testing.T) {
	t.Parallel()
	cluster := rig.StartFake(t, 1, kfake.SeedTopics(1, "logs", "dead"), kfake.EnableSASL(),
		kfake.Superuser("SCRAM-SHA-256", "alice", "secret"))
	f := &fixture{cluster, t, toDead.With(keys{
		"brokers": cluster.Brokers(), "topic": "logs", "partition_id_field": "p", "security_protocol": "SASL_PLAINTEXT",
		"sasl_mechanism": "SCRAM-SHA-256", "sasl_username": "alice", "sasl_password": "secret",
	})}
	f.ship(rig.Chunk(`{"p":7}`))
	f.with(keys{"sasl_password": "wrong"}).run("replay", exitFailure, "sasl_password")
	f.run("replay", 0, "sent 1,")
	wantEqual(t, len(f.read()), 2)
}

// duringProduce calls action while the broker holds the first produce request.
func (f *fixture) duringProduce(action func()) {
	f.Fake.ControlKey(int16(kmsg.Produce), func(kmsg.Request) (kmsg.Response, error, bool) {
		f.Fake.DropControl()
		f.Fake.SleepControl(action)
		return nil, nil, false
	})
}

func TestASecondReplayWaitsItsTurn(t *testing.T) {
	f := newFixture(t, toDead.With(keys{"write_timeout": "5m"}), "logs", "dead")
	f.write(letters("logs", 0, 50)...)
	sending, goOn := make(chan struct{}), make(chan struct{})
	f.duringProduce(func() {
		close(sending)
		<-goOn
	})
	var replays sync.WaitGroup
	var printed [2]string
	replays.Go(func() { printed[0], _ = f.runIn(t.Context(), "replay") })
	<-sending
	impatient, code := f.runIn(t.Context(), "replay --patience 1ms")
	replays.Go(func() { printed[1], _ = f.runIn(t.Context(), "replay") })
	close(goOn)
	replays.Wait()
	wantExit(t, code, exitFailure, impatient)
	wantText(t, impatient, "another replay, or a consumer, is using the group kafka_go.replay.dead")
	wantText(t, printed[0], "sent 50,")
	wantText(t, printed[1], "sent 0,")
	f.wantEachOnce("logs", 50)
}

func TestAnInterruptedReplayLosesAndRepeatsNothing(t *testing.T) {
	f := newFixture(t, toDead, "logs", "dead")
	f.write(letters("logs", 0, 2500)...)
	ctx, interrupt := context.WithCancel(t.Context())
	f.duringProduce(interrupt)
	printed, code := f.runIn(ctx, "replay")
	wantExit(t, code, exitFailure, printed)
	wantText(t, printed, "sent 1000, left 0, passed over 0 interrupted")
	f.Fake.ShufflePartitionLeaders()
	f.run("replay", 0, "sent 1500,")
	f.wantEachOnce("logs", 2500)
}

func TestReplayWaitsOutChangesOfLeaderAndCoordinator(t *testing.T) {
	f := newFixture(t, toDead, "logs", "dead")
	f.write(letters("logs", 0, 10)...)
	for key, code := range map[kmsg.Key]*kerr.Error{
		kmsg.Fetch: kerr.NotLeaderForPartition, kmsg.ListOffsets: kerr.OffsetNotAvailable,
		kmsg.FindCoordinator: kerr.CoordinatorNotAvailable, kmsg.JoinGroup: kerr.NotCoordinator,
		kmsg.OffsetCommit: kerr.CoordinatorLoadInProgress, kmsg.Heartbeat: kerr.NotCoordinator,
	} {
		f.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{key}, Err: code, Count: 2})
	}
	f.run("replay", 0, "sent 10,")
	f.wantEachOnce("logs", 10)
}

func TestReplayThatMayNotGoOnSendsNothing(t *testing.T) {
	f := newFixture(t, toDead, "logs", "dead")
	f.write(letters("logs", 0, 10)...)
	const deniedGroup = "access to the consumer group kafka_go.replay.dead is denied. Grant Read on that group"
	for _, c := range []struct {
		key  kmsg.Key
		code *kerr.Error
		want string
	}{
		{kmsg.FindCoordinator, kerr.GroupAuthorizationFailed, deniedGroup},
		{kmsg.JoinGroup, kerr.GroupAuthorizationFailed, deniedGroup},
		{kmsg.Fetch, kerr.TopicAuthorizationFailed, "topic dead: reading it is denied. Grant Read on the topic"},
		{kmsg.OffsetCommit, kerr.TopicAuthorizationFailed, "topic dead: reading it is denied"},
		{kmsg.Heartbeat, kerr.UnknownMemberID, "lost its membership of the group"},
	} {
		fault := f.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{c.key}, Err: c.code, Count: -1})
		f.run("replay", exitFailure, c.want)
		fault.Remove()
	}
	f.with(keys{"dead_letter_topic": "gone"}).run("replay", exitFailure, "topic gone: the topic does not exist")
	f.with(keys{"dead_letter_topic": ""}).run("replay", exitFailure, "neither dead_letter_topic nor buffer_dir")
	f.run("replay --fallback", exitFailure, "no fallback_topic")
	f.run("replay --from yesterday", exitUsage, "want start, end, or how long ago")
	wantEqual(t, f.Count(t, "logs"), 0)
}

func TestRecordsOlderThanAGroupsMemoryNeedAStart(t *testing.T) {
	f := newFixture(t, toDead, "logs", "dead")
	old := letters("logs", 3, 4)[0]
	old.Timestamp = time.Now().Add(-200 * time.Hour)
	f.write(old)
	f.write(letters("logs", 0, 3)...)
	f.run("replay", exitFailure, "Kafka forgets one after a week", "--from start")
	f.run("replay --from 190h", 0, "sent 3,")
	f.run("replay --from start", 0, "sent 0,")
	f.wantEachOnce("logs", 3)
	f.run("replay --from start --group again --dry-run", 0, "would send 4,")
}

func TestStandbyHasItsOwnRecordsAndPlace(t *testing.T) {
	f := newFixture(t, toDead, "logs", "dead")
	standby := &fixture{Cluster: rig.StartFake(t, 1, kfake.SeedTopics(1, "logs", "dead")), t: t}
	standby.write(letters("logs", 0, 4)...)
	f.run("replay --standby", exitFailure, "needs an output that has standby_brokers")
	f = f.with(keys{"standby_brokers": standby.Brokers()})
	f.run("replay", 0, "run it again with --standby", "sent 0,")
	f.run("replay --standby", 0, "sent 4,")
	standby.wantEachOnce("logs", 4)
	wantEqual(t, len(f.read("--standby")), 8)
	wantEqual(t, len(f.read()), 0)
}
