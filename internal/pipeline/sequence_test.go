package pipeline_test

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafka_go/internal/pipeline"
	"kafka_go/test/rig"
)

// A broker recognises only a producer's last five batches. Those that were acknowledged behind a batch that timed out
// count among the five, although they are no longer in flight.
func TestOvertakenBatchIsStillRecognised(t *testing.T) {
	cluster := clusterWith(t, 1, 1, "logs")
	cluster.Proxies[0].Delay.Store(int64(5 * time.Millisecond)) // This keeps five batches in flight.
	timeOut := func(sequence int32, times int) {
		cluster.Fake.Fault(kfake.Fault{
			Keys: []kmsg.Key{kmsg.Produce}, Topic: "logs", Err: kerr.RequestTimedOut, Count: times,
			When: func(request kmsg.Request) bool {
				produce, _ := request.(*kmsg.ProduceRequest)
				var batch kmsg.RecordBatch
				return batch.ReadFrom(produce.Topics[0].Partitions[0].Records) == nil && batch.FirstSequence == sequence
			},
		})
	}
	timeOut(11, 1)
	timeOut(12, 2)
	o := start(t, cluster, keys{"batch_size": "1", "wait_for_delivery": "off"})
	equal(t, o.flush(rig.Numbered(0, 40)), pipeline.Safe)
	o.awaitPending(0)
	equal(t, cluster.Audit(t, "logs", 40), rig.Audit{})
}
