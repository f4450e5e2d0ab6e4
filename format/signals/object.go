package signals

import (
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

// objectOf returns no entries for a value that is not a map. It is short enough to be inlined, which lets the entries
// stay on the caller's stack.
func objectOf(value []byte) object { return make(object, 0, usualEntries).withEntriesOf(value) }

func (o object) withEntriesOf(value []byte) object {
	if msgpack.KindOf(value) != msgpack.Map {
		return o
	}
	count, rest := msgpack.Header(value)
	for range count {
		var next entry
		next, rest = cutEntry(rest)
		o = append(o, next)
	}
	return o
}

// cutEntry splits a key and its value off the entries of a map.
func cutEntry(entries []byte) (first entry, rest []byte) {
	key, rest := msgpack.Cut(entries)
	name, _ := msgpack.StringOf(key)
	value, rest := msgpack.Cut(rest)
	return entry{byteview.String(name), value}, rest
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
		value = msgpack.Entry(value, key)
	}
	return value
}
