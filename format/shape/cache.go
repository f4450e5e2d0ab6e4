package shape

import (
	"kafka_go/format/byteview"
	"kafka_go/format/chunk"
)

const (
	// maxBranches bounds the comparisons at one point of a record.
	maxBranches = 32
	// maxFixedMaps is how many branches there may be before a map that repeats is no longer taken into
	// the shape: one tag then carries many pods.
	maxFixedMaps = 4

	// MaxTreeSize bounds the memory for one tag, and MaxCacheSize that for all.
	MaxTreeSize, MaxCacheSize = 1 << 20, 4 << 20
	// forgetAfter is how many bytes of records may find no room for their shapes before all are forgotten.
	forgetAfter = 64 * MaxCacheSize
	// Learning may take a byte of memory for this many of input, so records that never repeat a shape pay little for
	// it.
	inputPerLearntByte = 16
	maxBudget          = 1 << 20
	// firstBudget is small, because on a quiet node most shapes come too seldom to repay their learning.
	firstBudget = 64 << 10
	// A chunk of busyChunk bytes shows a tag whose shapes will repay it.
	busyChunk = 48 << 10
	// shapeCost and scalarCost are roughly the memory of a shape, and of a scalar's branch.
	shapeCost, scalarCost = 512, 80
)

// Cache holds the shapes of each tag, with Notes for each. Common shapes come first, so when it is full it
// keeps what it has. Only now and then does it start afresh, to be rid of tags and shapes that have gone.
type Cache[Notes any] struct {
	// Current describes the last record that was found or learnt.
	Current Match

	trees   map[string]*tree[Notes]
	size    int
	budget  int // Learning may still take this many bytes.
	advance int // This is added to the budget at the first busy chunk.
	refused int // This many bytes of records have found no room.

	// These are for the current chunk.
	tag  string
	tree *tree[Notes] // It is nil if the tag has none yet.
}

// NewCache returns an empty cache.
func NewCache[Notes any]() Cache[Notes] {
	return Cache[Notes]{trees: map[string]*tree[Notes]{}, budget: firstBudget, advance: maxBudget}
}

// StartChunk chooses the shapes of a tag, and adds to the budget for learning.
func (c *Cache[Notes]) StartChunk(tag string, chunkSize int) {
	if c.refused > forgetAfter {
		c.trees, c.size, c.refused = map[string]*tree[Notes]{}, 0, 0
	}
	if chunkSize >= busyChunk {
		c.budget, c.advance = c.budget+c.advance, 0
	}
	c.tag, c.tree, c.budget = tag, c.trees[tag], min(c.budget+chunkSize/inputPerLearntByte, maxBudget)
}

// WorthTrying reports whether to look for the next record's shape.
// After a long run of misses, it is only now and then.
func (c *Cache[Notes]) WorthTrying() bool {
	const longRun, nowAndThen = 64, 16
	if c.tree == nil {
		return true
	}
	c.tree.misses++
	return c.tree.misses < longRun || c.tree.misses%nowAndThen == 0
}

// Find returns the notes for the map at the start of b, or nil if its shape is not known.
func (c *Cache[Notes]) Find(b []byte) *Notes {
	if c.tree == nil {
		c.Current = Match{Scalars: append(c.Current.Scalars[:0], byteview.Span{})}
		return nil
	}
	notes := c.tree.match(b, &c.Current)
	if notes != nil {
		c.tree.misses = 0
	}
	return notes
}

// Learn adds the shape of a record that Find has just failed on. It returns its empty notes, or nil if it has no room.
func (c *Cache[Notes]) Learn(body []byte, fields []chunk.Field) *Notes {
	m := &c.Current
	m.Body = body
	if !c.hasRoom() || m.tried >= maxBranches {
		c.refused += len(body)
		return nil
	}
	if c.budget <= 0 || len(body) > maxRecordSize {
		return nil
	}
	if c.tree == nil {
		c.tree = &tree[Notes]{}
		c.trees[c.tag] = c.tree
		c.Charge(shapeCost + len(c.tag))
	}
	known := len(m.Scalars)
	for i := range fields {
		if f := &fields[i]; f.Repeated == nil || len(m.Scalars) == known && m.tried >= maxFixedMaps {
			m.addScalars(f.Value, 1)
		}
	}
	if len(m.Scalars)*scalarCost > MaxTreeSize {
		c.budget -= MaxTreeSize
		return nil
	}
	notes, size := c.tree.add(m, known)
	c.Charge(size)
	return notes
}

func (c *Cache[Notes]) hasRoom() bool {
	return c.size < MaxCacheSize && (c.tree == nil || c.tree.size < MaxTreeSize)
}

// MayGrow reports whether the current shape's notes may be added to.
func (c *Cache[Notes]) MayGrow() bool { return c.budget > 0 && c.hasRoom() }

// MayWork reports whether the budget allows for a part of the current shape's notes to be replaced.
func (c *Cache[Notes]) MayWork() bool { return c.budget > 0 }

// ChargeWork takes from the budget for size bytes that were written and then thrown away.
func (c *Cache[Notes]) ChargeWork(size int) { c.budget -= min(size, maxBudget) }

// Charge counts size bytes that were added to the current shape's notes.
func (c *Cache[Notes]) Charge(size int) {
	c.tree.size, c.size, c.budget = c.tree.size+size, c.size+size, c.budget-size
}

// Release gives back the room of size bytes that were taken out of the current shape's notes.
func (c *Cache[Notes]) Release(size int) { c.tree.size, c.size = c.tree.size-size, c.size-size }
