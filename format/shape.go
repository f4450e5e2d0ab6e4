package format

import "sort"

// A tag's records mostly differ only in their scalar values, the leaves. All the rest (keys,
// containers, and any map that repeats whole, as `kubernetes` does) is the record's shape. A record
// of a known shape is checked by comparing bytes, and what was worked out for the shape is reused.
// Shapes are only a cache: a record gives the same message with or without one.

// maxShapedRecord bounds the bytes that are compared or copied for one shape.
const maxShapedRecord = 4 << 20

// shape holds what is known about all the records that have it.
type shape struct {
	lookups  []knownLookup
	roles    []knownRole // nil until they are first needed
	lines    []extent    // the scalars that the filter may take for the line; nil until they are first needed
	stencils []*stencil
}

// branch is the fixed bytes before a leaf, or before the end of the record.
// What comes after that leaf is the next branch in the tree's list.
type branch struct {
	fixed snippet
	other int    // the branch to try if this one does not fit; 0 if there is none
	shape *shape // set if the record ends here
}

// shapeTree holds one tag's shapes. Those that begin alike share their first branches.
type shapeTree struct {
	branches []branch
	size     int // roughly its memory, with that of its shapes
	misses   int // records since the last one that had a shape
}

// fit is how far a record followed a tree.
type fit struct {
	leaves []span // after an empty one at the start of the record, so that each has one before it
	last   int    // the last branch that was tried
	tried  int    // how many were tried there
}

// match returns the shape and length of the map at the start of b, or else nil.
func (t *shapeTree) match(b []byte, f *fit) (*shape, int) {
	b = b[:min(len(b), maxShapedRecord)]
	branches, leaves, at := t.branches, append(f.leaves[:0], span{}), 0
	f.tried = 0
	for i := 0; i < len(branches); {
		next := &branches[i]
		if start := at + len(next.fixed.text); start <= len(b) && next.fixed.begins(b[at:]) {
			if next.shape != nil {
				f.leaves = leaves
				return next.shape, start
			}
			size := 0
			if start < len(b) {
				size = int(scalarSizes[b[start]])
			}
			if size == 0 {
				size = scalarSize(b[start:])
			}
			if size > 0 && start+size <= len(b) {
				at = start + size
				leaves, i, f.tried = append(leaves, span{start, at}), i+1, 0
				continue
			}
		}
		if f.last, f.tried = i, f.tried+1; next.other == 0 {
			break
		}
		i = next.other
	}
	f.leaves = leaves
	return nil, 0
}

// graft adds the branches for a record that left the tree after the first known leaves of f. It returns roughly their memory.
func (t *shapeTree) graft(body []byte, f *fit, known int) (_ *shape, size int) {
	if len(t.branches) > 0 {
		t.branches[f.last].other = len(t.branches)
	}
	at, added := f.leaves[known-1].end, &shape{}
	for _, leaf := range f.leaves[known:] {
		t.branches = append(t.branches, branch{fixed: newSnippet(body[at:leaf.start])})
		at, size = leaf.end, size+leaf.start-at
	}
	t.branches = append(t.branches, branch{fixed: newSnippet(body[at:]), shape: added})
	return added, size + len(body) - at + shapeCost + leafCost*len(f.leaves)
}

// addLeaves adds the scalars in the first value of src that lie past the last leaf, and returns the rest of src.
func (r *record) addLeaves(src []byte, depth int) (rest []byte) {
	k := kindOf(src)
	if !isContainer(k) || depth >= maxDepth {
		value, rest := cut(src)
		leaf := spanIn(r.body, value)
		if !isContainer(k) && leaf.start >= r.leaves[len(r.leaves)-1].end && len(r.leaves)*leafCost <= maxTreeSize {
			r.leaves = append(r.leaves, leaf)
		}
		return rest
	}
	count, body := header(src)
	for range count {
		if k == kindMap {
			_, body = cut(body)
		}
		body = r.addLeaves(body, depth+1)
	}
	return body
}

// extent locates the same part in every record of a shape: each end lies so many bytes past a leaf.
type extent struct{ from, to mark }

type mark struct{ leaf, past int }

func (r *record) extentOf(part []byte) extent {
	markAt := func(at int) mark {
		leaf := sort.Search(len(r.leaves), func(i int) bool { return r.leaves[i].end > at }) - 1
		return mark{leaf, at - r.leaves[leaf].end}
	}
	s := spanIn(r.body, part)
	return extent{markAt(s.start), markAt(s.end)}
}

func (r *record) part(x extent) []byte {
	return r.body[r.leaves[x.from.leaf].end+x.from.past : r.leaves[x.to.leaf].end+x.to.past]
}

// isFixed reports whether the part holds no leaf, and so is the same in every record of the shape.
func (x extent) isFixed() bool { return x.from.leaf == x.to.leaf }
