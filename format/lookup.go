package format

import "unsafe"

// knownLookup is what a path finds in a shape.
type knownLookup struct {
	path  *Path
	found extent // empty if there is no such field
}

// knownLookupCost is roughly its memory.
const knownLookupCost = 64

// lookup finds a field in the whole record, before any filter. It returns nil if there is none.
func (e *encoder) lookup(path *Path) []byte {
	r := e.record
	if r.shape == nil {
		e.varies = byRecord
		return e.lookups.lookup(path, e.reader.fields())
	}
	known := r.shape.lookups
	at := 0
	for at < len(known) && known[at].path != path {
		at++
	}
	if at == len(known) {
		known = append(known, knownLookup{path: path})
		if value := e.lookups.lookup(path, e.reader.fields()); value != nil {
			known[at].found = r.extentOf(value)
		}
		r.shape.lookups = known
		e.reader.shapes.charge(knownLookupCost)
	}
	found := known[at].found
	if e.varies = max(e.varies, byShape); !found.isFixed() {
		e.varies = byRecord
	}
	if found == (extent{}) {
		return nil
	}
	return r.part(found)
}

// lookupCache remembers what paths found inside repeated maps, for the length of one chunk.
type lookupCache []cachedLookup

type cachedLookup struct {
	path  *Path
	in    *byte // the start of the map that was searched
	found span
}

func (c *lookupCache) lookup(path *Path, fields []field) []byte {
	for joined, name := range path.steps[0].names {
		at := find(fields, name)
		if at < 0 {
			continue
		}
		f, rest := &fields[at], path.steps[joined+1:]
		var found []byte
		if f.memo != nil && joined == 0 {
			found = c.descend(path, f, rest)
		} else {
			found = descend(f.value, rest)
		}
		if found != nil {
			return found
		}
	}
	return nil
}

func (c *lookupCache) descend(path *Path, f *field, steps []step) []byte {
	at := 0
	for at < len(*c) && (*c)[at].path != path {
		at++
	}
	if at == len(*c) {
		*c = append(*c, cachedLookup{path: path})
	}
	entry := &(*c)[at]
	if first := unsafe.SliceData(f.memo.value); entry.in != first {
		entry.in, entry.found = first, span{}
		if found := descend(f.value, steps); found != nil {
			entry.found = spanIn(f.value, found)
		}
	}
	if entry.found.end == 0 {
		return nil
	}
	return f.value[entry.found.start:entry.found.end]
}

func descend(value []byte, steps []step) []byte {
	if len(steps) == 0 || value == nil {
		return value
	}
	if steps[0].names == nil {
		return descend(element(value, steps[0].index), steps[1:])
	}
	for joined, name := range steps[0].names {
		if found := descend(entry(value, name), steps[joined+1:]); found != nil {
			return found
		}
	}
	return nil
}

// entry returns the last value under name, if value is a map.
func entry(value []byte, name string) (found []byte) {
	if kindOf(value) != kindMap {
		return nil
	}
	count, body := header(value)
	for range count {
		var key, item []byte
		key, body = cut(body)
		item, body = cut(body)
		if text, ok := stringOf(key); ok && string(text) == name {
			found = item
		}
	}
	return found
}

// element returns the value at index, if value is an array that long.
func element(value []byte, index int) (found []byte) {
	if kindOf(value) != kindArray {
		return nil
	}
	count, body := header(value)
	if index >= count {
		return nil
	}
	for range index + 1 {
		found, body = cut(body)
	}
	return found
}
