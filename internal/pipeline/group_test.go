package pipeline_test

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafka_go/internal/pipeline"
	"kafka_go/test/rig"
)

// flushGroup returns how many chunks got each verdict, as Safe, Retry and Failed.
func (o *output) flushGroup(chunks ...[]byte) (verdicts [3]int) {
	var group []pipeline.Chunk
	for i, chunk := range chunks {
		group = append(group, pipeline.Chunk{Tag: fmt.Sprint("tag", i), Data: chunk})
	}
	flushes := o.BeginGroup(group)
	for i := range flushes {
		verdicts[flushes[i].Verdict()]++
	}
	return verdicts
}

func smallChunks(first, count int) (chunks [][]byte) {
	for n := first; n < first+count; n++ {
		chunks = append(chunks, rig.Numbered(n, n+1))
	}
	return chunks
}

func TestGroupSharesOneRequest(t *testing.T) {
	cluster := clusterWith(t, 1, 4, "logs")
	requests := cluster.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Observe: true, Count: -1})
	o := start(t, cluster, keys{"buffer_dir": t.TempDir(), "key_field": "k"})
	equal(t, o.flushGroup(smallChunks(0, 100)...), [3]int{100, 0, 0})
	o.awaitPending(0)
	equal(t, cluster.Audit(t, "logs", 100), rig.Audit{})
	equal(t, requests.Hits(), 1)
}

func TestEachChunkOfAGroupHasItsOwnVerdict(t *testing.T) {
	cluster := clusterWith(t, 1, 1, "logs-good")
	o := start(t, cluster, byNamespace.With(keys{
		"buffer_dir": t.TempDir(), "buffer_size": "100K", "topic_wait": "off",
	}))
	o.flush(inNamespace("stuck", 0, 600))
	o.awaitLog("the topic does not exist")
	damaged := append(inNamespace("good", 1, 2), 0xc1)
	mixed := append(inNamespace("good", 2, 3), inNamespace("stuck", 600, 601)...)
	group := [][]byte{inNamespace("good", 0, 1), damaged, mixed, inNamespace("stuck", 601, 700)}
	equal(t, o.flushGroup(group...), [3]int{1, 2, 1})

	cluster.CreateTopic(t, "logs-stuck", 1, nil)
	o.awaitPending(0)
	equal(t, o.flushGroup(nil, nil, mixed, group[3]), [3]int{4, 0, 0})
	o.awaitPending(0)
	equal(t, cluster.Audit(t, "logs-good", 3), rig.Audit{})
	equal(t, cluster.Audit(t, "logs-stuck", 700), rig.Audit{})
}
