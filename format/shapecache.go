package format

const (
	// maxBranches bounds the comparisons at one point of a record.
	maxBranches = 32
	// maxFixedMaps is how many branches there may be before a map that repeats is no longer taken into
	// the shape: one tag then carries many pods.
	maxFixedMaps = 4

	maxTreeSize, maxCacheSize = 1 << 20, 4 << 20
	// forgetAfter is how many bytes of records may find no room for their shapes before all are forgotten.
	forgetAfter = 64 * maxCacheSize
	// Learning may take a byte of memory for this many of input, so records that never repeat a shape pay little for it.
	inputPerLearntByte = 16
	maxCredit          = 1 << 20
	// shapeCost and leafCost are roughly the memory of a shape, and of a leaf's branch.
	shapeCost, leafCost = 512, 80
)

// shapeCache is one encoder's shapes. Common ones come first, so when it is full it keeps
// what it has. Only now and then does it start afresh, to be rid of tags and shapes that have gone.
type shapeCache struct {
	trees   map[string]*shapeTree
	size    int
	credit  int
	refused int // bytes

	// For the current chunk:
	tag  string
	tree *shapeTree // nil if the tag has none yet
}

func newShapeCache() *shapeCache {
	return &shapeCache{trees: map[string]*shapeTree{}, credit: maxCredit}
}

func (c *shapeCache) begin(tag string, chunkSize int) {
	if c.refused > forgetAfter {
		c.trees, c.size, c.refused = map[string]*shapeTree{}, 0, 0
	}
	c.tag, c.tree, c.credit = tag, c.trees[tag], min(c.credit+chunkSize/inputPerLearntByte, maxCredit)
}

// worthTrying reports whether to look for the next record's shape. After a long run of misses, it is only now and then.
func (c *shapeCache) worthTrying() bool {
	const longRun, nowAndThen = 64, 16
	if c.tree == nil {
		return true
	}
	c.tree.misses++
	return c.tree.misses < longRun || c.tree.misses%nowAndThen == 0
}

// match sets the record's shape and body from the map at the start of b, if the shape is known.
func (c *shapeCache) match(b []byte, r *record) bool {
	if c.tree == nil {
		r.fit = fit{leaves: append(r.leaves[:0], span{})}
		return false
	}
	shape, size := c.tree.match(b, &r.fit)
	if shape == nil {
		return false
	}
	r.shape, r.body, c.tree.misses = shape, b[:size], 0
	return true
}

// learn gives a shape to an indexed record that match has just failed on, if there is credit for one.
func (c *shapeCache) learn(r *record) {
	if !c.hasRoom() || r.tried >= maxBranches {
		c.refused += len(r.body)
		return
	}
	if c.credit <= 0 || len(r.body) > maxShapedRecord {
		return
	}
	if c.tree == nil {
		c.tree = &shapeTree{}
		c.trees[c.tag] = c.tree
		c.charge(shapeCost + len(c.tag))
	}
	known := len(r.leaves)
	for i := range r.fields {
		if f := &r.fields[i]; f.memo == nil || len(r.leaves) == known && r.tried >= maxFixedMaps {
			r.addLeaves(f.value, 1)
		}
	}
	if len(r.leaves)*leafCost > maxTreeSize {
		c.credit -= maxTreeSize
		return
	}
	var size int
	r.shape, size = c.tree.graft(r.body, &r.fit, known)
	c.charge(size)
}

func (c *shapeCache) hasRoom() bool {
	return c.size < maxCacheSize && (c.tree == nil || c.tree.size < maxTreeSize)
}

func (c *shapeCache) charge(size int) {
	c.tree.size, c.size, c.credit = c.tree.size+size, c.size+size, c.credit-size
}
