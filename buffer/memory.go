package buffer

import (
	"slices"
	"sort"
	"sync"
	"time"

	"kafka_go/internal/bytepool"
	"kafka_go/internal/message"
)

// blockOverhead is roughly the memory that a block, its receipt and its ticket take beside the data.
const blockOverhead = 512

// memoryLog is the store of a buffer with no directory.
type memoryLog struct {
	staged *Block // It is guarded by putMu.

	mu       *sync.Mutex // This is Buffer.mu. It guards the fields below.
	blocks   []*Block    // They are in order, and the first is unfinished.
	finished int         // This many of them are only waiting to be removed.
	last     Position
}

func memoryCost(block *Block) int64 { return int64(cap(block.Data)) + blockOverhead }

func (l *memoryLog) stage(set message.Set, accepted time.Time) error {
	l.staged = newBlock(set, accepted)
	return nil
}

func (l *memoryLog) commit() (Position, int64) {
	block := l.staged
	l.last++
	block.Position, block.next, l.blocks, l.staged = l.last, l.last+1, append(l.blocks, block), nil
	return block.Position, memoryCost(block)
}

func (l *memoryLog) abort() { l.staged = nil }

func (l *memoryLog) read(from Position) (*Block, *loss, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	first := sort.Search(len(l.blocks), func(i int) bool { return l.blocks[i].Position >= from })
	for _, block := range l.blocks[first:] {
		if !isFinished(block) {
			return block, nil, nil
		}
	}
	return nil, nil, nil
}

func (l *memoryLog) unload(*Block) {}

func (l *memoryLog) update(block *Block, settled int) (freed int64) {
	if block.pending > 0 || settled == 0 {
		return 0
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	freed = memoryCost(block)
	bytepool.Put(block.Data)
	block.Data = nil
	for l.finished++; len(l.blocks) > 0 && isFinished(l.blocks[0]); l.finished-- {
		l.blocks[0], l.blocks = nil, l.blocks[1:]
	}
	if l.finished > len(l.blocks)/2 {
		l.blocks, l.finished = slices.DeleteFunc(l.blocks, isFinished), 0
	}
	return freed
}

func isFinished(block *Block) bool { return block.Data == nil }

func (l *memoryLog) oldest() time.Time {
	if len(l.blocks) == 0 {
		return time.Time{}
	}
	return l.blocks[0].Accepted
}

func (l *memoryLog) end() Position {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.last + 1
}

func (l *memoryLog) inMemory() []*Block {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.blocks)
}
