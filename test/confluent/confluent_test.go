// Package confluent has Confluent's own deserializers read what the plugin sent through Apache Kafka and Apicurio
// Registry. The host is the real Fluent Bit if there is one. Run it with make test-confluent.
package confluent

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"

	"kafka_go/test/rig"
)

type keys = rig.Keys

const record = `{"level":"WARN","log":"disk é full","took":"42","pod":{"name":"web-1","ports":[80,443]},"zone":"b"}`

// language has a format's schemas, and what Confluent's deserializer should make of the record under each.
type language struct {
	format     string
	kind       sr.SchemaType
	message    string
	podName    string // The event refers to the pod's schema by this name.
	pod        string
	localEvent func(fields string) string
	event      func(fields string) string
	// zone is the field that the second version adds, and breaking is one that no later version may have.
	zone, breaking string

	wantOwn, wantFirst, wantSecond string
}

const avroPod = `{"type":"record","name":"Pod","namespace":"acme","fields":[{"name":"name","type":"string"},` +
	`{"name":"ports","type":{"type":"array","items":"int"}}]}`

func avroEvent(pod string) func(string) string {
	return func(fields string) string {
		return `{"type":"record","name":"Event","namespace":"acme","fields":[` +
			`{"name":"timestamp","type":{"type":"long","logicalType":"timestamp-millis"}},` +
			`{"name":"message","type":["null","string"]},{"name":"took","type":"double"},` +
			`{"name":"pod","type":` + pod + `}` + fields + `]}`
	}
}

func protobufEvent(fields string) string {
	return `syntax = "proto3"; package acme; import "acme/pod.proto"; import "google/protobuf/timestamp.proto";
		message Other { string unused = 1; }
		message Logs { message Event {
			google.protobuf.Timestamp timestamp = 1; string message = 2; double took = 3;
			acme.Pod pod = 4; ` + fields + `
		} }`
}

const (
	wantExtra = `{"extra":{"level":"WARN","pod":"{\"name\":\"web-1\",\"ports\":[80,443]}","took":"42","zone":"b"},` +
		`"host":"node1","message":"disk é full",`
	wantEvent    = `{"message":"disk é full","pod":{"name":"web-1","ports":[80,443]},`
	avroTime     = `"timestamp":"2026-06-09 17:33:22.592000+00:00"`
	protobufTime = `"timestamp":"2026-06-09T17:33:22.592Z"`
)

var languages = []language{{
	format: "avro", kind: sr.TypeAvro, podName: "acme.Pod", pod: avroPod,
	localEvent: avroEvent(avroPod), event: avroEvent(`"acme.Pod"`),
	zone:       `,{"name":"zone","type":"string","default":""}`,
	breaking:   `,{"name":"required","type":"int"}`,
	wantOwn:    wantExtra + `"severityString":"warn","source":"app",` + avroTime + `}`,
	wantFirst:  wantEvent + avroTime + `,"took":42.0}`,
	wantSecond: wantEvent + avroTime + `,"took":42.0,"zone":"b"}`,
}, {
	format: "protobuf", kind: sr.TypeProtobuf, message: "acme.Logs.Event", podName: "acme/pod.proto",
	pod:        `syntax = "proto3"; package acme; message Pod { string name = 1; repeated int32 ports = 2; }`,
	localEvent: protobufEvent, event: protobufEvent, zone: `string zone = 5;`,
	wantOwn:    wantExtra + `"severity_string":"warn","source":"app",` + protobufTime + `}`,
	wantFirst:  wantEvent + protobufTime + `,"took":42.0}`,
	wantSecond: wantEvent + protobufTime + `,"took":42.0,"zone":"b"}`,
}}

// servers are what both formats share.
type servers struct {
	*rig.Cluster
	url      string
	registry *sr.Client
}

func TestConfluentReadsBothFormatsAcrossASchemaChange(t *testing.T) {
	if rig.ApacheLibs() == "" || os.Getenv("APICURIO_JAR") == "" || os.Getenv("CONFLUENT_PYTHON") == "" {
		t.Skip("needs Apache Kafka, Apicurio and Confluent's Python client; run make test-confluent")
	}
	rig.AllowLongWaits()
	s := servers{url: rig.StartApicurio(t, os.Getenv("APICURIO_JAR"))}
	s.Cluster = rig.StartApache(t, rig.Apache{Nodes: 1})
	var err error
	s.registry, err = sr.NewClient(sr.URLs(s.url), sr.HTTPClient(rig.PatientHTTPClient()))
	rig.Check(t, err)
	for _, l := range languages {
		t.Run(l.format, func(t *testing.T) { s.run(t, &l) })
	}
}

// run has three outputs: one with our own schema, one with the subject's latest, and one with a local file.
func (s servers) run(t *testing.T, l *language) {
	own, latest, local, dir := l.format+"-own", l.format+"-latest", l.format+"-local", t.TempDir()
	var outputs []keys
	for _, topic := range []string{own, latest, local} {
		s.CreateTopic(t, topic, 1, nil)
		outputs = append(outputs, keys{
			"brokers": s.Brokers(), "topic": topic, "format": l.format, "schema_registry_url": s.url,
			"meta_host": "node1", "workers": "1", "dial_timeout": "2m",
		})
	}
	theirs := keys{"protobuf_message": l.message, "dead_letter_topic": "dead"}
	rig.WriteFile(t, dir, l.podName, l.pod)
	outputs[1] = outputs[1].With(theirs).With(keys{"schema_registry_refresh": "200ms"})
	outputs[2] = outputs[2].With(theirs).With(keys{"schema_file": rig.WriteFile(t, dir, "event", l.localEvent(""))})
	s.register(t, l.format+"-pod", sr.Schema{Type: l.kind, Schema: l.pod})
	pod := []sr.SchemaReference{{Name: l.podName, Subject: l.format + "-pod", Version: 1}}
	s.register(t, latest+"-value", sr.Schema{Type: l.kind, Schema: l.event(""), References: pod})

	host := startHost(t, outputs)
	send := func(total int) {
		host.Send("app", rig.Chunk(record))
		for _, topic := range []string{own, latest, local} {
			s.AwaitCount(t, topic, total)
		}
	}
	send(1)
	id := s.register(t, latest+"-value", sr.Schema{Type: l.kind, Schema: l.event(l.zone), References: pod})
	host.Await(fmt.Sprintf("(id %d, version 2)", id), 1)
	send(2)
	rig.WriteFile(t, dir, "event", l.localEvent(l.zone))
	host.Reload()
	send(3)
	if code := host.Stop(); code != 0 {
		t.Errorf("the host exited with %d, want 0:\n%s", code, host.Tail())
	}

	s.wantRead(t, map[string][]string{
		own:    {l.wantOwn, l.wantOwn, l.wantOwn},
		latest: {l.wantFirst, l.wantSecond, l.wantSecond},
		local:  {l.wantFirst, l.wantFirst, l.wantSecond},
	})
	if l.breaking != "" {
		rig.WriteFile(t, dir, "event", l.localEvent(l.zone+l.breaking))
		s.wantIncompatible(t, outputs[2])
	}
}

func startHost(t *testing.T, outputs []keys) *rig.Host {
	if rig.FluentBit() == "" {
		t.Log("there is no Fluent Bit, so the test host stands in")
		return rig.StartTestHost(t, outputs...).Ready()
	}
	return rig.StartFluentBit(t, rig.Setup{Outputs: outputs}).Ready()
}

func (s servers) register(t *testing.T, subject string, schema sr.Schema) (id int) {
	id, err := s.registry.RegisterSchema(t.Context(), subject, schema, -1, -1)
	rig.Check(t, err)
	return id
}

func (s servers) wantRead(t *testing.T, want map[string][]string) {
	args := []string{filepath.Join(rig.Root(), "test/confluent/read.py"), s.Brokers(), s.url}
	for topic, values := range want {
		args = append(args, fmt.Sprint(topic, "=", s.Count(t, topic)))
		versions, err := s.registry.SubjectVersions(t.Context(), topic+"-value")
		if changed := values[0] != values[len(values)-1]; err != nil || len(versions) > 1 != changed {
			t.Errorf("%s has the versions %v (%v); want a second only where the schema changed", topic, versions, err)
		}
	}
	var complaints strings.Builder
	reader := exec.Command(os.Getenv("CONFLUENT_PYTHON"), args...)
	reader.Stderr, reader.Env = &complaints, append(os.Environ(), "PYTHONUTF8=1")
	out, err := reader.Output()
	if err != nil {
		t.Fatalf("read.py: %v\n%s%s", err, out, &complaints)
	}
	got := map[string]string{}
	for line := range strings.Lines(string(out)) {
		topic, value, _ := strings.Cut(line, " ")
		got[topic] += value
	}
	for topic, values := range want {
		if all := strings.Join(values, "\n") + "\n"; got[topic] != all {
			t.Errorf("%s:\ngot\n%swant\n%s", topic, got[topic], all)
		}
	}
}

// wantIncompatible has check put a schema to a registry that really tests it.
func (s servers) wantIncompatible(t *testing.T, output keys) {
	backward := sr.SetCompatibility{Level: sr.CompatBackward}
	rig.Check(t, s.registry.SetCompatibility(t.Context(), backward, output["topic"]+"-value")[0].Err)
	out, _ := exec.Command(rig.Build(t, rig.CLI), append([]string{"check"}, output.Flags()...)...).Output()
	if want := "the schema is not compatible"; !strings.Contains(string(out), want) {
		t.Errorf("got %s, want %q in it", out, want)
	}
}
