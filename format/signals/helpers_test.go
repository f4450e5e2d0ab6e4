package signals_test

import (
	"strings"
	"testing"

	"kafka_go/format"
	"kafka_go/format/otlp"
	"kafka_go/internal/message"
	"kafka_go/internal/settings"
	"kafka_go/test/rig"
	"kafka_go/test/telemetry"
)

type keys = rig.Keys

var encodings = []string{"otlp_proto", "otlp_json"}

// formatter returns one of format otlp_proto, unless the keys say otherwise.
func formatter(t testing.TB, given keys) *format.Formatter {
	t.Helper()
	given = keys{"format": "otlp_proto"}.With(given)
	get := func(key string) string { return given[key] }
	s, err := settings.Load(settings.Section{Get: get, Name: "out", NoConnection: true})
	rig.Check(t, err)
	return format.New(s.Format)
}

// request is a message, with its topic and the records that the Collector's library finds in it.
type request struct {
	message.Message
	topic   string
	records telemetry.Records
}

func (r request) header(name string) (found string) {
	for key, value := range r.Headers.All {
		if string(key) == name {
			found = string(value)
		}
	}
	return found
}

// requestsOf fails unless every message decodes, and is counted as the records that it holds.
func requestsOf(t testing.TB, result format.Result) (requests []request) {
	t.Helper()
	for _, set := range result.Sets {
		for m := range set.All {
			records, err := telemetry.Decode(otlp.SignalOf(m), otlp.EncodingOf(m), m.Value)
			if err != nil || len(records) == 0 || len(records) != m.Records {
				t.Fatalf("got %d records and error %v, want the %d that the message is counted as: %q",
					len(records), err, m.Records, m.Value)
			}
			requests = append(requests, request{*m, set.Topic, records})
		}
	}
	return requests
}

func recordsOf(requests []request) (records telemetry.Records) {
	for _, r := range requests {
		records = append(records, r.records...)
	}
	return records
}

// send formats a chunk that is whole.
func send(t testing.TB, given keys, chunk []byte) []request {
	t.Helper()
	result := formatter(t, given).Format("app.web", chunk)
	if result.Damage != nil || result.Retry != nil {
		t.Fatalf("got damage %v and retry %v, want neither", result.Damage, result.Retry)
	}
	return requestsOf(t, result)
}

func sameRecords(t testing.TB, got, want telemetry.Records) {
	t.Helper()
	if difference := got.Difference(want); difference != "" {
		t.Fatal(difference)
	}
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("\n got %v\nwant %v", got, want)
	}
}

func contains(t testing.TB, got string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Errorf("got %s\nwant it to contain %s", got, want)
		}
	}
}

func lacks(t testing.TB, got string, unwanted ...string) {
	t.Helper()
	for _, part := range unwanted {
		if strings.Contains(got, part) {
			t.Errorf("got %s\nwant it without %s", got, part)
		}
	}
}
