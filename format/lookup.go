package format

import (
	"unsafe"

	"kafka_go/format/byteview"
	"kafka_go/format/chunk"
	"kafka_go/format/expr"
	"kafka_go/format/shape"
)

// knownLookup is what a path finds in a shape.
type knownLookup struct {
	path  *expr.Path
	found shape.Location // It is zero if there is no such field.
}

// knownLookupCost is roughly its memory.
const knownLookupCost = 64

// lookupField finds a field in the whole record, before any filter. It returns nil if there is none.
func (r *record) lookupField(path *expr.Path) []byte {
	if r.shape == nil {
		r.varies = byRecord
		return r.lookups.lookup(path, r.allFields())
	}
	known := r.shape.lookups
	at := 0
	for at < len(known) && known[at].path != path {
		at++
	}
	if at == len(known) {
		known = append(known, knownLookup{path: path})
		if value := r.lookups.lookup(path, r.allFields()); value != nil {
			known[at].found = r.shapes.Current.Locate(value)
		}
		r.shape.lookups = known
		r.shapes.Charge(knownLookupCost)
	}
	found := known[at].found
	r.varies = max(r.varies, byShape)
	if !found.IsFixed() {
		r.varies = byRecord
	}
	if found == (shape.Location{}) {
		return nil
	}
	return r.shapes.Current.At(found)
}

// lookupCache remembers what paths found inside repeated maps or groups, for the length of one chunk.
type lookupCache []cachedLookup

type cachedLookup struct {
	path  *expr.Path
	in    *byte // This is the start of the map that was searched.
	found byteview.Span
}

func (c *lookupCache) lookup(path *expr.Path, fields []chunk.Field) []byte {
	for joined, name := range path.Steps[0].Names {
		at := chunk.Find(fields, name)
		if at < 0 {
			continue
		}
		f, rest := &fields[at], path.Steps[joined+1:]
		var found []byte
		if f.Repeated != nil && joined == 0 {
			found = c.descend(path, unsafe.SliceData(f.Repeated.Value), f.Value, rest)
		} else {
			found = expr.Descend(f.Value, rest)
		}
		if found != nil {
			return found
		}
	}
	return nil
}

// descend follows steps into a map, unless it last did so for the same map. That is known by its first copy's start.
func (c *lookupCache) descend(path *expr.Path, first *byte, value []byte, steps []expr.Step) []byte {
	at := 0
	for at < len(*c) && (*c)[at].path != path {
		at++
	}
	if at == len(*c) {
		*c = append(*c, cachedLookup{path: path})
	}
	entry := &(*c)[at]
	if entry.in != first {
		entry.in, entry.found = first, byteview.Span{}
		if found := expr.Descend(value, steps); found != nil {
			entry.found = byteview.SpanIn(value, found)
		}
	}
	if entry.found.End == 0 {
		return nil
	}
	return value[entry.found.Start:entry.found.End]
}
