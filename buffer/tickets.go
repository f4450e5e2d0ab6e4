package buffer

import (
	"cmp"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"
)

// maxTickets is twice the number of chunks that Fluent Bit can have pending. Only chunks that it
// has given up on can take the count past that, and their tickets are the oldest.
const maxTickets = 2 * 16384

// ChunkID identifies a chunk by its tag and bytes, since Fluent Bit gives a retry no id.
type ChunkID xxh3.Uint128

// Identify hashes a chunk.
func Identify(tag string, chunk []byte) ChunkID {
	return ChunkID(xxh3.Hash128Seed(chunk, xxh3.HashString(tag)))
}

// Ticket stands for a chunk that was told to retry while its records stayed queued.
type Ticket struct {
	Receipt *Receipt
	Damaged bool // part of the chunk could not be read
	serial  uint64
}

// Tickets lets a retry find its records instead of queueing them again. The zero value is ready to use.
type Tickets struct {
	mu      sync.Mutex
	byChunk map[ChunkID][]Ticket // identical chunks leave a ticket each
	count   int
	serial  uint64
	pruneAt int
}

// Empty reports that no chunk can be a retry, so that none need be hashed.
func (t *Tickets) Empty() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.count == 0
}

// Claim removes and returns the oldest ticket for a chunk, so that only one flush holds it.
func (t *Tickets) Claim(id ChunkID) (Ticket, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	tickets := t.byChunk[id]
	if len(tickets) == 0 {
		return Ticket{}, false
	}
	t.set(id, tickets[1:])
	return tickets[0], true
}

// Leave keeps a ticket for the chunk's next retry.
func (t *Tickets) Leave(id ChunkID, ticket Ticket) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byChunk == nil {
		t.byChunk = map[ChunkID][]Ticket{}
	}
	t.serial++
	ticket.serial = t.serial
	t.set(id, append(t.byChunk[id], ticket))
	if t.count > max(t.pruneAt, maxTickets) {
		t.prune()
		t.pruneAt = t.count + maxTickets/4
	}
}

func (t *Tickets) set(id ChunkID, tickets []Ticket) {
	t.count += len(tickets) - len(t.byChunk[id])
	if t.byChunk[id] = tickets; len(tickets) == 0 {
		delete(t.byChunk, id)
	}
}

// prune forgets the oldest finished tickets. Unfinished ones are bounded by the buffer's size.
func (t *Tickets) prune() {
	type finished struct {
		id     ChunkID
		serial uint64
	}
	var all []finished
	for id, tickets := range t.byChunk {
		for _, ticket := range tickets {
			if ticket.Receipt.settled() {
				all = append(all, finished{id, ticket.serial})
			}
		}
	}
	slices.SortFunc(all, func(a, b finished) int { return cmp.Compare(a.serial, b.serial) })
	for _, old := range all[:max(len(all)-maxTickets*3/4, 0)] {
		t.set(old.id, slices.DeleteFunc(t.byChunk[old.id], func(ticket Ticket) bool { return ticket.serial == old.serial }))
	}
}
