package protobuf_test

import (
	"fmt"
	"strings"
	"testing"

	"kafka_go/format/protobuf"
	"kafka_go/format/schema"
	"kafka_go/schemas"
)

const header = "\uFEFFsyntax = \"proto3\";\r\npackage p;\r\n"

func compile(content, message string, references ...schema.Text) (*schema.Schema, error) {
	text := schema.Text{Name: "a.proto", Content: content}
	return protobuf.Compile(schema.Definition{Text: text, Message: message, References: references})
}

func TestFaultsHaveTheirFileAndLine(t *testing.T) {
	broken := schema.Text{Name: "lib/b.proto", Content: header + "\nmessage B { int x = 1; }"}
	for _, c := range []struct{ text, message, want string }{
		{"message A {\nstring a = ;\n}", "", "a.proto:4: syntax error"},
		{"message A {\nstring a = 1;\nstring b = 1;\n}", "", "a.proto:5: "},
		{`import "lib/b.proto"; message A {}`, "", "lib/b.proto:4: "},
		{`import "c.proto"; message A {}`, "", `a.proto:3: the import "c.proto" is not found`},
		{"", "", "a.proto has no message"},
		{"message A {} message B {}", "", "a.proto has several messages, so set protobuf_message to one: p.A, p.B"},
		{"message A {}", "A", "a.proto has no message with the full name A; it has p.A"},
	} {
		if _, err := compile(header+c.text, c.message, broken); !strings.HasPrefix(fmt.Sprint(err), c.want) {
			t.Errorf("%s: got %v, want %s…", c.text, err, c.want)
		}
	}
}

func TestImportsLeaveOutTheWellKnownFiles(t *testing.T) {
	text := header + `import "google/protobuf/any.proto"; import public "lib/b.proto";`
	if got, err := protobuf.Imports(schema.Text{Content: text}); fmt.Sprint(got, err) != "[lib/b.proto] <nil>" {
		t.Errorf("got %v (%v), want lib/b.proto", got, err)
	}
}

func TestMessageIndexesCountNoMapEntries(t *testing.T) {
	const text = header + `message A { int32 a = 1; }
		message B { int32 b = 1; map<string, string> m = 2; message C { int32 c = 1; } message D { int32 d = 1; } }`
	first, err := compile(text, "p.A")
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"p.A": `00 {"a":5}`, "p.B": `0202 {"b":5}`, "p.B.C": `040200 {"c":5}`, ".p.B.D": `040202 {"d":5}`,
	} {
		s, err := compile(text, name)
		if err != nil {
			t.Fatal(err)
		}
		frame := s.AppendFrame(nil, 0x01020304)
		decoded, err := first.Decode(append(frame, 8, 5), true)
		if got := fmt.Sprintf("%x %s", frame, decoded); got != "0001020304"+want {
			t.Errorf("%s: got %s (%v), want 0001020304%s", name, got, err, want)
		}
	}
	for _, indexes := range []string{"", "\x01", "\x02", "\x02\x04", "\x02\x01", "\x04\x00\x00"} {
		if got, err := first.Decode([]byte("\x00\x00\x00\x00\x01"+indexes), true); err == nil {
			t.Errorf("indexes %x: got %s, want an error", indexes, got)
		}
	}
}

func TestTheLogSchemaIsKnownByItsFields(t *testing.T) {
	for text, want := range map[string]bool{
		strings.ReplaceAll(schemas.Protobuf, " google.protobuf", " .google.protobuf"): true,
		strings.Replace(schemas.Protobuf, "= 6", "= 7", 1):                            false,
	} {
		if s, err := compile(text, ""); err != nil || s.IsLogRecord != want {
			t.Errorf("%s: got %v (%v), want %v", text, !want, err, want)
		}
	}
}
