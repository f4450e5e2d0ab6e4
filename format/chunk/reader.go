// Package chunk reads the events of a Fluent Bit chunk where they lie.
package chunk

import (
	"encoding/binary"
	"math"

	"kafka_go/format/msgpack"
)

// Events with these seconds open and close an OpenTelemetry group. They are not records.
const (
	groupStart = math.MaxUint32
	groupEnd   = math.MaxUint32 - 1
)

func opensGroup(t msgpack.Time) bool  { return t.Seconds == groupStart || t.Seconds == -1 }
func closesGroup(t msgpack.Time) bool { return t.Seconds == groupEnd || t.Seconds == -2 }

// Reader walks the events of one chunk.
type Reader struct {
	// Rest is what has not been read. It starts as the whole chunk.
	Rest []byte

	// These describe the current record. Metadata and Group are maps with entries, or nil.
	Time            msgpack.Time
	Metadata, Group []byte
}

// Next reads up to the next record, and returns the chunk from that record's map on. The caller checks the map,
// since it may know a quick way to, and moves Rest past it. When Next returns nil, what is left in Rest is damaged.
func (r *Reader) Next() []byte {
	for {
		body := r.readHeader()
		if body == nil || !opensGroup(r.Time) && !closesGroup(r.Time) {
			return body
		}
		size := msgpack.Skip(body)
		if size < 0 {
			return nil
		}
		r.Rest, r.Group = body[size:], nil
		if opensGroup(r.Time) {
			r.Group = msgpack.IfNotEmpty(body[:size])
		}
	}
}

// readHeader reads the next event's time and metadata. It returns the chunk from the event's map on, or nil.
func (r *Reader) readHeader() (body []byte) {
	// Nearly every event starts [[ext 0 time, {}], with the empty map in its shortest or its longest form.
	const usualStart, shortEmptyMap, longEmptyMap = "\x92\x92\xd7\x00", 0x80, "\xdf\x00\x00\x00\x00"
	r.Metadata = nil
	b := r.Rest
	switch usual := len(b) > 17 && string(b[:4]) == usualStart && binary.BigEndian.Uint32(b[8:]) < 1e9; {
	case usual && b[12] == shortEmptyMap:
		r.Time, body = fluentTime(b[4:12]), b[13:]
	case usual && string(b[12:17]) == longEmptyMap:
		r.Time, body = fluentTime(b[4:12]), b[17:]
	default:
		body = r.readAnyHeader()
	}
	if !msgpack.HasHeader(body, msgpack.Map) {
		return nil
	}
	return body
}

func fluentTime(b []byte) msgpack.Time {
	return msgpack.Time{Seconds: int64(binary.BigEndian.Uint32(b)), Nanos: binary.BigEndian.Uint32(b[4:])}
}

// readAnyHeader reads `[time,` or `[[time, metadata],`, and returns what follows, or nil.
func (r *Reader) readAnyHeader() []byte {
	if !msgpack.HasHeader(r.Rest, msgpack.Array) {
		return nil
	}
	count, event := msgpack.Header(r.Rest)
	size := msgpack.Skip(event)
	if count != 2 || size < 0 {
		return nil
	}
	eventTime := event[:size]
	if msgpack.KindOf(eventTime) == msgpack.Array {
		count, items := msgpack.Header(eventTime)
		if count != 2 {
			return nil
		}
		eventTime, items = msgpack.Cut(items)
		if msgpack.KindOf(items) == msgpack.Map {
			r.Metadata = msgpack.IfNotEmpty(items)
		}
	}
	var ok bool
	r.Time, ok = msgpack.TimeOf(eventTime)
	if !ok {
		return nil
	}
	return event[size:]
}

// Count returns how many records can be read from a chunk.
func Count(chunk []byte) (records int) {
	r := Reader{Rest: chunk}
	for body := r.Next(); body != nil; body = r.Next() {
		size := msgpack.Skip(body)
		if size < 0 {
			break
		}
		r.Rest = body[size:]
		records++
	}
	return records
}
