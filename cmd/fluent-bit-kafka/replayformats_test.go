package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafka_go/test/rig"
)

// No consumer can read a part of such a value, and replay would send that part to the record's own topic.
func TestADeadLetterWithASchemaIsNeverTruncated(t *testing.T) {
	line := strings.Repeat("x", 3000)
	for name, given := range map[string]keys{
		"avro":           {"format": "avro", "schema_str": rig.AvroRecord("Line", "log:string")},
		"protobuf":       {"format": "protobuf", "schema_str": `syntax = "proto3"; message Line { string log = 1; }`},
		"our own schema": {"format": "avro"},
		"otlp_proto":     {"format": "otlp_proto"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, toDead.With(given).With(keys{"on_oversize": "truncate", "max_attempts": "1"}), "logs")
			f.CreateTopic(t, "dead", 1, keys{"max.message.bytes": "2000"})
			outage := f.failProduce("logs")
			output, stop := f.start()
			f.flush(output, rig.Chunk(fmt.Sprintf(`{"log":%q}`, line)), 0)
			stop()
			outage.Remove()
			f.with(keys{"max_attempts": ""}).run("replay", 0, "sent 1,")
			wantText(t, string(f.read("--topic", "logs")[0].Value), `"`+line+`"`)
		})
	}
}

// failProduce has a topic take no records until the fault is removed.
func (f *fixture) failProduce(topic string) *kfake.FaultHandle {
	return f.Fake.Fault(kfake.Fault{
		Keys: []kmsg.Key{kmsg.Produce}, Topic: topic, Err: kerr.NotEnoughReplicas, Count: -1,
	})
}
