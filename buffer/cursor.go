package buffer

import "kafka_go/internal/message"

// Cursor goes through the free records of one block. Those that are not taken stay in the backlog.
type Cursor struct {
	Block *Block

	index      int // This is the current record's place in the block.
	start, end int // Its message lies between these offsets of the block's data.
}

// Next decodes the next free record into m, and reports whether there is one.
func (c *Cursor) Next(m *message.Message) bool {
	for block := c.Block; c.end < len(block.Data); {
		rest := m.Decode(block.Data[c.end:])
		c.index, c.start, c.end = c.index+1, c.end, len(block.Data)-len(rest)
		if block.free(c.index) {
			return true
		}
	}
	return false
}

// Remaining returns the encoded size of the records after the current one.
func (c *Cursor) Remaining() int { return len(c.Block.Data) - c.end }

// Take takes the current record.
func (c *Cursor) Take() Run {
	c.Block.take(c.index)
	return Run{c.Block, int32(c.index), 1}
}

// Likeness returns all of the current record but its value.
func (c *Cursor) Likeness() message.Likeness { return message.LikenessOf(c.Block.Data[c.start:c.end]) }

// TakeAlike adds one more record to the run that Take returned, and returns its value. It does so only if that
// record is free, has the likeness, and has a value of at most longest bytes. Most do, and this saves decoding them.
func (c *Cursor) TakeAlike(run *Run, likeness *message.Likeness, longest int) (value []byte, ok bool) {
	value, rest, alike := likeness.Cut(c.Block.Data[c.end:])
	if !alike || len(value) > longest || !c.Block.free(c.index+1) {
		return nil, false
	}
	c.index, c.start, c.end = c.index+1, c.end, len(c.Block.Data)-len(rest)
	c.Block.take(c.index)
	run.count++
	return value, true
}
