package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"kafka_go/format/avro"
	"kafka_go/test/rig"
)

// These schemas differ in the type of n.
var schemasWith = map[string]func(nIsText bool) string{
	"avro": func(nIsText bool) string {
		return fmt.Sprintf(`{"type":"record","name":"Log","fields":[{"name":"source","type":"string"},`+
			`{"name":"host","type":"string"},{"name":"timestamp","type":"long"},{"name":"n","type":%q}]}`,
			map[bool]string{false: "long", true: "string"}[nIsText])
	},
	"protobuf": func(nIsText bool) string {
		return fmt.Sprintf(`syntax = "proto3"; message Log { string source = 1; string host = 2; int64 timestamp = 3; `+
			`%s n = 4; }`, map[bool]string{false: "int32", true: "string"}[nIsText])
	},
}

func TestARecordThatDidNotFitIsEncodedAgainOrLeft(t *testing.T) {
	host, err := os.Hostname()
	rig.Check(t, err)
	for format, schema := range schemasWith {
		for name, place := range map[string]keys{"topic": toDead, "file": {"buffer_dir": t.TempDir()}} {
			t.Run(format+" "+name, func(t *testing.T) {
				registry := srfake.New()
				t.Cleanup(registry.Close)
				f := newFixture(t, place.With(keys{
					"format": format, "schema_str": schema(false), "schema_registry_url": registry.URL(),
					"key_field": "k",
				}), "logs", "dead")
				f.with(keys{"schema_registry_url": ""}).ship(rig.Chunk(`{"n":"many","k":"key"}`))
				f.run("replay", exitFailure, "logs 1 left, as they cannot be encoded: field n is a string")
				f.with(keys{"format": "json", "schema_str": "", "schema_registry_url": ""}).
					run("replay", exitFailure, "they were meant to be "+format+", and format is json")
				wantEqual(t, f.Count(t, "logs"), 0)

				f = f.with(keys{"schema_str": schema(true)})
				f.run("replay --dry-run", 0, "would send 1,")
				f.run("replay", 0, "sent 1,")
				sent := f.Read(t, "logs", 1)[0]
				wantEqual(t, fmt.Sprintf("%s %q % x", sent.Key, headersOf(sent), sent.Value[:5]),
					`key "" 00 00 00 00 02`)
				wantEqual(t, strings.ReplaceAll(string(f.read("--topic", "logs")[0].Value), `"`, ""),
					fmt.Sprintf(`{source:app.web,host:%s,timestamp:%d,n:many}`, host, rig.EventTime.UnixMilli()))
			})
		}
	}
}

func TestJSONNeverReachesATopicOfAnotherFormat(t *testing.T) {
	for _, format := range []string{"avro", "protobuf", "otlp_proto", "otlp_json", "msgpack"} {
		t.Run(format, func(t *testing.T) {
			f := newFixture(t, toDead.With(keys{"format": format}), "logs", "dead")
			const value = `{"log":"from before the change"}`
			f.write(record("dead", value, "dead_letter.topic", "logs"))
			f.run("replay", 0, "sent 1,")
			if got := string(f.Read(t, "logs", 1)[0].Value); strings.Contains(got, `"log"`) {
				t.Errorf("got %s, want a value in format %s", got, format)
			}
			wantText(t, string(f.read("--topic", "logs")[0].Value), "from before the change")
		})
	}
}

func TestALetterThatWasTruncatedIsCountedApart(t *testing.T) {
	for format, want := range map[string]string{
		"json": "logs 1 sent, as on_oversize had truncated them",
		"avro": "logs 1 sent sent 1,", // This letter was split, and so is whole.
	} {
		t.Run(format, func(t *testing.T) {
			f := newFixture(t, toDead.With(keys{
				"format": format, "partition_id_field": "p", "on_oversize": "truncate", "max_message_bytes": "2000",
			}), "logs", "dead")
			f.ship(rig.Chunk(`{"p":7,"log":"` + strings.Repeat("x", 5000) + `"}`))
			printed, _ := f.runIn(t.Context(), "replay")
			wantText(t, printed, want)
		})
	}
}

func TestFallbackValuesOfAnotherSchemaAreLeft(t *testing.T) {
	registry := srfake.New()
	t.Cleanup(registry.Close)
	registry.SeedSchema("logs-a-value", 1, 50, sr.Schema{Schema: schemasWith["avro"](true)})
	registry.SeedSchema("other-value", 1, 51, sr.Schema{Schema: avro.Language.LogRecord().Definition.Content})
	f := newFixture(t, toDead.With(keys{
		"topic": "logs-{ns}", "fallback_topic": "other", "format": "avro", "schema_registry_url": registry.URL(),
	}), "logs-a", "logs-b", "other")
	const ownSchema, fallbackSchema = "\x00\x00\x00\x00\x32", "\x00\x00\x00\x00\x33"
	fallen := func(topic, value string) *kgo.Record { return record("other", value, "fallback.topic", topic) }
	f.write(fallen("logs-a", ownSchema), fallen("logs-a", fallbackSchema), fallen("logs-b", fallbackSchema),
		fallen("logs-b", "text"))
	f.run("replay --fallback", exitFailure, "they have fallback_topic's schema", "a schema's id", "sent 2, left 2")
	f.run("replay --fallback --reformat", exitFailure, "sent 1, left 1")
}

func TestAPlainLetterKeepsItsMetadataAndIsNotRedactedTwice(t *testing.T) {
	f := newFixture(t, toDead.With(keys{"redact_keys": "user", "redact_with": "again"}), "logs", "dead")
	f.write(record("dead", `{"user":"digest","log":"{tag}","event_metadata":{"a":1}}`, "own", "kept",
		"dead_letter.topic", "logs", "dead_letter.format", "flattened", "dead_letter.tag", "{log}",
		"dead_letter.host", "{tag}", "dead_letter.event_time", "2026-01-01T00:00:00.5Z"))
	f.run("replay", 0, "sent 1,")
	sent := f.Read(t, "logs", 1)[0]
	wantEqual(t, headersOf(sent)+" "+string(sent.Value),
		`own=kept {"source":"{log}","sourcetype":"_json","host":"{tag}",`+
			`"severityString":"info","timestamp":1767225600500,`+
			`"user":"digest","message":"{tag}","event_metadata":{"a":1}}`)
}

func TestCheckOfflineConnectsToNothing(t *testing.T) {
	schema := rig.WriteFile(t, t.TempDir(), "log.avsc", schemasWith["avro"](true))
	f := &fixture{t: t, keys: toDead.With(keys{
		"brokers": rig.FreeAddress(t), "topic": "logs", "format": "avro", "schema_file": schema,
		"schema_registry_url": "http://" + rig.FreeAddress(t),
	})}
	f.run("check --offline", 0, "ok schema Log: it compiles", "skip registry", "skip kafka")
	f.run("check", exitFailure, "fail registry", "fail tcp")
	f.with(keys{"schema_file": schema + "x"}).run("check --offline", exitFailure, "fail settings schema_file")
	f.with(keys{"format": "protobuf"}).run("check --offline", exitFailure, "log.avsc:1:")
	f.with(keys{"tls_ca_cert": schema}).run("check --offline", exitFailure, "fail settings")
}
