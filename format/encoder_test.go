package format_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"kafka_go/format"
	"kafka_go/internal/message"
	"kafka_go/test/rig"
)

func workerFor(t *testing.T, kind *format.Kind) format.Worker {
	cfg := config(t, keys{"topic": "{to},audit", "fallback_topic": "other", "exclude_fields": "pw"})
	cfg.Kind = kind
	return format.New(cfg).Worker()
}

// summary has a line for each message: its topic, whether it is a dead letter, its value and its headers.
func summary(result format.Result) string {
	var lines []string
	for _, m := range messages(result) {
		if m.Flags&message.TooWide != 0 {
			m.topic += " (dead)"
		}
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s %s %s", m.topic, m.Value, m.headers())))
	}
	return strings.Join(lines, "\n")
}

func TestABadRecordCostsNoNeighbour(t *testing.T) {
	chunk := rig.Chunk(`{"to":"a","n":"1"}`, `{"to":"a","n":2,"pw":"x"}`, `{"to":"a","n":"3"}`, `{"n":"4"}`)
	const letter = ` (dead) {"to":"a","n":2} dead_letter.reason=does_not_fit dead_letter.detail=n is not a string`
	for kind, want := range map[*format.Kind][]string{
		format.WithTopic: {
			"a a:1", "a" + letter, "a a:3",
			"audit audit:1", "audit" + letter, "audit audit:3", "audit audit:4",
			"other other:4 fallback.reason=topic_unresolved",
		},
		format.Joined: {"a" + letter, "a 13", "audit" + letter, "audit 134", "other 4"},
	} {
		t.Run(kind.Name, func(t *testing.T) {
			result := workerFor(t, kind).Format("tag", chunk)
			rig.Check(t, errors.Join(result.Retry, result.Damage))
			equal(t, summary(result), strings.Join(want, "\n"))
			equal(t, result.Fallbacks[format.TopicUnresolved], 1)
		})
	}
}

func TestRetryLaterLeavesNothingBehind(t *testing.T) {
	good := rig.Chunk(`{"to":"a","n":"1"}`)
	for _, kind := range []*format.Kind{format.WithTopic, format.Joined} {
		t.Run(kind.Name, func(t *testing.T) {
			w := workerFor(t, kind)
			result := w.Format("tag", rig.Chunk(`{"n":"0"}`, `{"n":0}`, `{"wait":true}`, `{"n":"2"}`))
			equal(t, fmt.Sprintf("%+v", result), fmt.Sprintf("%+v", format.Result{Retry: format.ErrNotYet}))
			equal(t, summary(w.Format("tag", good)), summary(workerFor(t, kind).Format("tag", good)))
		})
	}
}

func TestAChunkEncoderReportsDamage(t *testing.T) {
	good := rig.Chunk(`{"to":"a","n":"1"}`)
	result := workerFor(t, format.Joined).Format("tag", append(good, 0xc1))
	equal(t, summary(result), "a 1\naudit 1")
	contains(t, fmt.Sprint(result.Damage), fmt.Sprintf("damaged at byte %d;", len(good)))
}
