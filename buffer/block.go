package buffer

import (
	"math/bits"
	"time"

	"kafka_go/internal/message"
	"kafka_go/internal/stats"
)

// Block is one chunk's records for one topic. Each record is free, taken by the writer, or settled.
type Block struct {
	message.Set // Data is valid from Next until Unload
	Position    Position
	Accepted    time.Time

	next    Position // where the block after it starts
	backlog *Backlog
	receipt *Receipt
	claimed bitmap // taken or settled
	settled bitmap
	taken   int
	pending int   // not settled, as of the last Commit
	spread  int32 // the partition count that its keys were first hashed over; 0 before that

	// Since the last Commit:
	delivered, discarded int
	diverted             int // of the discarded ones, those that fallback_topic took
	failed, dirty        bool

	loaded, damaged bool
}

func newBlock(set message.Set, accepted time.Time) *Block {
	size := bitmapSize(set.Count)
	maps := make(bitmap, 2*size)
	return &Block{Set: set, Accepted: accepted, claimed: maps[:size], settled: maps[size:], pending: set.Count}
}

// Free reports whether record i is neither taken nor settled.
func (k *Block) Free(i int) bool { return !k.claimed.has(i) }

// Awaited reports whether a flush is waiting for the block, so that it should not linger.
func (k *Block) Awaited() bool { return k.receipt != nil }

// Spread returns the partition count to hash the block's keys over, now that the topic has this many.
// It keeps to the count of the first attempt, so that a record that waits while partitions are
// added cannot land behind newer ones.
func (k *Block) Spread(partitions int) int {
	if k.spread == 0 || int(k.spread) > partitions {
		k.spread = int32(partitions)
	}
	return int(k.spread)
}

// Take claims the free record i. It must later be delivered, discarded or put back.
func (k *Block) Take(i int) {
	k.claimed[i/8] |= 1 << (i % 8)
	k.taken++
}

// PutBack frees n taken records. The writer meets them again once it rewinds to the block.
func (k *Block) PutBack(first, n int) {
	for i := first; i < first+n; i++ {
		k.claimed[i/8] &^= 1 << (i % 8)
	}
	k.taken -= n
	k.touch()
}

// Deliver settles n taken records that Kafka has acknowledged.
func (k *Block) Deliver(first, n int) {
	k.settle(first, n)
	k.delivered += n
}

// Divert settles n taken records that another topic has acknowledged; the caller counts them.
func (k *Block) Divert(first, n int) {
	k.settle(first, n)
	k.discarded += n
	k.diverted += n
}

// Discard settles a taken record that will not be delivered; the caller counts it.
// If it is lost against the user's wishes, the chunk's receipt fails.
func (k *Block) Discard(i int, lost bool) {
	k.settle(i, 1)
	k.discarded++
	k.failed = k.failed || lost
}

// Forward queues dead letters made from this block's records. The chunk's receipt waits for them too.
func (k *Block) Forward(letters message.Set) error { return k.backlog.buffer.force(letters, k.receipt) }

// Stall says that some of the block's records wait for a failing partition.
func (k *Block) Stall() {
	if k.receipt != nil {
		k.receipt.stall()
	}
}

// Unload gives up the block's data.
func (k *Block) Unload() {
	k.loaded = false
	k.backlog.store.unload(k)
	k.touch()
}

func (k *Block) settle(first, n int) {
	k.settled.setRange(first, n)
	k.taken -= n
	k.touch()
}

func (k *Block) touch() {
	if !k.dirty {
		k.dirty, k.backlog.buffer.dirty = true, append(k.backlog.buffer.dirty, k)
	}
}

func (k *Block) discardDamaged() {
	lost := 0
	for i := range k.Count {
		if k.Free(i) {
			k.Take(i)
			k.Discard(i, true)
			lost++
		}
	}
	k.backlog.buffer.ledger.Add(stats.Dropped, k.Topic, stats.Damaged, lost)
	k.Unload()
}

// Commit records all progress since the last call: it saves it, frees space and completes receipts.
func (b *Buffer) Commit() {
	for i, block := range b.dirty {
		b.commit(block)
		b.dirty[i] = nil
	}
	b.dirty = b.dirty[:0]
}

func (b *Buffer) commit(k *Block) {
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

// bitmap has one bit a record, lowest bit first.
type bitmap []byte

func bitmapSize(records int) int { return (records + 7) / 8 }

func (m bitmap) has(i int) bool { return m[i/8]&(1<<(i%8)) != 0 }

func (m bitmap) setRange(first, n int) {
	for i, end := first, first+n; i < end; i++ {
		if i%8 == 0 && end-i >= 8 {
			m[i/8] = 0xff
			i += 7
		} else {
			m[i/8] |= 1 << (i % 8)
		}
	}
}

func (m bitmap) count() (n int) {
	for _, b := range m {
		n += bits.OnesCount8(b)
	}
	return n
}
