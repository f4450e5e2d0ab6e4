package kafka

import (
	"slices"
	"time"

	"kafka_go/buffer"
	"kafka_go/internal/message"
	"kafka_go/internal/stats"
	"kafka_go/kafka/diagnosis"
)

const (
	// minWindow is how many bytes of batches may be queued or in flight, parked ones aside.
	minWindow = 8 << 20
	// slowAfter is how long a partition may hold its part of a full window without an answer.
	slowAfter = 2 * time.Second
	// blockWork weighs a block's system calls against bytes, to keep one pass short.
	blockWork = 16 << 10
)

// place moves records from the backlogs into batches, a block from each topic in turn, until the
// window is full. It returns how many bytes it read.
func (w *Writer) place() (total int) {
	window := max(minWindow, 2*w.cfg.BatchBytes)
	used := w.windowUse()
	if used >= window {
		w.parkSlowPartitions()
	}
	for _, t := range w.active {
		w.retrySuspects(t)
	}
	for work, moved := 0, true; moved && used < window; {
		moved = false
		for range len(w.active) {
			w.turn++
			if t := w.active[w.turn%len(w.active)]; used < window && w.readable(t) {
				read, placed := w.placeNextBlock(t)
				used, total, work, moved = used+placed, total+read, work+read+blockWork, true
			}
		}
		if work > window {
			w.again()
			break
		}
	}
	w.windowFull = used >= window
	w.active = slices.DeleteFunc(w.active, func(t *topic) bool {
		t.active = t.unread && (t.open() || t.givingUp || w.overdue(t)) || t.suspects.from != buffer.Nowhere
		return !t.active
	})
	return total
}

func (w *Writer) windowUse() (used int) {
	for _, p := range w.busy {
		if !p.parked && !p.topic.down {
			for _, b := range p.batches {
				used += b.size()
			}
		}
	}
	return used
}

// parkSlowPartitions keeps a broker that has gone silent from holding the window until it times out.
func (w *Writer) parkSlowPartitions() {
	for _, p := range w.busy {
		if !p.parked && len(p.batches) > 0 && w.due(p.movedAt.Add(slowAfter)) {
			w.park(p)
			w.again()
		}
	}
}

func (w *Writer) readable(t *topic) bool {
	switch {
	case !t.unread:
		return false
	case t.givingUp:
		return true
	default:
		return t.takesMore() || w.diversion(t) != nil
	}
}

// placeNextBlock returns how many bytes it read, and how many of those it placed.
func (w *Writer) placeNextBlock(t *topic) (read, placed int) {
	block, err := t.backlog.Next()
	if err != nil {
		t.givingUp = false
		w.failTopic(t, &diagnosis.Problem{Cause: diagnosis.CauseDisk, Topic: t.name, What: "its backlog cannot be read: " + err.Error(), Fix: "Check the disk under buffer_dir."}, false)
		return 0, 0
	}
	if block == nil {
		t.unread, t.givingUp = false, false
		return 0, 0
	}
	defer block.Unload()
	t.usedAt, t.givingUp = w.now, t.givingUp && block.Position < t.giveUpTo
	job := placement{topic: t, block: block, sendAt: w.now, rest: block.Data}
	if fallback := w.diversion(t); fallback != nil {
		job.topic, job.divertedFrom = fallback, t
	}
	if w.now.Sub(job.topic.describedAt) > w.cfg.MetadataRefresh {
		job.topic.wantsMetadata = true
	}
	job.topic.limits.expire(w.now)
	if !block.Awaited() {
		job.sendAt = w.now.Add(w.cfg.Linger)
	}
	var m message.Message
	for job.index = 0; job.index < block.Count; job.index++ {
		rest := m.Decode(job.rest)
		job.current, job.rest = job.rest[:len(job.rest)-len(rest)], rest
		if block.Free(job.index) {
			w.placeRecord(&job, &m)
		}
	}
	if job.heldUp {
		block.Stall()
	}
	return len(block.Data), job.placed
}

// placement is the state for placing one block.
type placement struct {
	topic        *topic // that the records are sent to
	divertedFrom *topic // nil unless topic is fallback_topic, standing in for this one
	block        *buffer.Block
	index        int // of the current message in the block
	current      []byte
	rest         []byte
	placed       int // bytes
	sendAt       time.Time
	heldUp       bool // some record has to wait for a failing partition
}

func (w *Writer) placeRecord(job *placement, m *message.Message) {
	t, from := job.topic, origin{job.block, job.index}
	if m.Flags&(message.TooDeep|message.TooWide) != 0 {
		w.refuseUnencodable(from, m)
		return
	}
	if job.divertedFrom != nil {
		labelAsDiverted(m, job.divertedFrom)
	}
	var p *partition
	if !t.down && len(t.partitions) > 0 {
		p = w.choose(t, job.block, m)
	}
	if p == nil || p.parked {
		w.passOver(job, p, from, m)
		return
	}
	if w.tooLarge(m) {
		job.block.Take(job.index)
		job.count(p, m.Size())
		w.replace(p, len(p.batches), len(p.batches), w.shrink(from, m, w.cfg.MaxMessageBytes-MessageOverhead)...)
		return
	}
	b := w.openBatch(p, m)
	if b == nil {
		b = newBatch(w.expectedSize(job, m), job.sendAt)
		w.replace(p, len(p.batches), len(p.batches), b)
	} else if job.block.Awaited() {
		b.sendAt = job.sendAt
	}
	w.fill(job, p, b, m)
	b.track(from, job.index+1-from.index, m.Flags)
}

// fill adds m to a batch, and then the messages after it for as long as they differ from it
// only in their values, and so would all be sent the same way.
func (w *Writer) fill(job *placement, p *partition, b *batch, m *message.Message) {
	alike, rest, size := message.LikenessOf(job.current), job.rest, 0
	for {
		job.block.Take(job.index)
		size += m.Size()
		if b.add(m, w.borrows(m)); w.compress == nil {
			b.sumAhead()
		}
		job.rest = rest
		var same bool
		if m.Value, rest, same = alike.Cut(rest); !same || w.cfg.GroupEvents > 0 {
			break
		}
		if !job.block.Free(job.index+1) || w.tooLarge(m) || !w.fits(p.topic, b, m) {
			break
		}
		job.index++
	}
	job.count(p, size)
}

func (job *placement) count(p *partition, size int) {
	job.placed += size
	p.placedBytes += int64(size)
}

func (w *Writer) tooLarge(m *message.Message) bool {
	return m.Size()+MessageOverhead > w.cfg.MaxMessageBytes
}

// passOver leaves a record in the backlog, noting where to come back to, unless it can never be placed.
func (w *Writer) passOver(job *placement, p *partition, from origin, m *message.Message) {
	t, block := job.topic, job.block
	resumeAt, cutoff := &t.resumeAt, t.giveUpTo
	switch {
	case p != nil:
		resumeAt, cutoff = &p.resumeAt, p.exhausted
	case t.down || len(t.partitions) == 0 || m.Partition == message.AnyPartition:
	case block.Position < t.describedTo:
		block.Take(from.index)
		w.deadLetter(from, m, stats.NoSuchPartition, noSuchPartition(m.Partition, len(t.partitions)))
		return
	default:
		t.recheckAt, t.wantsMetadata = min(t.recheckAt, block.Position), true
		return
	}
	if block.Position < cutoff {
		block.Take(from.index)
		w.deadLetter(from, m, stats.MaxAttempts, "max_attempts was used up")
		return
	}
	*resumeAt, job.heldUp = min(*resumeAt, block.Position), true
}

// openBatch returns the partition's last batch, if m may join it.
func (w *Writer) openBatch(p *partition, m *message.Message) *batch {
	if len(p.batches) == 0 {
		return nil
	}
	b := p.batches[len(p.batches)-1]
	b.full = b.full || !w.fits(p.topic, b, m) || b.hasSendingTime() != (m.Time == 0)
	if b.full {
		return nil
	}
	return b
}

func (w *Writer) fits(t *topic, b *batch, m *message.Message) bool {
	return b.count < w.cfg.BatchRecords && b.size()+m.Size()+recordOverhead <= min(w.cfg.BatchBytes, t.limits.batch)
}

// expectedSize guesses how much of the block a new batch will get, to save it growing.
func (w *Writer) expectedSize(job *placement, m *message.Message) int {
	if w.borrows(m) {
		return 0
	}
	share := len(job.rest) + len(job.rest)/16
	if len(m.Key) > 0 || len(m.HashKey) > 0 || m.Partition != message.AnyPartition || w.cfg.GroupEvents > 0 {
		share = 3 * share / (2 * len(job.topic.partitions))
	}
	one := m.Size() + recordOverhead
	return max(one, min(one+share, one*w.cfg.BatchRecords, w.cfg.BatchBytes, job.topic.limits.batch))
}
