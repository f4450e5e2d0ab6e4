package chunk

import (
	"bytes"
	"slices"

	"kafka_go/format/byteview"
	"kafka_go/format/jsonenc"
	"kafka_go/format/msgpack"
)

// Field is one top-level field of a record. It points into the chunk.
type Field struct {
	Name     []byte       // This is the key as text.
	Key      []byte       // This is the key as msgpack.
	Value    []byte       // This is the value as msgpack.
	Repeated *RepeatedMap // It is set if an earlier record of the chunk had the same key and the same map.
}

// ValueInChunk returns the value that follows the key in the chunk. Value may be a rewritten copy of it.
func (f *Field) ValueInChunk() []byte {
	value, _ := msgpack.Cut(f.Key[len(f.Key):cap(f.Key)])
	return value
}

// RepeatedMap keeps the work done on a map that repeats from record to record, as `kubernetes` does.
type RepeatedMap struct {
	Key, Value []byte // These point into the first record that had the map.

	// The field filter fills these. Filtered is empty if nothing is left.
	Filtered    []byte
	HasFiltered bool

	// The encoder fills these. Encoded is empty until it is first needed.
	Encoded          []byte
	EncodedKeys      []byteview.Span // These locate the keys in Encoded.
	KeysMayCollide   bool            // Flattening may have given two paths the same key.
	RepeatedKeyBytes int             // Flattening repeated this many bytes of keys.
}

func (m *RepeatedMap) reset(key, value []byte) {
	m.Key, m.Value, m.HasFiltered, m.Encoded = key, value, false, m.Encoded[:0]
}

// Index lists a record's top-level fields, and notices the maps that repeat within a chunk.
type Index struct {
	Fields []Field
	maps   [16]RepeatedMap
	used   uint16 // A bit is set for each of maps that the current record refers to.
}

// StartChunk forgets the maps of the last chunk.
func (x *Index) StartChunk() {
	for i := range x.maps {
		if x.maps[i].Value != nil {
			x.maps[i].reset(nil, nil)
		}
	}
}

// Read checks and indexes the map at the start of body. It returns its length, or -1 if it is damaged.
func (x *Index) Read(body []byte, json *jsonenc.Writer) int {
	count, b := msgpack.Header(body)
	fields := x.Fields[:0]
	x.used = 0
	for range count {
		size := msgpack.SizeOf(b)
		if size < 0 || size == len(b) {
			return -1
		}
		fields = slices.Grow(fields, 1)[:len(fields)+1]
		f := &fields[len(fields)-1]
		f.Key, f.Repeated, b = b[:size], nil, b[size:]
		f.Name = json.KeyName(f.Key)
		if msgpack.KindOf(b) == msgpack.Map {
			size = x.readMapField(f, b)
		} else {
			size = msgpack.SizeOf(b)
		}
		if size < 0 {
			return -1
		}
		f.Value, b = b[:size], b[size:]
	}
	x.Fields = fields
	return len(body) - len(b)
}

// readMapField returns the length of the map at the start of b, and notes in f whether it repeats.
func (x *Index) readMapField(f *Field, b []byte) int {
	slot := jsonenc.Fingerprint(f.Key) >> 28
	m := &x.maps[slot]
	free := x.used&(1<<slot) == 0
	x.used |= 1 << slot
	// msgpack delimits itself, so a matching prefix is the whole value.
	if m.Value != nil && bytes.HasPrefix(b, m.Value) && bytes.Equal(f.Key, m.Key) {
		f.Repeated = m
		return len(m.Value)
	}
	size := msgpack.Skip(b)
	if size > 0 && free {
		m.reset(f.Key, b[:size])
	}
	return size
}

// Find returns the index of the last field with this name, or -1.
func Find(fields []Field, name string) int {
	for i := len(fields) - 1; i >= 0; i-- {
		if string(fields[i].Name) == name {
			return i
		}
	}
	return -1
}
