package pipeline_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"kafka_go/buffer"
	"kafka_go/format/schema"
	"kafka_go/internal/pipeline"
	"kafka_go/internal/registry"
	"kafka_go/internal/stats"
	"kafka_go/test/rig"
)

var (
	numberV1 = rig.AvroRecord("Number", "n:int")
	numberV2 = rig.AvroRecord("Number", "n:long")
	byField  = keys{"topic": "{to}", "fallback_topic": "other", "schema_register": "off", "topic_wait": "off"}
)

func withRegistry(r *rig.Registry, more keys) keys {
	return keys{
		"format": "avro", "schema_registry_url": r.URL, "dial_timeout": "1m", "dead_letter_topic": "dead",
	}.With(more)
}

// addressed makes a chunk with a record for each topic, numbered from first.
func addressed(first int, topics ...string) []byte {
	var records []string
	for i, topic := range topics {
		records = append(records, fmt.Sprintf(`{"to":%q,"n":%d}`, topic, first+i))
	}
	return rig.Chunk(records...)
}

// numbersAndIDs lists a topic's values as n@id. They are small numbers, written with numberV1 or numberV2.
func numbersAndIDs(t *testing.T, cluster *rig.Cluster, topic string) string {
	var all []string
	for _, record := range cluster.Read(t, topic, 0) {
		id, _ := schema.IDOf(record.Value)
		all = append(all, fmt.Sprintf("%d@%d", record.Value[schema.FrameSize]/2, id))
	}
	return strings.Join(all, " ")
}

func (o *output) awaitSchema(topic string, id int) {
	o.t.Helper()
	o.awaitLog(fmt.Sprintf("subject %s-value: values are written with Number (id %d,", topic, id))
}

func TestFirstChunksWaitForTheirSchemasInOrder(t *testing.T) {
	inBothModes(t, func(t *testing.T, mode keys) {
		cluster, r := clusterWith(t, 1, 1, "a", "b", "other"), rig.StartRegistry(t, nil)
		r.Add("a-value", numberV1)
		r.Add("b-value", numberV2)
		o := start(t, cluster, withRegistry(r, byField.With(mode)))
		var chunks []pipeline.Chunk
		for i := range 3 {
			chunks = append(chunks, pipeline.Chunk{Tag: "tag", Data: addressed(2*i, "a", "b")})
		}
		flushes := o.BeginGroup(chunks)
		for i := range flushes {
			equal(t, flushes[i].Verdict(), pipeline.Safe)
		}
		o.awaitPending(0)
		equal(t, numbersAndIDs(t, cluster, "a")+", "+numbersAndIDs(t, cluster, "b"), "0@1 2@1 4@1, 1@2 3@2 5@2")
	})
}

func TestOnlyTheTopicWithoutASchemaIsRetried(t *testing.T) {
	inBothModes(t, func(t *testing.T, mode keys) {
		cluster, r := clusterWith(t, 1, 1, "a", "b", "c", "other"), rig.StartRegistry(t, nil)
		r.Add("a-value", numberV1)
		o := start(t, cluster, withRegistry(r, byField.With(mode).With(keys{"schema_registry_refresh": "5ms"})))
		chunk := addressed(0, "b", "a", "c", "b", "a")
		equal(t, o.flush(chunk), pipeline.Retry)
		cluster.AwaitCount(t, "a", 2)
		equal(t, o.Status().Stalls[pipeline.Stall{Topic: "b", Cause: registry.Missing}], true)
		o.wantLogged("topic b has no schema yet (schema_missing)")

		r.Add("a-value", numberV2) // The part that has entered now gives other bytes.
		r.Add("b-value", numberV1)
		o.awaitSchema("a", 2)
		o.awaitSchema("b", 1)
		equal(t, o.flush(chunk), pipeline.Retry)

		r.Add("c-value", numberV2)
		equal(t, o.persist(chunk), pipeline.Safe)
		o.awaitPending(0)
		got := []string{numbersAndIDs(t, cluster, "a"), numbersAndIDs(t, cluster, "b"), numbersAndIDs(t, cluster, "c")}
		equal(t, strings.Join(got, ", "), "1@1 4@1, 0@1 3@1, 2@2")
		equal(t, o.Status().StalledTopics(), 0)
		for topic, want := range map[string]int64{"a": 2, "b": 2, "c": 1} {
			equal(t, o.count(stats.Unplaced, topic, ""), want) // The field `to` has no place.
		}
	})
}

func TestSchemaChangesWhileATopicHasNoRoom(t *testing.T) {
	cluster, r := clusterWith(t, 1, 1, "a", "b", "other"), rig.StartRegistry(t, nil)
	r.Add("a-value", numberV1)
	r.Add("b-value", numberV1)
	fault := produceFault(cluster, "b", kerr.NotEnoughReplicas)
	o := start(t, cluster, withRegistry(r, byField.With(keys{
		"schema_registry_refresh": "5ms", "wait_for_delivery": "off", "buffer_max_events": "9",
	})))
	equal(t, o.flush(addressed(0, slices.Repeat([]string{"b"}, 8)...)), pipeline.Safe)
	o.awaitStalledTopics(1)
	chunk := addressed(8, "a", "b", "b")
	equal(t, o.flush(chunk), pipeline.Retry)

	r.Add("b-value", numberV2)
	o.awaitSchema("b", 2)
	fault.Remove()
	equal(t, o.persist(chunk), pipeline.Safe)
	o.awaitPending(0)
	equal(t, numbersAndIDs(t, cluster, "a"), "8@1")
	equal(t, numbersAndIDs(t, cluster, "b"), "0@1 1@1 2@1 3@1 4@1 5@1 6@1 7@1 9@2 10@2")
}

func TestRegistryOutageLosesNothingUnderEitherPolicy(t *testing.T) {
	t.Parallel()
	for _, policy := range []string{"block", "drop"} {
		t.Run(policy, func(t *testing.T) {
			cluster, r := clusterWith(t, 1, 1, "a", "other"), rig.StartRegistry(t, nil)
			r.Add("a-value", numberV1)
			r.Add("other-value", numberV2)
			r.Answer("/a-value", rig.Refusal(50001, "the store is down"))
			o := start(t, cluster, withRegistry(r, byField.With(keys{"buffer_policy": policy, "topic_wait": "0"})))
			chunk := addressed(0, "a")
			equal(t, o.flush(chunk), pipeline.Retry) // An outage diverts nothing.
			equal(t, o.count(stats.Errors, "", registry.Unavailable), 1)
			r.ClearInterceptors()
			equal(t, o.persist(chunk), pipeline.Safe)
			o.awaitPending(0)
			equal(t, numbersAndIDs(t, cluster, "a")+","+numbersAndIDs(t, cluster, "other"), "0@1,")
		})
	}
}

func TestTopicWhoseSubjectIsRefusedFallsBack(t *testing.T) {
	inBothModes(t, func(t *testing.T, mode keys) {
		cluster, r := clusterWith(t, 1, 1, "a", "b", "other"), rig.StartRegistry(t, nil)
		r.Add("a-value", numberV1)
		r.Add("other-value", numberV2)
		r.Answer("secret", rig.Refusal(40301, "no"))
		o := start(t, cluster, withRegistry(r, byField.With(mode).With(keys{"topic_wait": "100ms"})))
		equal(t, o.persist(addressed(0, "a", "b", "not a topic", "secret")), pipeline.Safe)
		o.awaitPending(0)
		var got []string
		for _, record := range cluster.Read(t, "other", 3) {
			id, _ := schema.IDOf(record.Value)
			got = append(got, fmt.Sprintf("%s %s @%d",
				rig.Header(record, "fallback.topic"), rig.Header(record, "fallback.reason"), id))
		}
		slices.Sort(got)
		equal(t, strings.Join(got, ", "), "b schema_missing @2, not a topic topic_illegal @2, secret subject_denied @2")
		equal(t, o.count(stats.Fallbacks, "", registry.Missing), 1)
		equal(t, o.count(stats.Unplaced, "other", ""), 3)
		equal(t, o.Status().StalledTopics(), 0)

		r.Add("b-value", numberV1)
		o.awaitSchema("b", 1)
		equal(t, o.flush(addressed(4, "b")), pipeline.Safe)
		o.awaitPending(0)
		equal(t, numbersAndIDs(t, cluster, "a")+", "+numbersAndIDs(t, cluster, "b"), "0@1, 4@1")
	})
}

func TestDivertedRecordsThatFindNoRoomAreRetriedOnce(t *testing.T) {
	cluster, r := clusterWith(t, 1, 1, "a", "other"), rig.StartRegistry(t, nil)
	r.Add("a-value", numberV1)
	r.Add("other-value", numberV2)
	fault := produceFault(cluster, "other", kerr.NotEnoughReplicas)
	o := start(t, cluster, withRegistry(r, byField.With(keys{
		"topic_wait": "0", "wait_for_delivery": "off", "buffer_max_events": "9",
	})))
	equal(t, o.flush(addressed(0, slices.Repeat([]string{"other"}, 8)...)), pipeline.Safe)
	o.awaitStalledTopics(1)
	chunk := addressed(8, "a", "other", "b")
	equal(t, o.flush(chunk), pipeline.Retry)
	fault.Remove()
	equal(t, o.persist(chunk), pipeline.Safe)
	o.awaitPending(0)
	equal(t, numbersAndIDs(t, cluster, "a"), "8@1")
	equal(t, cluster.Count(t, "other"), 10)
}

func TestRecordsOfAMissingTopicKeepTheirId(t *testing.T) {
	cluster, r := clusterWith(t, 1, 1, "other"), rig.StartRegistry(t, nil)
	r.Add("gone-value", numberV1)
	r.Add("other-value", numberV2)
	o := start(t, cluster, withRegistry(r, byField.With(keys{"topic_wait": "0"})))
	equal(t, o.persist(addressed(0, "gone")), pipeline.Safe)
	equal(t, numbersAndIDs(t, cluster, "other"), "0@1")
}

func TestRestartAndReloadWhileTheRegistryIsDown(t *testing.T) {
	inBothModes(t, func(t *testing.T, mode keys) {
		cluster, r := clusterWith(t, 1, 1, "logs"), rig.StartRegistry(t, nil)
		r.Add("logs-value", numberV1)
		old := suspended(t, withRegistry(r, mode), addressed(0, "logs"))
		r.Proxy.Down()
		if dir := mode["buffer_dir"]; dir != "" {
			contents, err := buffer.Inspect(dir)
			rig.Check(t, err)
			equal(t, fmt.Sprint(len(contents.Topics), contents.DamagedFiles, contents.UnreadableBytes), "1 [] 0")
		}
		next := start(t, cluster, withRegistry(r, mode))
		if mode == nil {
			next.awaitLog("gives no schema")
			handOver([]*output{old}, []*output{next})
		}
		equal(t, next.flush(addressed(1, "logs")), pipeline.Safe)
		next.awaitPending(0)
		equal(t, numbersAndIDs(t, cluster, "logs"), "0@1 1@1")
		equal(t, next.Status().Buffer.Bytes, 0)
	})
}

func TestFieldsWithNoPlaceAreNamedOnce(t *testing.T) {
	cluster := clusterWith(t, 1, 1, "logs")
	o := start(t, cluster, keys{"format": "avro", "schema_str": numberV1, "dead_letter_topic": "d"})
	const chunks, perChunk = 30, 50
	for i := range chunks {
		var records []string
		for j := range perChunk {
			records = append(records, fmt.Sprintf(`{"n":1,"same":1,"field%d":1}`, i*perChunk+j))
		}
		equal(t, o.flush(rig.Chunk(records...)), pipeline.Safe)
	}
	equal(t, o.count(stats.Unplaced, "logs", ""), 2*chunks*perChunk)
	equal(t, strings.Count(o.logText(), `"same"`), 1)
	equal(t, strings.Count(o.logText(), `"field`), 999)
	equal(t, strings.Count(o.logText(), "Further such fields are only counted"), 1)
}
