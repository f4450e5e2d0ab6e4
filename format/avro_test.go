package format_test

import (
	"fmt"
	"strings"
	"testing"

	"kafka_go/format"
	"kafka_go/test/rig"
	"kafka_go/test/workload"
)

func avroRecord(fields string) string {
	return `{"type":"record","name":"R","fields":[` + fields + `]}`
}

func logical(base, name string) string { return `{"type":"` + base + `","logicalType":"` + name + `"}` }

// valueCase has JSON for the field v, and what that must be decoded as. If that is empty, it must not fit.
type valueCase struct{ typ, value, want string }

func checkValues(t *testing.T, kind *format.Kind, schemaFor func(typ string) string, cases []valueCase) {
	for _, c := range cases {
		t.Run(c.typ+" "+c.value, func(t *testing.T) {
			s := compile(t, kind, schemaFor(c.typ))
			got := shown(t, s, only(t, forBareRecords(t, kind, s), rig.Chunk(`{"v":`+c.value+`}`)))
			if c.want != "" {
				equal(t, got, `{"v":`+c.want+`}`)
			} else if !strings.HasPrefix(got, "field v") {
				t.Errorf("got %s, want a dead letter that names v", got)
			}
		})
	}
}

const (
	avroCat = `{"type":"record","name":"Cat","fields":[{"name":"name","type":"string"}]}`
	avroDog = `{"type":"record","name":"Dog","fields":[{"name":"name","type":"string"},{"name":"bark","type":"int"}]}`
	money   = `{"type":"bytes","logicalType":"decimal","precision":5,"scale":2}`
	uuid    = `"123e4567-e89b-12d3-a456-426614174000"`
)

func TestAvroConvertsOnlyWhereNothingIsLost(t *testing.T) {
	millis, local := logical("long", "timestamp-millis"), logical("long", "local-timestamp-millis")
	checkValues(t, format.Avro, func(typ string) string { return avroRecord(`{"name":"v","type":` + typ + `}`) },
		[]valueCase{
			{`"int"`, `2147483648`, ``}, {`"int"`, `-2147483649`, ``}, {`"int"`, `3.5`, ``}, {`"int"`, `true`, ``},
			{`"long"`, `9223372036854775808`, ``}, {`"long"`, `1e19`, ``}, {`"long"`, `null`, ``},
			{`"long"`, `"-9223372036854775809"`, ``}, {`"long"`, `"18446744073709551617"`, ``},
			{`"long"`, `"007"`, ``}, {`"long"`, `"+7"`, ``}, {`"long"`, `" 7"`, ``}, {`"long"`, `""`, ``},
			{`"double"`, `3`, `3`}, {`"double"`, `9007199254740993`, ``}, {`"double"`, `"9007199254740993"`, ``},
			{`"double"`, `18446744073709551615`, ``}, {`"double"`, `"1e999"`, ``}, {`"double"`, `"1e-999"`, ``},
			{`"double"`, `"0x10"`, ``}, {`"double"`, `"1."`, ``},
			{`"float"`, `0.1`, `0.1`}, {`"float"`, `16777217`, ``}, {`"float"`, `1e300`, ``}, {`"float"`, `1e-300`, ``},
			{`"boolean"`, `1`, ``}, {`"boolean"`, `"yes"`, ``}, {`"null"`, `0`, ``}, {`"bytes"`, `1`, ``},
			{`"string"`, `1.5`, `"1.5"`}, {`"string"`, `{"a":[true,"x"]}`, `"{\"a\":[true,\"x\"]}"`},
			{`"string"`, `null`, ``}, {`"string","default":"d"`, `null`, `"d"`},
			{`["string","null"],"default":"d"`, `null`, `null`},
			{`{"type":"map","values":"string"}`, `{"a":null}`, ``}, {`{"type":"array","items":"int"}`, `1`, ``},
			{`{"type":"map","values":"int"}`, `{"a":"x","b":1,"a":2}`, `{"a":2,"b":1}`},
			{`{"type":"fixed","name":"F","size":2}`, `"abc"`, ``}, {`{"type":"fixed","name":"F","size":1}`, `"zz"`, ``},
			{`{"type":"enum","name":"E","symbols":["A"],"default":"A"}`, `"B"`, ``},
			{`{"type":"enum","name":"E","symbols":["ab","AB"]}`, `"Ab"`, ``},

			{`["string","long"]`, `42`, `42`}, {`["long","string"]`, `"42"`, `"42"`},
			{`["int","string"]`, `1.5`, `"1.5"`},
			{`["int","long"]`, `2147483648`, `2147483648`}, {`["float","double"]`, `0.123456789`, `0.123456789`},
			{`["null","boolean","long"]`, `"42"`, `42`}, {`["null","boolean","long"]`, `"x"`, ``}, {`[]`, `1`, ``},
			{`[` + avroCat + `,` + avroDog + `]`, `{"name":"a","bark":1}`, `{"bark":1,"name":"a"}`},
			{`[` + avroDog + `,` + avroCat + `]`, `{"name":"a","bark":"x"}`, `{"name":"a"}`},
			{`["string",` + avroDog + `]`, `{"name":"a"}`, `"{\"name\":\"a\"}"`},
			{`["string",` + avroCat + `]`, `{"name":"a","b":1}`, `{"name":"a"}`},

			{millis, `"2026-06-09 19:33:22,592999+0200"`, `1781026402592`}, {millis, `1781026402.592`, `1781026402592`},
			{millis, `1781026402592.0`, `1781026402592`}, {millis, `"2026-06-09T17:33:22"`, ``},
			{millis, `"2026-02-30T17:33:22Z"`, ``}, {millis, `"2026-06-09T24:00:00Z"`, ``},
			{logical("long", "timestamp-nanos"), `"2300-01-01T00:00:00Z"`, ``},
			{local, `"2026-06-09T17:33:22.592"`, `1781026402592`}, {local, `"2026-06-09T17:33:22+02:00"`, ``},
			{logical("int", "time-millis"), `"00:00:01.5"`, `1500`}, {logical("int", "time-millis"), `86400000`, ``},
			{logical("int", "date"), `"2026-06-09T17:33:22Z"`, ``},
			{logical("string", "uuid"), uuid, uuid},
			{logical("string", "uuid"), strings.ReplaceAll(uuid, "-", "0"), ``},
			{money, `1.005`, ``}, {money, `1000`, ``}, {money, `"1e9999"`, ``}, {money, `"x"`, ``},
			{logical("string", "made-up"), `"x"`, `"x"`}, {logical("string", "date"), `"x"`, `"x"`},
		})
}

func TestAvroBytes(t *testing.T) {
	for _, c := range []valueCase{
		{money, `999.99`, "0601869f"}, {money, `-1.28`, "0280"}, {money, `1.28`, "040080"}, {money, `-2`, "04ff38"},
		{money, `"-0.000"`, "0200"}, {logical("bytes", "big-decimal"), `"-1.50"`, "0804ff6a04"},
		{`{"type":"fixed","name":"D","size":12,"logicalType":"duration"}`, `"24h1.5s"`, "0000000001000000dc050000"},
		{`{"type":"fixed","name":"U","size":16,"logicalType":"uuid"}`, uuid, "123e4567e89b12d3a456426614174000"},
		{`{"type":"array","items":"long"}`, `[3,27]`, "04063600"}, {`["null","string"]`, `"a"`, "020261"},
	} {
		s := compile(t, format.Avro, avroRecord(`{"name":"v","type":`+c.typ+`}`))
		got := only(t, forBareRecords(t, format.Avro, s), rig.Chunk(`{"v":`+c.value+`}`))
		equal(t, fmt.Sprintf("%s: %x", c.value, got.Value), c.value+": "+c.want)
	}
}

func TestAvroDefaults(t *testing.T) {
	for _, c := range []valueCase{
		{`["long","null"]`, `5`, `5`}, {`["null","long"]`, `null`, `null`}, {`["null","long"]`, `5`, `5`},
		{avroCat, `{"name":"Tom"}`, `{"name":"Tom"}`},
		{`{"type":"array","items":` + avroCat + `}`, `[{"name":""}]`, `[{"name":""}]`},
		{`{"type":"enum","name":"E","symbols":["A","B"]}`, `"B"`, `"B"`}, {money, `"\u0001"`, `"\u0001"`},
		{`{"type":"array","items":"R"}`, `[{"v":[]}]`, `[{"v":[]}]`},
	} {
		s := compile(t, format.Avro, avroRecord(`{"name":"v","type":`+c.typ+`,"default":`+c.value+`}`))
		equal(t, shown(t, s, only(t, forBareRecords(t, format.Avro, s), rig.Chunk(`{}`))), `{"v":`+c.want+`}`)
	}
}

func TestUnionsOfRecursiveRecordsTakeBoundedTime(t *testing.T) {
	const next = `{"name":"next","type":["null","R",{"type":"record","name":"S","fields":[` +
		`{"name":"next","type":["null","R","S"]},{"name":"n","type":"int"}]}]},{"name":"n","type":"int"}`
	s := compile(t, format.Avro, avroRecord(next))
	f := forBareRecords(t, format.Avro, s)
	chain := func(last string) []byte {
		return rig.Chunk(strings.Repeat(`{"n":1,"next":`, 100) + last + strings.Repeat(`}`, 100))
	}
	equal(t, detailOf(only(t, f, chain(`{"n":1}`))), "")
	contains(t, detailOf(only(t, f, chain(`{"n":"x"}`))), "takes too long to match")
}

func TestDefaultsCannotMultiplyARecord(t *testing.T) {
	item := `{"type":"record","name":"I","fields":[{"name":"s","type":"string","default":"` +
		strings.Repeat("x", 100_000) + `"}]}`
	text := avroRecord(`{"name":"v","type":{"type":"array","items":` + item + `}},{"name":"n","type":"int"}`)
	f := forBareRecords(t, format.Avro, compile(t, format.Avro, text))
	for _, record := range []string{
		`{"n":1,"v":[{}` + strings.Repeat(`,{}`, 10_000) + `]}`, `{"n":"x","v":[{}` + strings.Repeat(`,{}`, 100) + `]}`,
	} {
		result := f.Format("tag", rig.Chunk(record, record, `{"n":1,"v":[]}`, record))
		equal(t, result.Misfits.DeadLetters, 3)
		between(t, len(result.Sets[0].Data), 1, 4*len(record)+2000)
	}
}

func FuzzAvro(f *testing.F) {
	f.Add(workload.NestedAvro, asMsgpack(`{"level":"x","http":{"status":"200"}}`), asMsgpack(richRecord))
	f.Add("", asMsgpack(richRecord), asMsgpack(`{"message":{"a":null},"timestamp":1}`))
	f.Add(avroRecord(`{"name":"extra","type":"string"},{"name":"v","type":["null",`+avroCat+`,`+avroDog+`,"R"]},`+
		`{"name":"m","type":`+money+`,"default":"\u0000"},`+
		`{"name":"t","type":["null",`+logical("long", "timestamp-micros")+`]}`),
		asMsgpack(`{"v":{"name":"a","x":1},"m":"1.5e1","t":"2026-06-09T17:33:22.5+01:00"}`),
		asMsgpack(`{"v":{"v":{}}}`))
	// The library refuses a long array of values that take no bytes.
	fuzzSchema(f, format.Avro, func(err error) bool { return strings.Contains(err.Error(), "zero-byte") })
}
