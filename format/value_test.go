package format_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/tinylib/msgp/msgp"

	"kafka_go/internal/message"
	"kafka_go/test/rig"
)

func meta(severity string) string {
	return `{"source":"app.web","sourcetype":"_json","host":"node1","severityString":"` + severity +
		`","timestamp":1781026402592,`
}

func TestValues(t *testing.T) {
	info := meta("info")
	bare := keys{"include_meta": "off", "timestamp_key": "off"}
	flat := bare.With(keys{"format": "flattened"})
	for _, c := range []struct {
		name         string
		keys         keys
		record, want string
	}{
		{"the line becomes message", nil, `{"a":1,"log":"x"}`, info + `"a":1,"message":"x"}`},
		{"both keep their names", nil, `{"log":"x","message":"y"}`, info + `"log":"x","message":"y"}`},
		{"a log that is no string is no line", nil, `{"log":{"a":1}}`, info + `"log":{"a":1}}`},
		{"line_key", keys{"line_key": "MESSAGE"}, `{"MESSAGE":"x","_PID":"1"}`, info + `"message":"x","_PID":"1"}`},
		{"empty record", nil, `{}`, strings.TrimSuffix(info, ",") + `}`},
		{"level", nil, `{"severity":"x","level":"WARNÜ"}`, meta("warnü") + `"severity":"x","level":"WARNÜ"}`},
		{"empty level", nil, `{"level":"","log_level":"Debug"}`, meta("debug") + `"level":"","log_level":"Debug"}`},
		{"journald priority", nil, `{"PRIORITY":"3"}`, meta("error") + `"PRIORITY":"3"}`},
		{"syslog pri", nil, `{"pri":"164"}`, meta("warn") + `"pri":"164"}`},
		{"priority out of range", nil, `{"PRIORITY":"9"}`, info + `"PRIORITY":"9"}`},
		{"conflicts move", nil, `{"host":"db","timestamp":"noon","source":{"a":1}}`,
			info + `"log_host":"db","log_timestamp":"noon","log_source":{"a":1}}`},
		{"an equal value is no conflict", nil, `{"host":"node1","timestamp":1781026402592,"a":1}`, info + `"a":1}`},
		{
			"nor is it under a key with escapes", keys{"timestamp_key": `"t"`}, `{"\"t\"":1781026402592}`,
			strings.Replace(info, `"timestamp":1781026402592,`, `"\"t\"":1781026402592}`, 1),
		},
		{"the new name is taken", nil, `{"host":"a","log_host":"b","log_host_2":"c"}`,
			info + `"log_host_3":"a","log_host":"b","log_host_2":"c"}`},
		{"repeated conflict", nil, `{"host":"a","host":"b"}`, info + `"log_host":"b"}`},
		{"override", keys{"meta_conflict": "override"}, `{"host":"db","a":1}`, info + `"a":1}`},
		{"meta templates", keys{"meta_source": "{tag[1]}/{a}", "meta_host": "{missing}"}, `{"a":"x"}`,
			strings.Replace(info, "app.web", "web/x", 1) + `"a":"x"}`},
		{"no meta", keys{"include_meta": "off"}, `{"host":"db"}`, `{"timestamp":1781026402592,"host":"db"}`},
		{"no meta keeps the record's time", keys{"include_meta": "off"}, `{"timestamp":"noon"}`,
			`{"timestamp":"noon"}`},
		{"original", bare.With(keys{"include_original_message": "on"}), `{"a":{"b":"c"}}`,
			`{"a":{"b":"c"},"message":"{\"a\":{\"b\":\"c\"}}"}`},
		{"original is filtered", bare.With(keys{"include_original_message": "on", "exclude_fields": "log,pw"}),
			`{"log":"pw=1","pw":1,"a":2}`, `{"a":2,"message":"{\"a\":2}"}`},
		{"an excluded level is not shown", keys{"exclude_fields": "level"}, `{"level":"secret","a":1}`,
			info + `"a":1}`},

		{"flat", flat, `{"a":{"b":{"c":1},"e":{},"f":[]},"t":[1,"x"],"i":[{"s":1},[2],3]}`,
			`{"a.b.c":1,"a.e":{},"a.f":[],"t":[1,"x"],"i.0.s":1,"i.1":[2],"i.2":3}`},
		{"flat collisions", flat, `{"a.b":1,"a":{"b":2},"a.b_2":3}`, `{"a.b":1,"a.b_3":2,"a.b_2":3}`},
		{"flat inner collisions", flat, `{"k":{"a":{"b.c":1,"b":{"c":2}},"a.b.c":3}}`,
			`{"k.a.b.c":1,"k.a.b.c_2":2,"k.a.b.c_3":3}`},
		{"flat duplicates", flat, `{"a":{"x":1},"b":1,"a":{"y":2,"y":{"z":3}}}`, `{"b":1,"a.y.z":3}`},
		{"flat beside the time", keys{"format": "flattened", "include_meta": "off", "timestamp_key": "t.ms"},
			`{"t":{"ms":1}}`, `{"t.ms":1781026402592,"t.ms_2":1}`},

		{"raw line", keys{"format": "raw"}, `{"a":1,"log":"x \"y\"\n"}`, "x \"y\"\n"},
		{"raw record", keys{"format": "raw"}, `{"a":1}`, `{"a":1}`},
		{"json", keys{"format": "json"}, `{"log":"x"}`, `{"@timestamp":1781026402.592000,"log":"x"}`},
		{"json has its own time", keys{"format": "json"}, `{"a":1,"@timestamp":"noon"}`, `{"a":1,"@timestamp":"noon"}`},
		{"iso8601", keys{"format": "json", "timestamp_format": "iso8601", "timestamp_key": "t"}, `{}`,
			`{"t":"2026-06-09T17:33:22.592000Z"}`},
		{"iso8601_ns", keys{"format": "json", "timestamp_format": "ISO8601_NS"}, `{}`,
			`{"@timestamp":"2026-06-09T17:33:22.592000000Z"}`},
		{"pretty", bareJSON.With(keys{"json_pretty": "on"}), `{"a":[1],"b":{}}`,
			"{\n  \"a\": [\n    1\n  ],\n  \"b\": {}\n}"},
		{"html", bareJSON.With(keys{"json_escape_html": "on"}), `{"<":"a&b"}`, `{"\u003c":"a\u0026b"}`},
		{"template", keys{"format": "template", "template": `{timestamp} \{{a}\} {m} [{none}] {none||"-"}`},
			`{"a":"{tag}%s","m":{"b":1}}`, `2026-06-09T17:33:22.592Z {{tag}%s} {"b":1} [] -`},
		{"gelf", keys{"format": "gelf", "gelf_short_message_key": "log"},
			`{"log":"x","level":"ERR","id":1,"n":null,"k":{"a b":true,"f":1.5},"l":[1,{"a":"b"}]}`,
			`{"version":"1.1","short_message":"x","level":3,"_k_a_b":"true","_k_f":1.500000,` +
				`"_l":"1, a=b","host":"node1","timestamp":1781026402.592}`},
		{
			"gelf keys that a map repeats", keys{"format": "gelf"},
			`{"a_b":1,"a":{"b":2,"c":"x\":"},"a_c":3,"log":"l"}`,
			`{"version":"1.1","_a_b":2,"_a_c":3,"_log":"l","host":"node1","level":6,"short_message":"l",` +
				`"timestamp":1781026402.592}`,
		},
		{"gelf with no message", keys{"format": "gelf"}, `{"a":1,"timestamp":5}`,
			`{"version":"1.1","_a":1,"timestamp":5,"host":"node1","level":6,` +
				`"short_message":"{\"a\":1,\"timestamp\":5}"}`},

		{"include", bareJSON.With(keys{"include_fields": "a.b, c, d.x"}),
			`{"a":{"b":1,"z":2},"c":{"y":1},"d":{"y":1},"e":1}`, `{"a":{"b":1},"c":{"y":1}}`},
		{"exclude wins", bareJSON.With(keys{"include_fields": "a", "exclude_fields": "a.b"}), `{"a":{"b":1},"c":1}`,
			`{"a":{}}`},
		{"wildcards", bareJSON.With(keys{"exclude_fields": `_*,*.p*d,"x*"`}),
			`{"_a":1,"u":{"pwd":1,"pw":2},"db.passwd":1,"x*":1,"xy":1}`, `{"u":{"pw":2},"xy":1}`},
		{"literal dots", bareJSON.With(keys{"exclude_fields": "k.a.io/n"}),
			`{"k":{"a.io/n":1,"a":{"io/n":2,"z":3}},"k.a.io/n":4}`, `{"k":{"a":{"z":3}}}`},
		{"arrays", bareJSON.With(keys{"exclude_fields": "a[*].s,b[0],c.*.s"}),
			`{"a":[{"s":1,"t":2},3],"b":[1,2],"c":[{"s":1}]}`, `{"a":[{"t":2},3],"b":[2],"c":[{}]}`},
		{"every copy of an excluded key", bareJSON.With(keys{"exclude_fields": "a.s"}),
			`{"a":{"s":1,"s":2},"a":{"s":3}}`, `{"a":{}}`},
		{"filter off", bareJSON.With(keys{"exclude_fields": "a", "filter_forward": "off"}), `{"a":1}`, `{"a":1}`},
	} {
		t.Run(c.name, func(t *testing.T) {
			equal(t, string(only(t, formatter(t, c.keys), rig.Chunk(c.record)).Value), c.want)
		})
	}
}

func TestEnvelopeHashCoversTheDataAsSent(t *testing.T) {
	for _, style := range []keys{nil, {"json_pretty": "on"}, {"json_escape_html": "on"}} {
		f := formatter(t,
			style.With(keys{"format": "envelope", "envelope_fields": "id={n},m={m},s=x{n},none={missing}",
				"exclude_fields": "n"}))
		var got struct {
			ID, M, S, None, Data json.RawMessage
			Timestamp            string
			Hash                 string `json:"data-hash"`
		}
		rig.Check(t, json.Unmarshal(only(t, f, rig.Chunk(`{"n":42,"m":{"data":{"a":"<}"}}}`)).Value, &got))
		equal(t, got.Hash, fmt.Sprintf("sha256:%x", sha256.Sum256(got.Data)))
		equal(t, fmt.Sprintf("%s %s %s %s", got.ID, got.S, got.None, got.Timestamp),
			`42 "x42" null 2026-06-09T17:33:22.592Z`)
		lacks(t, string(got.Data), `"n"`)
	}
}

func TestMsgpackValue(t *testing.T) {
	got := only(t, formatter(t, keys{"format": "msgpack", "exclude_fields": "k.b"}), rig.Chunk(`{"k":{"a":1,"b":2}}`))
	var text strings.Builder
	_, err := msgp.UnmarshalAsJSON(&text, got.Value)
	rig.Check(t, err)
	equal(t, text.String(), `{"@timestamp":1781026402.592,"k":{"a":1}}`)
	equal(t, got.Flags, message.Msgpack)
}

func TestFlatteningCannotBlowUp(t *testing.T) {
	record := `{"` + strings.Repeat("k", 1<<20) + `":[` + strings.Repeat("[1],", 5000) + `[1]]}`
	all := messages(formatter(t, keys{"format": "flattened"}).Format("t", rig.Chunk(record, `{"a":{"b":1}}`)))
	equal(t, all[0].Flags, message.JSON|message.TooWide)
	if got := string(all[0].Value); got != record {
		t.Errorf("got %d bytes, %.50q; want the record's %d", len(got), got, len(record))
	}
	equal(t, all[1].Flags, message.JSON)
}
