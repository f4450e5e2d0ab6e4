package main

import (
	"testing"

	"kafka_go/test/rig"
)

func TestPreviewWithSchemas(t *testing.T) {
	r, down := rig.StartRegistry(t, nil), "http://"+rig.FreeAddress(t)
	event := rig.AvroRecord("Event", "n:int")
	r.Add("theirs-value", event)
	const input = `{"n":"3","colour":"red"}` + "\n" + `{"n":"x"}`
	const own = `"colour":"red"`
	const unplaced = `line 1: the schema has no place for the field "colour"`
	for _, c := range []struct {
		given      rig.Keys
		out, notes string
		code       int
	}{
		{rig.Keys{}, own, "", 0},
		{rig.Keys{"format": "protobuf", "schema_registry_url": r.URL}, own, "", 0},
		{rig.Keys{"schema_registry_url": down}, own, "warning: our own log schema is shown", 0},
		{rig.Keys{"schema_registry_url": down, "schema_str": event}, `value     {"n":3}`, unplaced, 0},
		{rig.Keys{"schema_registry_url": r.URL, "topic": "theirs"}, `value     {"n":3}`, unplaced, 0},
		{rig.Keys{"schema_registry_url": r.URL, "schema_id": "1"}, `value     {"n":3}`, "Set dead_letter_topic or", 0},
		{rig.Keys{"schema_str": event}, `value     {"n":3}`, "line 2: it would be a dead letter: ", 0},
		{rig.Keys{"schema_registry_url": down, "schema_id": "1"}, "", "schema_id 1: the schema registry at", 1},
		{rig.Keys{"schema_registry_url": r.URL, "schema_register": "off"}, "", "does not have it", 1},
	} {
		flags := rig.Keys{"topic": "logs", "format": "avro"}.With(c.given).Flags()
		out, notes, code := invoke(t, input, append([]string{"preview"}, flags...)...)
		wantExit(t, code, c.code, notes)
		wantText(t, out, c.out)
		wantText(t, notes, c.notes)
	}
	if got := r.Writes.Load(); got != 0 {
		t.Errorf("got %d requests to register a schema, want none", got)
	}
}
