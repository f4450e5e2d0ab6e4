package consume

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/fetch"

	"kafka_go/internal/message"
)

// Record is a record as it was fetched. Its slices are valid only until the call that got it returns.
type Record struct {
	Topic     string
	Partition int32
	Offset    int64
	// Message has the key, value, headers and time. The value of a tombstone is nil.
	Message message.Message
}

// batchHeader is the start of a record batch, format version 2.
type batchHeader struct {
	BaseOffset         int64
	Length             int32
	LeaderEpoch        int32
	Magic              int8
	Checksum           uint32
	Attributes         protocol.Attributes
	LastOffsetDelta    int32
	FirstTime, MaxTime int64
	ProducerID         int64
	ProducerEpoch      int16
	BaseSequence       int32
	Count              int32
}

const (
	// Every format version has an offset and a length first, and its version at the same place.
	lengthAt, lengthEnd, magicAt = 8, 12, 16
	checksumFrom                 = 21

	logAppendTime protocol.Attributes = 1 << 3
	abortMarker                       = 0

	// longestRecord bounds memory. A batch is decompressed a record at a time, so its own size does not matter.
	longestRecord = 256 << 20
)

var (
	errMalformed = errors.New("it is malformed")
	castagnoli   = crc32.MakeTable(crc32.Castagnoli)
)

// batchReader reads what one fetch gave for one partition.
type batchReader struct {
	span     *Span
	visit    func(*Record) error
	visitErr error

	aborted  []fetch.ResponseTransaction // These have not begun yet. They are in order.
	aborting map[int64]bool              // These producers are within a transaction that they abort.
	scratch  bytes.Buffer
	stream   bufio.Reader
}

// readBatches visits the committed records within a span, and moves it past all that it has dealt with.
func readBatches(span *Span, fetched *fetchedPartition, visit func(*Record) error) error {
	r := batchReader{span: span, visit: visit, aborted: fetched.Aborted, aborting: map[int64]bool{}}
	slices.SortFunc(r.aborted, func(a, b fetch.ResponseTransaction) int {
		return cmp.Compare(a.FirstOffset, b.FirstOffset)
	})
	for data := fetched.Batches; len(data) > magicAt && span.Left() > 0; {
		size := lengthEnd + int64(binary.BigEndian.Uint32(data[lengthAt:]))
		if size > int64(len(data)) {
			break // A broker cuts its answer off at any byte.
		}
		read := r.readBatch
		if data[magicAt] < 2 {
			read = r.readOldMessages
		}
		if err := read(data[:size]); r.visitErr != nil {
			return r.visitErr
		} else if err != nil {
			return fmt.Errorf("topic %s, partition %d: the batch at offset %d cannot be read: %w",
				span.Topic, span.Partition, span.Next, err)
		}
		data = data[size:]
	}
	return nil
}

func (r *batchReader) readBatch(batch []byte) error {
	var header batchHeader
	size, err := binary.Decode(batch, binary.BigEndian, &header)
	if err != nil {
		return errMalformed
	}
	if header.Magic != 2 || crc32.Checksum(batch[checksumFrom:], castagnoli) != header.Checksum {
		return errors.New("its checksum is wrong, or its format is unknown")
	}
	last := header.BaseOffset + int64(header.LastOffsetDelta)
	for ; len(r.aborted) > 0 && r.aborted[0].FirstOffset <= last; r.aborted = r.aborted[1:] {
		r.aborting[r.aborted[0].ProducerID] = true
	}
	switch {
	case header.Attributes.Control():
		err = r.eachRecord(&header, batch[size:], func(marker *Record) error {
			if key := marker.Message.Key; len(key) >= 4 && binary.BigEndian.Uint16(key[2:]) == abortMarker {
				delete(r.aborting, header.ProducerID)
			}
			return nil
		})
	case !header.Attributes.Transactional() || !r.aborting[header.ProducerID]:
		err = r.eachRecord(&header, batch[size:], r.deliver)
	}
	if err == nil { // Compaction may have taken the batch's last records, or all of them.
		r.span.Next = max(r.span.Next, min(last+1, r.span.End))
	}
	return err
}

// deliver visits a record unless it lies outside the span, as a batch's first and last records may.
func (r *batchReader) deliver(record *Record) error {
	if record.Offset < r.span.Next || record.Offset >= r.span.End {
		return nil
	}
	record.Topic, record.Partition = r.span.Topic, r.span.Partition
	if r.visitErr = r.visit(record); r.visitErr == nil {
		r.span.Next = record.Offset + 1
	}
	return r.visitErr
}

func (r *batchReader) eachRecord(header *batchHeader, body []byte, visit func(*Record) error) error {
	var plain io.Reader = bytes.NewReader(body)
	if compression := header.Attributes.Compression(); compression != 0 {
		codec := compression.Codec()
		if codec == nil {
			return fmt.Errorf("its codec, number %d, is unknown", compression)
		}
		decompressor := codec.NewReader(plain)
		defer func() { _ = decompressor.Close() }() // Reading has shown any error.
		plain = decompressor
	}
	r.stream.Reset(plain)
	for range header.Count {
		size, err := binary.ReadVarint(&r.stream)
		if err != nil || size < 0 {
			return errMalformed
		}
		if size > longestRecord {
			return fmt.Errorf("it has a record of %d bytes, and the limit is %d MiB", size, longestRecord>>20)
		}
		r.scratch.Reset()
		if _, err := io.CopyN(&r.scratch, &r.stream, size); err != nil {
			return errMalformed
		}
		record, ok := decodeRecord(header, r.scratch.Bytes())
		if !ok {
			return errMalformed
		}
		if err := visit(&record); err != nil {
			return err
		}
	}
	return nil
}

func decodeRecord(header *batchHeader, data []byte) (record Record, ok bool) {
	f, m := fields{rest: data}, &record.Message
	f.take(1) // A record's attributes are unused.
	m.Time, m.Partition = header.FirstTime+f.varint(), message.AnyPartition
	if header.Attributes&logAppendTime != 0 {
		m.Time = header.MaxTime
	}
	record.Offset = header.BaseOffset + f.varint()
	m.Key, m.Value = f.bytes(), f.bytes()
	count := f.varint()
	m.Headers.Data = f.rest
	for ; int64(m.Headers.Count) < count && !f.broken; m.Headers.Count++ {
		f.bytes()
		f.bytes()
	}
	return record, !f.broken && len(f.rest) == 0
}

// fields reads a record's fields in turn, trusting no length.
type fields struct {
	rest   []byte
	broken bool
}

func (f *fields) take(size int64) (field []byte) {
	if size > int64(len(f.rest)) {
		f.broken = true
		return nil
	}
	field, f.rest = f.rest[:size:size], f.rest[size:]
	return field
}

func (f *fields) varint() int64 {
	n, width := binary.Varint(f.rest)
	f.broken = f.broken || width <= 0
	f.take(int64(max(width, 0)))
	return n
}

func (f *fields) bytes() []byte {
	if size := f.varint(); size >= 0 {
		return f.take(size)
	}
	return nil
}

// readOldMessages reads a message of format version 0 or 1, which may wrap others. They have no headers.
func (r *batchReader) readOldMessages(entry []byte) error {
	var set protocol.RecordSet
	sized := append(binary.BigEndian.AppendUint32(nil, uint32(len(entry))), entry...)
	if _, err := set.ReadFrom(bytes.NewBuffer(sized)); err != nil || set.Records == nil {
		return errMalformed
	}
	for {
		old, err := set.Records.ReadRecord()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		key, keyErr := protocol.ReadAll(old.Key)
		value, valueErr := protocol.ReadAll(old.Value)
		m := message.Message{
			Key: key, Value: value, Time: max(old.Time.UnixMilli(), 0), Partition: message.AnyPartition,
		}
		if err := errors.Join(keyErr, valueErr); err != nil {
			return err
		}
		if err := r.deliver(&Record{Offset: old.Offset, Message: m}); err != nil {
			return err
		}
	}
}
