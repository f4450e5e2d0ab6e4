package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafka_go/format"
	"kafka_go/test/rig"
)

func TestReadDecodesEveryFormatAndJoinsItsPieces(t *testing.T) {
	long := strings.Repeat(`€\n`, 2000)
	for _, kind := range format.Kinds {
		t.Run(kind.Name, func(t *testing.T) {
			f := newFixture(t, keys{"format": kind.Name, "template": "{log}", "json_pretty": "on"}, "logs")
			if kind.OTLP == 0 { // OTLP is never split.
				f.keys["max_message_bytes"] = "2000"
			}
			f.ship(rig.Chunk(`{"log":"short"}`, `{"log":"`+long+`"}`))
			got := f.read()
			wantEqual(t, len(got), 2)
			wantText(t, string(got[0].Value), `"short"`)
			wantText(t, string(got[1].Value), `"`+long+`"`)
			wantEqual(t, got[1].Pieces, f.Count(t, "logs")-1)
			wantEqual(t, got[0].Value[0] == '"', kind == format.Raw || kind == format.Templated)
		})
	}
}

func TestReadKeepsControlCharactersOffTheTerminal(t *testing.T) {
	f := newFixture(t, nil, "logs")
	const evil = "\x1b[2J\u009b\x7f\r\u202e\ntopic     forged"
	hostile := record("logs", evil, evil, evil)
	hostile.Key = []byte(evil + "\xff")
	f.write(hostile, record("logs", "{\"log\":\r\n\"\u009b\x7f\u202e\"}"))
	for _, flags := range [][]string{{"read"}, {"read", "--json"}} {
		out, notes, code := invoke(t, "", append(flags, f.keys.Flags()...)...)
		wantExit(t, code, 0, notes)
		wantText(t, out, `{"log":"\u009b\u007f\u202e"}`)
		if strings.ContainsAny(out, "\x1b\u009b\x7f\r\u202e\uFFFD") || strings.Contains(out, "\ntopic     forged") {
			t.Errorf("got %q, want no control character from a record", out)
		}
	}
}

func TestReadShowsARecordAndTellsOfMissingPieces(t *testing.T) {
	f := newFixture(t, nil, "logs")
	whole := record("logs", `{"a":1}`, "h", "v")
	whole.Key, whole.Timestamp = []byte("k"), rig.EventTime
	f.write(whole, record("logs", "half", "split.id", "x", "split.index", "0", "split.count", "2"))
	f.run("read", 0, `topic logs, partition 0, offset 0 time 2026-06-09T17:33:22.592Z key k header h=v value {"a":1}`,
		`topic logs, partition 0: only 1 of the 2 pieces of split.id "x" were read, from offset 1 on`)
	f.run("read --json", 0, `{"topic":"logs","partition":0,"offset":0,"timestamp":1781026402592,"key":"k",`+
		`"headers":[{"name":"h","value":"v"}],"value":{"a":1}}`)
}

func TestReadFindsTheOutputsTopicsOnly(t *testing.T) {
	topics := []string{"dead", "logs-a", "logs-b", "other", "payments"}
	f := newFixture(t, toDead.With(keys{"topic": "logs-{ns}", "fallback_topic": "other"}), topics...)
	for _, topic := range topics {
		f.write(record(topic, "x"))
	}
	readFrom := func(f *fixture) string {
		var found []string
		for _, line := range f.read() {
			found = append(found, line.Topic)
		}
		return fmt.Sprint(slices.Sorted(slices.Values(found)))
	}
	wantEqual(t, readFrom(f), "[dead logs-a logs-b other]")
	wantEqual(t, readFrom(f.with(keys{"allowed_topics": "*-b"})), "[dead logs-b other]")
	wantEqual(t, readFrom(f.with(keys{"topic": "{ns}"})), "[dead other]")
	f.run("read --topic nowhere", exitFailure, "topic nowhere: the topic does not exist")
	f.Fake.Fault(kfake.Fault{
		Keys: []kmsg.Key{kmsg.Fetch}, Topic: "dead", Err: kerr.TopicAuthorizationFailed, Count: -1,
	})
	f.run("read", exitFailure, "topic logs-b, partition 0", "topic dead: reading it is denied")
}

func TestReadFromATimeAndFollowing(t *testing.T) {
	f := newFixture(t, nil, "logs")
	old := record("logs", "old")
	old.Timestamp = time.Now().Add(-3 * time.Hour)
	f.write(old, record("logs", "recent"))
	wantEqual(t, len(f.read("--from", "end")), 0)
	wantEqual(t, len(f.read("--from", "2h")), 1)

	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var out sharedText
	ended := make(chan int, 1)
	go func() {
		ended <- run(append([]string{"read", "-f"}, f.keys.Flags()...), &console{ctx, nil, &out, &out})
	}()
	await := func(text string) {
		rig.WaitFor(t, text, func() (string, bool) { return out.String(), strings.Contains(out.String(), text) })
	}
	await("recent")
	rig.Check(t, f.Fake.MoveTopicPartition("logs", 0, 1-f.Fake.LeaderFor("logs", 0)))
	f.write(record("logs", "newest"))
	await("newest")
	interrupt()
	wantExit(t, <-ended, 0, out.String())
	wantEqual(t, strings.Count(out.String(), "value "), 3)
}
