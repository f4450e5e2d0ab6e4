package buffer

import (
	"math"
	"time"

	"kafka_go/internal/message"
	"kafka_go/internal/stats"
)

// Position orders the blocks of one backlog.
type Position uint64

// Nowhere is past every block.
const Nowhere Position = math.MaxUint64

// store keeps one topic's blocks, in memory or on disk. The caller holds Buffer.mu for commit and oldest, and for
// no other method.
type store interface {
	// stage prepares a block, which abort takes back, or commit makes readable, taking over its data.
	stage(set message.Set, accepted time.Time) error
	commit() (position Position, cost int64)
	abort()

	// read returns the first unfinished block at or after from, with its data, or nil.
	// If it meets damage instead, it returns what that cost.
	read(from Position) (*Block, *loss, error)
	// unload says that the block's data is not needed until it is read again.
	unload(*Block)
	// update records a block's progress, of which settled records are new.
	update(block *Block, settled int) (freed int64)
	// inMemory returns the blocks that are in memory, which include all that have taken records.
	inMemory() []*Block
	oldest() time.Time
	// end returns the position just after the newest block.
	end() Position
}

// loss is the records of the blocks in [from, to), which can no longer be read.
type loss struct {
	from, to Position
	usage
}

// Backlog is one topic's queue.
type Backlog struct {
	Topic  string
	buffer *Buffer
	store  store
	readAt Position // Reading goes on from here. It belongs to the writer.

	// These are guarded by buffer.mu.
	use usage
	// stalled is set from a failure or a timeout until the next delivery. No flush waits meanwhile.
	stalled bool
	// cause is the failure that holds some records up, even while others are delivered.
	cause stats.Reason
	// wantsProof is set while the topic has refused all that it holds.
	wantsProof bool
	announced  bool
	awaited    map[Position]*Receipt
}

// nextBlock returns the next block that has unsettled records, with its data, or nil at the end.
func (q *Backlog) nextBlock() (*Block, error) {
	for {
		block, lost, err := q.store.read(q.readAt)
		if lost != nil {
			q.writeOff(lost)
			continue
		}
		if block == nil {
			return nil, err
		}
		q.readAt, block.backlog, block.loaded = block.next, q, true
		q.buffer.mu.Lock()
		block.receipt = q.awaited[block.Position]
		q.buffer.mu.Unlock()
		if !block.damaged {
			return block, nil
		}
		block.discardDamaged()
	}
}

// rewind makes nextBlock go back to position, if it is past that.
func (q *Backlog) rewind(position Position) { q.readAt = min(q.readAt, position) }

// Stall says that the topic is failing, so that no flush waits for it until its next delivery.
// The cause is reported until ClearCause is called.
func (q *Backlog) Stall(cause stats.Reason) {
	q.buffer.mu.Lock()
	defer q.buffer.mu.Unlock()
	q.cause = cause
	q.stall()
}

// ClearCause says that no failure holds records up any more.
func (q *Backlog) ClearCause() {
	q.buffer.mu.Lock()
	defer q.buffer.mu.Unlock()
	q.cause = ""
}

func (q *Backlog) waitCause() stats.Reason {
	switch {
	case q.use.events == 0:
		return ""
	case q.cause == "" && q.stalled:
		return stats.Slow
	default:
		return q.cause
	}
}

// AskForProof lets one more block in even if the buffer is full. It is for a topic that has refused
// every record that it holds: only a new record can show whether the fault is theirs or the topic's.
func (q *Backlog) AskForProof() {
	q.buffer.mu.Lock()
	defer q.buffer.mu.Unlock()
	q.wantsProof = true
}

// Crowded reports whether the topic has used up most of the room that it can have.
func (q *Backlog) Crowded() bool {
	b := q.buffer
	b.mu.Lock()
	defer b.mu.Unlock()
	// A topic that cannot grow by half may already be turning large chunks away.
	return b.fills(b.use) || !b.withinShare(q, usage{q.use.bytes / 2, q.use.events / 2})
}

// End returns a position that is after every block now in the backlog, and not after any later one.
func (q *Backlog) End() Position { return q.store.end() }

func (q *Backlog) stall() {
	if q.stalled {
		return
	}
	q.stalled = true
	for _, receipt := range q.awaited {
		receipt.report(Pending)
	}
	q.buffer.signalRoom()
}

// Empty reports whether every record is settled.
func (q *Backlog) Empty() bool {
	q.buffer.mu.Lock()
	defer q.buffer.mu.Unlock()
	return q.use.events == 0
}

// Release forgets an empty backlog, and reports whether it did. The topic may come back as a new one.
func (q *Backlog) Release() bool {
	b := q.buffer
	if !b.putMu.TryLock() {
		return false
	}
	defer b.putMu.Unlock()
	b.mu.Lock()
	defer b.mu.Unlock()
	if q.use.events > 0 || q.announced {
		return false
	}
	delete(b.backlogs, q.Topic)
	return true
}

func (q *Backlog) writeOff(lost *loss) {
	b := q.buffer
	b.mu.Lock()
	defer b.mu.Unlock()
	q.account(-lost.bytes, -lost.events)
	b.ledger.Add(stats.Dropped, q.Topic, stats.Damaged, int(lost.events))
	for position, receipt := range q.awaited {
		if position >= lost.from && position < lost.to {
			receipt.failed = true
			receipt.finish(q, position)
		}
	}
}

// account adjusts the use of the backlog and the buffer. The caller holds mu.
func (q *Backlog) account(bytes, events int64) {
	q.use.bytes += bytes
	q.use.events += events
	q.buffer.use.bytes += bytes
	q.buffer.use.events += events
	if events < 0 {
		q.buffer.signalRoom()
	}
}

// announce tells the writer about new blocks. The caller holds mu.
func (q *Backlog) announce() {
	if q.announced {
		return
	}
	q.announced, q.buffer.arrivals = true, append(q.buffer.arrivals, q)
	select {
	case q.buffer.wake <- struct{}{}:
	default:
	}
}
