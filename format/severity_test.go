package format_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"kafka_go/test/rig"
)

func severityOf(t *testing.T, given keys, event []byte) string {
	t.Helper()
	var got struct{ SeverityString string }
	rig.Check(t, json.Unmarshal(only(t, formatter(t, given), event).Value, &got))
	return got.SeverityString
}

// Each line is sent as it is, and if it is JSON, also as a parser would leave it.
func TestSeverityOfLoggers(t *testing.T) {
	for _, table := range []string{"loggers.txt", "near-misses.txt"} {
		text, err := os.ReadFile("severity/testdata/" + table)
		rig.Check(t, err)
		for _, block := range strings.Split(strings.TrimSpace(string(text)), "\n\n")[1:] {
			rows := strings.Split(strings.NewReplacer("␛", "\x1b", "␉", "\t").Replace(block), "\n")
			for _, row := range rows[1:] {
				want, line := strings.Replace(strings.TrimSpace(row[:6]), "none", "info", 1), row[6:]
				records := []string{`{"log":` + marshal(line) + `}`}
				if line[0] == '{' && json.Valid([]byte(line)) {
					records = append(records, line)
				}
				for _, record := range records {
					if got := severityOf(t, nil, rig.Chunk(record)); got != want {
						t.Errorf("%s: %s: got %s, want %s", rows[0], record, got, want)
					}
				}
			}
		}
	}
}

func TestSeverityComesFromTheFirstSource(t *testing.T) {
	const otelError = `{"otlp":{"severity_text":"INFO","severity_number":17}}`
	for _, c := range []struct {
		name                   string
		keys                   keys
		metadata, record, want string
	}{
		{"OpenTelemetry's number", nil, otelError, `{"level":"debug"}`, "error"},
		{"its text", nil, `{"otlp":{"severity_number":0,"severity_text":"Warning"}}`, `{"level":"debug"}`, "warn"},
		{"under another logs_metadata_key", nil, `{"otel":{"severity_number":21}}`, `{}`, "fatal"},
		{"other metadata", nil, `{"otlp":{"attributes":{"severity_number":21}}}`, `{"level":"debug"}`, "debug"},
		{"a level before a priority", nil, `{}`, `{"PRIORITY":"6","LEVEL":"error"}`, "error"},
		{"a priority before the line", nil, `{}`, `{"log":"INFO x","PRIORITY":"3"}`, "error"},
		{"a level that is no use", nil, `{}`, `{"level":null,"lvl":true,"severity":[3],"log":"WARN x"}`, "warn"},
		{"a number on no scale", nil, `{}`, `{"level":"1234","log":"WARN x"}`, "warn"},
		{"a float from Lua", nil, `{}`, `{"level":50.0}`, "error"},
		{"nested log.level", nil, `{}`, `{"log":{"level":"ERROR"}}`, "error"},
		{"another map's level", nil, `{}`, `{"user":{"level":"ERROR"}}`, "info"},
		{"winevtlog", nil, `{}`, `{"ProviderName":"Disk","Level":2}`, "error"},
		{"winlog", nil, `{}`, `{"EventType":"Warning"}`, "warn"},
		{"another event's type", nil, `{}`, `{"EventType":"OrderPlaced"}`, "info"},
		{"kmsg", nil, `{}`, `{"priority":3,"sequence":1,"sec":2,"usec":3,"msg":"x"}`, "error"},
		{"systemd in lower case", nil, `{}`, `{"priority":"4","_transport":"journal"}`, "warn"},
		{"a job's priority", nil, `{}`, `{"priority":1}`, "info"},
		{"message", nil, `{}`, `{"message":"ERROR x"}`, "error"},
		{"line_key", keys{"line_key": "text"}, `{}`, `{"log":"WARN x","text":"ERROR x"}`, "error"},

		{"an unknown word is kept", nil, `{}`, `{"level":" AUDIT ","PRIORITY":3,"log":"WARN x"}`, "audit"},
		{"unless a level is known", nil, `{}`, `{"level":"gold","severity":"error"}`, "error"},
		{"a sentence is no word", nil, `{}`, `{"level":"` + strings.Repeat("very ", 10) + `high"}`, "info"},

		{"an excluded log.level", keys{"exclude_fields": "log.level"}, `{}`, `{"log":{"level":"x","a":1}}`, "info"},
		{"excluded in the line", keys{"exclude_fields": "level"}, `{}`, `{"log":"{\"level\":\"error\"}"}`, "info"},
		{"excluded metadata", keys{"exclude_fields": "severity_text"}, `{"otlp":{"severity_text":"x"}}`, `{}`, "info"},
		{"replaced dots", keys{"replace_dots": "on"}, `{}`, `{"log.level":"error"}`, "error"},

		{"severity_key", keys{"severity_key": "a,b.c"}, otelError, `{"level":"info","b":{"c":"WARN"}}`, "warn"},
		{"in place of the usual", keys{"severity_key": "a"}, otelError, `{"level":50,"log":"level=error"}`, "info"},
		{"but not of the line", keys{"severity_key": "a"}, `{}`, `{"log":"ERROR x"}`, "error"},
		{"on its name's scale", keys{"severity_key": "a.levelno"}, `{}`, `{"a":{"levelno":40}}`, "error"},
		{"in the metadata", keys{"severity_key": "event_metadata.otlp.severity_number"}, otelError, `{}`, "error"},
		{"though excluded", keys{"severity_key": "a", "exclude_fields": "a"}, `{}`, `{"a":"error"}`, "error"},
		{"that names itself", keys{"severity_key": "severityString"}, `{}`, `{}`, "info"},
	} {
		t.Run(c.name, func(t *testing.T) {
			equal(t, severityOf(t, c.keys, withMetadata(c.metadata, c.record)), c.want)
		})
	}
}
