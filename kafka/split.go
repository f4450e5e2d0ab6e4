package kafka

import (
	"kafka_go/buffer"
	"kafka_go/internal/message"
)

// recordFilter is given each record of a batch, with its index there. It returns true if it has dealt with it.
type recordFilter func(index int, record buffer.Run, m *message.Message) (dealtWith bool)

// split rebuilds the batch at index at as batches of at most most records that fit the topic's limit.
// The batch must have no sequence number. Records that filter deals with are left out; filter may be nil.
func (p *partition) split(at, most int, filter recordFilter) {
	var parts []*batch
	t, old, index := p.topic, p.batches[at], -1
	for record, m := range old.records {
		index++
		if filter != nil && filter(index, record, m) {
			continue
		}
		if n := len(parts); n == 0 || parts[n-1].Count() == most || !t.fits(parts[n-1], m) {
			parts = append(parts, newBatch(min(old.Size()/old.Count()*most, t.limits.batch), t.clock.now))
		}
		part := parts[len(parts)-1]
		part.Add(m, false)
		part.track(record, m.Flags)
		part.full = true
	}
	p.replace(at, at+1, parts...)
}

// soleRecord returns the record of the first batch, which has only one, and the number of batches that stand for it.
func (p *partition) soleRecord() (record buffer.Run, m *message.Message, batches int) {
	whole := p.batches[0].pieceOf
	if whole == nil {
		for record, m = range p.batches[0].records {
			break
		}
		return record, m, 1
	}
	for batches < len(p.batches) && p.batches[batches].pieceOf == whole {
		batches++
	}
	return whole.record, &whole.message, batches
}
