// Package recordbatch builds Kafka's record batches (format version 2) in place, so that a record is copied at most
// once on its way from the buffer to the socket. It does no I/O.
//
// A batch takes records with Add until Close compresses it. SetProducer then completes its header.
package recordbatch

import (
	"encoding/binary"
	"hash/crc32"
	"math/bits"
	"time"

	"kafka_go/internal/bytepool"
	"kafka_go/internal/message"
)

// Offsets in the header of a v2 record batch, after the length that a produce request puts first.
const (
	atBatchLength = 12
	atLeaderEpoch = 16
	atMagic       = 20
	atChecksum    = 21
	atAttributes  = 25
	atLastDelta   = 27
	atFirstTime   = 31
	atMaxTime     = 39
	atProducerID  = 47
	atEpoch       = 55
	atSequence    = 57
	atCount       = 61

	// HeaderSize is the size of a batch with no records.
	HeaderSize = 65

	// RecordOverhead is the most that a record adds to its message's Size.
	RecordOverhead = 5 + 1 + 10 + 5 + 5 + 5 + 5
)

// Producer is an identity for idempotent writes.
type Producer struct {
	ID    int64
	Epoch int16
}

// NoProducer marks a batch that is sent without idempotence.
var NoProducer = Producer{-1, -1}

// NoSequence is the sequence number that goes with NoProducer.
const NoSequence = -1

// Batch is one record batch.
type Batch struct {
	raw  []byte // This is the header, and then the uncompressed records.
	wire []byte // This is what is sent. It is nil until Close.

	references     []reference // These values are missing from raw and wire.
	referencedSize int

	count              int
	firstTime, maxTime int64 // Both are 0 if the records have the time of sending.
}

// New returns an empty batch with room for capacity bytes of records. It grows if need be.
func New(capacity int) Batch { return Batch{raw: bytepool.Get(HeaderSize + capacity)[:HeaderSize]} }

// Count returns the number of records.
func (b *Batch) Count() int { return b.count }

// Size returns the batch's length before compression.
func (b *Batch) Size() int { return len(b.raw) + b.referencedSize }

// WireSize returns the length of a closed batch.
func (b *Batch) WireSize() int { return len(b.wire) + b.referencedSize }

// Closed reports whether Close was called.
func (b *Batch) Closed() bool { return b.wire != nil }

// MaxTime returns the newest of the records' own timestamps.
func (b *Batch) MaxTime() time.Time { return time.UnixMilli(b.maxTime) }

func varintSize(n int64) int { return int(uint(bits.Len64(uint64(n<<1^n>>63)|1)*9+64) / 64) }

// Add appends a record. With byReference its value is not copied, and must stay where it is until Recycle.
// Such a batch cannot be compressed.
func (b *Batch) Add(m *message.Message, byReference bool) {
	if b.count == 0 {
		b.firstTime = m.Time
	}
	b.maxTime = max(b.maxTime, m.Time)
	keySize := int64(len(m.Key))
	if keySize == 0 {
		keySize = -1
	}
	delta, offset := m.Time-b.firstTime, int64(b.count)
	valueSize, headers := int64(len(m.Value)), int64(m.Headers.Count)
	size := 1 + varintSize(delta) + varintSize(offset) + varintSize(keySize) +
		varintSize(valueSize) + varintSize(headers) + m.Size()

	room := size + binary.MaxVarintLen32
	if byReference {
		room -= len(m.Value)
	}
	dst := binary.AppendVarint(bytepool.Grow(b.raw, room), int64(size))
	dst = binary.AppendVarint(binary.AppendVarint(append(dst, 0), delta), offset)
	dst = binary.AppendVarint(dst, keySize)
	if keySize > 0 {
		dst = append(dst, m.Key...)
	}
	dst = binary.AppendVarint(dst, valueSize)
	if byReference {
		b.raw = dst
		b.refer(m.Value)
	} else {
		dst = append(dst, m.Value...)
	}
	dst = binary.AppendVarint(dst, headers)
	if headers > 0 {
		dst = append(dst, m.Headers.Data...)
	}
	b.raw = dst
	b.count++
}

// Close ends the batch, and compresses it unless compressor is nil.
func (b *Batch) Close(compressor *Compressor) {
	b.wire = b.raw
	attributes := Uncompressed
	if compressor != nil {
		// Writing to memory does not fail; if it did, an uncompressed batch is still correct.
		if packed, err := compressor.compress(b.raw[HeaderSize:]); err == nil {
			b.wire = append(bytepool.Get(HeaderSize + len(packed))[:HeaderSize], packed...)
			attributes = compressor.codec
		}
	}
	be, h := binary.BigEndian, b.wire
	be.PutUint32(h, uint32(b.WireSize()-4))
	be.PutUint64(h[4:], 0)
	be.PutUint32(h[atBatchLength:], uint32(b.WireSize()-atLeaderEpoch))
	be.PutUint32(h[atLeaderEpoch:], ^uint32(0))
	h[atMagic] = 2
	be.PutUint16(h[atAttributes:], uint16(attributes))
	be.PutUint32(h[atLastDelta:], uint32(b.count-1))
	be.PutUint64(h[atFirstTime:], uint64(b.firstTime))
	be.PutUint64(h[atMaxTime:], uint64(b.maxTime))
	be.PutUint32(h[atCount:], uint32(b.count))
}

// SetProducer gives a closed batch its producer and first sequence number. It may be called again.
func (b *Batch) SetProducer(producer Producer, sequence int32, now time.Time) {
	be, h := binary.BigEndian, b.wire
	be.PutUint64(h[atProducerID:], uint64(producer.ID))
	be.PutUint16(h[atEpoch:], uint16(producer.Epoch))
	be.PutUint32(h[atSequence:], uint32(sequence))
	b.finishHeader(now)
}

// HasSendingTime reports whether the records' timestamp is the writer's own, not their events'.
func (b *Batch) HasSendingTime() bool { return b.firstTime == 0 }

// RenewTime keeps a batch that is sent again from being refused as too old.
// The broker knows a repeat by its producer and sequence number alone.
func (b *Batch) RenewTime(now time.Time) {
	if b.HasSendingTime() {
		b.finishHeader(now)
	}
}

func (b *Batch) finishHeader(now time.Time) {
	be, h := binary.BigEndian, b.wire
	if b.HasSendingTime() {
		be.PutUint64(h[atFirstTime:], uint64(now.UnixMilli()))
		be.PutUint64(h[atMaxTime:], uint64(now.UnixMilli()))
	}
	be.PutUint32(h[atChecksum:], b.checksum())
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// checksum covers all that is sent, from the attributes on.
func (b *Batch) checksum() (sum uint32) {
	from := atAttributes
	for _, r := range b.references {
		sum = crc32.Update(sum, castagnoli, b.wire[from:r.at])
		sum, from = crc32.Update(sum, castagnoli, r.value), r.at
	}
	return crc32.Update(sum, castagnoli, b.wire[from:])
}

// Messages yields each record again, for a batch that has to be taken apart. It must not be in flight.
func (b *Batch) Messages(yield func(*message.Message) bool) {
	b.copyReferencedValues()
	rest := b.raw[HeaderSize:]
	for range b.count {
		var record []byte
		record, rest = message.CutVarBytes(rest)
		if !yield(new(decodeRecord(record, b.firstTime))) {
			return
		}
	}
}

func decodeRecord(record []byte, firstTime int64) message.Message {
	record = record[1:] // This skips the attributes.
	varint := func() int64 {
		n, width := binary.Varint(record)
		record = record[width:]
		return n
	}
	m := message.Message{Time: firstTime + varint(), Partition: message.AnyPartition}
	varint() // This skips the offset delta.
	m.Key, record = message.CutVarBytes(record)
	m.Value, record = message.CutVarBytes(record)
	m.Headers.Count = int(varint())
	m.Headers.Data = record
	return m
}

// Recycle gives the batch's memory back to the pool.
func (b *Batch) Recycle() {
	if b.wire != nil && &b.wire[0] != &b.raw[0] {
		bytepool.Put(b.wire)
	}
	bytepool.Put(b.raw)
	b.raw, b.wire, b.references = nil, nil, nil
}
