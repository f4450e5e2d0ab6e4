package settings_test

import (
	"fmt"
	"strings"
	"testing"

	"kafka_go/test/rig"
)

var (
	event    = rig.AvroRecord("Event", "n:int")
	avro     = ours.With(keys{"format": "avro", "dead_letter_topic": "dead"})
	protobuf = avro.With(keys{"format": "protobuf"})
	remote   = avro.With(keys{"schema_registry_url": "https://registry"})
)

func TestSchemaProblems(t *testing.T) {
	dir := t.TempDir()
	file := func(name, content string) keys { return keys{"schema_file": rig.WriteFile(t, dir, name, content)} }
	const syntax = "syntax = \"proto3\";\n"
	file("bad.proto", syntax+"\nmessage {")
	file("loop.proto", syntax+`import "loops.proto";`)
	for _, c := range []struct {
		want  string
		given keys
	}{
		{"a.avsc:3: ", avro.With(file("a.avsc", "{\r\n\"type\":\"record\",\r\n\"name\" \"a\"}"))},
		{"a.proto:2: ", protobuf.With(file("a.proto", syntax+"message A { nothing n = 1; }"))},
		{"schema_file: bad.proto:3: ", protobuf.With(file("b.proto", syntax+`import "bad.proto"; message A {}`))},
		{`c.proto:2: the import "no/such.proto" is not found`,
			protobuf.With(file("c.proto", syntax+`import "no/such.proto"; message A {}`))},
		{"bare carriage return", protobuf.With(file("cr.proto", "syntax = \"proto3\";\r// A note.\rmessage A {}\r"))},
		{"cycle", protobuf.With(file("loops.proto", syntax+`import "loop.proto"; message A {}`))},
		{"set protobuf_message to one: A, B", protobuf.With(file("d.proto", syntax+"message A {} message B {}"))},
		{"no such file", avro.With(keys{"schema_file": dir + "/none"})},
		{"schema_str: line 1: ", avro.With(keys{"schema_str": "{"})},
		{"schema_file: set either", avro.With(keys{"schema_str": event, "schema_file": "a"})},
		{"schema_str: a record that does not fit the schema would be lost",
			avro.With(keys{"schema_str": event, "dead_letter_topic": ""})},
		{"protobuf_message: there is no schema", protobuf.With(keys{"protobuf_message": "A"})},
		{`schema_id "0": want a whole number`, avro.With(keys{"schema_id": "0"})},
		{"want latest, or a version's number", remote.With(keys{"schema_registry_version": "first"})},
		{"the only placeholders are", remote.With(keys{"schema_registry_subject": "{tag}-value"})},
		{"want a URL such as", avro.With(keys{"schema_registry_url": "registry:8081"})},
		{"want a URL such as", avro.With(keys{"schema_registry_url": "http://a:8081 http://b:8081"})},
		{"want a URL such as", avro.With(keys{"schema_registry_url": "https://a/?key=hunter2"})},
		{"it has no URL", avro.With(keys{"schema_registry_url": ","})},
		{"credentials do not go in a URL", avro.With(keys{"schema_registry_url": "https://bob:hunter2@a"})},
		{"http://b would send the credentials unencrypted",
			avro.With(keys{"schema_registry_url": "https://a,http://b", "schema_registry_bearer_token": "hunter2"})},
		{"schema_registry_http_user: required", remote.With(keys{"schema_registry_http_passwd": "hunter2"})},
		{"schema_registry_bearer_token: set either",
			remote.With(keys{"schema_registry_http_user": "bob", "schema_registry_bearer_token": "hunter2"})},
		{"schema_registry_bearer_token_file: cannot read",
			remote.With(keys{"schema_registry_bearer_token_file": "hunter2"})},
		{"schema_registry_tls_ca_cert: cannot read", remote.With(keys{"schema_registry_tls_ca_cert": "hunter2"})},
		{"set both schema_registry_tls_client_cert", remote.With(keys{"schema_registry_tls_client_key": "hunter2"})},
		{"schema.registry.url: it contradicts", remote.With(keys{"schema.registry.url": "https://other"})},
		{"serializer.framing: want cp1", builtin.With(keys{"format": "avro", "serializer.framing": "cp2"})},
	} {
		_, err := load(c.given)
		if got := fmt.Sprint(err); !strings.Contains(got, c.want) || strings.Contains(got, "hunter2") {
			t.Errorf("got %q, want it to contain %q and no secret", got, c.want)
		}
	}
}

func TestSchemaSettings(t *testing.T) {
	renamed := builtin.With(keys{"format": "avro"})
	subject := renamed.With(keys{"schema_registry_url": "http://r", "schema_registry_subject": "s"})
	saved := rig.WriteFile(t, t.TempDir(), "a.avsc", "\uFEFF"+strings.ReplaceAll(event, ",", ",\r\n"))
	for _, c := range []struct {
		given         keys
		want, warning string
	}{
		{ours.With(keys{"format": "avro"}), "{topic}-value register", ""},
		{avro.With(keys{"schema_file": saved}), "local {topic}-value register", ""},
		{protobuf.With(keys{"schema_str": "syntax = 'proto3'; // see #7\nmessage A {}\n"}),
			"local {topic}-value register", ""},
		{remote, "registry {topic}-value register", ""},
		{avro.With(keys{"schema_registry_url": "http://[::1]:1,HTTP://localhost", "schema_registry_http_user": "bob"}),
			"registry {topic}-value register bob:", ""},
		{avro.With(keys{"schema_registry_subject": "s"}), "s register", "no effect without schema_registry_url"},
		{remote.With(keys{"schema_id": "3", "schema_registry_subject": "s"}), "registry id=3 s register",
			"no effect with schema_id"},

		{renamed.With(keys{"schema_str": event, "schema_id": "3"}), "local id=3 {topic}-value register bare",
			"would be lost"},
		{subject.With(keys{"schema_str": event, "schema_id": "3", "buffer_dir": "d"}), "local id=3 s register bare",
			"no effect with schema_id"},
		{subject.With(keys{"schema_id": "3"}), "registry s bare", "schema_id: it is ignored"},
		{subject.With(keys{"schema_str": event, "schema_id": "0"}), "registry s bare", "schema_str: it is ignored"},
		{renamed.With(keys{"schema_registry_url": "http://r"}), "registry {topic}-value register", ""},
		{renamed.With(keys{
			"schema.registry.url": "https://r", "schema.registry.subject": "s", "schema.registry.version": "2",
			"schema.registry.http.user": "bob", "schema.registry.http.password": " pw", "serializer.framing": "CP1",
			"schema.registry.bearer.token": "t",
		}), "registry s version=2 bare bob: pw", "schema.registry.bearer.token: it is ignored"},
	} {
		s, err := load(c.given)
		rig.Check(t, err)
		var facts []string
		add := func(holds bool, fact string) {
			if holds {
				facts = append(facts, fact)
			}
		}
		schemas := &s.Schemas
		add(schemas.Local != nil, "local")
		add(schemas.NeedsRegistry(), "registry")
		add(schemas.ID != 0, fmt.Sprint("id=", schemas.ID))
		add(true, schemas.Subject)
		add(schemas.Version > 0, fmt.Sprint("version=", schemas.Version))
		add(schemas.Register, "register")
		add(s.Format.Schema.BareRecord, "bare")
		add(schemas.Access.User.IsSet(), schemas.Access.User.Value+":"+schemas.Access.Password.Value)
		got, warnings := strings.Join(facts, " "), strings.Join(s.Warnings, "\n")
		if got != c.want || !strings.Contains(warnings, c.warning) || c.warning == "" && warnings != "" {
			t.Errorf("%v:\n got %s, and warnings %q\nwant %s, and %q", c.given, got, warnings, c.want, c.warning)
		}
	}
}
