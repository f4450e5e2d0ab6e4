package avro_test

import (
	"fmt"
	"strings"
	"testing"

	"kafka_go/format/avro"
	"kafka_go/format/schema"
	"kafka_go/schemas"
)

func record(name string, fields ...string) string {
	return `{"type":"record","name":"` + name + `","fields":[` + "\r\n" + strings.Join(fields, ",\r\n") + "\r\n]}\r\n"
}

func compile(content string, references ...schema.Text) (*schema.Schema, error) {
	return avro.Compile(schema.Definition{Text: schema.Text{Name: "a.avsc", Content: content}, References: references})
}

func TestFaultsHaveTheirFileAndLine(t *testing.T) {
	const good = `{"name":"a","type":"int"}`
	for text, want := range map[string]string{
		"":                                    "a.avsc:1: it is not JSON",
		record("R", good, `{"name":"b" "x"}`): "a.avsc:3: it is not JSON",
		`"string"`:                            "a.avsc:1: a log record needs the type record, not string",
		record("R", good, `{"name":"b",`+"\n"+`"type":"strng"}`):       `a.avsc:4: `,
		record("R", good, `{"name":"b","type":"int","default":"x"}`):   `a.avsc:3: `,
		record("R", good, `{"name":"b","type":"int"}`, good):           `a.avsc:4: `,
		record("R", good, `{"name":"b","type":["int","int"]}`):         `a.avsc:3: `,
		record("R", good, `{"name":"b"}`):                              `a.avsc:3: `,
		record("R", good, `{"name":"b-c","type":"int"}`):               `a.avsc:3: `,
		record("R", good, `{"name":"b","type":{"type":"array"}}`):      `a.avsc:3: `,
		record("R", good, `{"name":"b","type":"R","default":{"a":1}}`): `a.avsc:3: `,
	} {
		if _, err := compile(text); !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s…", text, err, want)
		} else {
			t.Log(err)
		}
	}
}

func TestReferencesComeInAnyOrder(t *testing.T) {
	outer := schema.Text{Name: "outer", Content: record("x.Outer", `{"name":"i","type":"Inner","default":{}}`)}
	inner := schema.Text{Name: "inner", Content: record("x.Inner", `{"name":"n","type":"int","default":3}`)}
	text := "\uFEFF" + record("y.R", `{"name":"o","type":"x.Outer"}`, `{"name":"i","type":"x.Inner"}`)
	s, err := compile(text, outer, inner)
	if err != nil {
		t.Fatal(err)
	}
	got, err := s.Decode([]byte{0, 0, 0, 0, 9, 2, 4}, true)
	if want := `{"o":{"i":{"n":1}},"i":{"n":2}}`; string(got) != want || s.Name != "y.R" {
		t.Errorf("got %s %s (%v), want y.R %s", s.Name, got, err, want)
	}
	inner.Content = strings.Replace(inner.Content, "3", "true", 1)
	if _, err := compile(text, outer, inner); !strings.HasPrefix(fmt.Sprint(err), "inner:2: ") {
		t.Errorf("got %v, want a fault at inner:2", err)
	}
}

func TestDefaultsThatDoubleAreRefused(t *testing.T) {
	text := record("T0", `{"name":"s","type":"string","default":"some text"}`)
	for i := 1; i <= 60; i++ {
		text = record(fmt.Sprint("T", i), `{"name":"a","default":{},"type":`+text+`}`,
			fmt.Sprintf(`{"name":"b","default":{},"type":"T%d"}`, i-1))
	}
	if _, err := compile(text); !strings.Contains(fmt.Sprint(err), "default") {
		t.Errorf("got %.300v, want the defaults refused", err)
	}
}

func TestTheLogSchemaIsKnownByItsFields(t *testing.T) {
	for text, want := range map[string]bool{
		strings.ReplaceAll(strings.ReplaceAll(schemas.Avro, "\n", ""), "The", "A"): true,
		strings.Replace(schemas.Avro, "micros", "millis", 1):                       false,
		strings.Replace(schemas.Avro, `"host"`, `"node"`, 1):                       false,
	} {
		if s, err := compile(text); err != nil || s.IsLogRecord != want {
			t.Errorf("%s: got %v (%v), want %v", text, !want, err, want)
		}
	}
}
