package buffer

import "kafka_go/internal/message"

// Cursor goes through the free records of one block. Those that are not taken stay in the backlog.
type Cursor struct {
	Block *Block

	index, count int    // The current message's first record has this place in the block, and it has so many.
	next         int    // The first record after end has this place.
	start, end   int    // The current message lies between these offsets of the block's data.
	parts        []part // These free parts of an export request are still to come.
}

// Next decodes the next message of free records into m, and reports whether there is one.
func (c *Cursor) Next(m *message.Message) bool {
	for block := c.Block; len(c.parts) == 0; {
		if c.end == len(block.Data) {
			return false
		}
		rest := m.Decode(block.Data[c.end:])
		c.index, c.count, c.start, c.end = c.next, m.Count(), c.end, len(block.Data)-len(rest)
		c.next += c.count
		if c.count > 1 {
			c.parts = unmarkedParts(m, c.index, block.claimed)
		} else if block.free(c.index) {
			return true
		}
	}
	*m, c.index, c.count, c.parts = c.parts[0].Message, c.parts[0].first, c.parts[0].Records, c.parts[1:]
	return true
}

// Remaining returns the encoded size of the records after the current one.
func (c *Cursor) Remaining() int { return len(c.Block.Data) - c.end }

// AmidRequest reports whether other free parts of the current export request are still to come.
// Remaining does not count those.
func (c *Cursor) AmidRequest() bool { return len(c.parts) > 0 }

// Take takes the current message's records.
func (c *Cursor) Take() Run {
	for i := range c.count {
		c.Block.take(c.index + i)
	}
	return Run{c.Block, int32(c.index), int32(c.count)}
}

// Likeness returns all of the current record but its value.
func (c *Cursor) Likeness() message.Likeness { return message.LikenessOf(c.Block.Data[c.start:c.end]) }

// TakeAlike adds one more record to the run that Take returned, and returns its value. It does so only if that
// record is free, has the likeness, and has a value of at most longest bytes. Most do, and this saves decoding them.
// It is not for export requests.
func (c *Cursor) TakeAlike(run *Run, likeness *message.Likeness, longest int) (value []byte, ok bool) {
	value, rest, alike := likeness.Cut(c.Block.Data[c.end:])
	if !alike || len(value) > longest || !c.Block.free(c.next) {
		return nil, false
	}
	c.index, c.next, c.start, c.end = c.next, c.next+1, c.end, len(c.Block.Data)-len(rest)
	c.Block.take(c.index)
	run.count++
	return value, true
}
