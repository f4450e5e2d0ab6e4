package format_test

import (
	"encoding/json"
	"math/rand/v2"
	"regexp"
	"testing"

	"kafka_go/internal/message"
	"kafka_go/test/rig"
)

func TestGELFOwnFields(t *testing.T) {
	const eventTime = `"timestamp":1781026402.592}`
	builtin := keys{"topics": "logs"}
	for _, c := range []struct {
		name         string
		keys         keys
		record, want string
	}{
		{"from the line", nil, `{"log":"ERROR x"}`,
			`"_log":"ERROR x","host":"node1","level":3,"short_message":"ERROR x",` + eventTime},
		{"numbers as text", nil, `{"host":7,"short_message":8,"level":"WARN"}`,
			`"host":"7","short_message":"8","level":4,` + eventTime},
		{"syslog's own level", nil, `{"host":"h","short_message":"m","level":"notice"}`,
			`"host":"h","short_message":"m","level":5,` + eventTime},
		{"pino's", keys{"gelf_level_key": "l"}, `{"host":"h","short_message":"m","l":50}`,
			`"host":"h","short_message":"m","level":3,` + eventTime},
		{"what cannot fill one is kept", nil,
			`{"host":" ","short_message":"","level":"audit","timestamp":"noon","log":"x","k":{"n":null}}`,
			`"_host":" ","_short_message":"","_level":"audit","_timestamp":"noon","_log":"x",` +
				`"host":"node1","level":6,"short_message":"x",` + eventTime},
		{"a built-in section", builtin, `{"short_message":8,"level":"WARN","k":{"n":null}}`,
			`"short_message":8,"level":"WARN","_k_n":null,` + eventTime},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := only(t, formatter(t, c.keys.With(keys{"format": "gelf"})), rig.Chunk(c.record))
			equal(t, string(got.Value), `{"version":"1.1",`+c.want)
		})
	}
}

func TestGELFAlwaysFollowsItsSpecification(t *testing.T) {
	const text, notBlank, number = `^"`, `^".*[^ ].*"$`, `^-?\d`
	required := map[string]*regexp.Regexp{
		"version": regexp.MustCompile(`^"1\.1"$`), "host": regexp.MustCompile(notBlank),
		"short_message": regexp.MustCompile(notBlank), "level": regexp.MustCompile(`^[0-7]$`),
		"timestamp": regexp.MustCompile(number),
	}
	additionalName, additionalValue := regexp.MustCompile(`^_[\w.-]*$`), regexp.MustCompile(text+"|"+number)
	f := formatter(t, keys{"format": "gelf", "gelf_short_message_key": "message"})
	for seed := range uint64(100) {
		for _, m := range messages(f.Format("tag", familyChunk(seed, rand.New(rand.NewPCG(seed, 3))))) {
			if m.Flags != message.JSON {
				continue
			}
			var got map[string]json.RawMessage
			rig.Check(t, json.Unmarshal(m.Value, &got))
			for name, want := range required {
				if !want.Match(got[name]) {
					t.Fatalf("%s: got %s %q, want %s", m.Value, name, got[name], want)
				}
				delete(got, name)
			}
			for name, value := range got {
				if !additionalName.MatchString(name) || name == "_id" || !additionalValue.Match(value) {
					t.Fatalf("%s: got %q: %s, want an additional field with text or a number", m.Value, name, value)
				}
			}
		}
	}
}
