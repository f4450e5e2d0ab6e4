package buffer

import (
	"time"

	"kafka_go/internal/stats"
)

// Reader is the side of a buffer that records leave by. It belongs to one goroutine, the writer's, and so do the
// cursors, runs and blocks that come from it. Its methods may be called in any order.
//
//	free ──Cursor.Take──▶ taken ──Run.Deliver, Divert or Discard──▶ settled
//	  ▲                     │
//	  └─────────────────────┘ Run.PutBack, Run.Postpone or Reader.Close
type Reader struct {
	buffer   *Buffer
	cursor   Cursor
	arrivals []*Backlog
	dirty    []*Block // These have changed since the last SaveProgress.
}

// Wake receives when Arrivals has something.
func (r *Reader) Wake() <-chan struct{} { return r.buffer.wake }

// Arrivals returns the backlogs that have gained blocks since the last call. The next call reuses the slice.
func (r *Reader) Arrivals() []*Backlog {
	b := r.buffer
	b.mu.Lock()
	defer b.mu.Unlock()
	clear(r.arrivals)
	r.arrivals, b.arrivals = b.arrivals, r.arrivals[:0]
	for _, q := range r.arrivals {
		q.announced = false
	}
	return r.arrivals
}

// ReadBlock calls read with a cursor over the backlog's next block that has unsettled records, and reports whether
// there was one. The cursor is valid until read returns.
func (r *Reader) ReadBlock(q *Backlog, read func(*Cursor)) (found bool, err error) {
	block, err := q.nextBlock()
	if block == nil {
		return false, err
	}
	defer block.unload()
	r.cursor = Cursor{Block: block}
	read(&r.cursor)
	r.cursor = Cursor{}
	return true, nil
}

// ReturnTo rewinds a backlog to a bookmark that is set, and clears the bookmark.
func (r *Reader) ReturnTo(q *Backlog, mark *Bookmark) {
	if mark.isSet {
		q.rewind(mark.position)
		*mark = Bookmark{}
	}
}

// Close gives back all that was taken and not settled, whose runs must not be used afterwards. It saves the
// progress, and rewinds every backlog. Whoever reads the buffer next meets all its records as new arrivals.
func (r *Reader) Close() {
	b := r.buffer
	queues := b.allBacklogs()
	for _, q := range queues {
		for _, block := range q.store.inMemory() {
			block.putBackAll()
		}
		q.rewind(0)
	}
	r.SaveProgress()
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, q := range queues {
		if q.use.events > 0 {
			q.announce()
		}
	}
}

// SaveProgress makes all that was settled since the last call count: it saves it, frees space and ends receipts.
func (r *Reader) SaveProgress() {
	for i, block := range r.dirty {
		r.saveBlock(block)
		r.dirty[i] = nil
	}
	r.dirty = r.dirty[:0]
}

func (r *Reader) saveBlock(k *Block) {
	b := r.buffer
	q, delivered, settled := k.backlog, k.delivered, k.delivered+k.discarded
	acknowledged := delivered + k.diverted
	k.pending -= settled
	k.delivered, k.discarded, k.diverted, k.dirty = 0, 0, 0, false
	freed := q.store.update(k, settled)
	if settled == 0 {
		return
	}
	if delivered > 0 {
		b.ledger.Add(stats.Delivered, q.Topic, "", delivered)
	}
	if acknowledged > 0 {
		b.ledger.Observe(time.Since(k.Accepted), acknowledged)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	q.account(-freed, -int64(settled))
	if acknowledged > 0 {
		q.stalled, q.wantsProof = false, false
	}
	if k.receipt != nil {
		k.receipt.failed = k.receipt.failed || k.failed
		if k.pending == 0 {
			k.receipt.finish(q, k.Position)
		}
	}
}
