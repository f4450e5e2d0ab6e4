package consume

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"kafka_go/internal/message"
	"kafka_go/kafka/recordbatch"
	"kafka_go/kafka/transport"
	"kafka_go/test/rig"
)

func equal(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Fatalf("\n got %s\nwant %s", got, want)
	}
}

func producer(t *testing.T, cluster *rig.Cluster, options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(
		append(options, kgo.SeedBrokers(cluster.Fake.ListenAddrs()...), kgo.DefaultProduceTopic("logs"))...)
	rig.Check(t, err)
	t.Cleanup(client.Close)
	return client
}

// produce gives each record the first letter of its value as its key.
func produce(t *testing.T, client *kgo.Client, values ...string) {
	var records []*kgo.Record
	for _, value := range values {
		records = append(records, kgo.KeyStringRecord(value[:1], value))
	}
	rig.Check(t, client.ProduceSync(t.Context(), records...).FirstErr())
}

// readAll calls meanwhile once it knows what there is to read. It returns the values, and then any notes.
func readAll(t *testing.T, cluster *rig.Cluster, meanwhile func()) string {
	var got []string
	client := New(Config{
		Access:   transport.Access{Brokers: strings.Split(cluster.Brokers(), ","), DialTimeout: rig.Patience},
		Patience: rig.Patience, Note: func(text string) { got = append(got, text) },
	})
	defer client.Close()
	spans, err := client.Spans(t.Context(), "logs")
	rig.Check(t, err)
	meanwhile()
	for spans[0].Left() > 0 {
		rig.Check(t, client.Poll(t.Context(), spans, func(r *Record) error {
			got = append(got, strings.TrimRight(string(r.Message.Value), "."))
			return nil
		}))
	}
	return strings.Join(got, " ")
}

func TestEveryCodecUpToTheEndThatWasFound(t *testing.T) {
	cluster := rig.StartFake(t, 1, kfake.SeedTopics(1, "logs"))
	padding := strings.Repeat(".", 100_000)
	for i, codec := range []kgo.CompressionCodec{
		kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(),
		kgo.Lz4Compression(), kgo.ZstdCompression(),
	} {
		produce(t, producer(t, cluster, kgo.ProducerBatchCompression(codec)), fmt.Sprint(i, padding), "x"+padding)
	}
	equal(t, readAll(t, cluster, func() { produce(t, producer(t, cluster), "late") }), "0 x 1 x 2 x 3 x 4 x")
}

func TestOnlyCommittedTransactionsAreRead(t *testing.T) {
	cluster := rig.StartFake(t, 1, kfake.SeedTopics(1, "logs"))
	first, second := producer(t, cluster, kgo.TransactionalID("1")), producer(t, cluster, kgo.TransactionalID("2"))
	begin := func(client *kgo.Client, value string) {
		rig.Check(t, client.BeginTransaction())
		produce(t, client, value)
	}
	begin(first, "aborted")
	begin(second, "a")
	produce(t, first, "aborted")
	rig.Check(t, first.EndTransaction(t.Context(), kgo.TryAbort))
	begin(first, "b")
	rig.Check(t, first.EndTransaction(t.Context(), kgo.TryCommit))
	rig.Check(t, second.EndTransaction(t.Context(), kgo.TryCommit))
	begin(second, "open")
	equal(t, readAll(t, cluster, func() {}), "a b")
}

func TestCompactionAndRetention(t *testing.T) {
	cluster := rig.StartFake(t, 1)
	cluster.CreateTopic(t, "logs", 1, rig.Keys{"cleanup.policy": "compact"})
	client := producer(t, cluster)
	produce(t, client, "x1", "a1", "b1")
	produce(t, client, "b2", "c1")
	produce(t, client, "c2")
	produce(t, client, "d1") // The newest batch is not compacted.
	cluster.Fake.Compact()
	equal(t, readAll(t, cluster, func() {}), "x1 a1 b2 c2 d1")
	equal(t, readAll(t, cluster, func() { rig.Check(t, cluster.Fake.DeleteRecords("logs", 0, 5)) }),
		"topic logs, partition 0: offsets 0 to 4 were deleted before they could be read c2 d1")
}

// batchOf returns a batch as a broker stores it, after edit has changed its header.
func batchOf(edit func(*batchHeader), values ...string) []byte {
	b := recordbatch.New(0)
	for _, value := range values {
		b.Add(&message.Message{Value: []byte(value), Time: 5, Headers: message.Headers{}.With("h", "v")}, false)
	}
	b.Close(nil)
	b.SetProducer(recordbatch.NoProducer, recordbatch.NoSequence, time.Time{})
	batch := bytes.Join(b.AppendWire(nil), nil)[4:]
	var header batchHeader
	_, _ = binary.Decode(batch, binary.BigEndian, &header)
	edit(&header)
	_, _ = binary.Encode(batch, binary.BigEndian, &header)
	return withChecksum(batch)
}

func withChecksum(batch []byte) []byte {
	if len(batch) > checksumFrom {
		binary.BigEndian.PutUint32(batch[checksumFrom-4:], crc32.Checksum(batch[checksumFrom:], castagnoli))
	}
	return batch
}

func oldMessages(t testing.TB, attributes protocol.Attributes) []byte {
	var stored bytes.Buffer
	records := protocol.NewRecordReader(
		protocol.Record{Time: time.UnixMilli(7), Value: protocol.NewBytes([]byte("old"))})
	_, err := (&protocol.RecordSet{Version: 1, Attributes: attributes, Records: records}).WriteTo(&stored)
	rig.Check(t, err)
	return stored.Bytes()[4:]
}

func TestBatchesAsBrokersGiveThem(t *testing.T) {
	asIs := func(*batchHeader) {}
	damaged := batchOf(asIs, "a")
	damaged[len(damaged)-1]++
	for want, batches := range map[string][]byte{
		"a@5 next 10": batchOf(func(h *batchHeader) { h.LastOffsetDelta = 9 }, "a"),
		"next 10":     batchOf(func(h *batchHeader) { h.LastOffsetDelta = 9 }),
		"a@9 next 1":  batchOf(func(h *batchHeader) { h.Attributes, h.MaxTime = logAppendTime, 9 }, "a"),
		"b@5 next 1":  append(batchOf(func(h *batchHeader) { h.BaseOffset = -1 }, "a", "b"), damaged[:30]...),

		"old@7 next 1":   oldMessages(t, 0),
		"old@7 next 1\n": oldMessages(t, protocol.Gzip),

		"next 0 its checksum is wrong, or its format is unknown": damaged,

		"a@5 next 1 it is malformed": batchOf(func(h *batchHeader) { h.Count = 1 << 30 }, "a"),
	} {
		span, got := Span{End: 100}, ""
		err := readBatches(&span, &fetchedPartition{Batches: batches}, func(r *Record) error {
			got += fmt.Sprintf("%s@%d ", r.Message.Value, r.Message.Time)
			return nil
		})
		got += fmt.Sprint("next ", span.Next)
		if err != nil {
			_, cause, _ := strings.Cut(err.Error(), "cannot be read:")
			got += cause
		}
		equal(t, got, strings.TrimSpace(want))
	}
}

func FuzzBatches(f *testing.F) {
	f.Add(batchOf(func(*batchHeader) {}, "a", "b"))
	f.Add(oldMessages(f, 0))
	f.Fuzz(func(t *testing.T, batch []byte) {
		if len(batch) > magicAt && batch[magicAt] == 2 {
			batch = withChecksum(bytes.Clone(batch))
		}
		last := int64(-1)
		_ = readBatches(&Span{End: Endless}, &fetchedPartition{Batches: batch}, func(r *Record) error {
			r.Message.Headers.Last("this reads them all")
			if r.Offset <= last {
				t.Errorf("got offset %d, want one after %d", r.Offset, last)
			}
			last = r.Offset
			return nil
		})
	})
}
