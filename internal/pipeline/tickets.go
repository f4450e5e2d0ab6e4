package pipeline

import (
	"cmp"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"

	"kafka_go/buffer"
	"kafka_go/format"
	"kafka_go/internal/message"
)

// maxTickets is twice the number of chunks that Fluent Bit can have pending. Only chunks that it
// has given up on can take the count past that, and their tickets are the oldest.
const maxTickets = 2 * 16384

// chunkID identifies a chunk by its tag and bytes, since Fluent Bit gives a retry no id.
type chunkID xxh3.Uint128

func identify(tag string, chunk []byte) chunkID {
	return chunkID(xxh3.Hash128Seed(chunk, xxh3.HashString(tag)))
}

// ticket says what has been done with a chunk, so that its retry does not do that again.
// The zero value is a chunk that has not been seen.
type ticket struct {
	// entered is set once some of the chunk's records are in the buffer.
	entered bool
	// leftOut identifies the sets whose topics had no room, or no schema.
	leftOut []setDigest
	// receipt follows the records that entered. It is nil if flushes do not wait for Kafka.
	receipt *buffer.Receipt
	// damaged is set if part of the chunk could not be read.
	damaged bool
	serial  uint64
}

// setDigest identifies a set by its topic and its records, so that a new schema does not make it another.
type setDigest xxh3.Uint128

func digestOf(set *message.Set) setDigest {
	if set.Members == 0 { // Only its bytes can tell what it holds.
		return setDigest(identify(set.Topic, set.Data))
	}
	return setDigest(xxh3.HashString128Seed(set.Topic, set.Members))
}

func digestOfWaiting(waiting format.Waiting) setDigest {
	return digestOf(&message.Set{Topic: waiting.Topic, Members: waiting.Members})
}

func (t *ticket) wholeChunkEntered() bool { return t.entered && len(t.leftOut) == 0 }

// keepStillToEnter reduces a formatted chunk to the topics that were left out before, and recycles the other sets.
// If the records are no longer routed as they were, as after a reload, it keeps all: a repeat is better than a loss.
func (t *ticket) keepStillToEnter(result *format.Result) {
	if !t.entered {
		return
	}
	sets, found := result.Sets, 0
	for i := range sets {
		if slices.Contains(t.leftOut, digestOf(&sets[i])) {
			sets[found], sets[i] = sets[i], sets[found]
			found++
		}
	}
	waiting := slices.DeleteFunc(slices.Clone(result.Waiting), func(waiting format.Waiting) bool {
		return !slices.Contains(t.leftOut, digestOfWaiting(waiting))
	})
	if found+len(waiting) < len(t.leftOut) {
		return
	}
	message.Recycle(sets[found:])
	result.Sets, result.Waiting = sets[:found], waiting
	result.Unplaced = slices.DeleteFunc(result.Unplaced, func(unplaced format.Unplaced) bool {
		return !slices.ContainsFunc(result.Sets, func(set message.Set) bool { return set.Topic == unplaced.Topic })
	})
}

// tickets holds the tickets of the chunks that Fluent Bit was asked to retry. The zero value is ready to use.
type tickets struct {
	mu      sync.Mutex
	byChunk map[chunkID][]ticket // identical chunks leave a ticket each
	count   int
	serial  uint64
	pruneAt int
}

// empty reports that no chunk can be a retry, so that none need be hashed.
func (ts *tickets) empty() bool {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	return ts.count == 0
}

// claim removes and returns the oldest ticket for a chunk, so that only one flush holds it.
func (ts *tickets) claim(id chunkID) ticket {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	held := ts.byChunk[id]
	if len(held) == 0 {
		return ticket{}
	}
	ts.set(id, held[1:])
	return held[0]
}

// leave keeps a ticket for the chunk's next retry.
func (ts *tickets) leave(id chunkID, t ticket) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if ts.byChunk == nil {
		ts.byChunk = map[chunkID][]ticket{}
	}
	ts.serial++
	t.serial = ts.serial
	ts.set(id, append(ts.byChunk[id], t))
	if ts.count > max(ts.pruneAt, maxTickets) {
		ts.prune()
		ts.pruneAt = ts.count + maxTickets/4
	}
}

// all yields every ticket, oldest first for each chunk. No flush may be running.
func (ts *tickets) all(yield func(chunkID, ticket) bool) {
	for id, held := range ts.byChunk {
		for _, t := range held {
			if !yield(id, t) {
				return
			}
		}
	}
}

func (ts *tickets) set(id chunkID, held []ticket) {
	ts.count += len(held) - len(ts.byChunk[id])
	ts.byChunk[id] = held
	if len(held) == 0 {
		delete(ts.byChunk, id)
	}
}

// prune forgets the oldest finished tickets. Unfinished ones are bounded by the buffer's size.
func (ts *tickets) prune() {
	type finished struct {
		id     chunkID
		serial uint64
	}
	var all []finished
	for id, t := range ts.all {
		if t.receipt == nil || t.receipt.Settled() {
			all = append(all, finished{id, t.serial})
		}
	}
	slices.SortFunc(all, func(a, b finished) int { return cmp.Compare(a.serial, b.serial) })
	for _, old := range all[:max(len(all)-maxTickets*3/4, 0)] {
		ts.set(old.id, slices.DeleteFunc(ts.byChunk[old.id], func(t ticket) bool { return t.serial == old.serial }))
	}
}
