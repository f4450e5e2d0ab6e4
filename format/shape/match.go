package shape

import (
	"sort"

	"kafka_go/format/byteview"
	"kafka_go/format/msgpack"
)

// Match is a record, and where its scalars lie.
type Match struct {
	Body []byte
	// Scalars starts with an empty span at the start of Body, so that each scalar has one before it.
	Scalars []byteview.Span

	lastBranch int // This is the last branch that did not fit.
	tried      int // This many branches were tried at that point.
}

// addScalars adds the scalars in the first value of src that lie past the last scalar, and returns the rest of src.
func (m *Match) addScalars(src []byte, depth int) (rest []byte) {
	k := msgpack.KindOf(src)
	if !msgpack.IsContainer(k) || depth >= msgpack.MaxDepth {
		value, rest := msgpack.Cut(src)
		scalar := byteview.SpanIn(m.Body, value)
		isNew := scalar.Start >= m.Scalars[len(m.Scalars)-1].End
		if !msgpack.IsContainer(k) && isNew && len(m.Scalars)*scalarCost <= MaxTreeSize {
			m.Scalars = append(m.Scalars, scalar)
		}
		return rest
	}
	count, body := msgpack.Header(src)
	for range count {
		if k == msgpack.Map {
			_, body = msgpack.Cut(body)
		}
		body = m.addScalars(body, depth+1)
	}
	return body
}

// Location finds the same part in every record of a shape: each end lies so many bytes past a scalar.
type Location struct{ from, to mark }

type mark struct{ scalar, past int }

// Locate returns the location of a part that was sliced from Body.
func (m *Match) Locate(part []byte) Location {
	markAt := func(at int) mark {
		scalar := sort.Search(len(m.Scalars), func(i int) bool { return m.Scalars[i].End > at }) - 1
		return mark{scalar, at - m.Scalars[scalar].End}
	}
	s := byteview.SpanIn(m.Body, part)
	return Location{markAt(s.Start), markAt(s.End)}
}

// At returns the part of Body at a location.
func (m *Match) At(x Location) []byte {
	return m.Body[m.Scalars[x.from.scalar].End+x.from.past : m.Scalars[x.to.scalar].End+x.to.past]
}

// IsFixed reports whether the part holds no scalar, and so is the same in every record of the shape.
func (x Location) IsFixed() bool { return x.from.scalar == x.to.scalar }
