package signals_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"kafka_go/format"
	"kafka_go/test/rig"
	. "kafka_go/test/telemetry" // The chunks below read better without the package's name.
)

func service(name string) Map { return Map{{"service.name", Text(name)}} }

// bothSignals returns a chunk of each, with a context of one record for each resource.
func bothSignals(resources ...Map) map[string][]byte {
	chunks := map[string][]byte{}
	for _, resource := range resources {
		external := Map{{"resource", One("attributes", resource.Pack())}}
		chunks["metrics"] = append(chunks["metrics"], Context(nil, external, nil, ownMetric(gauge, nil, number(1)))...)
		chunks["spans"] = append(chunks["spans"], spansOf(resource, span("a").Pack())...)
	}
	return chunks
}

func TestTemplatesReadTheSignalTheTagAndTheResource(t *testing.T) {
	f := formatter(t, keys{
		"topic": "{tag}-{signal}-{service.name}", "fallback_topic": "rest", "key": "{service.name}",
	})
	for signal, chunk := range bothSignals(service("cart"), service("pay"), nil, service("cart"), nil) {
		result := f.Format("app", chunk)
		var got []string
		for _, r := range requestsOf(t, result) {
			got = append(got, fmt.Sprintf("%s %q %d %s", r.topic, r.Key, r.Records, r.header("fallback.reason")))
		}
		equal(t, strings.Join(got, "\n"), strings.ReplaceAll(
			"app-SIGNAL-cart \"cart\" 2 \napp-SIGNAL-pay \"pay\" 1 \nrest \"\" 2 topic_unresolved", "SIGNAL", signal))
		equal(t, result.Fallbacks[format.TopicUnresolved], 2)
	}
}

func TestOneFormatterTakesTheSignalsInTurn(t *testing.T) {
	f, chunks := formatter(t, nil), bothSignals(service("cart"))
	chunks["logs"] = rig.Numbered(0, 1)
	for _, signal := range []string{"spans", "logs", "metrics", "logs", "spans", "metrics"} {
		requests := requestsOf(t, f.Format("tag", chunks[signal]))
		equal(t, requests[0].topic, "otlp_"+signal)
		equal(t, strings.Contains(requests[0].records.String(), "cart"), signal != "logs")
	}
}

func TestPartitionByResource(t *testing.T) {
	var keysBySignal []string
	for _, chunk := range bothSignals(service("cart"), service("pay"), service("cart")) {
		requests := send(t, keys{"otlp_partition_by": "resource"}, chunk)
		equal(t, len(requests), 2)
		equal(t, strings.Count(requests[0].records.String(), "cart"), 2)
		lacks(t, requests[0].records.String(), "pay")
		equal(t, len(requests[0].Key), 16)
		lacks(t, string(requests[1].Key), string(requests[0].Key))
		keysBySignal = append(keysBySignal, string(requests[0].Key))
	}
	equal(t, keysBySignal[0], keysBySignal[1])
}

func TestEveryTopicGetsEveryRecordInRequestsThatFit(t *testing.T) {
	source := NewSource(3)
	metrics, traces := source.Metrics(12), source.Traces(60)
	for _, encoding := range encodings {
		given := keys{"format": encoding, "topic": "a,b", "max_message_bytes": "16000"}
		for chunk, want := range map[string]Records{
			string(MetricsChunk(metrics)): DataPoints(metrics), string(TracesChunk(traces)): Spans(traces),
		} {
			requests := send(t, given, []byte(chunk))
			sameRecords(t, recordsOf(requests), slices.Concat(want, want))
			for _, r := range requests {
				if r.Size() > 16000 {
					t.Fatalf("got a message of %d bytes, want at most 16000", r.Size())
				}
			}
		}
	}
}

func TestSpansFarApartInTimeDoNotShareAMessagesTimestamp(t *testing.T) {
	endingAt := func(seconds int) Packed { return span("a").With("end_time_unix_nano", Int(seconds*1e9)).Pack() }
	chunk := spansOf(nil, endingAt(601), endingAt(9000), endingAt(602))
	var got []string
	for _, r := range send(t, keys{"kafka_timestamp": "event"}, chunk) {
		got = append(got, fmt.Sprint(r.Records, " at ", r.Time))
	}
	equal(t, strings.Join(got, ", "), "2 at 601000, 1 at 9000000")
}
