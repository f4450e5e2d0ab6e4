package format_test

import (
	"fmt"
	"slices"
	"testing"

	"kafka_go/format"
	"kafka_go/format/redact"
	"kafka_go/test/workload"
)

// readingSecrets routes by the fields that secrets are planted in.
var readingSecrets = keys{
	"topic": "t-{a},u-{b.a}", "fallback_topic": "other", "key": "{log||message}", "headers": "a={a},m={message}",
	"headers_key": "h", "partition_fields": "b,level", "meta_source": "{host}",
}

// A chunk with secrets must give exactly the messages that its redacted twin gives with no rules. That also shows
// that the rest is unchanged, and it sees through base64.
func TestPlantedSecretsAreInNoMessage(t *testing.T) {
	all := slices.Clone(shapeSensitive)
	for _, kind := range format.Kinds {
		all = append(all, readingSecrets.With(keys{"format": kind.Name, "template": "{log} {a} {b}"}))
	}
	var chunks []workload.Planted
	for seed := range uint64(8) {
		chunks = append(chunks, workload.PlantedChunk(seed, 40))
	}
	for _, given := range all {
		redacting := formatter(t, given.With(workload.PlantedRules))
		with, without, plain := redacting.Worker(), redacting.WorkerWithoutShapes(), formatter(t, given)
		for seed, chunk := range chunks {
			want := messages(plain.Format("a.b", []byte(chunk.Redacted)))
			original := []byte(chunk.Original)
			for _, w := range []format.Worker{with, with, without} { // The shapes are known the second time.
				checkRedacted(t, messages(w.Format("a.b", original)), want)
			}
			equal(t, string(original), chunk.Original)
			if t.Failed() {
				t.Fatalf("with seed %d and %v", seed, given)
			}
		}
	}
}

func checkRedacted(t *testing.T, got, want []sent) {
	t.Helper()
	equal(t, len(got), len(want))
	for i := 0; i < min(len(got), len(want)) && !t.Failed(); i++ {
		text := got[i].String()
		equal(t, text, want[i].String())
		for _, mark := range workload.PlantedMarks {
			lacks(t, text, mark)
		}
	}
}

func TestRedactionKeepsThePlaceOfDamage(t *testing.T) {
	const fields = `{"password":"secret"}`
	whole := inAGroup(fields, slices.Repeat(withMetadata(fields, fields), 3))
	redacting, plain := formatter(t, keys{"redact_keys": "password"}), formatter(t, nil)
	for end := range whole {
		got, want := redacting.Format("tag", whole[:end:end]), plain.Format("tag", whole[:end:end])
		equal(t, fmt.Sprint(len(messages(got)), got.Damage), fmt.Sprint(len(messages(want)), want.Damage))
		lacks(t, fmt.Sprint(messages(got)), "secret")
	}
}

func TestRedactionsAreCountedForEachChunk(t *testing.T) {
	w := formatter(t, keys{"redact_keys": "password", "redact_patterns": "email"}).Worker()
	chunk := inAGroup(`{"g":"a@example.com"}`, withMetadata(`{"password":1}`, `{"log":"password=x b@example.com"}`))
	for range 2 {
		equal(t, w.Format("tag", chunk).Redactions, redact.Counts{redact.Key: 2, redact.Email: 2})
	}
}
