package format_test

import (
	"strings"
	"testing"

	"kafka_go/format"
	"kafka_go/test/rig"
	"kafka_go/test/workload"
)

func protoFile(syntax, fields string) string {
	text := syntax + ";"
	for _, name := range strings.Fields("any duration empty field_mask struct timestamp wrappers") {
		text += `import "google/protobuf/` + name + `.proto";`
	}
	return text + `enum E { A = 0; B = 1; } message R { ` + strings.ReplaceAll(fields, "g.", "google.protobuf.") + ` }`
}

const proto2, proto3 = `syntax = "proto2"`, `syntax = "proto3"`

func TestProtobufConvertsOnlyWhereNothingIsLost(t *testing.T) {
	const inAny = `{"@type":"type.googleapis.com/R","v":{"@type":"x/google.protobuf.Duration","value":"1s"}}`
	checkValues(t, format.Protobuf, func(typ string) string { return protoFile(proto3, typ+" v = 1;") }, []valueCase{
		{"int32", `2147483648`, ``}, {"uint32", `4294967296`, ``}, {"uint64", `-1`, ``}, {"fixed64", `"-1"`, ``},
		{"sint64", `0.5`, ``}, {"bool", `0`, ``}, {"string", `[1]`, `"[1]"`}, {"R", `"x"`, ``},
		{"E", `7`, `7`}, {"E", `"C"`, ``}, {"repeated int32", `1`, ``}, {"repeated string", `["a",null]`, ``},
		{"map<bool, E>", `{"true":"b"}`, `{"true":"B"}`}, {"map<int32, string>", `{"x":"y"}`, ``},
		{"g.Timestamp", `1781026402`, `"2026-06-09T17:33:22Z"`}, {"g.Timestamp", `1781026402592`, ``},
		{"g.Timestamp", `1781026402.592`, `"2026-06-09T17:33:22.592Z"`},
		{"g.Timestamp", `{"seconds":1,"nanos":5}`, `"1970-01-01T00:00:01.000000005Z"`},
		{"g.Duration", `"-1m0.5s"`, `"-60.500s"`}, {"g.Duration", `"soon"`, ``}, {"g.Duration", `1e12`, ``},
		{"g.FieldMask", `"a,b.c"`, `"a,b.c"`}, {"g.Empty", `{}`, `{}`}, {"g.UInt32Value", `0`, `0`},
		{"g.Value", `9007199254740993`, `"9007199254740993"`}, {"g.Struct", `[]`, ``},
		{"optional g.NullValue", `null`, `null`},
		{"g.Any", inAny, inAny}, {"g.Any", `{"@type":"x/Unknown"}`, ``},
		{"g.Any", `{"@type":"x/google.protobuf.Duration","value":"1s","more":1}`, ``},
	})
}

func TestProtobufPresence(t *testing.T) {
	const oneof = `oneof o { string a = 1; int32 b = 2; }`
	for _, c := range []struct{ syntax, fields, record, want string }{
		{proto3, oneof, `{"a":null,"b":0}`, `{"b":0}`},
		{proto3, oneof, `{"a":"","b":0}`, "field b is set together with another field of the oneof o"},
		{proto2, `required int32 a = 1;`, `{}`, "field a is missing, and the schema gives it no default"},
		{proto2, `required int32 a = 1;`, `{"a":null}`, "field a is null that does not fit: the schema wants an int32"},
		{proto2, `required E a = 1 [default = B]; optional int32 b = 2 [default = 3];`, `{}`, `{"a":"B"}`},
		{proto2, `optional E a = 1;`, `{"a":7}`,
			"field a is an integer that does not fit: the schema wants a value of the enum E"},
		{proto3, `string a_b = 1 [json_name = "a.b"];`, `{"a.b":"x"}`, `{"a_b":"x"}`},
		{proto3, `string a_b = 1;`, `{"a_b":"own","aB":"alias"}`, `{"a_b":"own"}`},
		{`edition = "2023"`, `int32 a = 1; R r = 2 [features.message_encoding = DELIMITED];`, `{"r":{"a":0}}`,
			`{"r":{"a":0}}`},
	} {
		s := compile(t, format.Protobuf, protoFile(c.syntax, c.fields))
		equal(t, shown(t, s, only(t, forBareRecords(t, format.Protobuf, s), rig.Chunk(c.record))), c.want)
	}
}

func TestProtobufNestsNoDeeperThanItsReadersGo(t *testing.T) {
	f := forBareRecords(t, format.Protobuf, compile(t, format.Protobuf, protoFile(proto3, `R r = 1;`)))
	nested := func(depth int) []byte {
		return rig.Chunk(strings.Repeat(`{"r":`, depth) + `{}` + strings.Repeat(`}`, depth))
	}
	equal(t, detailOf(only(t, f, nested(99))), "")
	contains(t, detailOf(only(t, f, nested(100))), "needs 100 levels of messages")
}

func FuzzProtobuf(f *testing.F) {
	f.Add(workload.NestedProtobuf, asMsgpack(`{"level":"x","http":{"status":"200"}}`), asMsgpack(richRecord))
	f.Add("", asMsgpack(richRecord), asMsgpack(`{"message":{"a":null},"severity_string":1}`))
	f.Add(protoFile(proto3, `g.Struct extra = 1; g.Timestamp t = 2; oneof o { R r = 3; E e = 4; } g.Any a = 5; `+
		`repeated sint32 n = 6; map<int32, g.Duration> m = 7;`),
		asMsgpack(`{"t":"2026-06-09T17:33:22.5+01:00","r":{"e":"b","x":[1]},"n":[1,"2"],"m":{"1":"2s"}}`),
		asMsgpack(`{"a":{"@type":"x/R","e":1},"e":null}`))
	// A well-known message that was given field by field may have no JSON form.
	fuzzSchema(f, format.Protobuf, func(err error) bool { return strings.Contains(err.Error(), "google.protobuf.") })
}
