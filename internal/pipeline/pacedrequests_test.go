package pipeline_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"kafka_go/internal/pipeline"
	"kafka_go/internal/stats"
	"kafka_go/test/rig"
)

// A paced writer places a large block in parts, and must not stop between two stretches of one request.
func TestThePaceSkipsNoPartOfARequest(t *testing.T) {
	const small = 400
	cluster := clusterWith(t, 1, 1, "logs")
	given := keys{"format": "otlp_proto", "buffer_dir": t.TempDir(), "buffer_sync": "off"}
	var records []string
	for n := range small {
		records = append(records, fmt.Sprintf(`{"n":%d,"log":%q}`, n, strings.Repeat("y", 3000)), largeLine(5000))
	}
	outage := produceFault(cluster, "logs", kerr.NotEnoughReplicas)
	first := start(t, cluster, given)
	equal(t, first.flush(rig.Chunk(records...)), pipeline.Safe)
	first.close()

	// Every other record of each request is now settled, as a dead letter.
	given["max_message_bytes"] = "4000"
	second := start(t, cluster, given)
	second.awaitPending(small)
	second.close()
	equal(t, second.count(stats.DeadLettered, "logs", stats.Oversize), small)

	outage.Remove()
	third := start(t, cluster, given.With(keys{"max_bytes_per_second": "1M"}))
	third.awaitPending(0)
	equal(t, third.count(stats.Delivered, "logs", ""), small)
}

func TestThePaceCutsRequestsAsItDoesBatches(t *testing.T) {
	inBothEncodings(t, func(t *testing.T, format keys) {
		const rate, records = 200_000, 1200
		cluster := clusterWith(t, 1, 1, "logs", "pods")
		given := format.With(keys{"max_bytes_per_second": fmt.Sprint(rate)})
		start(t, cluster, given).deliver(rig.Numbered(0, records))
		wantNumbers(t, cluster, "logs", records)
		cluster.Scan(t, "logs", func(r *kgo.Record) { atMost(t, "a request's size", len(r.Value), rate/4) })

		// Here each piece would be one small record and a copy of the resource.
		inPod := fmt.Sprintf(`{"log":"short","kubernetes":{"annotations":{"a":%q}}}`, strings.Repeat("a", rate/4))
		start(t, cluster, given.With(keys{"topic": "pods"})).deliver(rig.Chunk(inPod, inPod, inPod))
		equal(t, cluster.Count(t, "pods"), 1)
	})
}
