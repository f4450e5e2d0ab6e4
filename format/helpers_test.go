package format_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"kafka_go/format"
	"kafka_go/internal/events"
	"kafka_go/internal/message"
	"kafka_go/internal/settings"
	"kafka_go/test/rig"
)

type keys = rig.Keys

func formatter(t testing.TB, given keys) *format.Formatter {
	t.Helper()
	return format.New(config(t, given))
}

func config(t testing.TB, given keys) format.Config {
	t.Helper()
	if given["topics"] == "" {
		given = keys{"topic": "logs"}.With(given)
	}
	get := func(key string) string { return given[key] }
	s, err := settings.Load(settings.Section{Get: get, Name: "out", NoConnection: true})
	rig.Check(t, err)
	s.Format.Identity.Hostname = "node1"
	return s.Format
}

// sent is a message and its topic.
type sent struct {
	topic string
	message.Message
}

func (s sent) String() string {
	return fmt.Sprintf("%s key=%q hash=%q headers=%q time=%d partition=%d flags=%d %q",
		s.topic, s.Key, s.HashKey, s.Headers.Data, s.Time, s.Partition, s.Flags, s.Value)
}

// headers leaves out a dead letter's origin, which has a test of its own.
func (s sent) headers() string {
	var pairs []string
	for name, value := range s.Headers.Without(isOrigin).All {
		pairs = append(pairs, string(name)+"="+string(value))
	}
	return strings.Join(pairs, " ")
}

func messages(result format.Result) (all []sent) {
	for _, set := range result.Sets {
		for m := range set.All {
			all = append(all, sent{set.Topic, *m})
		}
	}
	return all
}

// only formats one event, three times over so that its shape and the cache of repeated maps are used too.
func only(t testing.TB, f *format.Formatter, event []byte) sent {
	t.Helper()
	result := f.Format("app.web", []byte(strings.Repeat(string(event), 3)))
	all := messages(result)
	if result.Damage != nil || len(all) != 3 {
		t.Fatalf("got %d messages, damage %v", len(all), result.Damage)
	}
	for _, repeat := range all[1:] {
		sameBytes := string(repeat.Value) == string(all[0].Value) && string(repeat.Key) == string(all[0].Key)
		if !sameBytes || repeat.Flags != all[0].Flags {
			t.Fatalf("a repeat differs:\n%s\n%s", all[0].Value, repeat.Value)
		}
	}
	return all[0]
}

// event makes an event whose record is the given msgpack.
func event(record string) []byte { return append(events.AppendHeader(nil, rig.EventTime), record...) }

// asMsgpack returns a JSON object as msgpack.
func asMsgpack(object string) []byte { return rig.Chunk(object)[len(event("")):] }

// eventAt makes an event of a time, and two JSON objects.
func eventAt(at time.Time, metadata, record string) []byte {
	return slices.Concat(events.AppendTime([]byte{0x92, 0x92}, at), asMsgpack(metadata), asMsgpack(record))
}

func withMetadata(metadata, record string) []byte { return eventAt(rig.EventTime, metadata, record) }

// inAGroup puts events between the markers of an OpenTelemetry group.
func inAGroup(group string, events []byte) []byte {
	start, end := time.Unix(math.MaxUint32, 0), time.Unix(math.MaxUint32-1, 0)
	return slices.Concat(eventAt(start, `{}`, group), events, eventAt(end, `{}`, `{}`))
}

var bareJSON = keys{"format": "json", "timestamp_key": "off"}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("\n got %v\nwant %v", got, want)
	}
}

func between(t testing.TB, got, least, most int) {
	t.Helper()
	if got < least || got > most {
		t.Errorf("got %d, want %d to %d", got, least, most)
	}
}

func contains(t testing.TB, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("got %q, want it to contain %q", got, want)
	}
}

func lacks(t testing.TB, got, unwanted string) {
	t.Helper()
	if strings.Contains(got, unwanted) {
		t.Errorf("got %q, want it without %q", got, unwanted)
	}
}
