package format

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"time"
)

// Events with these seconds open and close an OpenTelemetry group. They are not records.
const (
	groupStart = math.MaxUint32
	groupEnd   = math.MaxUint32 - 1
)

// record is one event. It points into the chunk.
type record struct {
	time     eventTime
	metadata []byte // a map with entries, or nil
	group    []byte // a map with entries, or nil
	body     []byte

	shape *shape // nil if it has no known one
	fit

	indexed bool // a record of a known shape is indexed only if its fields are asked for
	fields  []field
}

type field struct {
	name  []byte // the key as text
	key   []byte // the key as msgpack
	value []byte
	memo  *memo // set when an earlier record in this chunk had the same field
}

// memo keeps the work done on a map that repeats from record to record, as `kubernetes` does.
type memo struct {
	key, value []byte // of the first record that had it

	filtered    []byte // the value after the field filter; empty if nothing is left
	hasFiltered bool
	member      []byte // the JSON member; empty until it is first needed
	mayCollide  bool   // if flattened
	repeated    int    // the bytes of keys that flattening repeated in member
	keys        []span // in member, for GELF
}

func (m *memo) reset(key, value []byte) {
	m.key, m.value, m.hasFiltered, m.member = key, value, false, m.member[:0]
}

type eventTime struct {
	seconds int64
	nanos   uint32
}

func (t eventTime) millis() int64 { return t.seconds*1e3 + int64(t.nanos/1e6) }

func (t eventTime) utc() time.Time { return time.Unix(t.seconds, int64(t.nanos)).UTC() }

// chunkReader walks the events of one chunk.
type chunkReader struct {
	rest   []byte
	record record
	memos  [16]memo
	used   uint16 // the memos that the current record refers to
	json   *jsonWriter
	shapes *shapeCache // nil if they are of no use
	primed bool        // the memos have seen a record of this chunk, so they can tell which maps repeat
}

func (r *chunkReader) reset(chunk []byte) {
	r.rest, r.record.group, r.primed = chunk, nil, false
	for i := range r.memos {
		if r.memos[i].value != nil {
			r.memos[i].reset(nil, nil)
		}
	}
}

// next moves to the next record. When it returns false, what is left in rest is damaged.
func (r *chunkReader) next() bool {
	for hasHeader(r.rest, kindArray) {
		size, event := header(r.rest)
		if size != 2 {
			return false
		}
		body, ok := r.readEventHeader(event)
		if !ok || !hasHeader(body, kindMap) {
			return false
		}
		if !r.readBody(body) {
			return false
		}
		r.rest = body[len(r.record.body):]
		switch r.record.time.seconds {
		case groupStart, -1:
			r.record.group = ifNotEmpty(r.record.body)
		case groupEnd, -2:
			r.record.group = nil
		default:
			return true
		}
	}
	return false
}

func ifNotEmpty(container []byte) []byte {
	if size, _ := header(container); size == 0 {
		return nil
	}
	return container
}

// readBody checks the map at the start of b, and makes it the record's.
func (r *chunkReader) readBody(b []byte) bool {
	r.record.shape, r.record.indexed = nil, false
	r.json.names = r.json.names[:0]
	useShapes := r.shapes != nil && r.record.metadata == nil && r.record.group == nil && r.shapes.worthTrying()
	if useShapes && r.shapes.match(b, &r.record) {
		return true
	}
	if !r.readFields(b) {
		return false
	}
	if useShapes && r.primed {
		r.shapes.learn(&r.record)
	}
	r.primed = true
	return true
}

// fields returns the record's top-level fields.
func (r *chunkReader) fields() []field {
	if !r.record.indexed {
		r.readFields(r.record.body)
	}
	return r.record.fields
}

// readEventHeader reads `time` or `[time, metadata]`.
func (r *chunkReader) readEventHeader(b []byte) (rest []byte, ok bool) {
	// Nearly every event starts [[ext 0 time, {}], with the empty map in its longest or shortest form.
	const usualStart, longEmptyMap = "\x92\xd7\x00", "\xdf\x00\x00\x00\x00"
	r.record.metadata = nil
	if len(b) >= 16 && string(b[:3]) == usualStart && (b[11] == 0x80 || string(b[11:16]) == longEmptyMap) {
		r.record.time, ok = extensionTime(b[2:11])
		_, rest = header(b[11:])
		return rest, ok
	}
	size := skip(b)
	if size < 0 {
		return nil, false
	}
	stamp := b[:size]
	if kindOf(stamp) == kindArray {
		count, items := header(stamp)
		if count != 2 {
			return nil, false
		}
		stamp, items = cut(items)
		if kindOf(items) == kindMap {
			r.record.metadata = ifNotEmpty(items)
		}
	}
	r.record.time, ok = readEventTime(stamp)
	return b[size:], ok
}

func readEventTime(stamp []byte) (eventTime, bool) {
	switch kindOf(stamp) {
	case kindExt:
		return extensionTime(payload(stamp))
	case kindFloat:
		f := floatOf(stamp)
		seconds := math.Floor(f)
		return eventTime{int64(seconds), min(uint32((f-seconds)*1e9), 1e9-1)}, math.Abs(f) < 1<<53
	default:
		seconds, ok := intOf(stamp)
		return eventTime{seconds: seconds}, ok
	}
}

// extensionTime decodes Fluent Bit's event time (type 0) and msgpack's timestamp (type -1).
func extensionTime(ext []byte) (eventTime, bool) {
	const fluentTime, msgpackTime = 0, 0xff
	be := binary.BigEndian
	var t eventTime
	switch extType, data := ext[0], ext[1:]; {
	case extType == fluentTime && len(data) == 8:
		t = eventTime{int64(be.Uint32(data)), be.Uint32(data[4:])}
	case extType == msgpackTime && len(data) == 4:
		t = eventTime{seconds: int64(be.Uint32(data))}
	case extType == msgpackTime && len(data) == 8:
		t = eventTime{int64(be.Uint64(data) & (1<<34 - 1)), uint32(be.Uint64(data) >> 34)}
	case extType == msgpackTime && len(data) == 12:
		t = eventTime{int64(be.Uint64(data[4:])), be.Uint32(data)}
	default:
		return t, false
	}
	if t.nanos >= 1e9 {
		t = eventTime{t.seconds + int64(t.nanos/1e9), t.nanos % 1e9}
	}
	return t, true
}

// readFields checks and indexes the map at the start of b.
func (r *chunkReader) readFields(body []byte) bool {
	count, b := header(body)
	fields := r.record.fields[:0]
	r.used = 0
	for range count {
		size := sizeOf(b)
		if size < 0 || size == len(b) {
			return false
		}
		fields = slices.Grow(fields, 1)[:len(fields)+1]
		f := &fields[len(fields)-1]
		f.key, f.memo, b = b[:size], nil, b[size:]
		f.name = r.json.keyName(f.key)
		if kindOf(b) == kindMap {
			size = r.readMapField(f, b)
		} else if size = sizeOf(b); size > 0 {
			f.value = b[:size]
		}
		if size < 0 {
			return false
		}
		b = b[size:]
	}
	r.record.body, r.record.fields, r.record.indexed = body[:len(body)-len(b)], fields, true
	return true
}

// readMapField sets f's value from the map at the start of b, and returns its length.
func (r *chunkReader) readMapField(f *field, b []byte) int {
	slot := fingerprint(f.key) >> 28
	m := &r.memos[slot]
	free := r.used&(1<<slot) == 0
	r.used |= 1 << slot
	// msgpack delimits itself, so a matching prefix is the whole value.
	if m.value != nil && bytes.HasPrefix(b, m.value) && bytes.Equal(f.key, m.key) {
		f.value, f.memo = b[:len(m.value)], m
		return len(m.value)
	}
	size := skip(b)
	if size > 0 {
		f.value = b[:size]
		if free {
			m.reset(f.key, f.value)
		}
	}
	return size
}

// find returns the index of the last field with this name, or -1.
func find(fields []field, name string) int {
	for i := len(fields) - 1; i >= 0; i-- {
		if string(fields[i].name) == name {
			return i
		}
	}
	return -1
}

// Count returns how many records can be read from a chunk.
func Count(chunk []byte) (records int) {
	reader := chunkReader{json: &jsonWriter{}}
	for reader.reset(chunk); reader.next(); {
		records++
	}
	return records
}
