package main

import (
	"bytes"
	"math"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafka_go/format/otlp"
	"kafka_go/test/rig"
	"kafka_go/test/workload"
)

// otlpLogRows compare the two outputs' OTLP. Of a record that has a line, the built-in output sends only that.
func (s *saturationSuite) otlpLogRows() (rows []*row) {
	row := func(name string, input *feed, format string, cheaper float64) *row {
		// The built-in output makes one message of a whole chunk.
		peerKeys := rig.Keys{"format": format, "rdkafka.message.max.bytes": "100000000"}
		broker := network{signal: otlp.Logs}
		return s.row(name+", "+format, input, broker, peerKeys, rig.Keys{"format": format}, cheaper, 0)
	}
	for _, input := range []*feed{kubernetesInput, plainInput, nestedInput} {
		rows = append(rows, row(input.name, input, "otlp_proto", 3))
	}
	fromOTLP := bulk("OTLP logs", 300_000, 2000, 1, workload.PlainLine)
	fromOTLP.chunk = (*workload.Source).ChunkFromOTLP
	return append(rows, row(fromOTLP.name, fromOTLP, "otlp_proto", 0),
		row(kubernetesInput.name, kubernetesInput, "otlp_json", 0))
}

// recordsInRequests counts the log records, data points or spans in a batch of export requests.
// JSON is too slow to decode here, so a record in it is known by its time.
func recordsInRequests(signal otlp.Signal, batch []byte) (total int) {
	batches := &kmsg.FetchResponseTopicPartition{RecordBatches: batch}
	decoded, _ := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{}, batches, kgo.DefaultDecompressor(), nil)
	for _, record := range decoded.Records {
		if bytes.HasPrefix(record.Value, []byte("{")) {
			total += bytes.Count(record.Value, []byte(`"timeUnixNano"`))
		} else if whole, _ := otlp.Fit(signal, otlp.Proto, record.Value, math.MaxInt); len(whole) > 0 {
			total += whole[0].Records
		}
	}
	return total
}
