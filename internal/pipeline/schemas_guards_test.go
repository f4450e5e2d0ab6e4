package pipeline_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafka_go/internal/pipeline"
	"kafka_go/internal/registry"
	"kafka_go/internal/stats"
	"kafka_go/test/rig"
)

var (
	noDeadLetters = keys{"dead_letter_topic": ""}
	// namedByRecord has the default settings for registering and for creating topics.
	namedByRecord = keys{"topic": "{to}", "fallback_topic": "other", "topic_wait": "0"}
)

const setDeadLetters = "Set dead_letter_topic or buffer_dir"

func TestUsersSchemaNeedsAPlaceForDeadLetters(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		given keys
		want  pipeline.Verdict
	}{
		"a subject":          {nil, pipeline.Retry},
		"schema_id":          {keys{"schema_id": "1"}, pipeline.Retry},
		"a built-in section": {keys{"topics": "logs"}, pipeline.Safe},
	} {
		t.Run(name, func(t *testing.T) {
			cluster, r := clusterWith(t, 1, 1, "logs"), rig.StartRegistry(t, nil)
			r.Add("logs-value", numberV1)
			o := start(t, cluster, withRegistry(r, c.given).With(noDeadLetters))
			equal(t, o.flush(addressed(0, "logs")), c.want)
			o.wantLogged(setDeadLetters)
			stalled := o.Status().Stalls[pipeline.Stall{Topic: "logs", Cause: registry.Unusable}]
			equal(t, stalled, c.want == pipeline.Retry)
		})
	}
}

func TestOurSchemaStaysWhenAUsersHasNoPlaceForDeadLetters(t *testing.T) {
	cluster, r := clusterWith(t, 1, 1, "logs"), rig.StartRegistry(t, nil)
	o := start(t, cluster, withRegistry(r, keys{"schema_registry_refresh": "5ms"}).With(noDeadLetters))
	misfit := rig.Chunk(`{"n":"many"}`)
	equal(t, o.flush(misfit), pipeline.Safe)
	r.Add("logs-value", numberV1)
	o.awaitLog(setDeadLetters)
	equal(t, o.flush(misfit), pipeline.Safe)
	equal(t, cluster.Count(t, "logs"), 2)
}

func TestUsersSchemaIsNotHandedToAnOutputWithoutDeadLetters(t *testing.T) {
	cluster, r := clusterWith(t, 1, 1, "logs"), rig.StartRegistry(t, nil)
	r.Add("logs-value", numberV1)
	old := suspended(t, withRegistry(r, nil), addressed(0, "logs"))
	r.Proxy.Down()
	next := start(t, cluster, withRegistry(r, nil).With(noDeadLetters))
	next.awaitLog("gives no schema")
	handOver([]*output{old}, []*output{next})
	equal(t, next.flush(addressed(1, "logs")), pipeline.Retry)
}

// fallbacks lists the topic and the reason of each record in fallback_topic.
func fallbacks(t *testing.T, cluster *rig.Cluster) string {
	var all []string
	for _, record := range cluster.Read(t, "other", 0) {
		all = append(all, rig.Header(record, "fallback.topic")+" "+rig.Header(record, "fallback.reason"))
	}
	return strings.Join(all, ", ")
}

func denyTopic(cluster *rig.Cluster, topic string) *kfake.FaultHandle {
	return cluster.Fake.Fault(kfake.Fault{
		Keys: []kmsg.Key{kmsg.Metadata}, Topic: topic, Err: kerr.TopicAuthorizationFailed, Count: -1,
	})
}

func TestRecordsTextAloneRegistersNothing(t *testing.T) {
	inBothModes(t, func(t *testing.T, mode keys) {
		t.Parallel()
		cluster := rig.StartFake(t, 1, kfake.SeedTopics(1, "a", "other"), kfake.AllowAutoTopicCreation())
		r := rig.StartRegistry(t, nil)
		o := start(t, cluster, withRegistry(r, namedByRecord.With(mode).With(keys{"topic_wait": "100ms"})))
		equal(t, o.flush(addressed(0, "a")), pipeline.Safe)
		equal(t, o.persist(addressed(1, "a", "invented")), pipeline.Safe)
		o.awaitPending(0)
		equal(t, fallbacks(t, cluster), "invented topic_missing")
		equal(t, fmt.Sprint(r.SubjectExists("a-value"), r.SubjectExists("invented-value")), "true false")

		cluster.CreateTopic(t, "invented", 1, nil)
		o.awaitLog("subject invented-value: values are written with")
		equal(t, o.flush(addressed(3, "invented")), pipeline.Safe)
		o.awaitPending(0)
		equal(t, fmt.Sprint(cluster.Count(t, "a"), cluster.Count(t, "invented"), cluster.Count(t, "other")), "2 1 1")
	})
}

func TestNameThatIsVouchedForIsRegisteredWithoutKafka(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		given   keys
		subject string
	}{
		"allowed_topics":       {keys{"allowed_topics": "ne*", "auto_create_topics": "off"}, "new-value"},
		"auto_create_topics":   {keys{"auto_create_topics": "on"}, "new-value"},
		"the tag":              {keys{"topic": "{tag}"}, "tag-value"},
		"the template's words": {keys{"topic": `{absent||"plain"}`}, "plain-value"},
		"one subject for all":  {keys{"schema_registry_subject": "all"}, "all"},
	} {
		t.Run(name, func(t *testing.T) {
			cluster, r := clusterWith(t, 1, 1, "other"), rig.StartRegistry(t, nil)
			cluster.Each((*rig.Proxy).Down)
			o := start(t, cluster, withRegistry(r, namedByRecord.With(c.given).With(keys{"wait_for_delivery": "off"})))
			equal(t, o.flush(addressed(0, "new")), pipeline.Safe)
			equal(t, r.SubjectExists(c.subject), true)
		})
	}
}

func TestKafkaOutageRegistersAndDivertsNothing(t *testing.T) {
	inBothModes(t, func(t *testing.T, mode keys) {
		cluster, r := clusterWith(t, 1, 1, "a", "b", "other"), rig.StartRegistry(t, nil)
		o := start(t, cluster, withRegistry(r, namedByRecord.With(mode).With(keys{"flush_timeout": "1s"})))
		equal(t, o.persist(addressed(0, "a")), pipeline.Safe)
		o.awaitPending(0)
		cluster.Each((*rig.Proxy).Down)
		chunk := addressed(1, "b", "invented")
		equal(t, o.flush(chunk), pipeline.Retry)
		o.awaitLog("Kafka cannot say whether it has the topic")
		equal(t, o.flush(chunk), pipeline.Retry)
		equal(t, o.Status().Total(stats.Accepted), 1)

		cluster.Each((*rig.Proxy).Up)
		equal(t, o.persist(chunk), pipeline.Safe)
		o.awaitPending(0)
		equal(t, cluster.Count(t, "b"), 1)
		equal(t, fallbacks(t, cluster), "invented topic_missing")
		equal(t, r.SubjectExists("invented-value"), false)
	})
}

func TestDeniedTopicIsDivertedOnlyIfFallbackTopicIsNot(t *testing.T) {
	cluster, r := clusterWith(t, 1, 1, "secret", "other"), rig.StartRegistry(t, nil)
	denyTopic(cluster, "secret")
	noRights := denyTopic(cluster, "other")
	o := start(t, cluster, withRegistry(r, namedByRecord.With(keys{"wait_for_delivery": "off"})))
	chunk := addressed(0, "secret")
	equal(t, o.flush(chunk), pipeline.Retry)
	noRights.Remove()
	equal(t, o.persist(chunk), pipeline.Safe)
	o.awaitPending(0)
	equal(t, fallbacks(t, cluster), "secret topic_denied")
	equal(t, r.SubjectExists("secret-value"), false)
}

func TestStandbySaysWhichTopicsThereAre(t *testing.T) {
	standby, r := clusterWith(t, 1, 1, "a", "other"), rig.StartRegistry(t, nil)
	o := start(t, standby, withRegistry(r, namedByRecord.With(keys{
		"brokers": rig.FreeAddress(t), "standby_brokers": standby.Brokers(), "failover_after": "200ms",
	})))
	equal(t, o.persist(addressed(0, "a")), pipeline.Safe)
	equal(t, o.persist(addressed(1, "invented")), pipeline.Safe)
	equal(t, standby.Count(t, "a"), 1)
	equal(t, fallbacks(t, standby), "invented topic_missing")
	equal(t, r.SubjectExists("invented-value"), false)
}
