package settings

import (
	"fmt"
	"strings"
	"testing"
)

// loadLines loads a section that is written as "key value" lines.
func loadLines(lines ...string) (*Settings, Problems) {
	var written []Property
	for _, line := range lines {
		key, value, _ := strings.Cut(line, " ")
		written = append(written, Property{Key: key, Value: value})
	}
	get, problems := Gather(written)
	loaded, err := Load(Section{Get: get})
	if more, ok := err.(Problems); ok { //nolint:errorlint // Load does not wrap it.
		problems = append(problems, more...)
	}
	return loaded, problems
}

func TestAnUnknownKeyGetsASuggestion(t *testing.T) {
	for key, want := range map[string]string{
		"Compressoin":         "did you mean compression?",
		"buffer.dir":          "did you mean buffer_dir?",
		"tls.ca_cert":         "did you mean tls_ca_cert?",
		"worker":              "did you mean workers?",
		"acks":                "did you mean required_acks?",
		"bootstrap.servers":   "did you mean brokers?",
		"rdkafka.linger.msec": "did you mean rdkafka.linger.ms?",
		"dead_letter":         "did you mean dead_letter_topic?",
		"favourite_colour":    "the settings page lists them all",
	} {
		_, problems := loadLines("brokers a", "topic logs", "net.keepalive on", key+" x", key+" y")
		if want = strings.ToLower(key) + ": unknown setting; " + want; problems.Error() != want {
			t.Errorf("got %q, want %q", problems, want)
		}
	}
}

func TestOnlyAListMayRepeat(t *testing.T) {
	for _, key := range []string{"brokers", "rdkafka.bootstrap.servers"} {
		s, problems := loadLines(key+" a, b", key+" ", strings.ToUpper(key)+" c", "topics x", "topics y", "topic_key t")
		if problems != nil {
			t.Fatalf("got %v, want no problems", problems)
		}
		if got, want := fmt.Sprint(s.Kafka.Brokers, s.KnownTopics()), "[a:9092 b:9092 c:9092] [x y]"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	_, problems := loadLines("brokers a", "topic logs", "compression lz4", "compression zstd", "compression gzip")
	if want := "compression: it is set twice, or as a YAML list, but takes one value"; problems.Error() != want {
		t.Errorf("got %q, want %q", problems, want)
	}
}

func TestATrailingCommentIsNeverTakenInSilence(t *testing.T) {
	for line, wantRefusal := range map[string]bool{
		"required_acks all # note":    true,
		"buffer_size 1G\t#note":       true,
		"tls_ca_cert ca.pem # note":   true,
		"redact_keys password # note": true, // It would match no key, and let the passwords through.
		"exclude_fields a # note":     true,
		"rdkafka.acks all # note":     true,
		"client_id mine # note":       false,
		"headers a=b # c":             false,
		"sasl_password hunter2 # 2":   false,
	} {
		s, problems := loadLines("brokers a", "topics logs", "sasl_mechanism PLAIN", "sasl_username u", line,
			map[bool]string{true: "match *", false: "sasl_password p"}[strings.HasPrefix(line, "sasl_")])
		said := problems.Error()
		if problems == nil {
			said = strings.Join(s.Warnings, "\n")
		}
		key, _, _ := strings.Cut(line, " ")
		if (problems != nil) != wantRefusal || !strings.Contains(said, key+": "+CommentHint) ||
			strings.Contains(said, "hunter2") {
			t.Errorf("%s: got refused %t and %q, want %t and the hint", line, problems != nil, said, wantRefusal)
		}
	}
	s, problems := loadLines("brokers a", "topic logs", "client_id a#1", `exclude_fields "a #b"`)
	if problems != nil || len(s.Warnings) > 0 {
		t.Errorf("got %q and %+v, want nothing said of a # in a word or in quotes", problems, s)
	}
}

func TestATimeFormatThatTheBuiltinIgnoresGetsAWarning(t *testing.T) {
	for lines, want := range map[[2]string]bool{
		{"topics logs", "timestamp_format EPOCH_MS"}: true,
		{"topics logs", "timestamp_format iso8601"}:  false,
		{"topic logs", "timestamp_format epoch_ms"}:  false,
	} {
		s, _ := loadLines("brokers a", lines[0], lines[1])
		if got := strings.Contains(fmt.Sprint(s.Warnings), "built-in output ignores this value"); got != want {
			t.Errorf("%q: got the warnings %q, want one: %t", lines, s.Warnings, want)
		}
	}
}
