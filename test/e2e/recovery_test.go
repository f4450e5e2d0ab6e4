package e2e

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"kafka_go/test/rig"
)

// startAnyHost runs the real Fluent Bit if there is one, and otherwise the test host.
func startAnyHost(t *testing.T, outputs ...keys) *rig.Host {
	if rig.FluentBit() == "" {
		return rig.StartTestHost(t, outputs...).Ready()
	}
	return rig.StartFluentBit(t, rig.Setup{Outputs: outputs}).Ready()
}

func (f *fixture) configure(topic, name, value string) {
	f.Admin(f.t, func(ctx context.Context, admin *kadm.Client) error {
		altered, err := admin.AlterTopicConfigs(ctx, []kadm.AlterConfig{{Name: name, Value: &value}}, topic)
		if err != nil {
			return err
		}
		return altered[0].Err
	})
}

// untilPrinted repeats a command, since a change takes a moment to reach a broker. It returns the last exit code.
func untilPrinted(t *testing.T, want string, args ...string) (code int) {
	t.Helper()
	rig.WaitWithin(t, rig.LongPatience, fmt.Sprintf("%q from %s", want, args[0]), func() (out string, done bool) {
		out, code = cli(t, "", args...)
		return out, strings.Contains(strings.Join(strings.Fields(out), " "), want)
	})
	return code
}

func TestEveryRecordComesBackOnce(t *testing.T) {
	needApache(t)
	kept := keys{"retention.ms": "-1"} // The records have their events' time, which is older than a week.
	f := newFixture(t, 3, kept)
	topic := func(suffix string) string { return f.topic + "-" + suffix }
	narrow := kept.With(keys{"max.message.bytes": "20000"})
	f.CreateTopic(t, topic("small"), 2, kept.With(keys{"max.message.bytes": "2000"}))
	f.CreateTopic(t, topic("compacted"), 1, kept.With(keys{"cleanup.policy": "compact"}))
	f.CreateTopic(t, topic("denied"), 2, kept)
	f.CreateTopic(t, topic("other"), 2, narrow)
	f.CreateTopic(t, topic("dead"), 2, narrow)
	allow := f.Deny(t, topic("denied"))

	dir := t.TempDir()
	output := f.output(keys{
		"name": "kafka_go", "topic": topic("{to}") + ", " + topic("typo"), "key_field": "k", "headers": "env=prod",
		"fallback_topic": topic("other"), "dead_letter_topic": topic("dead"), "topic_wait": "1s",
		"buffer_dir": dir, "kafka_timestamp": "event", "compression": "none", "shutdown_timeout": "1s",
	})
	config := []string{"-c", rig.WriteFile(t, t.TempDir(), "fluent-bit.conf", output.Section("OUTPUT"))}
	command := func(words ...string) []string { return append(words, config...) }

	// Each topic gets the numbers below each. Some records are too large for the dead-letter topic or the fallback:
	// by their line, so that they are split there, or by their key, so that they end in buffer_dir.
	const each = 40
	var records []string
	sentAs := map[string]string{}
	add := func(to string, n, keySize, lineSize int) {
		key, line := strings.Repeat("k", keySize), strings.Repeat("é", lineSize)
		records = append(records, fmt.Sprintf(`{"n":%d,"to":%q,"k":%q,"log":%q}`, n, to, key, line))
		sentAs[fmt.Sprint(topic(to), n)] = key + " " + line
	}
	for n := range each {
		add("small", n, []int{1, 5000, 5000, 30_000}[n%4], 1)
		add("compacted", n, []int{1, 0, 0, 0}[n%4], []int{1, 1, 1, 25_000}[n%4])
		add("missing", n, n%2, []int{1, 1, 1, 25_000}[n%4])
		add("denied", n, n%2, 1)
	}
	host := startAnyHost(t, output.With(keys{"name": ""}))
	host.Send("app", rig.Chunk(records...))
	untilPrinted(t, "TOPIC RECORDS SIZE OLDEST "+topic("typo")+" 160 ", "buffer", "ls", dir)
	rig.WaitWithin(t, rig.LongPatience, "only the mistyped topic to have a backlog", func() (string, bool) {
		out, _ := cli(t, "", "buffer", "ls", dir)
		return out, strings.Count(out, f.topic) == 1 && strings.Contains(out, "dead-letters.jsonl: 10\n")
	})
	out, _ := cli(t, "", command("read", "--json", "--topic", topic("dead"))...)
	equal(t, fmt.Sprint(strings.Count(out, `"oversize"`), strings.Count(out, `"invalid_record"`),
		strings.Count(out, `"pieces"`)), "20 30 10")

	// Before the repairs, nothing is sent and nothing lost.
	deadBefore := f.Count(t, topic("dead"))
	equal(t, untilPrinted(t, "sent 0, left 60,", command("replay")...), 1)
	equal(t, untilPrinted(t, "sent 0, left 80,", command("replay", "--fallback")...), 1)

	f.configure(topic("small"), "max.message.bytes", "1000000")
	f.configure(topic("compacted"), "cleanup.policy", "delete")
	f.CreateTopic(t, topic("missing"), 3, kept)
	allow()
	for _, replay := range [][]string{command("replay"), command("replay", "--fallback")} {
		equal(t, untilPrinted(t, "left 0, passed over 0", replay...), 0)
		out, _ = cli(t, "", replay...)
		equal(t, out, "sent 0, left 0, passed over 0\n")
	}
	stop(t, host)
	out, code := cli(t, "", command("buffer", "drain", "--topic", topic("typo"), "--to", f.topic)...)
	equal(t, fmt.Sprint(code, " ", out[strings.Index(out, "delivered"):]),
		"0 delivered 160, dead-lettered 0, dropped 0, left 0\n")
	out, _ = cli(t, "", "buffer", "ls", dir)
	equal(t, out, "No backlog.\n")

	equal(t, f.Count(t, f.topic), 4*each)
	equal(t, f.Count(t, topic("dead")), deadBefore)
	for _, to := range []string{"small", "compacted", "missing", "denied"} {
		equal(t, fmt.Sprintf("%s %+v", to, f.Audit(t, topic(to), each).InAnyOrder()),
			fmt.Sprintf("%s %+v", to, rig.Audit{}))
		f.Scan(t, topic(to), func(r *kgo.Record) {
			_, line, _ := strings.Cut(strings.TrimSuffix(string(r.Value), `"}`), `"message":"`)
			want := sentAs[fmt.Sprint(r.Topic, rig.Number(r.Value))]
			if difference := rig.Difference(string(r.Key)+" "+line, want); difference != "" {
				t.Fatalf("topic %s, offset %d: %s", r.Topic, r.Offset, difference)
			}
			equal(t, fmt.Sprintf("%s %d", r.Headers, r.Timestamp.UnixMilli()),
				fmt.Sprintf("[{env prod}] %d", rig.EventTime.UnixMilli()))
		})
	}
}

func TestReplaysAtOnceAndWithoutRights(t *testing.T) {
	needApache(t)
	const count = 3000
	f := newFixture(t, 2, nil)
	dead := f.topic + "-dead"
	f.CreateTopic(t, dead, 3, nil)
	output := f.output(keys{"dead_letter_topic": dead, "partition_id_field": "p", "compression": "snappy"})
	host := rig.StartTestHost(t, output).Ready()
	var misplaced []string
	for n := range count {
		misplaced = append(misplaced, fmt.Sprintf(`{"n":%d,"p":9}`, n))
	}
	host.Send("app", rig.Chunk(misplaced...))
	f.AwaitCount(t, dead, count)
	stop(t, host)

	replay := append([]string{"replay", "--patience", "3m"}, output.Flags()...)
	var running []*rig.Process
	for range 3 {
		running = append(running, rig.Run(t, exec.Command(rig.Build(t, rig.CLI), replay...)))
	}
	for _, process := range running {
		rig.WaitWithin(t, rig.LongPatience, "a replay to end", func() (string, bool) {
			return process.Log(), process.Ended()
		})
		equal(t, fmt.Sprint(process.Wait(), strings.Contains(process.Log(), "left 0, passed over 0")), "0 true")
	}
	equal(t, f.Audit(t, f.topic, count).InAnyOrder(), rig.Audit{})

	createACL := func(acl *kadm.ACLBuilder) {
		f.Admin(t, func(ctx context.Context, admin *kadm.Client) error {
			_, err := admin.CreateACLs(ctx, acl.ResourcePatternType(kadm.ACLPatternLiteral))
			return err
		})
	}
	createACL(kadm.NewACLs().Topics(dead).Allow("User:*").AllowHosts("*").Operations(kadm.OpWrite))
	read := append([]string{"read"}, output.Flags()...)
	equal(t, untilPrinted(t, "topic "+dead+": reading it is denied. Grant Read on the topic", read...), 1)
	createACL(kadm.NewACLs().Groups("kafka_go.replay." + dead).Deny("User:*").DenyHosts("*").Operations(kadm.OpRead))
	equal(t, untilPrinted(t, "access to the consumer group kafka_go.replay."+dead+" is denied", replay...), 1)
}

func TestRecoveryOnOldKafka(t *testing.T) {
	t.Parallel()
	for _, version := range []string{rig.Kafka011, rig.Kafka22} {
		t.Run(version, func(t *testing.T) {
			f := newOldFixture(t, version, keys{"message.format.version": "0.10.2"})
			dead := f.topic + "-dead"
			f.CreateTopic(t, dead, 2, nil)
			output := f.output(keys{"dead_letter_topic": dead, "partition_id_field": "p", "compression": "lz4"})
			host := rig.StartTestHost(t, output).Ready()
			host.Send("app", rig.Chunk(`{"n":0,"p":9}`, `{"n":1,"p":9}`))
			f.AwaitCount(t, dead, 2)
			stop(t, host)
			for _, want := range []string{"sent 2, left 0", "sent 0, left 0"} {
				out, _ := cli(t, "", append([]string{"replay", "--patience", "3m"}, output.Flags()...)...)
				contains(t, out, want)
			}
			out, _ := cli(t, "", append([]string{"read", "--topic", f.topic}, output.Flags()...)...)
			contains(t, out, `"n":0`, `"n":1`)
			equal(t, f.Count(t, f.topic), 2)
		})
	}
}
