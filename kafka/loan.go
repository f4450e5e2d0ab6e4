package kafka

import (
	"net"

	"kafka_go/internal/bytepool"
	"kafka_go/internal/message"
)

// minLoan keeps the parts of a write few and large: each is a record of its own under TLS.
const minLoan = 16 << 10

// loan is a value that is left in its block, and belongs before raw[at] of its batch.
// The block outlives the batch, since it is freed only when all its records are settled.
type loan struct {
	at    int
	value []byte
}

// borrows reports whether a message from the buffer should lend its value to its batch.
func (w *Writer) borrows(m *message.Message) bool {
	return len(m.Value) >= minLoan && w.compress == nil && w.buffer.KeepsData()
}

func (b *batch) borrow(value []byte) {
	b.summed.catchUp(b.raw[batchHeader:])
	b.summed.insert(value)
	b.loans, b.borrowed = append(b.loans, loan{len(b.raw), value}), b.borrowed+len(value)
}

// appendParts appends text, which is raw or wire, with the loans in their places.
func (b *batch) appendParts(parts net.Buffers, text []byte) net.Buffers {
	from := 0
	for _, l := range b.loans {
		parts, from = append(parts, text[from:l.at], l.value), l.at
	}
	return append(parts, text[from:])
}

// absorbLoans copies the borrowed values into the batch, which must not be in flight.
func (b *batch) absorbLoans() {
	if len(b.loans) == 0 {
		return
	}
	whole := bytepool.Get(b.size())
	for _, part := range b.appendParts(nil, b.raw) {
		whole = append(whole, part...)
	}
	bytepool.Put(b.raw)
	if b.wire != nil {
		b.wire = whole
	}
	b.raw, b.loans, b.borrowed, b.summed = whole, nil, 0, runningSum{}
}

// AppendWire appends what is sent.
func (b *batch) AppendWire(parts net.Buffers) net.Buffers { return b.appendParts(parts, b.wire) }
