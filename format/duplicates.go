package format

import (
	"bytes"
	"hash/maphash"
	"math/bits"
	"slices"
)

// Of duplicate keys the last wins. They are rare, so members are written as they come while a cheap
// filter watches the keys; only an object that it cannot clear is searched, when it closes.

// smallObject is how many members the filter can tell apart cheaply.
const smallObject = 32

// member locates one `"key":value,` in the output. It ends where the next one starts.
type member struct {
	keyStart, keyEnd int // the escaped key, inside its quotes
	print            uint32
	repeated         bool
}

// object is the state of one open JSON object.
type object struct {
	first   int    // its first entry in jsonWriter.members
	prints  uint64 // a one-word Bloom filter of its keys
	suspect bool
}

func (w *jsonWriter) openObject() object { return object{first: len(w.members)} }

// fingerprint is a hash that is cheap for short keys; its high bits are the well-mixed ones.
func fingerprint(name []byte) uint32 {
	n := len(name)
	if n == 0 {
		return 0
	}
	return (uint32(n) | uint32(name[0])<<8 | uint32(name[n/2])<<16 | uint32(name[n-1])<<24) * 0x9e3779b1
}

// note records a member whose key is at [keyStart, keyEnd) and ends in name, escaped, from nameStart on.
func (w *jsonWriter) note(o *object, name []byte, keyStart, nameStart, keyEnd int) {
	print := fingerprint(name)
	pattern := uint64(1)<<(print>>26) | uint64(1)<<(print>>20&63)
	if keyEnd-nameStart != len(name) {
		o.suspect = true // different invalid bytes may have become the same text
	} else if o.prints&pattern == pattern && !o.suspect {
		o.suspect = mayHold(w.members[o.first:], print)
	}
	o.prints |= pattern
	w.members = append(w.members, member{keyStart: keyStart, keyEnd: keyEnd, print: print})
}

func mayHold(members []member, print uint32) bool {
	if len(members) > smallObject {
		return true
	}
	for i := range members {
		if members[i].print == print {
			return true
		}
	}
	return false
}

// dropRepeats removes every member of o that a later one replaces, and forgets o.
func (w *jsonWriter) dropRepeats(dst []byte, o *object) []byte {
	if o.suspect {
		dst = w.compact(dst, w.members[o.first:])
	}
	w.members = w.members[:o.first]
	return dst
}

func (w *jsonWriter) compact(dst []byte, members []member) []byte {
	if !w.markRepeats(dst, members) {
		return dst
	}
	kept := members[0].keyStart - 1
	for i, m := range members {
		end := len(dst)
		if i+1 < len(members) {
			end = members[i+1].keyStart - 1
		}
		if !m.repeated {
			kept += copy(dst[kept:], dst[m.keyStart-1:end])
		}
	}
	return dst[:kept]
}

func (w *jsonWriter) markRepeats(text []byte, members []member) (found bool) {
	w.seen.reset(len(members))
	for i := len(members) - 1; i >= 0; i-- {
		m := &members[i]
		_, added := w.seen.add(text, m.keyStart, m.keyEnd)
		m.repeated = !added
		found = found || m.repeated
	}
	return found
}

// keySet is a set of spans of one text. Unlike a map, it allocates nothing once it has grown.
type keySet struct{ slots []keySlot }

type keySlot struct {
	start, end int // end is 0 in a free slot
	repeats    int
}

var keySeed = maphash.MakeSeed()

// reset empties the set and makes room for n keys.
func (s *keySet) reset(n int) {
	size := 2 << bits.Len(uint(n))
	s.slots = slices.Grow(s.slots[:0], size)[:size]
	clear(s.slots)
}

// add returns the slot of text[start:end], and whether that key is new.
func (s *keySet) add(text []byte, start, end int) (slot *keySlot, added bool) {
	key := text[start:end]
	for at := maphash.Bytes(keySeed, key); ; at++ {
		slot = &s.slots[at&uint64(len(s.slots)-1)]
		if slot.end == 0 {
			slot.start, slot.end = start, end
			return slot, true
		}
		if bytes.Equal(text[slot.start:slot.end], key) {
			return slot, false
		}
	}
}
