package recordbatch

import (
	"net"

	"kafka_go/internal/bytepool"
)

// reference is a value that is left where it lies, and belongs before raw[at] of its batch.
type reference struct {
	at    int
	value []byte
}

func (b *Batch) refer(value []byte) {
	b.references = append(b.references, reference{len(b.raw), value})
	b.referencedSize += len(value)
}

// appendParts appends text, which is raw or wire, with the referenced values in their places.
func (b *Batch) appendParts(parts net.Buffers, text []byte) net.Buffers {
	from := 0
	for _, r := range b.references {
		parts, from = append(parts, text[from:r.at], r.value), r.at
	}
	return append(parts, text[from:])
}

// copyReferencedValues copies the referenced values into the batch, which must not be in flight.
func (b *Batch) copyReferencedValues() {
	if len(b.references) == 0 {
		return
	}
	whole := bytepool.Get(b.Size())
	for _, part := range b.appendParts(nil, b.raw) {
		whole = append(whole, part...)
	}
	bytepool.Put(b.raw)
	if b.wire != nil {
		b.wire = whole
	}
	b.raw, b.references, b.referencedSize = whole, nil, 0
}

// AppendWire appends what is sent.
func (b *Batch) AppendWire(parts net.Buffers) net.Buffers { return b.appendParts(parts, b.wire) }
