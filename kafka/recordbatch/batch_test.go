package recordbatch_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafka_go/internal/message"
	"kafka_go/kafka/recordbatch"
)

// decode reads a batch as another client does, which checks its length and checksum.
func decode(t *testing.T, b *recordbatch.Batch) (values []string) {
	t.Helper()
	wire := bytes.Join(b.AppendWire(nil), nil)
	fetched, _ := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{},
		&kmsg.FetchResponseTopicPartition{RecordBatches: wire[4:]}, kgo.DefaultDecompressor(), nil)
	if fetched.Err != nil || len(wire) != b.WireSize() {
		t.Fatalf("got error %v and %d bytes, want none and %d", fetched.Err, len(wire), b.WireSize())
	}
	for _, record := range fetched.Records {
		values = append(values, string(record.Value))
	}
	return values
}

func TestAnotherClientReadsWhatWasAdded(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for round := range 50 {
		codec := recordbatch.Codec(round % 5)
		compressor, err := recordbatch.NewCompressor(codec, 0)
		if err != nil {
			t.Fatal(err)
		}
		b, want := recordbatch.New(0), []string{}
		for i := range 1 + random.IntN(20) {
			value := strings.Repeat(fmt.Sprint(i), random.IntN(100))
			byReference := codec == recordbatch.Uncompressed && random.IntN(2) == 0
			b.Add(&message.Message{Key: []byte("key"), Value: []byte(value)}, byReference)
			want = append(want, value)
		}
		b.Close(compressor)
		b.SetProducer(recordbatch.Producer{ID: 7}, 3, time.Unix(1, 0))
		b.RenewTime(time.Unix(2, 0))
		if got := decode(t, &b); !slices.Equal(got, want) {
			t.Fatalf("round %d, as sent:\n got %q\nwant %q", round, got, want)
		}
		var got []string
		for m := range b.Messages {
			got = append(got, string(m.Value))
		}
		if !slices.Equal(got, want) {
			t.Fatalf("round %d, taken apart:\n got %q\nwant %q", round, got, want)
		}
	}
}
