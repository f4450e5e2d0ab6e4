package buffer

import "kafka_go/internal/message"

// Cursor goes through the free records of one block. Those that are not taken stay in the backlog.
type Cursor struct {
	Block *Block

	index         int              // This is the current record's place in the block.
	current, rest []byte           // These are its encoded message, and those after it.
	taken         message.Likeness // This is all but the value of the record that Take last took.
}

// Next decodes the next free record into m, and reports whether there is one.
func (c *Cursor) Next(m *message.Message) bool {
	for c.index+1 < c.Block.Count {
		rest := m.Decode(c.rest)
		c.index, c.current, c.rest = c.index+1, c.rest[:len(c.rest)-len(rest)], rest
		if c.Block.free(c.index) {
			return true
		}
	}
	return false
}

// Remaining returns the encoded size of the records after the current one.
func (c *Cursor) Remaining() int { return len(c.rest) }

// Take takes the record that Next gave.
func (c *Cursor) Take() Run {
	c.Block.take(c.index)
	c.taken = message.LikenessOf(c.current)
	return Run{c.Block, int32(c.index), 1}
}

// TakeAlike adds one more record to the run that Take returned, and returns its value. It does so only if that
// record is free, differs from the others in nothing but its value, and has a value of at most longest bytes.
// Most records do, and this saves decoding them.
func (c *Cursor) TakeAlike(run *Run, longest int) (value []byte, ok bool) {
	value, rest, alike := c.taken.Cut(c.rest)
	if !alike || len(value) > longest || !c.Block.free(c.index+1) {
		return nil, false
	}
	c.index, c.rest = c.index+1, rest
	c.Block.take(c.index)
	run.count++
	return value, true
}
