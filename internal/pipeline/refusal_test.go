package pipeline_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"kafka_go/buffer"
	"kafka_go/internal/pipeline"
	"kafka_go/internal/stats"
	"kafka_go/test/rig"
)

// around puts a record among a hundred numbered ones.
func around(record string) []byte {
	return append(append(rig.Numbered(0, 37), rig.Chunk(record)...), rig.Numbered(37, 100)...)
}

func deadLetterFile(t *testing.T, dir string) string {
	text, err := os.ReadFile(filepath.Join(dir, buffer.DeadLetterFile))
	rig.Check(t, err)
	return string(text)
}

func TestBadRecordCostsNoNeighbour(t *testing.T) {
	for reason, record := range map[stats.Reason]string{
		stats.Invalid:         `{"log":"poison"}`,
		stats.NoSuchPartition: `{"p":9}`,
		stats.TooDeep:         `{"a":` + strings.Repeat("[", 200) + strings.Repeat("]", 200) + `}`,
		stats.Oversize:        `{"k":"` + strings.Repeat("k", 2000) + `"}`,
	} {
		common := keys{"partition_id_field": "p", "key_field": "k", "max_message_bytes": "2000"}
		run := func(name string, given keys, verdict pipeline.Verdict, then func(*testing.T, *rig.Cluster, *output)) {
			t.Run(string(reason)+" "+name, func(t *testing.T) {
				cluster := clusterWith(t, 1, 1, "logs", "dead")
				refuseContent(cluster, "logs", "poison")
				o := start(t, cluster, common.With(given))
				equal(t, o.persist(around(record)), verdict)
				o.awaitPending(0)
				equal(t, cluster.Audit(t, "logs", 100), rig.Audit{})
				then(t, cluster, o)
			})
		}
		run("with nowhere to go", nil, pipeline.Failed, func(t *testing.T, _ *rig.Cluster, o *output) {
			equal(t, o.count(stats.Dropped, "logs", reason) == 1 && o.logged("is lost ("+string(reason)), true)
		})
		dir := t.TempDir()
		if reason == stats.Oversize { // the dead-letter topic can take it no better
			run("past the topic to the file", keys{"buffer_dir": dir, "dead_letter_topic": "dead"}, pipeline.Safe, func(t *testing.T, _ *rig.Cluster, _ *output) {
				equal(t, strings.HasPrefix(deadLetterFile(t, dir), `{"topic":"logs","reason":"oversize"`), true)
			})
			continue
		}
		run("to the file", keys{"buffer_dir": dir}, pipeline.Safe, func(t *testing.T, _ *rig.Cluster, o *output) {
			equal(t, strings.HasPrefix(deadLetterFile(t, dir), `{"topic":"logs","reason":"`+string(reason)), true)
			equal(t, o.count(stats.DeadLettered, "logs", reason), 1)
		})
		run("to the topic", keys{"dead_letter_topic": "dead"}, pipeline.Safe, func(t *testing.T, cluster *rig.Cluster, _ *output) {
			equal(t, cluster.Count(t, "dead"), 1)
			letter := cluster.Read(t, "dead", 1)[0]
			equal(t, rig.Header(letter, "dead_letter.reason")+" "+rig.Header(letter, "dead_letter.topic"), string(reason)+" logs")
		})
	}
}

func TestTopicThatRefusesEverythingIsStalled(t *testing.T) {
	inBothModes(t, func(t *testing.T, mode keys) {
		cluster := clusterWith(t, 1, 2, "logs", "dead")
		o := start(t, cluster, mode.With(keys{"dead_letter_topic": "dead"}))
		o.persist(rig.Numbered(0, 10))
		o.awaitPending(0)
		fault := refuse(cluster, kerr.InvalidRecord, -1)
		o.flush(rig.Numbered(10, 30))
		o.awaitLog("every recent record was refused as invalid")
		equal(t, o.Status().Buffer.Records == 20 && cluster.Count(t, "dead") == 0, true)
		fault.Remove()
		o.awaitPending(0)
		equal(t, cluster.Audit(t, "logs", 30).InAnyOrder(), rig.Audit{})
	})
}

func TestMaxAttempts(t *testing.T) {
	for name, fail := range map[string]func(*rig.Cluster){
		"outage":    func(c *rig.Cluster) { c.Each((*rig.Proxy).Down) },
		"denied":    func(c *rig.Cluster) { refuse(c, kerr.TopicAuthorizationFailed, -1) },
		"partition": func(c *rig.Cluster) { refuse(c, kerr.NotEnoughReplicas, -1) },
	} {
		for _, warm := range []int{0, 10} {
			t.Run(fmt.Sprint(name, " after ", warm), func(t *testing.T) {
				cluster, dir := clusterWith(t, 1, 2, "logs"), t.TempDir()
				o := start(t, cluster, keys{"buffer_dir": dir, "max_attempts": "3", "key_field": "k", "batch_size": "10"})
				o.flush(rig.Numbered(0, warm))
				o.awaitPending(0)
				fail(cluster)
				o.flush(rig.Numbered(100, 200))
				o.flush(rig.Numbered(200, 300))
				o.awaitPending(0)
				equal(t, strings.Count(deadLetterFile(t, dir), `"reason":"max_attempts"`), 200)
				equal(t, o.Status().Total(stats.Errors) >= 3, true)
			})
		}
	}
}

func TestOversizeAgainstALearntLimit(t *testing.T) {
	large := `{"log":"` + strings.Repeat(`0123456789\"é`, 20_000) + `"}`
	nearly := `{"n":100,"log":"` + strings.Repeat("x", 60_000) + `"}`
	for _, policy := range []string{"split", "truncate", "drop"} {
		t.Run(policy, func(t *testing.T) {
			cluster := clusterWith(t, 1, 1)
			cluster.CreateTopic(t, "logs", 3, keys{"max.message.bytes": "65536"})
			o := start(t, cluster, keys{"on_oversize": policy, "format": "json", "timestamp_key": "off"})
			equal(t, o.persist(append(around(large), rig.Chunk(nearly)...)), pipeline.Safe)

			var joined strings.Builder
			var partition int32
			others := 0
			for _, record := range cluster.Read(t, "logs", 101) {
				if rig.Number(record.Value) >= 0 {
					equal(t, len(record.Headers), 0)
					continue
				}
				var piece struct {
					Data string `json:"split_data"`
				}
				rig.Check(t, json.Unmarshal(record.Value, &piece))
				if joined.WriteString(piece.Data); policy == "truncate" {
					equal(t, rig.Header(record, "truncated") == fmt.Sprint(len(large)) && len(record.Value) > 45_000, true)
				} else {
					equal(t, rig.Header(record, "split.index") == fmt.Sprint(others) && (others == 0 || record.Partition == partition), true)
				}
				partition = record.Partition
				others++
			}
			equal(t, cluster.Audit(t, "logs", 101), rig.Audit{Foreign: others})
			equal(t, joined.String() == large, policy == "split")
			equal(t, others == 1, policy == "truncate")
			equal(t, o.count(stats.Dropped, "logs", stats.Oversize) == 1, policy == "drop")
		})
	}
}
