package pipeline_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"kafka_go/buffer"
	"kafka_go/format"
	"kafka_go/internal/pipeline"
	"kafka_go/internal/stats"
	"kafka_go/test/rig"
	"kafka_go/test/workload"
)

// writtenPlaces sends planted secrets through an output, and returns all that it wrote, by place.
func writtenPlaces(t *testing.T, given keys) map[string]string {
	cluster, dir := clusterWith(t, 1, 1, "logs", "dead"), t.TempDir()
	outage := produceFault(cluster, "logs", kerr.NotEnoughReplicas)
	o := start(t, cluster, given.With(keys{
		"topic": "{level}", "fallback_topic": "logs", "topic_wait": "0", "dead_letter_topic": "dead", "buffer_dir": dir,
		"buffer_sync": "off", "key": "{a}", "headers": "b={b}", "headers_key": "h", "template": "{log} {message} {a}",
		"max_message_bytes": "1500",
	}))
	// The first names a missing topic, the second goes to dead_letter_topic, and the third past it to the file.
	refuseContent(cluster, "logs", "refused")
	refuseContent(cluster, "dead", "twice")
	equal(t, o.flush(rig.Chunk(
		`{"level":"203.0.113.9"}`, `{"log":"refused token=zq7"}`, `{"log":"refused twice token=zq7"}`,
	)), pipeline.Safe)
	for seed := range uint64(6) {
		equal(t, o.flush([]byte(workload.PlantedChunk(seed, 40).Original)), pipeline.Safe)
	}
	places := map[string]string{"buffer files": filesIn(t, dir)}
	outage.Remove()
	o.awaitPending(0)
	o.close()
	for _, topic := range []string{"logs", "dead"} {
		cluster.Scan(t, topic, func(r *kgo.Record) {
			places[topic] += fmt.Sprintf("%s %s %s\n", r.Key, r.Headers, r.Value)
		})
	}
	places[buffer.DeadLetterFile] = deadLetterFile(t, dir)
	places["log"], places["metrics"] = o.log.String(), fmt.Sprint(o.Status().Counts)
	return places
}

func filesIn(t *testing.T, dir string) (all string) {
	rig.Check(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		data, _ := os.ReadFile(path) // It may be a directory, or have been delivered and removed.
		all += path + string(data)
		return nil
	}))
	return all
}

// markIn returns a planted secret's mark, with a little of what follows it, or "" if text has none.
func markIn(text string) string {
	for _, mark := range workload.PlantedMarks {
		if at := strings.Index(text, mark); at >= 0 {
			return fmt.Sprintf("%.60s", text[at:])
		}
	}
	return ""
}

func TestPlantedSecretsAreWrittenNowhere(t *testing.T) {
	t.Parallel()
	t.Run("without rules they are everywhere", func(t *testing.T) {
		for place, text := range writtenPlaces(t, nil) {
			need(t, markIn(text) != "", "a secret in "+place, len(text))
		}
	})
	for _, kind := range format.Kinds {
		t.Run(kind.Name, func(t *testing.T) {
			for place, text := range writtenPlaces(t, keys{"format": kind.Name}.With(workload.PlantedRules)) {
				need(t, markIn(text) == "", "no secret in "+place, markIn(text))
			}
		})
	}
}

func TestARetriedChunkIsCountedOnce(t *testing.T) {
	cluster := clusterWith(t, 1, 1, "logs")
	outage := produceFault(cluster, "logs", kerr.NotEnoughReplicas)
	o := start(t, cluster, keys{"redact_keys": "password", "redact_patterns": "email", "flush_timeout": "50ms"})
	chunk := rig.Chunk(`{"password":"x","log":"a@example.com b@example.com"}`)
	for range 2 {
		equal(t, o.flush(chunk), pipeline.Retry)
	}
	outage.Remove()
	equal(t, o.persist(chunk), pipeline.Safe)

	var series []string
	o.Status().EachSample(func(metric *pipeline.Metric, labels []string, value float64) {
		if metric.Name == "redactions_total" {
			series = append(series, fmt.Sprint(metric.Labels, labels, value))
		}
	})
	slices.Sort(series)
	equal(t, strings.Join(series, ", "), "[rule] [email] 2, [rule] [key] 1")
}

func TestTheHMACKeyFileIsReadAgain(t *testing.T) {
	cluster, dir := clusterWith(t, 1, 1, "logs"), t.TempDir()
	file := rig.WriteFile(t, dir, "key", "first\n")
	o := start(t, cluster, keys{
		"format": "raw", "redact_patterns": "email", "redact_with": "hmac", "redact_hmac_key_file": file,
	})
	send := func() (value string) {
		equal(t, o.flush(rig.Chunk(`{"log":"a@example.com"}`)), pipeline.Safe)
		cluster.Scan(t, "logs", func(r *kgo.Record) { value = string(r.Value) })
		return value
	}
	// The digests are from: printf a@example.com | openssl dgst -sha256 -hmac KEY
	const first, second = "[hmac:a9b4dd76c845f57a]", "[hmac:965951c378747be0]"
	equal(t, send(), first)

	rig.Check(t, os.Remove(file))
	rig.WaitFor(t, "a warning that the key file cannot be read", func() (string, bool) {
		equal(t, send(), first)
		log := o.logText()
		return log, strings.Contains(log, "redact_hmac_key_file: cannot read")
	})
	rig.WriteFile(t, dir, "key", "second")
	rig.WaitFor(t, "the new key's digest, "+second, func() (string, bool) {
		value := send()
		return value, value == second
	})
	equal(t, o.count(stats.Redactions, "", "email"), o.Status().Total(stats.Accepted))
}
