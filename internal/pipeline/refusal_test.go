package pipeline_test

import (
	"crypto/rand"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafka_go/buffer"
	"kafka_go/internal/message"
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
			equal(t, o.count(stats.Dropped, "logs", reason), 1)
			o.wantLogged("is lost (" + string(reason))
		})
		dir := t.TempDir()
		if reason == stats.Oversize { // The dead-letter topic has the same size limit.
			both := keys{"buffer_dir": dir, "dead_letter_topic": "dead"}
			run("past the topic to the file", both, pipeline.Safe, func(t *testing.T, _ *rig.Cluster, _ *output) {
				startsWith(t, deadLetterFile(t, dir), `{"topic":"logs","reason":"oversize"`)
			})
			continue
		}
		run("to the file", keys{"buffer_dir": dir}, pipeline.Safe, func(t *testing.T, _ *rig.Cluster, o *output) {
			startsWith(t, deadLetterFile(t, dir), `{"topic":"logs","reason":"`+string(reason))
			equal(t, o.count(stats.DeadLettered, "logs", reason), 1)
		})
		toTopic := keys{"dead_letter_topic": "dead"}
		run("to the topic", toTopic, pipeline.Safe, func(t *testing.T, cluster *rig.Cluster, _ *output) {
			equal(t, cluster.Count(t, "dead"), 1)
			letter := cluster.Read(t, "dead", 1)[0]
			equal(t, rig.Header(letter, "dead_letter.reason"), string(reason))
			equal(t, rig.Header(letter, "dead_letter.topic"), "logs")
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
		equal(t, o.Status().Buffer.Records, 20)
		equal(t, cluster.Count(t, "dead"), 0)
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
				o := start(t, cluster, keys{
					"buffer_dir": dir, "max_attempts": "3", "key_field": "k", "batch_size": "10",
				})
				o.flush(rig.Numbered(0, warm))
				o.awaitPending(0)
				fail(cluster)
				o.flush(rig.Numbered(100, 200))
				o.flush(rig.Numbered(200, 300))
				o.awaitPending(0)
				equal(t, strings.Count(deadLetterFile(t, dir), `"reason":"max_attempts"`), 200)
				atLeast(t, "errors", o.Status().Total(stats.Errors), 3)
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
				joined.WriteString(piece.Data)
				if others == 0 {
					partition = record.Partition
				}
				if policy == "truncate" {
					equal(t, rig.Header(record, "truncated"), fmt.Sprint(len(large)))
					atLeast(t, "the truncated value's bytes", len(record.Value), 45_001)
				} else {
					equal(t, rig.Header(record, "split.index"), fmt.Sprint(others))
					equal(t, record.Partition, partition)
				}
				others++
			}
			equal(t, cluster.Audit(t, "logs", 101), rig.Audit{Foreign: others})
			dropped := o.count(stats.Dropped, "logs", stats.Oversize)
			switch policy {
			case "split":
				sameText(t, joined.String(), large)
				atLeast(t, "pieces", others, 2)
				equal(t, dropped, 0)
			case "truncate":
				sameText(t, joined.String(), "")
				equal(t, others, 1)
				equal(t, dropped, 0)
			case "drop":
				equal(t, others, 0)
				equal(t, dropped, 1)
			}
		})
	}
}

// refusedChunk makes records that refuseContent's topic refuses.
func refusedChunk(first, end int) []byte {
	var records []string
	for n := first; n < end; n++ {
		records = append(records, fmt.Sprintf(`{"n":%d,"log":"poison %s"}`, n, strings.Repeat("x", 20_000)))
	}
	return rig.Chunk(records...)
}

func TestBufferFullOfRefusedRecordsStillTakesGoodOnes(t *testing.T) {
	for _, c := range []struct {
		name   string
		given  keys
		chunks int // Each has 200 KB.
	}{
		{"with nowhere for dead letters", nil, 5},
		{"with a dead-letter topic", keys{"dead_letter_topic": "dead"}, 60},
		{"with a dead-letter file", keys{"buffer_dir": t.TempDir(), "buffer_sync": "off"}, 60},
	} {
		t.Run(c.name, func(t *testing.T) {
			cluster := clusterWith(t, 1, 1, "logs", "dead")
			refuseContent(cluster, "logs", "poison")
			o := start(t, cluster, c.given.With(keys{"buffer_size": "300K", "wait_for_delivery": "off"}))
			for i := range c.chunks {
				o.persist(refusedChunk(i*10, (i+1)*10))
			}
			equal(t, o.Status().Total(stats.Dropped), 0)
			equal(t, o.persist(rig.Numbered(0, 40)), pipeline.Safe)
			o.awaitPending(0)
			equal(t, cluster.Audit(t, "logs", 40), rig.Audit{})
			if c.given != nil {
				equal(t, o.count(stats.DeadLettered, "logs", stats.Invalid), int64(c.chunks*10))
			}
		})
	}
}

func TestRefusedRecordsDoNotHoldFluentBitsChunkForEver(t *testing.T) {
	cluster := clusterWith(t, 1, 1, "logs", "dead")
	refuseContent(cluster, "logs", "poison")
	o := start(t, cluster, keys{"dead_letter_topic": "dead", "topic_wait": "100ms"})
	equal(t, o.persist(refusedChunk(0, 3)), pipeline.Safe)
	equal(t, cluster.Count(t, "dead"), 3)
}

func TestOnlyARefusedRecordIsShrunk(t *testing.T) {
	cluster := clusterWith(t, 1, 1, "logs")
	// The topic judges a batch by its size once decompressed, as one with another compression.type does.
	tooLarge := func(r kmsg.Request) bool {
		records, err := kgo.DefaultDecompressor().Decompress(firstBatch(r).Records, kgo.CodecZstd)
		return err != nil || len(records) > 50_000
	}
	cluster.Fake.Fault(kfake.Fault{
		Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.MessageTooLarge, Count: -1, When: tooLarge,
	})
	o := start(t, cluster, keys{"compression": "zstd", "on_oversize": "drop"})
	equal(t, o.persist(rig.Chunk(`{"log":"`+strings.Repeat("a", 200_000)+`"}`)), pipeline.Safe)
	for n := range 20 {
		record := fmt.Sprintf(`{"n":%d,"log":"%s"}`, n, rand.Text()+rand.Text()+rand.Text())
		equal(t, o.persist(rig.Chunk(record)), pipeline.Safe)
	}
	equal(t, cluster.Audit(t, "logs", 20), rig.Audit{})
	equal(t, o.count(stats.Dropped, "logs", stats.Oversize), 1)
}

// acceptInTheFuture leaves records in a disk buffer as a run would whose clock was a day ahead.
func acceptInTheFuture(t *testing.T, dir string, messages ...message.Message) {
	set := message.Set{Topic: "logs"}
	for i := range messages {
		set.Add(&messages[i])
	}
	le, table := binary.LittleEndian, crc32.MakeTable(crc32.Castagnoli)
	block := le.AppendUint32(le.AppendUint32([]byte("KGB1"), uint32(set.Count)), uint32(len(set.Data)))
	block = le.AppendUint64(block, uint64(time.Now().Add(24*time.Hour).UnixNano()))
	block = le.AppendUint32(block, crc32.Checksum(set.Data, table))
	block = append(block, "\x04logs"...)
	block = append(le.AppendUint32(block, crc32.Checksum(block, table)), make([]byte, 4+(set.Count+7)/8+4)...)
	rig.WriteFile(t, dir, "00000001-00000000.seg", string(append(block, set.Data...)))
}

func TestDeadLetterRulesIgnoreTheClock(t *testing.T) {
	poison := message.Message{Value: []byte("poison"), Partition: message.AnyPartition}
	for reason, c := range map[stats.Reason]struct {
		record message.Message
		given  keys
	}{
		stats.Invalid:         {poison, nil},
		stats.NoSuchPartition: {message.Message{Value: []byte("far"), Partition: 9}, nil},
		stats.MaxAttempts:     {message.Message{Value: []byte("unlucky"), Partition: 1}, keys{"max_attempts": "2"}},
	} {
		t.Run(string(reason), func(t *testing.T) {
			cluster, dir := clusterWith(t, 1, 2, "logs"), t.TempDir()
			refuseContent(cluster, "logs", "poison")
			if reason == stats.MaxAttempts {
				refuse(cluster, kerr.NotEnoughReplicas, -1, 1)
			}
			acceptInTheFuture(t, dir, c.record)
			o := start(t, cluster, c.given.With(keys{"buffer_dir": dir, "partition_id_field": "n"}))
			o.flush(rig.Numbered(0, 1))
			o.awaitPending(0)
			equal(t, o.count(stats.DeadLettered, "logs", reason), 1)
		})
	}
}
