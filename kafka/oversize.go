package kafka

import (
	"bytes"
	"fmt"
	"math"
	"time"

	"kafka_go/internal/message"
	"kafka_go/internal/stats"
)

// limitsLifetime is how long learnt limits are believed, so that a raised one is noticed.
const limitsLifetime = 5 * time.Minute

// topicLimits is what a topic's refusals have shown of its settings. Reading those would need an
// ACL that producers seldom have.
type topicLimits struct {
	// batch is how many uncompressed bytes a batch of several records is kept under.
	batch int
	// piece is the Size that the last refused record had to be cut to. It only saves the next one some tries:
	// a topic may compress a record differently than we do, so no size shows that it will refuse another.
	piece int
	// noIdempotence is set if the topic's message format has no room for a producer id.
	noIdempotence bool
	learntAt      time.Time
}

var noLimits = topicLimits{batch: math.MaxInt, piece: math.MaxInt}

func (l *topicLimits) expire(now time.Time) {
	if !l.learntAt.IsZero() && now.Sub(l.learntAt) > limitsLifetime {
		*l = noLimits
	}
}

func (w *Writer) refusedAsTooLarge(p *partition) {
	p.unstamp()
	b, t := p.batches[0], p.topic
	if t.limits.learntAt.IsZero() {
		w.log.Infof("topic %s refused %d bytes as too large, so smaller batches are sent. To save the refusals, "+
			"set batch_bytes and max_message_bytes to its max.message.bytes", t.name, b.WireSize())
	}
	t.limits.learntAt = w.now
	if b.count > 1 {
		t.limits.batch = min(t.limits.batch, b.size()/2)
		w.recut(p, 0, b.count, nil)
		return
	}
	from, m, end := p.soleRecord(0)
	smaller := (b.size() - batchHeader) * 3 / 4
	if b.pieceOf != nil {
		smaller = min(smaller, b.pieceOf.limit*3/4)
	}
	pieces := w.shrink(from, m, min(smaller, t.limits.piece), smaller)
	if len(pieces) > 0 {
		pieces[0].pieceOf.refused = true
	}
	w.replace(p, 0, end, pieces...)
}

// recut rebuilds the unstamped batch at index at as batches of at most most records that fit the
// topic's limit. Records for which leaveOut returns true are its to deal with.
func (w *Writer) recut(p *partition, at, most int, leaveOut func(index int, from origin, m *message.Message) bool) {
	var parts []*batch
	old, index := p.batches[at], -1
	for from, m := range old.records {
		if index++; leaveOut != nil && leaveOut(index, from, m) {
			continue
		}
		if n := len(parts); n == 0 || parts[n-1].count == most || !w.fits(p.topic, parts[n-1], m) {
			parts = append(parts, newBatch(min(old.size()/old.count*most, p.topic.limits.batch), w.now))
		}
		part := parts[len(parts)-1]
		part.add(m, false)
		part.track(from, 1, m.Flags)
		part.full = true
	}
	w.replace(p, at, at+1, parts...)
}

// soleRecord returns the record of the one-record batch at index at, and the index past its last piece.
func (p *partition) soleRecord(at int) (from origin, m *message.Message, end int) {
	whole := p.batches[at].pieceOf
	if whole == nil {
		for from, m = range p.batches[at].records {
			break
		}
		return from, m, at + 1
	}
	for end = at; end < len(p.batches) && p.batches[end].pieceOf == whole; {
		end++
	}
	return whole.origin, &whole.message, end
}

func (w *Writer) shrunkDelivered(t *topic, whole *shrunk) {
	w.ledger.Add(stats.Resized, t.name, "", 1)
	if whole.refused {
		t.limits.piece = whole.limit
	}
}

// shrink applies on_oversize to a taken record, and returns the batches that now stand for it.
// It cuts the record to the first of limits that it can.
func (w *Writer) shrink(from origin, m *message.Message, limits ...int) []*batch {
	name := from.block.Topic
	if w.cfg.Shrink == nil {
		w.log.Warnf("a record of %d bytes is too large for topic %s, and on_oversize is drop: it was discarded", m.Size(), name)
		w.ledger.Add(stats.Dropped, name, stats.Oversize, 1)
		from.block.Discard(from.index, false)
		return nil
	}
	var pieces []message.Message
	var limit int
	for _, limit = range limits {
		if pieces = w.cfg.Shrink(m, limit); len(pieces) > 0 {
			break
		}
	}
	if len(pieces) == 0 {
		w.deadLetter(from, m, stats.Oversize, fmt.Sprintf("its %d bytes cannot be cut to %d", m.Size(), limit))
		return nil
	}
	w.log.Infof("topic %s got a record that is too large; on_oversize was applied to it", name)
	whole := &shrunk{origin: from, message: *m, limit: limit}
	whole.message.Key, whole.message.Value = bytes.Clone(m.Key), bytes.Clone(m.Value)
	whole.message.Headers.Data, whole.message.HashKey = bytes.Clone(m.Headers.Data), nil
	batches := make([]*batch, len(pieces))
	for i := range pieces {
		b := newBatch(pieces[i].Size()+recordOverhead, w.now)
		b.add(&pieces[i], false)
		b.pieceOf, b.full, batches[i] = whole, true, b
	}
	batches[len(batches)-1].track(from, 1, m.Flags)
	return batches
}
