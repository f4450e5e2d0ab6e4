package pipeline_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafka_go/internal/pipeline"
	"kafka_go/test/rig"
)

// everyErrorCode returns every code that Kafka defines, and one that it does not. Brokers and their imitations
// return codes that the protocol guide does not list for a request, so each request is tried with all.
func everyErrorCode() []*kerr.Error {
	codes := []*kerr.Error{kerr.UnknownServerError, {Code: 30_000}}
	for code := int16(1); code < 200; code++ {
		if known := kerr.TypedErrorForCode(code); known.Code == code {
			codes = append(codes, known)
		}
	}
	return codes
}

// After these errors the broker will not take the producer id again.
var producerIsDead = []int16{31, 45, 47, 48, 49, 53, 59, 90}

func TestEveryProduceErrorIsSurvived(t *testing.T) {
	cluster := clusterWith(t, 1, 1)
	for _, code := range everyErrorCode() {
		if code == kerr.DuplicateSequenceNumber {
			continue // It says that the batch is in the log, and here that would be a lie.
		}
		t.Run(fmt.Sprint(code.Code), func(t *testing.T) {
			topic := fmt.Sprint("logs", code.Code)
			cluster.CreateTopic(t, topic, 1, nil)
			o := start(t, cluster, keys{"topic": topic})
			equal(t, o.persist(rig.Numbered(0, 10)), pipeline.Safe)
			fault := cluster.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: topic, Err: code, Count: 1})
			equal(t, o.persist(rig.Numbered(10, 20)), pipeline.Safe)
			equal(t, fault.Hits(), 1)
			equal(t, cluster.Audit(t, topic, 20), rig.Audit{})

			records := cluster.Read(t, topic, 20)
			before, after := records[0].ProducerID, records[19].ProducerID
			if slices.Contains(producerIsDead, code.Code) || code == kerr.UnsupportedForMessageFormat {
				need(t, after != before, fmt.Sprint("a producer id other than ", before), after)
			} else {
				equal(t, after, before)
			}
		})
	}
}

func TestEveryLastingErrorStallsAndThenClears(t *testing.T) {
	// With these a producer id is refused for good, so records are sent without one.
	noProducerID := []int16{29, 31, 35, 43, 53, 76}
	// With these the record itself is too large, or is already in the log.
	notLasting := []int16{10, 18, 46}
	for _, request := range []kmsg.Key{kmsg.Produce, kmsg.Metadata, kmsg.InitProducerID} {
		t.Run(request.Name(), func(t *testing.T) {
			cluster := clusterWith(t, 1, 1)
			for _, code := range everyErrorCode() {
				if request == kmsg.Produce && slices.Contains(notLasting, code.Code) {
					continue
				}
				t.Run(fmt.Sprint(code.Code), func(t *testing.T) {
					topic := fmt.Sprint("logs", code.Code)
					cluster.CreateTopic(t, topic, 1, nil)
					fault := cluster.Fake.Fault(kfake.Fault{
						Keys: []kmsg.Key{request}, TopLevel: request == kmsg.InitProducerID, Err: code, Count: -1,
					})
					defer fault.Remove()
					o := start(t, cluster, keys{"topic": topic, "backoff_init": "1ms", "backoff_max": "2ms"})
					if request == kmsg.InitProducerID && slices.Contains(noProducerID, code.Code) {
						equal(t, o.flush(rig.Numbered(0, 4)), pipeline.Safe)
						o.awaitLog("sending without idempotence")
						return
					}
					equal(t, o.flush(rig.Numbered(0, 4)), pipeline.Retry)
					o.awaitLog("Records are kept")
					o.awaitLog("so Fluent Bit is asked to retry")
					equal(t, o.Status().StalledTopics(), 1)
					fault.Remove()
					equal(t, o.persist(rig.Numbered(0, 4)), pipeline.Safe)
					equal(t, cluster.Count(t, topic), 4)
				})
			}
		})
	}
}
