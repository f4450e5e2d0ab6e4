package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tinylib/msgp/msgp"

	"kafka_go/internal/events"
	"kafka_go/test/rig"
)

// builtinSections are written as for the built-in output. @ stands for a prefix of the topics' names.
var builtinSections = map[string]keys{
	"minimal": {"topics": "@a"},
	"helm": {
		"topics": "@a", "timestamp_key": "@timestamp", "retry_limit": "false", "rdkafka.log.connection.close": "false",
		"rdkafka.queue.buffering.max.kbytes": "10240", "rdkafka.request.required.acks": "1",
	},
	"topic key":     {"topics": "@a,@b", "topic_key": "route", "message_key_field": "pod"},
	"dynamic topic": {"topics": "@a", "topic_key": "route", "dynamic_topic": "true", "message_key": "fixed {key}"},
	"key fallback": {
		"topics": "@a,@b", "message_key_field": "sometimes", "message_key": "none", "timestamp_key": "time",
		"timestamp_format": "iso8601", "rdkafka.compression.codec": "snappy", "queue_full_retries": "0",
	},
	"java partitions": {
		"topics": "@a", "message_key_field": "pod", "rdkafka.partitioner": "murmur2_random",
		"timestamp_format": "iso8601_ns", "rdkafka.enable.idempotence": "true", "rdkafka.linger.ms": "20",
		"rdkafka.compression.type": "gzip", "rdkafka.compression.level": "5",
	},
	"fnv1a": {
		"topics": "@a", "message_key_field": "pod", "rdkafka.partitioner": "fnv1a_random", "client_id": "edge",
		"timestamp_format": "epoch", "rdkafka.message.timeout.ms": "60000", "rdkafka.message.max.bytes": "2000000",
		"rdkafka.batch.num.messages": "50",
	},
	"raw":     {"topics": "@a", "format": "raw", "raw_log_key": "log", "message_key_field": "pod"},
	"msgpack": {"topics": "@a", "format": "msgpack", "timestamp_key": "ts"},
	"gelf": {
		"topics": "@a", "format": "gelf", "gelf_short_message_key": "log", "gelf_host_key": "pod",
		"gelf_full_message_key": "sometimes",
	},
}

const migrationRecords = 200

func migrationChunk(prefix string) (chunk []byte) {
	for n := range migrationRecords {
		optional := []string{``, `"sometimes":"s` + fmt.Sprint(n) + `",`, `"sometimes":7,`}[n%3]
		record := fmt.Sprintf(`{"log":"line %d \"é\" \\ \t","pod":"web-%d","route":"%s%c",%s"level":"%s",`+
			`"ok":true,"took":%d.25,"none":null,`+
			`"kubernetes":{"labels":{"app.kubernetes.io/name":"web"},"ports":[80,"http",{"a":1}]}}`,
			n, n%40, prefix, 'a'+n%3, optional, []string{"info", "3", "warning"}[n%3], n)
		chunk, _ = events.AppendJSON(chunk, rig.EventTime.Add(time.Duration(n)*123_456_789), []byte(record))
	}
	return chunk
}

// canonical gives equal text for values that parse alike.
func canonical(t *testing.T, value []byte, format, prefix string) string {
	if format == "raw" {
		return string(value)
	}
	if format == "msgpack" {
		var text bytes.Buffer
		_, err := msgp.UnmarshalAsJSON(&text, value)
		rig.Check(t, err)
		value = text.Bytes()
	}
	var parsed map[string]any
	rig.Check(t, json.Unmarshal(value, &parsed))
	text, err := json.Marshal(parsed)
	rig.Check(t, err)
	return strings.ReplaceAll(string(text), prefix, "@")
}

func TestBuiltinSectionsNeedOnlyANewName(t *testing.T) {
	needFluentBit(t)
	t.Parallel()
	for name, section := range builtinSections {
		t.Run(name, func(t *testing.T) {
			f, suffixes := newFixture(t, 1, nil), []string{"a", "b", "c"}
			var outputs []keys
			for _, plugin := range []string{"kafka", "kafka_go"} {
				for _, suffix := range suffixes {
					f.CreateTopic(t, f.topic+"-"+plugin+"-"+suffix, 7, nil)
				}
				topics := strings.ReplaceAll(section["topics"], "@", f.topic+"-"+plugin+"-")
				outputs = append(outputs, section.With(keys{
					"name": plugin, "match": plugin, "brokers": f.Brokers(), "topics": topics,
				}))
			}
			host := rig.StartFluentBit(t, rig.Setup{Outputs: outputs}).Ready()
			var results [2][]string
			for i, plugin := range []string{"kafka", "kafka_go"} {
				prefix := f.topic + "-" + plugin + "-"
				host.Send(plugin, migrationChunk(prefix))
				rig.WaitFor(t, fmt.Sprint(migrationRecords, " records from ", plugin), func() (int, bool) {
					count := f.Count(t, prefix+"a") + f.Count(t, prefix+"b") + f.Count(t, prefix+"c")
					return count, count >= migrationRecords
				})
				for _, suffix := range suffixes {
					for _, record := range f.Read(t, prefix+suffix, 0) {
						if record.Key == nil {
							record.Partition = -1 // Each plugin spreads records without a key in its own way.
						}
						value := canonical(t, record.Value, section["format"], prefix)
						line := fmt.Sprintf("%s %d %q %s", suffix, record.Partition, record.Key, value)
						results[i] = append(results[i], line)
					}
				}
				slices.Sort(results[i])
			}
			equal(t, len(results[0]), migrationRecords)
			equal(t, len(results[1]), migrationRecords)
			for i := range results[0] {
				equal(t, results[1][i], results[0][i])
			}
		})
	}
}
