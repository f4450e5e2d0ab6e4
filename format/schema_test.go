package format_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"kafka_go/format"
	"kafka_go/format/schema"
	"kafka_go/internal/message"
	"kafka_go/test/rig"
	"kafka_go/test/workload"
)

// optional returns Avro fields that are each a string or null.
func optional(names string) string {
	var fields []string
	for name := range strings.FieldsSeq(names) {
		fields = append(fields, `{"name":"`+name+`","type":["null","string"]}`)
	}
	return strings.Join(fields, ",")
}

func TestASchemaIsMatchedAgainstWhatNestedSends(t *testing.T) {
	const (
		extraMap = `{"name":"extra","type":{"type":"map","values":"string"}}`
		pod      = `{"name":"k","type":{"type":"array","items":` + avroCat + `}}`
	)
	plain := keys{"include_meta": "off", "timestamp_key": "off"}
	for _, c := range []struct {
		name, fields           string
		keys                   keys
		record, want, unplaced string
	}{
		{"added fields", optional("source sourcetype host severityString timestamp message"), nil, `{"log":"ERROR x"}`,
			`{"host":"node1","message":"ERROR x","severityString":"error","source":"app.web","sourcetype":"_json",` +
				`"timestamp":"1781026402592"}`, ""},
		{"those with no place are no loss", optional("a"), nil, `{"a":"x","host":"h"}`, `{"a":"x"}`, "host"},
		{"conflicts", optional("host log_host"), nil, `{"host":"db"}`, `{"host":"node1","log_host":"db"}`, ""},
		{"an equal value", optional("host"), nil, `{"host":"node1"}`, `{"host":"node1"}`, ""},
		{"the line's own name", optional("log"), nil, `{"log":"x"}`, `{"log":"x"}`, ""},
		{"the time itself", `{"name":"t","type":["null",` + logical("long", "timestamp-micros") + `]}`,
			keys{"timestamp_key": "t", "timestamp_format": "double"}, `{}`, `{"t":1781026402592000}`, ""},
		{"filters and redaction", optional("a b c_d"),
			keys{"exclude_fields": "a,z", "redact_keys": "b", "replace_dots": "on"}, `{"a":1,"b":2,"c.d":3,"z":4}`,
			`{"a":null,"b":"[REDACTED]","c_d":"3"}`, ""},
		{"no place", pod, nil, `{"a":1,"k":[{"name":"n","x":1},{"name":"m","x":2}]}`,
			`{"k":[{"name":"n"},{"name":"m"}]}`, "a k[].x"},
		{"extra takes any depth", extraMap + "," + pod, plain, `{"a":null,"extra":[1],"k":[{"name":"n","x":"y"}]}`,
			`{"extra":{"a":"null","extra":"[1]","k.0.x":"y"},"k":[{"name":"n"}]}`, ""},
		{"extra has a path once", pod + "," + extraMap, plain, `{"k.0.x":1,"k":[{"name":"n","x":2}]}`,
			`{"extra":{"k.0.x":"2"},"k":[{"name":"n"}]}`, "k.0.x"},
		{"extra as JSON", optional("rest"), plain.With(keys{"schema_extra_field": "rest"}), `{"a":1,"b":"x","a":"2"}`,
			`{"rest":"{\"b\":\"x\",\"a\":\"2\"}"}`, ""},
		{"extra with nothing to take", optional("extra"), plain, `{}`, `{"extra":null}`, ""},
		{"extra takes added fields", extraMap, nil, `{}`,
			`{"extra":{"host":"node1","severityString":"info","source":"app.web","timestamp":"1781026402592"}}`, ""},
		{"extra of another type", `{"name":"extra","type":"int"}`, nil, `{"extra":1,"a":2}`, `{"extra":1}`, "a"},
		{"extra is off", optional("extra"), keys{"schema_extra_field": "off"}, `{"extra":1,"a":2}`,
			`{"extra":"1"}`, "a"},
		{"a misfit's path", pod, nil, `{"k":[{"name":"n"},{}]}`,
			"field k[1].name is missing, and the schema gives it no default", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := compile(t, format.Avro, avroRecord(c.fields))
			f := format.New(withSchema(t, format.Avro, s, c.keys))
			equal(t, shown(t, s, only(t, f, rig.Chunk(c.record))), c.want)
			var names []string
			for _, topic := range f.Format("app.web", rig.Chunk(c.record)).Unplaced {
				names = append(names, topic.Names...)
			}
			equal(t, strings.Join(names, " "), c.unplaced)
		})
	}
}

func TestShapesChangeNoValueWithASchema(t *testing.T) {
	inner := `{"type":"record","name":"K","fields":[` + optional("ns pod a") + `]}`
	for kind, texts := range map[*format.Kind][]string{
		format.Avro: {
			avroRecord(`{"name":"extra","type":{"type":"map","values":["null","string"]}},` + optional("host log") +
				`,{"name":"event_metadata","type":["null",` + inner + `]},{"name":"k","type":["null","K","string"]}`),
			avroRecord(optional("source message") + `,{"name":"n","type":"long","default":1}`),
		},
		format.Protobuf: {
			protoFile(proto3, `string extra = 1; R k = 2; oneof o { string a = 3; g.Value b = 4; } `+
				`g.Struct event_group = 5;`),
			protoFile(proto3, `g.Struct extra = 1; g.Timestamp timestamp = 2; g.StringValue log = 3; bool p = 4;`),
		},
	} {
		for _, text := range texts {
			for _, given := range []keys{nil, routed, {"include_meta": "off", "replace_dots": "on"}} {
				f := format.New(withSchema(t, kind, compile(t, kind, text), given))
				for seed := range uint64(6) {
					with, random := f.Worker(), rand.New(rand.NewPCG(seed, 9))
					for _, tag := range []string{"a.b", "a.c", "a.b"} {
						checkSameResult(t, with, f.WorkerWithoutShapes(), tag, familyChunk(seed, random))
						if t.Failed() {
							t.Fatalf("%s, %v, seed %d", text, given, seed)
						}
					}
				}
			}
		}
	}
}

func TestTypedSchemasUseShapesAndAllocateNothingPerRecord(t *testing.T) {
	const records = 1000
	chunk := workload.New(1, workload.NestedJSON).Chunk(0, records)
	for name, text := range map[string]string{"avro": workload.NestedAvro, "protobuf": workload.NestedProtobuf} {
		f := formatter(t, workload.WithSchema(name, text))
		with := f.Worker()
		for _, w := range []format.Worker{with, f.WorkerWithoutShapes()} {
			between(t, int(testing.AllocsPerRun(3, func() { w.Format("tag", chunk) })), 0, records/20)
		}
		equal(t, with.Format("tag", chunk).Misfits, format.Misfits{})
		equal(t, with.Unindexed("tag", chunk), records)
	}
}

// changingSource knows no schema for the topic late, and gives a new id each time that it is asked.
type changingSource struct {
	schema *schema.Schema
	asked  uint32
}

func (s *changingSource) SchemaFor(topic string) (format.TopicSchema, bool) {
	s.asked++
	return format.TopicSchema{Schema: s.schema, Framed: true, ID: s.asked}, topic != "late"
}

func TestAChunkSeesOneSchemaForEachTopicAndWaitsForNone(t *testing.T) {
	cfg := config(t, keys{"format": "protobuf", "topic": "{to},audit", "fallback_topic": "other"})
	cfg.Schema.Source = &changingSource{schema: compile(t, format.Protobuf, protoFile(proto3, `int32 n = 1;`))}
	w := format.New(cfg).Worker()
	chunk := rig.Chunk(`{"to":"late","n":1}`, `{"to":"a","n":2}`, `{"to":"late","n":3}`)
	for _, want := range []string{
		"a 0000000003000802 audit 0000000002000801 audit 0000000002000802 audit 0000000002000803",
		"a 0000000006000802 audit 0000000005000801 audit 0000000005000802 audit 0000000005000803",
	} {
		result := w.Format("tag", chunk)
		var got []string
		for _, m := range append(messages(result)[3:], messages(result)[:3]...) {
			got = append(got, fmt.Sprintf("%s %x", m.topic, m.Value))
		}
		equal(t, strings.Join(got, " "), want)
		equal(t, len(result.Waiting), 1)
		equal(t, fmt.Sprint(result.Waiting[0].Topic, " ", result.Waiting[0].Records), "late 2")
		equal(t, fmt.Sprint(result.Unplaced), "[{audit 3 [to]} {a 1 [to]}]")
	}
}

func TestAGroupIsChargedOnlyIfTheSchemaReadsIt(t *testing.T) {
	chunk := inAGroup(`{"a":"`+strings.Repeat("x", 1<<20)+`"}`, bytes.Repeat(rig.Chunk(`{}`), 100))
	for fields, want := range map[string]bool{`int32 n = 1;`: false, `R event_group = 1;`: true} {
		s := compile(t, format.Protobuf, protoFile(proto3, fields))
		result := format.New(withSchema(t, format.Protobuf, s, nil)).Format("tag", chunk)
		equal(t, result.Misfits.DeadLetters > 0, want)
	}
}

func TestEachNewSchemaUsesShapes(t *testing.T) {
	source, cfg := &changingSource{}, config(t, keys{"format": "avro"})
	cfg.Schema.Source = source
	w, chunk := format.New(cfg).Worker(), bytes.Repeat(rig.Chunk(richRecord), 1000)
	for version := range 20 {
		text := avroRecord(fmt.Sprintf(`{"name":"v","type":"int","default":%d}`, version))
		source.schema = compile(t, format.Avro, text)
		equal(t, messages(w.Format("tag", chunk))[999].Value[schema.FrameSize], byte(2*version))
		equal(t, w.Unindexed("tag", chunk), 1000)
	}
}

func TestNamesWithNoPlaceAreBounded(t *testing.T) {
	var chunk []byte
	for i := range 500 {
		chunk = append(chunk, rig.Chunk(fmt.Sprintf(`{"%d%s":1}`, i, strings.Repeat("k", 1000)))...)
	}
	got := forBareRecords(t, format.Avro, compile(t, format.Avro, avroRecord(""))).Format("tag", chunk).Unplaced[0]
	equal(t, fmt.Sprint(got.Count, len(got.Names), len(got.Names[0])), "500 100 200")
}

func TestAValueWithASchemaIsNeverCut(t *testing.T) {
	given := workload.WithSchema("avro", avroRecord(optional("a big")+`,{"name":"n","type":"int"}`))
	cfg := sendingConfig(t, keys(given).With(keys{"max_message_bytes": "2000"}))
	f := formatter(t, keys(given).With(keys{"max_message_bytes": "2000"}))
	for record, want := range map[string]string{
		`{"n":1,"big":"` + strings.Repeat("x", 3000) + `"}`: "oversize: its message of 3005 bytes exceeds " +
			"max_message_bytes, and a value with a schema cannot be cut; its largest field is big",
		`{"n":"secret"}`: "does_not_fit: field n is a string that does not fit: the schema wants an int, of 32 bits",
	} {
		m := only(t, f, rig.Chunk(record))
		decision := cfg.Decide(&m.Message)
		equal(t, fmt.Sprint(decision.Reason, ": ", decision.Detail), want)
		letter := m.AsDeadLetter("logs", string(decision.Reason), decision.Detail)
		equal(t, string(letter.Value), record)
		equal(t, bytes.Count(letter.Headers.Data, []byte(message.HeaderDeadLetterDetail)), 1)
	}
	// It may have been buffered before max_message_bytes was lowered.
	m := only(t, formatter(t, given), rig.Chunk(`{"n":1,"big":"`+strings.Repeat("x", 3000)+`"}`))
	contains(t, cfg.Decide(&m.Message).Detail, "a value with a schema cannot be cut")
}
