package signals

import (
	"iter"
	"math"

	"kafka_go/format/byteview"
	"kafka_go/format/msgpack"
)

// object is a checked msgpack map whose entries have been found, so that each can be read without another search.
type object []entry

type entry struct {
	key   string // It points into the chunk.
	value []byte
}

// usualEntries is how many a span has, which is the most of any object.
const usualEntries = 16

// objectOf takes exactly one value, and returns no entries if that is not a map. It is short enough to be inlined,
// which lets the entries stay on the caller's stack.
func objectOf(value []byte) object { return make(object, 0, usualEntries).withEntriesOf(value) }

func (o object) withEntriesOf(value []byte) object {
	o, _ = o.cutFrom(value, true)
	return o
}

// objectsIn yields each item of a list as an object, which is valid until the next, and the item's size.
func objectsIn(list []byte) iter.Seq2[object, int] {
	return func(yield func(object, int) bool) {
		count := msgpack.Length(list)
		if count == 0 {
			return
		}
		item := make(object, 0, usualEntries)
		_, rest := msgpack.Header(list)
		for i := range count {
			before := len(rest)
			item, rest = item[:0].cutFrom(rest, i == count-1)
			if !yield(item, before-len(rest)) {
				return
			}
		}
	}
}

// cutFrom adds the entries of the first value of src, and returns the rest of src.
//
// If that value is all of src, its last entry is too, and need not be measured. The layouts put their long lists last,
// so that saves reading them once more at each level.
func (o object) cutFrom(src []byte, isAll bool) (entries object, rest []byte) {
	if msgpack.KindOf(src) != msgpack.Map {
		return o, src[max(msgpack.Skip(src), 0):]
	}
	count, rest := msgpack.Header(src)
	for i := range count {
		var next entry
		next.key, rest = cutKey(rest)
		if isAll && i == count-1 {
			return append(o, entry{next.key, rest}), nil
		}
		next.value, rest = cutValue(rest)
		o = append(o, next)
	}
	return o, rest
}

// cutKey returns "" for a key that is not text.
func cutKey(src []byte) (name string, rest []byte) {
	if msgpack.IsShortString(src[0]) {
		end := msgpack.FixedScalarSize(src[0])
		return byteview.String(src[1:end]), src[end:]
	}
	key, rest := msgpack.Cut(src)
	text, _ := msgpack.StringOf(key)
	return byteview.String(text), rest
}

// cutValue is msgpack.Cut, but quicker for numbers.
func cutValue(src []byte) (value, rest []byte) {
	size := msgpack.FixedScalarSize(src[0])
	if size == 0 {
		size = msgpack.Skip(src)
	}
	return src[:size], src[size:]
}

// get returns the value of a key as msgpack, or nil.
func (o object) get(key string) []byte {
	for i := range o {
		if o[i].key == key {
			return o[i].value
		}
	}
	return nil
}

func (o object) has(key string) bool { return o.get(key) != nil }

func (o object) text(key string) []byte {
	text, _ := msgpack.StringOf(o.get(key))
	return text
}

func (o object) uint64(key string) uint64 { return uintOf(o.get(key)) }

func (o object) uint32(key string) uint32 { return uint32(min(o.uint64(key), math.MaxUint32)) }

func (o object) int32(key string) int32 {
	n, _ := msgpack.IntOf(o.get(key))
	return int32(min(max(n, math.MinInt32), math.MaxInt32))
}

func (o object) float(key string) float64 { return floatOf(o.get(key)) }

func (o object) isFalse(key string) bool {
	const msgpackFalse = "\xc2"
	return string(o.get(key)) == msgpackFalse
}

func uintOf(value []byte) uint64 {
	n, _ := msgpack.UintOf(value)
	return n
}

func floatOf(value []byte) float64 {
	if msgpack.KindOf(value) == msgpack.Float {
		return msgpack.FloatOf(value)
	}
	n, _ := msgpack.IntOf(value)
	return float64(n)
}

// descend returns the value that keys lead to through nested maps, or nil.
func descend(value []byte, keys ...string) []byte {
	for _, key := range keys {
		value = objectOf(value).get(key)
	}
	return value
}
