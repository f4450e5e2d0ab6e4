package format_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"kafka_go/format"
	"kafka_go/format/schema"
	"kafka_go/internal/message"
	"kafka_go/internal/settings"
	"kafka_go/kafka"
	"kafka_go/test/rig"
)

func sendingConfig(t testing.TB, given keys) kafka.Config {
	t.Helper()
	given = keys{"topic": "logs"}.With(given)
	get := func(key string) string { return given[key] }
	s, err := settings.Load(settings.Section{Get: get, Name: "out", NoConnection: true})
	rig.Check(t, err)
	return s.Kafka
}

// logFields decodes a value in our own log schema, and lists its fields and its extra fields together.
func logFields(t *testing.T, kind *format.Kind, value []byte, framed bool) map[string]string {
	t.Helper()
	text, err := kind.Language.LogRecord().Decode(value, framed)
	rig.Check(t, err)
	var record struct {
		Source, Host, SeverityString, Message string
		ProtobufSeverity                      string `json:"severity_string"`
		Extra                                 map[string]string
	}
	rig.Check(t, json.Unmarshal(text, &record))
	fields := map[string]string{
		"source": record.Source, "host": record.Host, "message": record.Message,
		"severityString": record.SeverityString + record.ProtobufSeverity,
	}
	maps.Copy(fields, record.Extra)
	return fields
}

// These bytes are a public interface. They are what fastavro and protoc write for the same fields.
func TestLogRecordBytes(t *testing.T) {
	event := rig.Chunk(`{"log":"WARN x","n":1}`)
	equal(t, string(only(t, formatter(t, keys{"format": "avro"}), event).Value),
		"\x80\x94\xff\xe0\xb0\xf5\xa9\x06\x02\x0eapp.web\x02\x0anode1\x02\x08warn\x02\x0cWARN x\x02\x02n\x021\x00")
	equal(t, string(only(t, formatter(t, keys{"format": "protobuf"}), event).Value),
		"\x0a\x0c\x08\xe2\x9c\xa1\xd1\x06\x10\x80\xe8\xa4\x9a\x02\x12\x07app.web\x1a\x05node1\x22\x04warn"+
			"\x2a\x06WARN x\x32\x06\x0a\x01n\x12\x011")
}

func TestTheLogSchemaHasAllThatNestedSends(t *testing.T) {
	for _, kind := range schemaKinds {
		for _, given := range []keys{nil, {"meta_conflict": "override", "exclude_fields": "**.a"}} {
			f, nested := formatter(t, given.With(keys{"format": kind.Name})), formatter(t, given)
			for seed := range uint64(30) {
				chunk := familyChunk(seed, rand.New(rand.NewPCG(seed, 9)))
				got, want := messages(f.Format("tag", chunk)), messages(nested.Format("tag", chunk))
				equal(t, len(got), len(want))
				for i := 0; i < len(want) && !t.Failed(); i++ {
					equal(t, got[i].Flags&message.TooDeep, want[i].Flags&message.TooDeep)
					if want[i].Flags == message.JSON {
						checkSameFields(t, logFields(t, kind, got[i].Value, false), want[i].Value)
					}
				}
				if t.Failed() {
					t.Fatalf("%s, %v, seed %d", kind.Name, given, seed)
				}
			}
		}
	}
}

func checkSameFields(t *testing.T, got map[string]string, nested []byte) {
	t.Helper()
	var members map[string]json.RawMessage
	rig.Check(t, json.Unmarshal(nested, &members))
	want := map[string]string{"message": ""}
	for name, value := range members {
		text := string(value)
		if value[0] == '"' {
			rig.Check(t, json.Unmarshal(value, &text))
		}
		want[name] = text
	}
	if string(members["message"]) == "null" && got["message"] == "" {
		want["message"] = ""
	}
	// A record's own sourcetype need not make way, since none is added.
	for _, name := range []string{"timestamp", "sourcetype", "log_sourcetype"} {
		delete(got, name)
		delete(want, name)
	}
	equal(t, fmt.Sprintf("%q", got), fmt.Sprintf("%q", want))
}

func TestNoSettingKeepsARecordFromTheLogSchema(t *testing.T) {
	for _, kind := range schemaKinds {
		for _, given := range []keys{
			{"include_meta": "off"}, {"timestamp_key": "off"}, {"timestamp_key": "t", "timestamp_format": "double"},
			{"schema_extra_field": "off"},
		} {
			m := only(t, formatter(t, given.With(keys{"format": kind.Name})),
				rig.Chunk(`{"timestamp":"noon","t":1,"extra":2,"message":[3],"sourcetype":4}`))
			got := logFields(t, kind, m.Value, false)
			equal(t, got["log_timestamp"]+got["t"]+got["extra"]+got["message"]+got["sourcetype"], "noon12[3]4")
		}
	}
}

// A log file that was truncated under its writer starts with such a run.
func TestALogRecordOfControlCharactersCanBeSplit(t *testing.T) {
	given := keys{"format": "avro", "max_message_bytes": "2000"}
	m := only(t, formatter(t, given), rig.Chunk(`{"log":"`+strings.Repeat(`\u0000`, 5000)+`"}`))
	sending := sendingConfig(t, given)
	equal(t, sending.Decide(&m.Message).Action, kafka.SendPieces)
}

func TestAnOversizeLogRecordBecomesSmallerOnes(t *testing.T) {
	line, limit := strings.Repeat("é\"x", 3000), keys{"max_message_bytes": "2000", "key": "{tag}"}
	for _, kind := range schemaKinds {
		for _, framed := range []bool{false, true} {
			for _, at := range []time.Time{rig.EventTime, time.Unix(0, 0)} {
				cfg := config(t, limit.With(keys{"format": kind.Name}))
				cfg.Schema.Source = format.TopicSchema{Schema: kind.Language.LogRecord(), Framed: framed, ID: 2}
				record := `{"log":` + marshal(line) + `,"a":` + marshal(line) + `,"b":1}`
				m := only(t, format.New(cfg), eventAt(at, `{}`, record))
				pieces := func(action string) (all []map[string]string) {
					sending := sendingConfig(t, limit.With(keys{"on_oversize": action}))
					for _, piece := range sending.Decide(&m.Message).Pieces {
						between(t, piece.Size(), 1, sending.LargestMessage())
						id, _ := schema.IDOf(piece.Value)
						equal(t, !framed || id == 2, true)
						all = append(all, logFields(t, kind, piece.Value, framed))
					}
					return all
				}
				joined := ""
				for _, piece := range pieces("split") {
					joined += piece["split_data"]
					equal(t, piece["host"], "node1")
				}
				whole, err := kind.Language.LogRecord().Decode(m.Value, framed)
				rig.Check(t, err)
				equal(t, sortedJSON(t, []byte(joined)), sortedJSON(t, whole))

				short := pieces("truncate")[0]
				between(t, len(short["message"]), 800, 1000)
				equal(t, short["a"]+short["b"], line[:len(short["message"])]+"1")
			}
		}
	}
}
