package format_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/tinylib/msgp/msgp"

	"kafka_go/format"
	"kafka_go/format/expr"
	"kafka_go/internal/events"
	"kafka_go/internal/message"
	"kafka_go/test/rig"
)

// packed returns a JSON object as msgpack.
func packed(object string) string { return string(rig.Chunk(object)[len(event("")):]) }

func eventWithMetadata(metadata, record string) []byte {
	return append(events.AppendTime([]byte("\x92\x92"), rig.EventTime), packed(metadata)+packed(record)...)
}

func inGroup(group string, records []byte) []byte {
	const opening = "\x92\x92\xd7\x00\xff\xff\xff\xff\x00\x00\x00\x00\x80"
	return []byte(opening + packed(group) + string(records) + groupEnd)
}

func lineEvent(line string) []byte { return events.AppendLine(nil, rig.EventTime, "log", []byte(line)) }

// sentLine returns what a formatter of bareJSON leaves of a line.
func sentLine(t *testing.T, f *format.Formatter, line string) string {
	t.Helper()
	record := struct{ Log string }{"(none)"}
	rig.Check(t, json.Unmarshal(only(t, f, lineEvent(line)).Value, &record))
	return record.Log
}

var filteredFormats = []keys{
	nil, {"format": "flattened"}, {"format": "json"}, {"format": "envelope"}, {"format": "msgpack"}, {"format": "gelf"},
	{"include_original_message": "on"},
}

func TestAnExcludedPasswordIsNowhereInTheValue(t *testing.T) {
	const secret = `{"password":"hunter2","user":"ann"}`
	attributes := `{"attributes":` + secret + `}`
	for name, chunk := range map[string][]byte{
		"merged line":    rig.Chunk(`{"log":` + marshal(secret) + `,` + secret[1:]),
		"two lines":      rig.Chunk(`{"log":` + marshal(secret) + `,"log":` + marshal(secret) + `}`),
		"own message":    rig.Chunk(`{"log":"text","message":` + marshal(secret) + `}`),
		"binary line":    event("\x81\xa3log" + string(msgp.AppendBytes(nil, []byte(secret)))),
		"metadata":       eventWithMetadata(secret, `{"user":"ann"}`),
		"log attributes": eventWithMetadata(`{"otlp":`+attributes+`}`, `{"user":"ann"}`),
		"group":          inGroup(`{"resource":`+attributes+`,"scope":`+attributes+`}`, rig.Chunk(`{"user":"ann"}`)),
	} {
		for _, given := range filteredFormats {
			for _, pattern := range []string{"password", "**.password", "pass*"} {
				got := only(t, formatter(t, given.With(keys{"exclude_fields": pattern})), chunk).Value
				if bytes.Contains(got, []byte("hunter2")) || !bytes.Contains(got, []byte("ann")) {
					t.Errorf("%s, %v, without %s: got %q, want ann and no hunter2", name, given, pattern, got)
				}
			}
		}
	}
}

func TestFiltersInsideTheLine(t *testing.T) {
	const untouched = `{ "a" : "pw\u00e9" , "a":1E2 }` + "\n"
	const line = `{"level":"info", "pw":"x", "u":{"pw":1.50}}`
	for _, c := range []struct{ name, include, exclude, line, want string }{
		{"the rest keeps its bytes", "", "pw", line, `{"level":"info", "u":{"pw":1.50}}`},
		{"nothing to remove", "", "pw", untouched, untouched},
		{"by its own name", "", "log.u.pw", line, `{"level":"info", "pw":"x", "u":{}}`},
		{"as message", "", "message.level", line, `{"pw":"x", "u":{"pw":1.50}}`},
		{"any depth", "", "**.pw", line, `{"level":"info", "u":{}}`},
		{"arrays", "", "a[*].pw,a[0]", `{"a":[1,{"pw":[]},[2]]}`, `{"a":[{},[2]]}`},
		{"escaped keys", "", `pw,"🙂"`, `{"p\u0077":1,"\ud83d\ude42":2,"a":3}`, `{"a":3}`},
		{"an escaped slash", "", "a/b", `{"a\/b":1}`, `{}`},
		{"space around it", "", "pw", "\uFEFF \t{\n \"pw\" : 1,\n \"a\": 2\n}\r\n", "\uFEFF \t{\n \"a\": 2\n}\r\n"},
		{"repeated keys", "", "pw", `{"pw":1,"a":1,"pw":2,"a":2}`, `{"a":1,"a":2}`},
		{"brackets in strings", "", "pw", `{"a":["}\"\\"],"pw":{"b":"]"},"c":1}`, `{"a":["}\"\\"],"c":1}`},
		{"lax values", "", "pw", "{\"a\":NaN,\"b\":\"\t\",\"pw\":1}", "{\"a\":NaN,\"b\":\"\t\"}"},
		{"cut short", "", "pw", `{"pw":"x","a":"lo`, `{"a":"lo`},
		{"cut short in the secret", "", "pw", `{"a":1,"pw":"hun`, `{"a":1`},
		{"several objects", "", "pw", "{\"pw\":1}\n{\"a\":2,\"pw\":3} end", "{}\n{\"a\":2} end"},
		{"plain text", "", "pw", `got {"pw":1}`, `got {"pw":1}`},
		{"not JSON", "", "pw", `{pw: 1}`, `{pw: 1}`},
		{"excluded as message", "", "message", "text", "(none)"},

		{"included by its own name", "log", "", line, line},
		{"included as message", "message", "", line, line},
		{"plain text as message", "message", "", "text", "text"},
		{"included, less a field", "message", "u", line, `{"level":"info", "pw":"x"}`},
		{"not named", "level", "", line, "(none)"},
		{"part of it", "message.level,log.u.none", "", line + "\n", `{"level":"info"}` + "\n"},
		{"part of it, at any depth", "**.pw", "", line + " end", `{"pw":"x", "u":{"pw":1.50}}`},
		{"no such part", "log.info", "", line, "(none)"},
		{"no part of plain text", "log.level", "", "level", "(none)"},
		{"no part with no end", "log.a", "", `{"a":[1,"pw":2`, "(none)"},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := formatter(t, bareJSON.With(keys{"include_fields": c.include, "exclude_fields": c.exclude}))
			equal(t, sentLine(t, f, c.line), c.want)
		})
	}
}

func TestTheLineAnswersToMessage(t *testing.T) {
	for _, c := range []struct {
		keys         keys
		record, want string
	}{
		{keys{"include_fields": "message"}, `{"log":"x","a":1}`, `{"message":"x"}`},
		{keys{"include_fields": "message", "line_key": "MESSAGE"}, `{"MESSAGE":"x","log":"y"}`, `{"message":"x"}`},
		{keys{"include_fields": "message"}, `{"log":"x","message":"y"}`, `{"message":"y"}`},
		{keys{"include_fields": "message"}, `{"log":{"a":1}}`, `{}`},
		{keys{"exclude_fields": "message"}, `{"log":"x","message":"y","a":1}`, `{"a":1}`},
		{keys{"headers_key": "h"}, `{"log":"{\"h\":{}}","h":{}}`, `{"message":"{\"h\":{}}"}`},
	} {
		f := formatter(t, c.keys.With(keys{"include_meta": "off", "timestamp_key": "off"}))
		equal(t, string(only(t, f, rig.Chunk(c.record)).Value), c.want)
	}
}

func TestAnyDepth(t *testing.T) {
	const record = `{"p":1,"a":{"p":2,"b":[{"p":3}],"x.p":4},"a.p":5,"up":6}`
	for pattern, want := range map[string]string{
		"**.p": `{"a":{"b":[{}]},"up":6}`, "a.**.p": `{"p":1,"a":{"b":[{}]},"up":6}`, "a.**": `{"p":1,"up":6}`,
		"**[0]": `{"p":1,"a":{"p":2,"b":[],"x.p":4},"a.p":5,"up":6}`, "**": `{}`, `"**".p`: record,
	} {
		f := formatter(t, bareJSON.With(keys{"exclude_fields": pattern}))
		equal(t, string(only(t, f, rig.Chunk(record)).Value), want)
	}
	_, err := expr.ParsePattern("**.a.**.b.**.c.**.d.**")
	equal(t, fmt.Sprint(err), "a path has ** at most 4 times at character 23: **.a.**.b.**.c.**.d.**<-- here")
}

func TestFiltersCoverMetadataAndGroups(t *testing.T) {
	chunk := inGroup(`{"resource":{"attributes":{"service.name":"s","a":1}},"scope":{"name":"n"}}`,
		eventWithMetadata(`{"otlp":{"trace_id":"t","attributes":{"a":2}}}`, `{"log":"x"}`))
	for _, c := range []struct{ include, exclude, want string }{
		{"log", "", `"message":"x"}`},
		{"trace_id,service.name", "",
			`"event_metadata":{"otlp":{"trace_id":"t"}},` +
				`"event_group":{"resource":{"attributes":{"service.name":"s"}}}}`},
		{"event_metadata", "a", `"event_metadata":{"otlp":{"trace_id":"t","attributes":{}}}}`},
		{"", "otlp,event_group.resource", `"message":"x","event_group":{"scope":{"name":"n"}}}`},
	} {
		f := formatter(t, keys{"include_fields": c.include, "exclude_fields": c.exclude})
		equal(t, string(only(t, f, chunk).Value), meta("info")+c.want)
	}
}

func TestDeepNestingHidesNothingFromAFilter(t *testing.T) {
	for _, levels := range []int{100, 200, 300_000} {
		inRecord := strings.Repeat("\x81\xa1a", levels) + "\x81\xa2pw\xa7hunter2"
		line := strings.Repeat(`{"a":`, levels) + `{"pw":"hunter2"}` + strings.Repeat("}", levels)
		withoutSecret := strings.Repeat(`{"a":`, min(levels, 127)) + "{}" + strings.Repeat("}", min(levels, 127))
		want := message.JSON
		if levels > 128 {
			want |= message.TooDeep
		}
		f := formatter(t, bareJSON.With(keys{"exclude_fields": "**.a.**.pw"}))
		got := only(t, f, event(inRecord))
		equal(t, got.Flags, want)
		equal(t, string(got.Value), withoutSecret)
		equal(t, only(t, f, lineEvent(line)).Flags, want)
		equal(t, sentLine(t, f, line), withoutSecret)

		// Nesting that no pattern leads into is only text.
		f = formatter(t, bareJSON.With(keys{"exclude_fields": "pw"}))
		equal(t, sentLine(t, f, `{"b":`+line+`,"pw":1}`), `{"b":`+line+`}`)
	}
}

func TestFilteringLinesAllocatesNothingPerRecord(t *testing.T) {
	const records = 2000
	chunk := bytes.Repeat(eventWithMetadata(`{"pw":1,"a":2}`, `{"log":"{\"a\":{\"pw\":1}}"}`), records)
	f := formatter(t, keys{"exclude_fields": "**.pw"})
	if allocations := testing.AllocsPerRun(10, func() { f.Format("tag", chunk) }); allocations > records/20 {
		t.Errorf("%.0f allocations for %d records", allocations, records)
	}
}

// deleteEverywhere removes a key from decoded JSON.
func deleteEverywhere(value any, key string) {
	switch value := value.(type) {
	case map[string]any:
		for name, item := range value {
			if name == key || strings.HasSuffix(name, "."+key) {
				delete(value, name)
			}
			deleteEverywhere(item, key)
		}
	case []any:
		for _, item := range value {
			deleteEverywhere(item, key)
		}
	}
}

func FuzzJSONLine(f *testing.F) {
	f.Add(` {"a":[1,{"p":"\"}"}],"\u0070":null, "b.p" : {} }`)
	f.Add(`{"p":1}{"a":{"p":[`)
	without := formatter(f, bareJSON.With(keys{"exclude_fields": "**.p"}))
	part := formatter(f, bareJSON.With(keys{"include_fields": "log.**.a", "exclude_fields": "a.p"}))
	f.Fuzz(func(t *testing.T, line string) {
		got, gotPart := sentLine(t, without, line), sentLine(t, part, line)
		var want map[string]any
		tooDeep := only(t, without, lineEvent(line)).Flags&message.TooDeep != 0
		if tooDeep || json.Unmarshal([]byte(line), &want) != nil || want == nil {
			return
		}
		deleteEverywhere(want, "p")
		if !reflect.DeepEqual(decoded(t, []byte(got)), want) {
			t.Errorf("got %s, want %v", got, want)
		}
		if gotPart != "(none)" && !json.Valid([]byte(gotPart)) {
			t.Errorf("got %s, want JSON", gotPart)
		}
	})
}
