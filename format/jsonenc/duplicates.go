package jsonenc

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
	keyStart, keyEnd int // These bound the escaped key, inside its quotes.
	hash             uint32
	repeated         bool
}

// Object is the state of one open JSON object.
type Object struct {
	first     int    // This is the index of its first entry in Writer.members.
	hashes    uint64 // This is a one-word Bloom filter of its keys.
	mayRepeat bool
}

// KeepRepeats makes DropRepeats leave the text alone. It is for an object that was given up half written.
func (o *Object) KeepRepeats() { o.mayRepeat = false }

// OpenObject starts to watch the keys of an object. DropRepeats ends that.
func (w *Writer) OpenObject() Object { return Object{first: len(w.members)} }

// Fingerprint is a hash that is cheap for short keys; its high bits are the well-mixed ones.
func Fingerprint(name []byte) uint32 {
	n := len(name)
	if n == 0 {
		return 0
	}
	return (uint32(n) | uint32(name[0])<<8 | uint32(name[n/2])<<16 | uint32(name[n-1])<<24) * 0x9e3779b1
}

// Note records a member whose key is at [keyStart, keyEnd) and ends in name, escaped, from nameStart on.
func (w *Writer) Note(o *Object, name []byte, keyStart, nameStart, keyEnd int) {
	hash := Fingerprint(name)
	pattern := uint64(1)<<(hash>>26) | uint64(1)<<(hash>>20&63)
	if keyEnd-nameStart != len(name) {
		o.mayRepeat = true // Different invalid bytes may have become the same text.
	} else if o.hashes&pattern == pattern && !o.mayRepeat {
		o.mayRepeat = mayHold(w.members[o.first:], hash)
	}
	o.hashes |= pattern
	w.members = append(w.members, member{keyStart: keyStart, keyEnd: keyEnd, hash: hash})
}

func mayHold(members []member, hash uint32) bool {
	if len(members) > smallObject {
		return true
	}
	for i := range members {
		if members[i].hash == hash {
			return true
		}
	}
	return false
}

// DropRepeats removes every member of o that a later one replaces, and forgets o.
func (w *Writer) DropRepeats(dst []byte, o *Object) []byte {
	if o.mayRepeat {
		dst = w.compact(dst, w.members[o.first:])
	}
	w.members = w.members[:o.first]
	return dst
}

func (w *Writer) compact(dst []byte, members []member) []byte {
	if !w.markRepeats(dst, members) {
		return dst
	}
	written := members[0].keyStart - 1
	for i, m := range members {
		end := len(dst)
		if i+1 < len(members) {
			end = members[i+1].keyStart - 1
		}
		if !m.repeated {
			written += copy(dst[written:], dst[m.keyStart-1:end])
		}
	}
	return dst[:written]
}

func (w *Writer) markRepeats(text []byte, members []member) (found bool) {
	w.seen.Reset(len(members))
	for i := len(members) - 1; i >= 0; i-- {
		m := &members[i]
		_, added := w.seen.Add(text, m.keyStart, m.keyEnd)
		m.repeated = !added
		found = found || m.repeated
	}
	return found
}

// KeySet is a set of spans of one text. Unlike a map, it allocates nothing once it has grown.
type KeySet struct{ slots []KeySlot }

// KeySlot holds one key of a KeySet.
type KeySlot struct {
	from, to int // A free slot has 0 in to.
	// Repeats is for the caller to count in.
	Repeats int
}

var keySeed = maphash.MakeSeed()

// Reset empties the set and makes room for n keys.
func (s *KeySet) Reset(n int) {
	size := 2 << bits.Len(uint(n))
	s.slots = slices.Grow(s.slots[:0], size)[:size]
	clear(s.slots)
}

// Add returns the slot of text[start:end], and whether that key is new.
func (s *KeySet) Add(text []byte, start, end int) (slot *KeySlot, added bool) {
	key := text[start:end]
	for at := maphash.Bytes(keySeed, key); ; at++ {
		slot = &s.slots[at&uint64(len(s.slots)-1)]
		if slot.to == 0 {
			slot.from, slot.to = start, end
			return slot, true
		}
		if bytes.Equal(text[slot.from:slot.to], key) {
			return slot, false
		}
	}
}
