package otlp

import (
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"kafka_go/format/jsonenc"
)

// OTLP wants the keys of a list to be unique, and a msgpack map may repeat one. That is rare, so attributes are
// written as they come, and a list is searched only if two of its keys have the same fingerprint.

// shortList is how many fingerprints are compared one by one. A longer list is always searched.
const shortList = 32

// keyWatcher finds the repeated keys in lists of attributes.
type keyWatcher struct {
	fingerprints []uint32 // These belong to the lists now open, outermost first.
	starts       []int
	seen         jsonenc.KeySet
}

// List is a list of attributes that is being written. Nothing else may be appended until it is closed.
type List struct {
	field     Field
	start     int    // Its first attribute is at this offset of the output.
	first     int    // Its first fingerprint has this index.
	bits      uint64 // Each fingerprint sets one, which spares most comparisons.
	mayRepeat bool
}

func (k *keyWatcher) open(dst []byte, field Field) List {
	return List{field: field, start: len(dst), first: len(k.fingerprints)}
}

func (k *keyWatcher) note(list *List, name []byte) {
	fingerprint := jsonenc.Fingerprint(name)
	bit := uint64(1) << (fingerprint >> 26)
	if list.bits&bit != 0 && !list.mayRepeat {
		earlier := k.fingerprints[list.first:]
		list.mayRepeat = len(earlier) > shortList || slices.Contains(earlier, fingerprint)
	}
	list.bits |= bit
	k.fingerprints = append(k.fingerprints, fingerprint)
}

// close removes each attribute of the list that a later one replaces.
func (k *keyWatcher) close(dst []byte, list *List) []byte {
	k.fingerprints = k.fingerprints[:list.first]
	if !list.mayRepeat {
		return dst
	}
	return k.dropRepeats(dst, list.start)
}

func (k *keyWatcher) dropRepeats(dst []byte, start int) []byte {
	const replaced = -1
	k.starts = k.starts[:0]
	for at := start; at < len(dst); at += fieldSize(dst[at:]) {
		k.starts = append(k.starts, at)
	}
	k.seen.Reset(len(k.starts))
	for i, at := range slices.Backward(k.starts) {
		from, to := keySpan(dst, at)
		if _, isNew := k.seen.Add(dst, from, to); !isNew {
			k.starts[i] = replaced
		}
	}
	end := start
	for _, at := range k.starts {
		if at != replaced {
			end += copy(dst[end:], dst[at:at+fieldSize(dst[at:])])
		}
	}
	return dst[:end]
}

func fieldSize(b []byte) int {
	_, _, size := protowire.ConsumeField(b)
	return size
}

// keySpan locates the key field of the attribute at an offset. The writer always puts that first.
func keySpan(b []byte, at int) (from, to int) {
	_, _, tagSize := protowire.ConsumeTag(b[at:])
	_, lengthSize := protowire.ConsumeVarint(b[at+tagSize:])
	from = at + tagSize + lengthSize
	return from, from + fieldSize(b[from:])
}
