// Package shape recognises records that differ only in their scalar values.
//
// All the rest of a record is its shape: keys, containers, and any top-level map that repeats whole, as `kubernetes`
// does. A record of a known shape is checked by comparing bytes. The caller keeps notes for each shape, so that what
// it has worked out for one record serves for the others. Shapes are only a cache: they never change a message.
package shape

import (
	"kafka_go/format/byteview"
	"kafka_go/format/msgpack"
)

// maxRecordSize bounds the bytes that are compared or copied for one shape.
const maxRecordSize = 4 << 20

// branch is the fixed bytes before a scalar, or before the end of the record.
// What comes after that scalar is the next branch in the tree's list.
type branch[Notes any] struct {
	fixed byteview.Snippet
	other int    // This branch is tried if the current one does not fit. It is 0 if there is none.
	notes *Notes // It is set if the record ends here.
}

// tree holds one tag's shapes. Those that begin alike share their first branches.
type tree[Notes any] struct {
	branches []branch[Notes]
	size     int // This is roughly its memory, with that of its notes.
	misses   int // This counts the records since the last one that had a shape.
}

// match returns the notes for the map at the start of b, or nil. It says in m how far the map followed the tree.
func (t *tree[Notes]) match(b []byte, m *Match) *Notes {
	b = b[:min(len(b), maxRecordSize)]
	branches, scalars, at := t.branches, append(m.Scalars[:0], byteview.Span{}), 0
	m.tried = 0
	for i := 0; i < len(branches); {
		next := &branches[i]
		if start := at + next.fixed.Len(); start <= len(b) && next.fixed.IsPrefixOf(b[at:]) {
			if next.notes != nil {
				m.Body, m.Scalars = b[:start], scalars
				return next.notes
			}
			size := 0
			if start < len(b) {
				size = msgpack.FixedScalarSize(b[start])
			}
			if size == 0 {
				size = msgpack.ScalarSize(b[start:])
			}
			if size > 0 && start+size <= len(b) {
				at = start + size
				scalars, i, m.tried = append(scalars, byteview.Span{Start: start, End: at}), i+1, 0
				continue
			}
		}
		m.lastBranch, m.tried = i, m.tried+1
		if next.other == 0 {
			break
		}
		i = next.other
	}
	m.Scalars = scalars
	return nil
}

// add adds the branches for a record that left the tree after the first known scalars of m.
// It returns the new shape's empty notes, and roughly the memory that was taken.
func (t *tree[Notes]) add(m *Match, known int) (notes *Notes, size int) {
	if len(t.branches) > 0 {
		t.branches[m.lastBranch].other = len(t.branches)
	}
	at := m.Scalars[known-1].End
	for _, scalar := range m.Scalars[known:] {
		t.branches = append(t.branches, branch[Notes]{fixed: byteview.NewSnippet(m.Body[at:scalar.Start])})
		at, size = scalar.End, size+scalar.Start-at
	}
	notes = new(Notes)
	t.branches = append(t.branches, branch[Notes]{fixed: byteview.NewSnippet(m.Body[at:]), notes: notes})
	return notes, size + len(m.Body) - at + shapeCost + scalarCost*len(m.Scalars)
}
