package registry_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"

	"kafka_go/internal/registry"
	"kafka_go/test/rig"
)

func TestWhichSchemaIsUsed(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name    string
		given   keys
		want    string
		written string // This subject is registered.
	}{
		{"the latest", nil, "Event 2", ""},
		{"a version", keys{"schema_registry_version": "1"}, "Event 1", ""},
		{"an id", keys{"schema_id": "1"}, "Event 1", ""},
		{"a local schema that is there", keys{"schema_str": eventV1}, "Event 1", ""},
		{"a local schema that is not", keys{"schema_str": rig.AvroRecord("New", "a:int")}, "New 5", "logs-value"},
		{"a local schema and an id", keys{"schema_str": eventV1, "schema_id": "77"}, "Event 77", ""},
		{"our own", keys{"schema_registry_subject": "a/b c"}, ownName + " 5", "a/b c"},
		{"the record's name", keys{"schema_registry_subject": "{record_name}"}, ownName + " 5", ownName},
		{"the topic and the record's name", keys{"schema_registry_subject": "{topic}-{record_name}",
			"schema_str": eventV1}, "Event 1", "logs-Event"},
		{"a message", keys{"format": "protobuf", "schema_registry_subject": "proto", "protobuf_message": "B"},
			"B 3", ""},

		{"no such version", keys{"schema_registry_version": "9"}, "Check schema_registry_subject and", ""},
		{"no such id", keys{"schema_id": "99"}, "Check schema_id", ""},
		{"registering is off", keys{"schema_registry_subject": "none", "schema_register": "off"},
			"set schema_register on", ""},
		{"a message that our own lacks", keys{"format": "protobuf", "schema_registry_subject": "none",
			"protobuf_message": "B"}, "Register a schema that has protobuf_message", ""},
		{"no message", keys{"format": "protobuf", "schema_registry_subject": "proto"}, "has several messages", ""},
		{"another language", keys{"schema_registry_subject": "proto"}, "schema 3 is PROTOBUF, not AVRO", ""},
		{"a schema that does not parse", keys{"format": "protobuf", "schema_registry_subject": "broken"},
			"cannot be used: schema 4:1:", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := rig.StartRegistry(t, nil)
			r.Add("logs-value", eventV1)
			r.Add("logs-value", eventV2)
			r.Add("proto", `syntax = "proto3"; message A {} message B {}`)
			r.Add("broken", `syntax = "proto3"; message {`)
			contains(t, find(t, configFor(t, r.URL, c.given)), c.want)
			equal(t, r.Writes.Load() > 0, c.written != "")
			equal(t, c.written == "" || r.SubjectExists(c.written), true)
		})
	}
}

func TestImportsAreRegisteredAsReferences(t *testing.T) {
	t.Parallel()
	r := rig.StartRegistry(t, nil)
	local := configFor(t, r.URL, keys{"format": "protobuf", "schema_file": protoTree(t)})
	equal(t, find(t, local), "acme.Event 3")
	registered, _ := r.GetSchema("logs-value", 1)
	equal(t, fmt.Sprint(registered.References), "[{pod.proto pod.proto 1} {acme/base.proto acme/base.proto 1}]")

	equal(t, find(t, local), "acme.Event 3")
	equal(t, find(t, configFor(t, r.URL, keys{"format": "protobuf"})), "acme.Event 3")
	equal(t, r.Writes.Load(), 3)
}

func TestAvroReferences(t *testing.T) {
	t.Parallel()
	r := rig.StartRegistry(t, nil)
	r.Add("id", rig.AvroRecord("Id", "n:int"))
	r.Add("pod", rig.AvroRecord("Pod", "id:Id"), sr.SchemaReference{Name: "Id", Subject: "id", Version: 1})
	r.Add("logs-value", rig.AvroRecord("Event", "pod:Pod"), sr.SchemaReference{Name: "Pod", Subject: "pod", Version: 1})
	equal(t, find(t, configFor(t, r.URL, nil)), "Event 3")

	r.Answer("/subjects/id/", rig.Refusal(40401, "Subject not found"))
	contains(t, find(t, configFor(t, r.URL, nil)), `its reference to subject "id"`)
	equal(t, r.Writes.Load(), 0)
}

func TestEndlessReferencesAreRefused(t *testing.T) {
	t.Parallel()
	r := rig.StartRegistry(t, nil)
	r.Answer("/", func(w http.ResponseWriter, request *http.Request) {
		rig.Reply(http.StatusOK, fmt.Sprintf(`{"id":1,"schema":"{}","references":[{"name":"n%d","subject":"s",`+
			`"version":1}]}`, r.Requests.Load()))(w, request)
	})
	contains(t, find(t, configFor(t, r.URL, nil)), "more than 256 references")
}

func TestDecoder(t *testing.T) {
	t.Parallel()
	r := rig.StartRegistry(t, nil)
	r.Add("logs-value", eventV1)
	r.Add("logs-value", rig.AvroRecord("Event", "s:string"))
	r.Add("proto", `syntax = "proto3"; message A {} message B { int32 b = 1; }`)
	for _, c := range []struct {
		url   string
		given keys
		value string
		want  string
	}{
		{r.URL, nil, "\x00\x00\x00\x00\x01\x06", `{"n":3}`},
		{r.URL, keys{"schema_str": eventV1}, "\x00\x00\x00\x00\x02\x02x", `{"s":"x"}`},
		{r.URL, keys{"format": "protobuf"}, "\x00\x00\x00\x00\x03\x02\x02\x08\x07", `{"b":7}`},
		{"", keys{"schema_str": eventV1}, "\x06", `{"n":3}`},
		{"", keys{"schema_str": eventV1, "schema_id": "9"}, "\x00\x00\x00\x00\x09\x06", `{"n":3}`},
		{"", keys{"schema_str": eventV1, "schema_id": "9"}, "\x00\x00\x00\x00\x08\x06", "that is not schema_id"},
		{r.URL, nil, "\x00\x00\x00\x00\x63\x06", "its schema has the id 99: the schema registry at"},
		{r.URL, nil, `{"n":3}`, "does not start with a schema's id"},
	} {
		decoder, before := registry.NewDecoder(configFor(t, c.url, c.given)), r.Requests.Load()
		for range 3 {
			got, err := decoder.JSON(t.Context(), []byte(c.value))
			contains(t, fmt.Sprint(string(got), err), c.want)
		}
		if requests := r.Requests.Load() - before; requests > 1 {
			t.Errorf("%s: got %d requests for one id, want at most 1", c.want, requests)
		}
	}
}

func TestCheck(t *testing.T) {
	t.Parallel()
	down := "http://" + rig.FreeAddress(t)
	other := rig.AvroRecord("Other", "a:int")
	for _, c := range []struct {
		name  string
		given keys
		want  string // Each step's status, and then text from the last.
	}{
		{"the latest", nil, "ok ok: written with Event (id 1, version 1)"},
		{"our own", keys{"topic": "new"}, "ok ok: it does not exist yet, and will be registered with " + ownName},
		{"compatible", keys{"schema_str": eventV2}, "ok ok: Event is compatible with the latest version"},
		{"incompatible", keys{"topic": "strict", "schema_str": other}, `ok fail: versions ("a has no default")`},
		{"not registered", keys{"schema_str": eventV2, "schema_register": "off"}, "ok fail: set schema_register on"},
		{"denied", keys{"topic": "secret"}, "ok fail: denies access"},
		{"imports", keys{"format": "protobuf", "schema_file": protoTree(t)}, "ok warn: until its imports are"},
		{"no dead letters", keys{"dead_letter_topic": ""}, "ok fail: Set dead_letter_topic or buffer_dir"},
		{"none in a built-in section", keys{"dead_letter_topic": "", "topic": "", "topics": "logs"},
			"ok ok warn: would then be lost"},
		{"the id of the local schema", keys{"schema_id": "1", "schema_str": " " + eventV1}, "ok ok: it is the local"},
		{"the id of another version", keys{"schema_id": "1", "schema_str": eventV2}, "ok warn: its text differs"},
		{"the id of another schema", keys{"schema_id": "1", "schema_str": other}, "ok fail: it is Event, and the"},
		{"one URL is down", keys{"schema_registry_url": down + ",URL"}, "warn ok ok: written with Event"},
		{"it is down", keys{"schema_registry_url": down}, "fail: refused the connection"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := rig.StartRegistry(t, nil)
			r.Add("logs-value", eventV1)
			r.Add("strict-value", eventV1)
			r.Answer("/compatibility/subjects/strict",
				rig.Reply(http.StatusOK, `{"is_compatible":false,"messages":["a has no default"]}`))
			r.Answer("secret", rig.Refusal(40301, "no"))
			given := keys{"schema_registry_url": r.URL}
			for key, value := range c.given {
				given[key] = strings.Replace(value, ",URL", ","+r.URL, 1)
			}
			cfg := configFor(t, "", given)
			steps := registry.Check(t.Context(), cfg, cfg.FixedTopics)
			var statuses []string
			for _, step := range steps {
				statuses = append(statuses, string(step.Status))
			}
			wantStatuses, wantDetail, _ := strings.Cut(c.want, ": ")
			equal(t, strings.Join(statuses, " "), wantStatuses)
			contains(t, steps[len(steps)-1].Detail, wantDetail)
			equal(t, r.Writes.Load(), 0)
		})
	}
}
