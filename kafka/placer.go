package kafka

import (
	"fmt"
	"math"
	"time"

	kafkago "github.com/segmentio/kafka-go"

	"kafka_go/buffer"
	"kafka_go/internal/message"
	"kafka_go/internal/stats"
	"kafka_go/kafka/diagnosis"
	"kafka_go/kafka/recordbatch"
)

const (
	// The window is how many bytes of batches may be queued or in flight, those of paused partitions aside.
	minWindow = 8 << 20
	// slowAfter is how long a partition may hold its part of a full window without an answer.
	slowAfter = 2 * time.Second
	// blockWork weighs a block's system calls against bytes, to keep one pass short.
	blockWork = 16 << 10
	// minReferenced keeps the parts of a write few and large: each is a record of its own under TLS.
	minReferenced = 16 << 10
)

// placer moves records from the backlogs into their partitions' batches.
type placer struct {
	*shared
	topics   *topicSet
	letters  *deadLetters
	resizer  *resizer
	balancer kafkago.Balancer

	// A batch refers to a value of this size or more, and does not copy it. That is safe where a block keeps its
	// data until all its records are settled, since the block then outlives the batch.
	referFrom  int
	windowFull bool // The last call to place stopped for want of room.
	partFull   bool // It left some topic's records because that topic's part of a paced window was full.
}

func newPlacer(s *shared, topics *topicSet, letters *deadLetters, resizer *resizer) *placer {
	pl := &placer{
		shared: s, topics: topics, letters: letters, resizer: resizer,
		balancer: s.cfg.Hash.balancer(), referFrom: math.MaxInt,
	}
	if s.cfg.Codec == recordbatch.Uncompressed && s.buffer.KeepsData() {
		pl.referFrom = minReferenced
	}
	return pl
}

// place takes a block from each topic in turn, until the window is full. It returns how many bytes it read.
func (pl *placer) place() (total int) {
	topics := pl.topics
	window, used := max(minWindow, 2*pl.cfg.BatchBytes), pl.windowUse()
	if used >= window || pl.partFull {
		pl.pauseSlowPartitions()
	}
	for _, t := range topics.active {
		t.retryRefused()
	}
	pl.partFull = false
	for work, moved := 0, true; moved && used < window; {
		moved = false
		for range len(topics.active) {
			topics.turn++
			t := topics.active[topics.turn%len(topics.active)]
			if used >= window || !worthReading(t) {
				continue
			}
			if room := pl.pacer.room(t, window); room > 0 {
				read, placed := pl.placeNextBlock(t, room)
				used, total, work, moved = used+placed, total+read, work+read+blockWork, true
			} else {
				pl.partFull = true
			}
		}
		if work > window {
			pl.clock.wakeNow()
			break
		}
	}
	pl.windowFull = used >= window || pl.partFull
	topics.pruneActive()
	return total
}

func worthReading(t *topic) bool {
	return t.reading == expiring || t.reading == behind && (t.takesMore() || t.diversion() != nil)
}

func (pl *placer) windowUse() (used int) {
	for _, p := range pl.topics.busy {
		if !p.state.paused() && !p.topic.state.down() {
			for _, b := range p.batches {
				used += b.Size()
			}
		}
	}
	return used
}

// pauseSlowPartitions keeps a broker that has gone silent from holding the window until it times out.
func (pl *placer) pauseSlowPartitions() {
	for _, p := range pl.topics.busy {
		switch slowAt := p.progressAt.Add(slowAfter); {
		case p.state.paused() || len(p.batches) == 0 || pl.pacer.delays(p):
		case pl.clock.reached(slowAt):
			p.pause()
			pl.clock.wakeNow()
		default:
			pl.clock.wakeBy(slowAt)
		}
	}
}

// placeNextBlock returns how many bytes it read, and how many of those it placed. It stops once that is room.
func (pl *placer) placeNextBlock(t *topic, room int) (read, placed int) {
	found, err := pl.reader.ReadBlock(t.backlog, func(cursor *buffer.Cursor) {
		read, placed = len(cursor.Block.Data), pl.placeBlock(t, cursor, room)
	})
	switch {
	case err != nil:
		onExpiryOver.apply(&t.reading)
		t.fail(&diagnosis.Problem{
			Cause: diagnosis.CauseDisk, Topic: t.name,
			What: "its backlog cannot be read: " + err.Error(), Fix: "Check the disk under buffer_dir.",
		})
	case !found:
		onEndOfBacklog.apply(&t.reading)
	}
	return read, placed
}

// placement is the state for placing one block.
type placement struct {
	*buffer.Cursor
	topic        *topic // The records are sent to it.
	divertedFrom *topic // It is nil unless topic is fallback_topic, standing in for this one.
	sendAt       time.Time
	placedBytes  int
	heldUp       bool // Some record has to wait for a failing partition.
}

func (job *placement) count(p *partition, size int) {
	job.placedBytes += size
	p.placedBytes += int64(size)
}

func (pl *placer) placeBlock(t *topic, cursor *buffer.Cursor, room int) (placedBytes int) {
	block, now := cursor.Block, pl.clock.now
	t.usedAt = now
	if block.Position >= t.exhaustedTo {
		onExpiryOver.apply(&t.reading)
	}
	job := placement{Cursor: cursor, topic: t, sendAt: now}
	if fallback := t.diversion(); fallback != nil {
		job.topic, job.divertedFrom = fallback, t
	}
	if now.Sub(job.topic.describedAt) > pl.cfg.MetadataRefresh {
		job.topic.wantsMetadata = true
	}
	job.topic.limits.forgetIfOld(now)
	if !block.Awaited() {
		job.sendAt = now.Add(pl.cfg.Linger)
	}
	var m message.Message
	for cursor.Next(&m) {
		if t.pace.sawAlready(cursor) {
			continue
		}
		pl.placeRecord(&job, &m)
		if job.placedBytes >= room && cursor.Remaining() > 0 && !cursor.AmidRequest() {
			t.pace.cut(t, cursor)
			break
		}
	}
	if job.heldUp {
		block.Stall()
	}
	return job.placedBytes
}

func (pl *placer) placeRecord(job *placement, m *message.Message) {
	t := job.topic
	if unencodable(m) { // It need not wait for a partition.
		pl.resizer.carryOut(pl.cfg.Decide(m), job.Take(), m)
		return
	}
	if job.divertedFrom != nil {
		job.divertedFrom.labelAsDiverted(m)
	}
	var p *partition
	if !t.state.down() && len(t.partitions) > 0 {
		p = t.chooser.choose(t, job.Block, m, pl.balancer)
	}
	if p == nil || p.state.paused() {
		pl.passOver(job, p, m)
		return
	}
	if m.Records > 1 {
		if limit := t.limitFor(m); m.Size() > limit {
			job.count(p, m.Size())
			p.enqueue(pl.resizer.cutRequest(job.Take(), m, limit)...)
			return
		}
	}
	if m.Size() > pl.cfg.LargestMessage() {
		job.count(p, m.Size())
		p.enqueue(pl.resizer.carryOut(pl.cfg.Decide(m), job.Take(), m)...)
		return
	}
	b := p.openBatch(m)
	if b == nil {
		b = newBatch(pl.expectedSize(job, m), job.sendAt)
		p.enqueue(b)
	} else if job.Block.Awaited() {
		b.sendAt = job.sendAt
	}
	records := job.Take()
	job.count(p, m.Size())
	b.Add(m, len(m.Value) >= pl.referFrom)
	// Where each record has a key of its own, to look for more like this one is wasted work.
	if pl.cfg.GroupEvents == 0 && !t.chooser.keyChanged && m.Records == 0 {
		job.count(p, pl.addAlike(job, b, m, &records))
	}
	b.track(records, m.Flags)
}

// addAlike adds the records after m to its batch and its run, for as long as they differ from it only in their
// values, and so would all be sent the same way. It returns their size.
func (pl *placer) addAlike(job *placement, b *batch, m *message.Message, records *buffer.Run) (size int) {
	likeness, besideValue := job.Likeness(), m.Size()-len(m.Value)
	longestValue := pl.cfg.LargestMessage() - besideValue
	fullAt := job.topic.batchLimit() - recordbatch.RecordOverhead - besideValue
	for range pl.cfg.BatchRecords - b.Count() {
		value, ok := job.TakeAlike(records, &likeness, min(longestValue, fullAt-b.Size()))
		if !ok {
			break
		}
		m.Value, size = value, size+besideValue+len(value)
		b.Add(m, len(value) >= pl.referFrom)
	}
	return size
}

// passOver leaves a record in the backlog, noting where to come back to, unless it can never be placed.
// p is the paused partition that the record belongs to, or nil.
func (pl *placer) passOver(job *placement, p *partition, m *message.Message) {
	t, block := job.topic, job.Block
	mark, exhaustedTo := &t.untilOpen, t.exhaustedTo
	switch {
	case p != nil:
		mark, exhaustedTo = &p.untilResumed, p.exhausted
	case t.state.down() || len(t.partitions) == 0 || m.Partition == message.AnyPartition:
	case block.Position < t.describedTo: // Metadata that is newer than the record lacks its partition too.
		detail := fmt.Sprintf("it asks for partition %d, and the topic has 0 to %d", m.Partition, len(t.partitions)-1)
		pl.letters.add(job.Take(), m, stats.NoSuchPartition, detail)
		return
	default:
		t.untilMetadata.Add(block)
		t.wantsMetadata = true
		return
	}
	if block.Position < exhaustedTo {
		pl.letters.add(job.Take(), m, stats.MaxAttempts, "max_attempts was used up")
		return
	}
	mark.Add(block)
	job.heldUp = true
}

// expectedSize guesses how much of the block a new batch will get, to save it growing.
func (pl *placer) expectedSize(job *placement, m *message.Message) int {
	if len(m.Value) >= pl.referFrom {
		return 0
	}
	share := job.Remaining() + job.Remaining()/16
	if len(m.Key) > 0 || len(m.HashKey) > 0 || m.Partition != message.AnyPartition || pl.cfg.GroupEvents > 0 {
		share = 3 * share / (2 * len(job.topic.partitions))
	}
	one := m.Size() + recordbatch.RecordOverhead
	return max(one, min(one+share, one*pl.cfg.BatchRecords, job.topic.batchLimit()))
}
