package buffer

import (
	"math/bits"
	"time"

	"kafka_go/internal/message"
	"kafka_go/internal/stats"
)

// Block is one chunk's records for one topic. Each record is free, taken by the writer, or settled.
type Block struct {
	message.Set // Data is valid during ReadBlock. Buffer.KeepsData says whether it stays so.
	Position    Position
	Accepted    time.Time

	next    Position // The block after it starts here.
	backlog *Backlog
	receipt *Receipt
	claimed bitmap // These records are taken or settled.
	settled bitmap
	taken   int
	pending int   // This many were not settled at the last SaveProgress.
	spread  int32 // Its keys were first hashed over this many partitions. It is 0 before that.

	// These count from the last SaveProgress.
	delivered, discarded int
	diverted             int // Of the discarded ones, fallback_topic took this many.
	failed, dirty        bool

	loaded, damaged bool
}

func newBlock(set message.Set, accepted time.Time) *Block {
	size := bitmapSize(set.Count)
	maps := make(bitmap, 2*size)
	return &Block{Set: set, Accepted: accepted, claimed: maps[:size], settled: maps[size:], pending: set.Count}
}

// free reports whether record i is neither taken nor settled.
func (k *Block) free(i int) bool { return !k.claimed.has(i) }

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

// Forward queues dead letters made from this block's records. The chunk's receipt waits for them too.
func (k *Block) Forward(letters message.Set) error {
	return k.backlog.buffer.force(letters, k.receipt)
}

// Stall says that some of the block's records wait for a failing partition.
func (k *Block) Stall() {
	if k.receipt != nil {
		k.receipt.stall()
	}
}

func (k *Block) touch() {
	if !k.dirty {
		reader := &k.backlog.buffer.reader
		k.dirty, reader.dirty = true, append(reader.dirty, k)
	}
}

func (k *Block) take(i int) {
	k.claimed.set(i)
	k.taken++
}

// unload gives up the block's data.
func (k *Block) unload() {
	k.loaded = false
	k.backlog.store.unload(k)
	k.touch()
}

func (k *Block) discardDamaged() {
	lost := 0
	for i := range k.Count {
		if k.free(i) {
			k.take(i)
			Run{k, int32(i), 1}.Discard(true)
			lost++
		}
	}
	k.backlog.buffer.ledger.Add(stats.Dropped, k.Topic, stats.Damaged, lost)
	k.unload()
}

// putBackAll frees every record that is taken.
func (k *Block) putBackAll() {
	if k.taken > 0 {
		copy(k.claimed, k.settled)
		k.taken = 0
		k.touch()
	}
}

// bitmap has one bit a record, lowest bit first.
type bitmap []byte

func bitmapSize(records int) int { return (records + 7) / 8 }

func (m bitmap) has(i int) bool { return m[i>>3]&(1<<(i&7)) != 0 }

func (m bitmap) set(i int) { m[i>>3] |= 1 << (i & 7) }

func (m bitmap) clear(i int) { m[i>>3] &^= 1 << (i & 7) }

func (m bitmap) setRange(first, n int) {
	for i, end := first, first+n; i < end; i++ {
		if i%8 == 0 && end-i >= 8 {
			m[i/8] = 0xff
			i += 7
		} else {
			m.set(i)
		}
	}
}

func (m bitmap) count() (n int) {
	for _, b := range m {
		n += bits.OnesCount8(b)
	}
	return n
}
