package format_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"kafka_go/format"
	"kafka_go/format/otlp"
	"kafka_go/internal/message"
	"kafka_go/test/rig"
	"kafka_go/test/telemetry"
)

var (
	asProto       = keys{"format": "otlp_proto"}
	bothEncodings = []keys{asProto, {"format": "otlp_json"}}
)

// logsOf decodes a message as the Collector does, and checks its count of records.
func logsOf(t testing.TB, m sent) plog.Logs {
	t.Helper()
	var reader plog.Unmarshaler = new(plog.ProtoUnmarshaler)
	if otlp.EncodingOf(&m.Message) == otlp.JSON {
		reader = new(plog.JSONUnmarshaler)
	}
	logs, err := reader.UnmarshalLogs(m.Value)
	rig.Check(t, err)
	equal(t, otlp.SignalOf(&m.Message), otlp.Logs)
	equal(t, m.Records, logs.LogRecordCount())
	return logs
}

// eachLogRecord visits the records of a request.
func eachLogRecord(logs plog.Logs, visit func(plog.ResourceLogs, plog.ScopeLogs, plog.LogRecord)) {
	for _, resource := range logs.ResourceLogs().All() {
		for _, scope := range resource.ScopeLogs().All() {
			for _, record := range scope.LogRecords().All() {
				visit(resource, scope, record)
			}
		}
	}
}

func valueJSON(value pcommon.Value) string {
	text, _ := json.Marshal(value.AsRaw())
	return string(text)
}

func attributesJSON(attributes pcommon.Map) string {
	text, _ := json.Marshal(attributes.AsRaw())
	return string(text)
}

// requestsText has a line for each message, with its topic, key and records. A record shows what is set, but not
// its time.
func requestsText(t *testing.T, result format.Result) string {
	t.Helper()
	var lines []string
	for _, m := range messages(result) {
		parts := []string{m.topic + string(slices.Concat([]byte("/"), m.Key))}
		add := func(name, text string) {
			if text != "" && text != "{}" && text != "0" && text != "null" {
				parts = append(parts, name+"="+text)
			}
		}
		if m.Flags&message.OTLP == 0 {
			lines = append(lines, parts[0]+" dead letter")
			continue
		}
		eachLogRecord(logsOf(t, m), func(resource plog.ResourceLogs, scope plog.ScopeLogs, r plog.LogRecord) {
			parts = append(parts, "|")
			add("resource", attributesJSON(resource.Resource().Attributes()))
			add("scope", scope.Scope().Name())
			add("severity", strings.TrimPrefix(fmt.Sprint(int(r.SeverityNumber()), r.SeverityText()), "0"))
			add("trace", r.TraceID().String())
			add("span", r.SpanID().String())
			add("body", valueJSON(r.Body()))
			add("attributes", attributesJSON(r.Attributes()))
		})
		lines = append(lines, strings.Join(parts, " "))
	}
	return strings.TrimPrefix(strings.Join(lines, "\n"), "logs/ | ")
}

const traceHex, spanHex = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"

func TestLogRecordsInOTLP(t *testing.T) {
	const group = `{"resource":{"attributes":{"service.name":"shop","secret":"s"}},"scope":{"name":"lib"}}`
	const pod = `{"log":"x","kubernetes":{"pod_name":"web-1","namespace_name":"shop","labels":{"app":"web"}}}`
	image := func(name string) []byte { return rig.Chunk(`{"kubernetes":{"container_image":"` + name + `"}}`) }
	fromOTLP := func(fields, record string) []byte { return withMetadata(`{"otlp":{`+fields+`}}`, record) }
	for _, c := range []struct {
		name  string
		keys  keys
		event []byte
		want  string
	}{
		{"the line is the body", nil, rig.Chunk(`{"a":1,"log":"x","msg":"y"}`),
			`body="x" attributes={"a":1,"msg":"y"}`},
		{"or else message", nil, rig.Chunk(`{"msg":"y","message":"x"}`), `body="x" attributes={"msg":"y"}`},
		{"or else msg", nil, rig.Chunk(`{"msg":"y"}`), `body="y"`},
		{"line_key", keys{"line_key": "MESSAGE"}, rig.Chunk(`{"MESSAGE":"x","log":1}`),
			`body="x" attributes={"log":1}`},
		{"no line", nil, rig.Chunk(`{"a":[1,{"b":null}]}`), `attributes={"a":[1,{"b":null}]}`},
		{"level", nil, rig.Chunk(`{"level":"WARNING"}`), `severity=13warn attributes={"level":"WARNING"}`},
		{"a level in the line", nil, rig.Chunk(`{"log":"ERROR x"}`), `severity=17error body="ERROR x"`},
		{"an unknown level", nil, rig.Chunk(`{"level":"Audit"}`), `severity=audit attributes={"level":"Audit"}`},
		{"ids", nil, rig.Chunk(`{"spanId":"` + spanHex + `","trace_id":"` + traceHex + `"}`),
			`trace=` + traceHex + ` span=` + spanHex +
				` attributes={"spanId":"` + spanHex + `","trace_id":"` + traceHex + `"}`},
		{"a span outside a trace", nil, rig.Chunk(`{"span_id":"` + spanHex + `"}`),
			`attributes={"span_id":"` + spanHex + `"}`},
		{"text of an id's size", nil, event("\x81\xa8trace_id\xc4\x10sixteen letters."),
			`attributes={"trace_id":"c2l4dGVlbiBsZXR0ZXJzLg=="}`},
		{"hex that ends badly", nil, rig.Chunk(`{"trace_id":"` + traceHex[1:] + `g"}`),
			`attributes={"trace_id":"` + traceHex[1:] + `g"}`},
		{"an excluded id", keys{"exclude_fields": "trace_id"}, rig.Chunk(`{"log":"x","trace_id":"` + traceHex + `"}`),
			`body="x"`},
		{"invalid UTF-8", nil, event("\x83\xa3log\xa2a\xff\xa1\xfe\x01\xa1\xfd\x02"),
			`body="a�" attributes={"�":2}`},
		{"odd keys", nil, event("\x83\x07\x01\xa0\x02\x91\xc3\x03"), `attributes={"":2,"7":1,"[true]":3}`},
		{"what OTLP has no type for", nil, event("\x82\xa1a\xcf\xff\xff\xff\xff\xff\xff\xff\xff\xa1t" + oneSecond),
			`attributes={"a":"18446744073709551615","t":"1970-01-01T00:00:01.001Z"}`},
		{"other metadata", nil, withMetadata(`{"a":1,"b":2}`, `{"b":3}`), `attributes={"a":1,"b":3}`},

		{"kubernetes", nil, rig.Chunk(`{"kubernetes":{"pod_name":"p","namespace_name":"n","pod_id":"u","host":"h",` +
			`"pod_ip":"i","container_name":"c","docker_id":"d","container_hash":"r@sha256:1","labels":{"a.b/c":"l"},` +
			`"annotations":{"x":"y"},"other":1}}`),
			`resource={"container.id":"d","container.image.repo_digests":["r@sha256:1"],"k8s.container.name":"c",` +
				`"k8s.namespace.name":"n","k8s.node.name":"h","k8s.pod.annotation.x":"y","k8s.pod.ip":"i",` +
				`"k8s.pod.label.a.b/c":"l","k8s.pod.name":"p","k8s.pod.uid":"u","kubernetes.other":1}`},
		{"an image's tag", nil, image("r:5000/a:1.2"),
			`resource={"container.image.name":"r:5000/a","container.image.tags":["1.2"]}`},
		{"a registry's port", nil, image("r:5000/a"), `resource={"container.image.name":"r:5000/a"}`},
		{"an image's digest", nil, image("a@sha256:1"), `resource={"container.image.name":"a@sha256:1"}`},
		{"kubernetes that is no map", nil, rig.Chunk(`{"kubernetes":"yes"}`), `attributes={"kubernetes":"yes"}`},
		{"a filtered pod", keys{"include_fields": "kubernetes.pod_name"}, rig.Chunk(pod),
			`resource={"k8s.pod.name":"web-1"}`},
		{"a pod in a group", keys{"exclude_fields": "secret,**.labels,**.pod_name"}, inAGroup(group, rig.Chunk(pod)),
			`resource={"k8s.namespace.name":"shop","service.name":"shop"} scope=lib body="x"`},

		{"OTLP gains no severity", nil, fromOTLP(``, `{"log":"ERROR x"}`), `body="ERROR x"`},
		{"a map stays the body", nil, fromOTLP(``, `{"log":"x","a":1}`), `body={"a":1,"log":"x"}`},
		{"even once filtered", keys{"exclude_fields": "a"}, fromOTLP(``, `{"log":"x","a":1}`), `body={"log":"x"}`},
		{"a map under log", nil, fromOTLP(``, `{"log":{"a":1}}`), `body={"log":{"a":1}}`},
		{"logs_body_key", keys{"line_key": "text"}, fromOTLP(``, `{"text":{"a":1}}`), `body={"a":1}`},
		{"logs_metadata_key", nil, withMetadata(`{"m":{"trace_flags":0,"attributes":{"a":1}}}`, `{"log":"x"}`),
			`body="x" attributes={"a":1}`},
		{"malformed fields", nil, fromOTLP(`"trace_id":"abc","severity_number":-1,"attributes":3`, `{}`),
			`attributes={"attributes":3,"severity_number":-1,"trace_id":"abc"}`},
		{"filtered and redacted OTLP", keys{"exclude_fields": "b", "redact_keys": "secret,a"},
			inAGroup(group, fromOTLP(`"attributes":{"a":1,"b":2}`, `{"log":"a=1"}`)),
			`resource={"secret":"[REDACTED]","service.name":"shop"} scope=lib body="a=[REDACTED]" ` +
				`attributes={"a":"[REDACTED]"}`},
		{"too deep", nil, rig.Chunk(nestedIn(`{"a":`, "}", 200)), `logs/ dead letter`},
	} {
		t.Run(c.name, func(t *testing.T) {
			for _, encoding := range bothEncodings {
				w := formatter(t, encoding.With(c.keys)).Worker()
				w.Format("tag", slices.Concat(c.event, c.event)) // Its shape is learnt.
				equal(t, requestsText(t, w.Format("tag", c.event)), c.want)
				equal(t, requestsText(t, formatter(t, encoding.With(c.keys)).Format("tag", c.event)), c.want)
			}
		})
	}
}

func nestedIn(opening, closing string, depth int) string {
	return `{"a":` + strings.Repeat(opening, depth) + "1" + strings.Repeat(closing, depth) + "}"
}

func TestDeepValuesStayWithinWhatTheCollectorDecodes(t *testing.T) {
	f := formatter(t, asProto)
	for _, brackets := range [][2]string{{`{"a":`, "}"}, {"[", "]"}} {
		for _, depth := range []int{30, 31, 45, 46, 120} {
			record := nestedIn(brackets[0], brackets[1], depth)
			eachLogRecord(logsOf(t, messages(f.Format("tag", rig.Chunk(record)))[0]),
				func(_ plog.ResourceLogs, _ plog.ScopeLogs, r plog.LogRecord) {
					// The deeper part is JSON in a string, so nothing is lost.
					unquoted := strings.NewReplacer(`\`, "", `"{`, "{", `}"`, "}", `"[`, "[", `]"`, "]")
					got := attributesJSON(r.Attributes())
					equal(t, unquoted.Replace(got), record)
					equal(t, got == record || depth > 30, true)
				})
		}
	}
}

func TestTheTimesOfALogRecord(t *testing.T) {
	at := pcommon.NewTimestampFromTime(rig.EventTime)
	for metadata, want := range map[string][2]pcommon.Timestamp{
		`{}`: {at, 0},
		`{"otlp":{"timestamp":5,"observed_timestamp":6,"trace_flags":0}}`:     {5, 6},
		`{"otlp":{"observed_timestamp":6}}`:                                   {at, 6},
		fmt.Sprintf(`{"otlp":{"observed_timestamp":%d,"trace_flags":0}}`, at): {0, at},
	} {
		m := messages(formatter(t, asProto).Format("tag", withMetadata(metadata, `{}`)))[0]
		eachLogRecord(logsOf(t, m), func(_ plog.ResourceLogs, _ plog.ScopeLogs, r plog.LogRecord) {
			equal(t, [2]pcommon.Timestamp{r.Timestamp(), r.ObservedTimestamp()}, want)
		})
	}
}

func TestRoutingOfLogRequests(t *testing.T) {
	pod := func(name, line string) string {
		return `{"log":"` + line + `","kubernetes":{"namespace_name":"` + name + `"}}`
	}
	pods := rig.Chunk(pod("a", "1"), pod("b", "2"), pod("a", "3"), `{"log":"4"}`)
	const a1, a3 = ` | resource={"k8s.namespace.name":"a"} body="1"`, ` | resource={"k8s.namespace.name":"a"} body="3"`
	const b2, plain4 = ` | resource={"k8s.namespace.name":"b"} body="2"`, ` | body="4"`
	traced := fmt.Sprintf(`{"trace_id":%q}`, traceHex)
	inTrace := ` | trace=` + traceHex + ` attributes=` + traced
	for _, c := range []struct {
		name  string
		keys  keys
		chunk []byte
		want  string
	}{
		{"records share a resource", keys{"topic": "otlp_{signal}"}, pods, "otlp_logs/" + a1 + a3 + b2 + plain4},
		{"a resource's attribute", keys{"topic": "{signal}.{k8s.namespace.name}", "fallback_topic": "rest"}, pods,
			"logs.a/" + a1 + a3 + "\nlogs.b/" + b2 + "\nrest/" + plain4},
		{"by resource", keys{"otlp_partition_by": "resource"}, pods,
			"logs/5e5204f6ea3994fc" + a1 + a3 + "\nlogs/f6874338e4d4d6cf" + b2 + "\nlogs/" + plain4},
		{"an attribute that a filter removes", keys{"key": "{k8s.namespace.name}", "exclude_fields": "kubernetes"},
			pods, `logs/a | body="1" | body="3"` + "\n" + `logs/b | body="2"` + "\nlogs/" + plain4},
		{"a field", keys{"key": "{.signal}"}, rig.Chunk(`{"signal":"x"}`), `logs/x | attributes={"signal":"x"}`},
		{"two topics", keys{"topic": "x,y"}, rig.Chunk(`{"log":"4"}`), "x/" + plain4 + "\ny/" + plain4},
		{"by trace", keys{"otlp_partition_by": "trace_id"}, rig.Chunk(traced, `{"log":"4"}`, traced),
			"logs/" + traceHex + inTrace + inTrace + "\nlogs/" + plain4},
		{"by time", keys{"topic": "t", "kafka_timestamp": "event"},
			slices.Concat(eventAt(time.Unix(1, 0), `{}`, `{"log":"4"}`), rig.Chunk(`{"log":"4"}`, `{"log":"4"}`)),
			"t/" + plain4 + "\nt/" + plain4 + plain4},
		{"a built-in section",
			keys{"topics": "x,y", "topic_key": "log", "message_key": "k", "message_key_field": "log"},
			rig.Chunk(`{"log":"y"}`), `x/k | body="y"`},
		// A test in test/e2e compares such keys with the built-in output's.
		{"its partitioning", keys{"topics": "x", "otlp_logs_partition_by_resource": "on"},
			inAGroup(`{"resource":{"attributes":{"service.name":"shop","n":200}}}`, rig.Chunk(`{}`)),
			`x/d4eda42ab05bb3ac | resource={"n":200,"service.name":"shop"}`},
	} {
		t.Run(c.name, func(t *testing.T) {
			equal(t, requestsText(t, formatter(t, asProto.With(c.keys)).Format("tag", c.chunk)), c.want)
		})
	}
}

func TestHeadersOfLogRequests(t *testing.T) {
	f := formatter(t, asProto.With(keys{
		"topic": "{missing},logs", "fallback_topic": "rest", "headers": "s={signal}", "headers_key": "h",
	}))
	all := messages(f.Format("tag", rig.Chunk(`{"h":{"a":"b","otelcol.signal":"metrics"}}`)))
	slices.SortFunc(all, func(x, y sent) int { return cmp.Compare(x.topic, y.topic) })
	equal(t, all[0].headers(), "s=logs a=b otelcol.signal=logs")
	equal(t, all[1].headers(), "s=logs a=b otelcol.signal=logs fallback.reason=topic_unresolved")
}

func TestALargeGroupIsNotMultipliedByItsRecords(t *testing.T) {
	large := marshal(strings.Repeat("x", 900_000))
	var records []string
	for n := range 5000 {
		records = append(records, fmt.Sprintf(`{"n":%d,"kubernetes":{"pod_name":"p%d"}}`, n, n%2500))
	}
	chunk := inAGroup(`{"resource":{"attributes":{"a":`+large+`}}}`, rig.Chunk(records...))
	for _, given := range []keys{nil, {"key": "{n}"}, {"max_message_bytes": "10000"}} {
		result := formatter(t, asProto.With(given)).Format("tag", chunk)
		equal(t, result.Sets[0].Count, len(records))
		between(t, len(result.Sets[0].Data), len(large), 40*len(chunk))
	}
}

func TestWhatCameAsOTLPGoesOutEqual(t *testing.T) {
	for _, encoding := range bothEncodings {
		whole, cut := formatter(t, encoding), formatter(t, encoding.With(keys{"max_message_bytes": "12000"}))
		for seed := range uint64(20) {
			logs := telemetry.NewSource(seed).Logs(int(1 + seed))
			chunk := telemetry.LogsChunk(logs)
			var got telemetry.Records
			for _, m := range messages(cut.Format("tag", chunk)) {
				between(t, m.Size(), 1, 12000)
				got = append(got, telemetry.LogRecords(logsOf(t, m))...)
			}
			equal(t, rig.Difference(got.String(), telemetry.LogRecords(logs).String()), "")

			// In one message, the records share their resources and scopes just as they did.
			one, _ := new(plog.JSONMarshaler).MarshalLogs(logsOf(t, messages(whole.Format("tag", chunk))[0]))
			want, _ := new(plog.JSONMarshaler).MarshalLogs(logs)
			equal(t, rig.Difference(string(one), string(want)), "")
			if t.Failed() {
				t.Fatalf("with seed %d and %v", seed, encoding)
			}
		}
	}
}
