package buffer

import "kafka_go/internal/message"

// Inherit moves in the unsettled records of a memory buffer whose writer has stopped, whatever the
// limits say. Their receipts go on to follow them here. No flush may be running on either buffer.
// After an error, the records that were not moved are still in old.
func (b *Buffer) Inherit(old *Buffer) error {
	defer b.noteInherited()
	for _, q := range old.backlogs {
		for block, _, _ := q.store.read(0); block != nil; block, _, _ = q.store.read(block.next) {
			if err := b.inheritBlock(q, block); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *Buffer) inheritBlock(from *Backlog, block *Block) error {
	unsettled, index := message.Set{Topic: block.Topic}, 0
	for m := range block.All {
		if m.Records > 1 {
			for _, part := range unmarkedParts(m, index, block.settled) {
				unsettled.Add(&part.Message)
			}
		} else if !block.settled.has(index) {
			unsettled.Add(m)
		}
		index += m.Count()
	}
	receipt := from.awaited[block.Position]
	if receipt != nil && receipt.buffer != b { // Once it has a block here, b's writer may be reading it.
		receipt.buffer = b
	}
	if err := b.force(unsettled, receipt); err != nil {
		return err
	}
	b.mu.Lock()
	if receipt != nil {
		receipt.finish(from, block.Position)
	}
	b.mu.Unlock()
	block.pending = 0
	from.account(-from.store.update(block, unsettled.Count), -int64(unsettled.Count))
	return nil
}

func (b *Buffer) noteInherited() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.inherited = b.use.bytes
}

// MoveTo has a receipt from before a reload follow records in b from now on, and reports whether it
// could. It cannot while it waits for records that b has not inherited.
func (r *Receipt) MoveTo(b *Buffer) bool {
	if r.buffer != b && r.Settled() {
		r.buffer = b
	}
	return r.buffer == b
}
