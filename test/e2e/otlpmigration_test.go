package e2e

import (
	"fmt"
	"slices"
	"testing"

	"kafka_go/format/otlp"
	"kafka_go/test/rig"
	"kafka_go/test/telemetry"
)

func TestBuiltinOTLPSectionsNeedOnlyANewName(t *testing.T) {
	needFluentBit(t)
	t.Parallel()
	logs := telemetry.NewSource(7).Logs(3)
	for encoding, section := range map[otlp.Encoding]keys{
		otlp.Proto: {"format": "otlp_proto", "otlp_logs_partition_by_resource": "on", "message_key": "unused"},
		otlp.JSON:  {"format": "otlp_json", "message_key": "fixed", "message_key_field": "log", "topic_key": "log"},
	} {
		t.Run(section["format"], func(t *testing.T) {
			f, plugins := newFixture(t, 1, nil), []string{"kafka", "kafka_go"}
			var outputs []keys
			for _, plugin := range plugins {
				f.CreateTopic(t, f.topic+plugin, 7, nil)
				outputs = append(outputs,
					section.With(keys{"name": plugin, "brokers": f.Brokers(), "topics": f.topic + plugin}))
			}
			rig.StartFluentBit(t, rig.Setup{Outputs: outputs}).Ready().Send("otlp", telemetry.LogsChunk(logs))
			var places [2][]string
			for i, plugin := range plugins {
				rig.WaitFor(t, fmt.Sprint(logs.LogRecordCount(), " log records from ", plugin), func() (int, bool) {
					places[i] = nil
					for _, m := range f.Read(t, f.topic+plugin, 0) {
						records, err := telemetry.Decode(otlp.Logs, encoding, m.Value)
						rig.Check(t, err)
						place := fmt.Sprintf("key %s in partition %d", m.Key, m.Partition)
						places[i] = append(places[i], slices.Repeat([]string{place}, len(records))...)
					}
					return len(places[i]), len(places[i]) == logs.LogRecordCount()
				})
				slices.Sort(places[i])
			}
			equal(t, fmt.Sprint(places[1]), fmt.Sprint(places[0]))
		})
	}
}
