package registry_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"kafka_go/format"
	"kafka_go/internal/logs"
	"kafka_go/internal/registry"
	"kafka_go/internal/settings"
	"kafka_go/test/rig"
)

type keys = rig.Keys

const ownName = "fluentbit.kafka.v1.LogRecord"

var (
	eventV1 = rig.AvroRecord("Event", "n:int")
	eventV2 = rig.AvroRecord("Event", "n:long")
)

func configFor(t *testing.T, url string, given keys) *registry.Config {
	t.Helper()
	given = keys{
		"brokers": rig.FreeAddress(t), "topic": "logs", "format": "avro", "schema_registry_url": url,
		"dead_letter_topic": "dead", "backoff_init": "2ms", "backoff_max": "10ms",
		"flush_timeout": "1m", "dial_timeout": "1m",
	}.With(given)
	s, err := settings.Load(settings.Section{Get: func(key string) string { return given[key] }})
	rig.Check(t, err)
	return &s.Schemas
}

// find looks up the topic logs as a command would, and describes the outcome.
func find(t *testing.T, cfg *registry.Config) string {
	found, err := registry.NewDirect(t.Context(), cfg, true).Find("logs")
	if err != nil {
		return err.Error()
	}
	return describe(found)
}

func describe(found format.TopicSchema) string { return fmt.Sprint(found.Schema.Name, " ", found.ID) }

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("\n got %+v\nwant %+v", got, want)
	}
}

func contains(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("got %q, want %q in it", got, want)
	}
}

// following is Subjects with its log.
type following struct {
	*registry.Subjects
	t   *testing.T
	mu  sync.Mutex
	log strings.Builder
}

func follow(t *testing.T, cfg *registry.Config) *following {
	f := &following{t: t}
	f.Subjects = registry.NewSubjects(cfg, logs.New(logs.Debug, func(_ logs.Level, line string) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.log.WriteString(line + "\n")
	}))
	f.Start(registry.Topics{VouchesFor: func(string) bool { return true }})
	t.Cleanup(f.Close)
	return f
}

// now describes a topic's schema once its first look-up is over.
func (f *following) now(topic string) string {
	f.Await(topic)
	if found, known := f.SchemaFor(topic); known {
		return describe(found)
	}
	return "none"
}

func (f *following) await(topic, want string) {
	f.t.Helper()
	rig.WaitFor(f.t, "the schema "+want, func() (string, bool) {
		got := f.now(topic)
		return got, got == want
	})
}

func (f *following) awaitLog(text string) {
	f.t.Helper()
	rig.WaitFor(f.t, fmt.Sprintf("%q in the log", text), func() (string, bool) {
		f.mu.Lock()
		defer f.mu.Unlock()
		return f.log.String(), strings.Contains(f.log.String(), text)
	})
}

// protoTree writes a schema that imports a file which imports another, and returns its path.
func protoTree(t *testing.T) string {
	dir := t.TempDir()
	rig.WriteFile(t, dir, "acme/base.proto", `syntax = "proto3"; package acme; message Id { int32 n = 1; }`)
	rig.WriteFile(t, dir, "acme/logs/pod.proto",
		`syntax = "proto3"; package acme; import "acme/base.proto"; message Pod { Id id = 1; }`)
	return rig.WriteFile(t, dir, "acme/logs/event.proto", `syntax = "proto3"; package acme;
		import "pod.proto"; import "acme/base.proto"; import "google/protobuf/timestamp.proto";
		message Event { Pod pod = 1; Id id = 2; google.protobuf.Timestamp timestamp = 3; }`)
}
