package kafka

import (
	"encoding/binary"
	"math/bits"
	"time"

	"kafka_go/buffer"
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
	batchHeader   = 65

	// recordOverhead is the most that a record adds to its message's Size.
	recordOverhead = 5 + 1 + 10 + 5 + 5 + 5 + 5
	// MessageOverhead is what counts against max_message_bytes beside a message's Size.
	MessageOverhead = batchHeader + recordOverhead
)

// origin is a record's place in the buffer.
type origin struct {
	block *buffer.Block
	index int
}

// run is consecutive records of one block in a batch.
type run struct {
	block        *buffer.Block
	first, count int32
	flags        message.Flags
}

// shrunk is a record that is being sent in pieces, or truncated. Each piece has a batch to itself,
// and only the last has a run, so that the record is delivered when all are.
type shrunk struct {
	origin
	message message.Message
	started bool // a piece has been sent
	limit   int  // the Size that it was cut to
	refused bool // the broker refused it, or its larger pieces
}

// batch is a record batch, built in place. Once stamped it is resent unchanged until it is
// acknowledged or known not to be in the log.
type batch struct {
	raw                []byte     // header, then uncompressed records
	wire               []byte     // what is sent; nil while records can be added
	summed             runningSum // of the records; empty if they are to be compressed
	loans              []loan     // values that raw and wire lack
	borrowed           int        // their bytes
	count              int
	firstTime, maxTime int64 // 0 if its records have the time of sending
	runs               []run
	pieceOf            *shrunk
	sendAt             time.Time // when its linger ends
	full               bool

	stamped   bool
	sequence  int32
	ambiguous bool     // some attempt may have reached the log
	failure   *failure // of the last attempt, until the partition has dealt with it
}

func newBatch(capacity int, sendAt time.Time) *batch {
	return &batch{raw: bytepool.Get(batchHeader + capacity)[:batchHeader], sendAt: sendAt}
}

// size is the batch's length before compression, and wireSize that after.
func (b *batch) size() int { return len(b.raw) + b.borrowed }

func (b *batch) WireSize() int { return len(b.wire) + b.borrowed }

func varintSize(n int64) int { return int(uint(bits.Len64(uint64(n<<1^n>>63)|1)*9+64) / 64) }

// add appends a record. It copies the value, or else borrows it.
func (b *batch) add(m *message.Message, borrow bool) {
	if b.count == 0 {
		b.firstTime = m.Time
	}
	b.maxTime = max(b.maxTime, m.Time)
	keySize := int64(len(m.Key))
	if keySize == 0 {
		keySize = -1
	}
	delta, offset, valueSize, headers := m.Time-b.firstTime, int64(b.count), int64(len(m.Value)), int64(m.Headers.Count)
	size := 1 + varintSize(delta) + varintSize(offset) + varintSize(keySize) + varintSize(valueSize) + varintSize(headers) + m.Size()

	room := size + binary.MaxVarintLen32
	if borrow {
		room -= len(m.Value)
	}
	dst := binary.AppendVarint(bytepool.Grow(b.raw, room), int64(size))
	dst = binary.AppendVarint(binary.AppendVarint(append(dst, 0), delta), offset)
	if dst = binary.AppendVarint(dst, keySize); keySize > 0 {
		dst = append(dst, m.Key...)
	}
	if dst = binary.AppendVarint(dst, valueSize); borrow {
		b.raw = dst
		b.borrow(m.Value)
	} else {
		dst = append(dst, m.Value...)
	}
	if dst = binary.AppendVarint(dst, headers); headers > 0 {
		dst = append(dst, m.Headers.Data...)
	}
	b.raw = dst
	b.count++
}

// sumAhead checksums what was added lately, once that is enough to be worth a call.
func (b *batch) sumAhead() {
	if len(b.raw)-b.summed.covered >= sumStep {
		b.summed.catchUp(b.raw[batchHeader:])
	}
}

// track notes where the count records last added came from.
func (b *batch) track(from origin, count int, flags message.Flags) {
	if n := len(b.runs); n > 0 {
		if last := &b.runs[n-1]; last.block == from.block && int(last.first+last.count) == from.index && last.flags == flags {
			last.count += int32(count)
			return
		}
	}
	b.runs = append(b.runs, run{from.block, int32(from.index), int32(count), flags})
}

// firstBlock returns the block of the batch's first record.
func (b *batch) firstBlock() *buffer.Block {
	if b.pieceOf != nil {
		return b.pieceOf.block
	}
	return b.runs[0].block
}

// records yields each record again, for a batch that has to be taken apart.
func (b *batch) records(yield func(origin, *message.Message) bool) {
	b.absorbLoans()
	rest := b.raw[batchHeader:]
	for _, r := range b.runs {
		for i := range r.count {
			var record []byte
			record, rest = message.CutVarBytes(rest)
			m := decodeRecord(record, b.firstTime)
			m.Flags = r.flags
			if !yield(origin{r.block, int(r.first + i)}, &m) {
				return
			}
		}
	}
}

func decodeRecord(record []byte, firstTime int64) message.Message {
	record = record[1:] // attributes
	varint := func() int64 {
		n, width := binary.Varint(record)
		record = record[width:]
		return n
	}
	m := message.Message{Time: firstTime + varint(), Partition: message.AnyPartition}
	varint() // offset delta
	m.Key, record = message.CutVarBytes(record)
	m.Value, record = message.CutVarBytes(record)
	m.Headers.Count = int(varint())
	m.Headers.Data = record
	return m
}

// seal ends the batch and compresses it, using scratch.
func (b *batch) seal(codec Codec, compress compressor, scratch *[]byte) {
	b.wire, b.full = b.raw, true
	attributes := Uncompressed
	if compress != nil {
		records := b.raw[batchHeader:]
		*scratch = bytepool.Grow((*scratch)[:0], len(records)+len(records)/4+64)
		// Writing to memory does not fail; if it did, an uncompressed batch is still correct.
		if packed, err := compress(*scratch, records); err == nil {
			b.wire, attributes = append(bytepool.Get(batchHeader + len(packed))[:batchHeader], packed...), codec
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

// stamp gives a sealed batch its producer and sequence number.
func (b *batch) stamp(by producer, sequence int32, now time.Time) {
	be, h := binary.BigEndian, b.wire
	be.PutUint64(h[atProducerID:], uint64(by.id))
	be.PutUint16(h[atEpoch:], uint16(by.epoch))
	be.PutUint32(h[atSequence:], uint32(sequence))
	b.finishHeader(now)
	b.stamped, b.sequence = true, sequence
	if b.pieceOf != nil {
		b.pieceOf.started = true
	}
}

func (b *batch) numbered() bool { return b.stamped && b.sequence != noSequence }

// hasSendingTime reports whether the records' timestamp is the writer's own, not their events'.
func (b *batch) hasSendingTime() bool { return b.firstTime == 0 }

// renewTime keeps a batch that is sent again from being refused as too old.
// The broker knows a repeat by its producer and sequence number alone.
func (b *batch) renewTime(now time.Time) {
	if b.hasSendingTime() {
		b.finishHeader(now)
	}
}

func (b *batch) finishHeader(now time.Time) {
	be, h := binary.BigEndian, b.wire
	if b.hasSendingTime() {
		be.PutUint64(h[atFirstTime:], uint64(now.UnixMilli()))
		be.PutUint64(h[atMaxTime:], uint64(now.UnixMilli()))
	}
	be.PutUint32(h[atChecksum:], b.summed.after(h[atAttributes:batchHeader], h[batchHeader:]))
}

func (b *batch) recycle() {
	if b.wire != nil && &b.wire[0] != &b.raw[0] {
		bytepool.Put(b.wire)
	}
	bytepool.Put(b.raw)
	b.raw, b.wire, b.loans = nil, nil, nil
}
