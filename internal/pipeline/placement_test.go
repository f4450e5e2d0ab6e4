package pipeline_test

import (
	"fmt"
	"hash/fnv"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"kafka_go/test/rig"
)

const placementKeys, placementPartitions = 1000, 25

func placementKey(n int) string {
	return fmt.Sprintf("pod-%x-é%s", n*2654435761, strings.Repeat("k", n%7))
}

func placements(t *testing.T, cluster *rig.Cluster, topic string) map[string]int {
	placed := map[string]int{}
	for _, record := range cluster.Read(t, topic, placementKeys) {
		placed[string(record.Key)] = int(record.Partition)
	}
	equal(t, len(placed), placementKeys)
	return placed
}

func TestKeysLandWhereOtherClientsPutThem(t *testing.T) {
	for hash, reference := range map[string]func(*testing.T, *rig.Cluster) func(key string) int{
		"murmur2": func(*testing.T, *rig.Cluster) func(string) int {
			franzGo := kgo.StickyKeyPartitioner(nil).ForTopic("logs")
			return func(key string) int { return franzGo.Partition(&kgo.Record{Key: []byte(key)}, placementPartitions) }
		},
		"fnv1a": func(*testing.T, *rig.Cluster) func(string) int {
			sarama := kgo.SaramaCompatHasher(func(key []byte) uint32 {
				h := fnv.New32a()
				h.Write(key)
				return h.Sum32()
			})
			return func(key string) int { return sarama([]byte(key), placementPartitions) }
		},
		"crc32": func(t *testing.T, cluster *rig.Cluster) func(string) int {
			if _, err := exec.LookPath("kcat"); err != nil {
				t.Skip("kcat, the librdkafka client, is not installed")
			}
			var lines strings.Builder
			for n := range placementKeys {
				lines.WriteString(placementKey(n) + ":x\n")
			}
			kcat := exec.Command("kcat", "-P", "-b", cluster.Brokers(), "-t", "reference", "-K:")
			kcat.Stdin = strings.NewReader(lines.String())
			rig.Check(t, kcat.Run())
			placed := placements(t, cluster, "reference")
			return func(key string) int { return placed[key] }
		},
	} {
		t.Run(hash, func(t *testing.T) {
			cluster := clusterWith(t, 1, placementPartitions, "logs", "reference")
			want := reference(t, cluster)
			var chunk []byte
			for n := range placementKeys {
				chunk = append(chunk, rig.Chunk(`{"k":"`+placementKey(n)+`"}`)...)
			}
			start(t, cluster, keys{"key_field": "k", "partition_hash": hash}).persist(chunk)
			for key, partition := range placements(t, cluster, "logs") {
				equal(t, partition, want(key))
			}
		})
	}
}

func TestPartitioners(t *testing.T) {
	cluster := clusterWith(t, 1, 1)
	// spread returns the partition of each record, by number.
	spread := func(topic string, given keys, chunk []byte, count int) []int32 {
		cluster.CreateTopic(t, topic, 4, nil)
		start(t, cluster, given.With(keys{"topic": topic})).persist(chunk)
		partitions := make([]int32, count)
		for _, record := range cluster.Read(t, topic, count) {
			partitions[rig.Number(record.Value)] = record.Partition
		}
		return partitions
	}
	for topic, given := range map[string]keys{"groups": {"group_events": "3"}, "batches": {"batch_size": "3"}} {
		partitions := spread(topic, given, rig.Numbered(0, 24), 24)
		for n, partition := range partitions {
			equal(t, partition, (partitions[0]+int32(n/3))%4)
		}
	}

	random := spread("random", keys{"partitioner": "random", "group_events": "1"}, rig.Numbered(0, 400), 400)
	equal(t, len(slices.Compact(slices.Sorted(slices.Values(random)))), 4)
	atMost(t, "runs of one partition", len(slices.Compact(random)), 379) // Round robin would make 400.

	heavyFirst := append(rig.Chunk(`{"n":0,"log":"`+strings.Repeat("x", 50_000)+`"}`), rig.Numbered(1, 100)...)
	least := spread("least", keys{"partitioner": "least_bytes", "group_events": "1"}, heavyFirst, 100)
	need(t, !slices.Contains(least[1:], least[0]), "no other record in the first one's partition", least)

	byID := spread("ids", keys{"partition_id_field": "n", "key": "same"}, rig.Numbered(0, 4), 4)
	equal(t, fmt.Sprint(byID), "[0 1 2 3]")
	byFields := spread("fields", keys{"partition_fields": "k", "key": "same"}, rig.Numbered(0, 64), 64)
	byKey := spread("keys", keys{"key_field": "k"}, rig.Numbered(0, 64), 64)
	equal(t, fmt.Sprint(byFields), fmt.Sprint(byKey))
	equal(t, len(slices.Compact(slices.Sorted(slices.Values(byKey)))), 4)
}
