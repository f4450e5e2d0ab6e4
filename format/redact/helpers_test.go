package redact

import (
	"testing"

	"github.com/tinylib/msgp/msgp"

	"kafka_go/format/msgpack"
)

// everything has all the patterns and some keys, and writes # for a secret.
func everything(t testing.TB) *Config {
	cfg := withKeys(t, "password", "token", "authorization", "*api?key", "cookie", "*secret*")
	for _, name := range PatternNames() {
		rule, err := ParsePattern(name)
		check(t, err)
		cfg.Patterns = append(cfg.Patterns, rule)
	}
	return cfg
}

func withKeys(t testing.TB, keys ...string) *Config {
	cfg := &Config{With: "#"}
	for _, key := range keys {
		glob, err := ParseGlob(key)
		check(t, err)
		cfg.Keys = append(cfg.Keys, glob)
	}
	return cfg
}

func withRegex(t testing.TB, expression string) *Config {
	regex, err := ParseExpression(expression)
	check(t, err)
	return &Config{Regex: regex, With: "#"}
}

func started(cfg *Config) *Redactor {
	r := New(cfg)
	r.StartChunk()
	return r
}

// redactLine returns what r makes of text, as a record's line.
func redactLine(r *Redactor, text string) string {
	out := r.Rewrite(msgp.AppendString([]byte("\x81\xa3log"), text))
	if out == nil {
		return text
	}
	return string(msgpack.Payload(msgpack.Entry(out, "log")))
}

// expectLines takes pairs of a line and what is to become of it.
func expectLines(t *testing.T, cfg *Config, cases [][2]string) {
	t.Helper()
	for _, c := range cases {
		if got := redactLine(started(cfg), c[0]); got != c[1] {
			t.Errorf("%s\n got %s\nwant %s", c[0], got, c[1])
		}
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}
