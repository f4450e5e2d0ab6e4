package e2e

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"kafka_go/test/rig"
)

// The chunk that waits for a schema must neither be discarded nor keep the reload that mends the URL from happening.
func TestReloadCorrectsTheRegistrysURL(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(rig.T, rig.Setup) *rig.Host{
		"test host":  func(t rig.T, s rig.Setup) *rig.Host { return rig.StartTestHostAs(t, rig.LatestVersion, s) },
		"fluent-bit": rig.StartFluentBit,
	} {
		t.Run(name, func(t *testing.T) {
			if name == "fluent-bit" {
				needFluentBit(t)
			}
			f, r := newFixture(t, 1, nil), rig.StartRegistry(t, nil)
			output := f.output(keys{
				"format": "avro", "schema_registry_url": "http://" + rig.FreeAddress(t), "buffer_policy": "drop",
			})
			host := start(t, rig.Setup{
				Outputs: []keys{output}, Forward: keys{"storage.type": "filesystem"},
				Service: keys{"hot_reload.ensure_thread_safety": "on"},
			}).Ready()
			host.Send("app", rig.Numbered(0, 10))
			rig.WaitFor(t, "more tries than Retry_Limit allows", func() (int, bool) {
				tries := metric(host.Metrics(), "errors_total")
				return tries, tries >= 3
			})
			contains(t, host.Log(), "refused the connection. Check that it is running")
			host.Reload(output.With(keys{"schema_registry_url": r.URL}))
			f.AwaitCount(t, f.topic, 10)
			stop(t, host)
			equal(t, f.Count(t, f.topic), 10)
		})
	}
}

func TestBuiltinAvroSectionsNeedOnlyANewName(t *testing.T) {
	needFluentBit(t)
	help, _ := exec.Command(rig.FluentBit(), "-o", "kafka", "--help").CombinedOutput()
	if !strings.Contains(string(help), "schema_registry_url") {
		t.Skip("needs a Fluent Bit that was built with Avro")
	}
	t.Parallel()
	event := rig.AvroRecord("Event", "log:string", "host:string", "timestamp:long")
	r := rig.StartRegistry(t, nil)
	r.Add("events", event)
	r.Add("events", rig.AvroRecord("Event", "host:string", "timestamp:long", "log:string"))
	for name, section := range map[string]keys{
		"local":   {"schema_str": event, "schema_id": "38"},
		"id":      {"schema_registry_url": r.URL, "schema_id": "1"},
		"subject": {"schema_registry_url": r.URL, "schema_registry_subject": "events", "schema_id": "1"},
		"dotted": {
			"schema.registry.url": r.URL, "schema.registry.subject": "events", "schema.registry.version": "1",
			"schema.registry.http.user": "bob", "schema.registry.http.password": "pw", "serializer.framing": "cp1",
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, 1, nil)
			f.CreateTopic(t, f.topic+"-theirs", 1, nil)
			section = section.With(keys{"brokers": f.Brokers(), "format": "avro"})
			host := rig.StartFluentBit(t, rig.Setup{Outputs: []keys{
				section.With(keys{"name": "kafka", "topics": f.topic + "-theirs"}),
				section.With(keys{"topics": f.topic}),
			}}).Ready()
			host.Send("app", rig.Chunk(`{"log":"disk é full","host":"web-1","timestamp":-7}`))
			value := func(topic string) string { return fmt.Sprintf("%q", f.Read(t, topic, 1)[0].Value) }
			equal(t, value(f.topic), value(f.topic+"-theirs"))
			equal(t, r.Writes.Load(), 0)
		})
	}
}

func TestSchemasPageHasValidOutputs(t *testing.T) {
	t.Parallel()
	dir, r := t.TempDir(), rig.StartRegistry(t, nil)
	rig.WriteFile(t, dir, "order.proto", `syntax = "proto3"; package shop; message Order { string message = 1; }`)
	here := strings.NewReplacer("/etc/fluent-bit/schemas", dir)
	parts := strings.Split(projectFile(t, "docs/schemas.md"), "```\n")
	equal(t, len(parts), 5)
	for i := 1; i < len(parts); i += 2 {
		path := rig.WriteFile(t, dir, "fluent-bit.conf", here.Replace(parts[i]))
		out, code := cli(t, "hello", "preview", "-c", path, "-p", "schema_registry_url="+r.URL)
		if code != 0 || strings.Contains(out, "warning") || !strings.Contains(out, `"message":"hello"`) {
			t.Errorf("preview exited with %d, want 0, the message and no warning:\n%s", code, out)
		}
	}
}
