package avro

import (
	"encoding/binary"
	"encoding/hex"
	"math"
	"time"

	library "github.com/twmb/avro"

	"kafka_go/format/msgpack"
	"kafka_go/format/schema"
)

// withLogicalType returns t as its logical type. One that is unknown or misplaced is ignored, as Avro asks.
func withLogicalType(t planned, node *library.SchemaNode) planned {
	if !node.OkLogicalType() {
		return t
	}
	as := func(wants string, natural kindSet, write func(dst, value []byte) ([]byte, bool)) planned {
		return planned{Type: &schema.Scalar{Wants: wants, Write: write}, name: node.LogicalType, natural: natural}
	}
	switch name := node.LogicalType; name {
	case "timestamp-millis", "timestamp-micros", "timestamp-nanos":
		t = as("a time, in RFC 3339 or as a number, for "+name, times, timestamp(unitOf(name), schema.Time))
		t.traits = takesTime
	case "local-timestamp-millis", "local-timestamp-micros", "local-timestamp-nanos":
		t = as("a time with no zone, for "+name, times, timestamp(unitOf(name), schema.LocalTime))
		t.traits = takesTime
	case "time-millis", "time-micros":
		t = as("a time of day, such as 17:33:22.592", 0, timeOfDay(unitOf(name)))
	case "date":
		t = as("a date, such as 2026-06-09", 0, writeDate)
	case "duration":
		t = as("a duration in whole milliseconds, such as 1.5s", 0, writeDuration)
	case "uuid":
		if t = as("a UUID", texts, writeUUIDAsText); node.Type == "fixed" {
			t = as("a UUID", binaries, writeUUIDAsBytes)
		}
	case "decimal", "big-decimal":
		d := newDecimal(node)
		t = as(d.wants(), 0, d.write)
	}
	return t
}

func unitOf(logicalType string) time.Duration {
	switch logicalType[len(logicalType)-len("millis"):] {
	case "millis":
		return time.Millisecond
	case "micros":
		return time.Microsecond
	default:
		return time.Nanosecond
	}
}

// timestamp cuts a time to the unit. An integer counts that unit already.
func timestamp(unit time.Duration, read func([]byte) (msgpack.Time, bool)) func(dst, value []byte) ([]byte, bool) {
	perSecond := int64(time.Second / unit)
	mostSeconds := math.MaxInt64/perSecond - 1
	return func(dst, value []byte) ([]byte, bool) {
		t, isTime := read(value)
		if !isTime {
			return writeLong(dst, value)
		}
		n := t.Seconds*perSecond + int64(t.Nanos/uint32(unit))
		return binary.AppendVarint(dst, n), t.Seconds >= -mostSeconds && t.Seconds <= mostSeconds
	}
}

func timeOfDay(unit time.Duration) func(dst, value []byte) ([]byte, bool) {
	return func(dst, value []byte) ([]byte, bool) {
		n, ok := schema.Int64(value)
		if t, isTime := schema.TimeOfDay(value); isTime {
			n, ok = t.Seconds*int64(time.Second/unit)+int64(t.Nanos)/int64(unit), true
		}
		return binary.AppendVarint(dst, n), ok && n >= 0 && n < int64(24*time.Hour/unit)
	}
}

func writeDate(dst, value []byte) ([]byte, bool) {
	if days, isDate := schema.Date(value); isDate {
		return binary.AppendVarint(dst, days), true
	}
	return writeInt(dst, value)
}

// writeDuration writes months, days and milliseconds. It takes those twelve bytes too.
func writeDuration(dst, value []byte) ([]byte, bool) {
	const size, day = 12, 24 * time.Hour
	if msgpack.KindOf(value) == msgpack.Binary {
		return append(dst, msgpack.Payload(value)...), len(msgpack.Payload(value)) == size
	}
	d, ok := schema.Duration(value)
	dst = binary.LittleEndian.AppendUint32(append(dst, 0, 0, 0, 0), uint32(d/day))
	dst = binary.LittleEndian.AppendUint32(dst, uint32(d%day/time.Millisecond))
	return dst, ok && d >= 0 && d%time.Millisecond == 0
}

const uuidSize = 16

func writeUUIDAsText(dst, value []byte) ([]byte, bool) {
	var space [uuidSize]byte
	text, _ := msgpack.StringOf(value)
	if _, ok := appendUUID(space[:0], text); !ok {
		return dst, false
	}
	return writeBytes(dst, value)
}

func writeUUIDAsBytes(dst, value []byte) ([]byte, bool) {
	text, _ := msgpack.StringOf(value)
	if msgpack.KindOf(value) == msgpack.Binary && len(text) == uuidSize {
		return append(dst, text...), true
	}
	return appendUUID(dst, text)
}

// appendUUID appends the bytes of text such as 123e4567-e89b-12d3-a456-426614174000.
func appendUUID(dst, text []byte) ([]byte, bool) {
	if len(text) != 2*uuidSize+4 {
		return dst, false
	}
	for _, digits := range [...]int{8, 4, 4, 4, 12} {
		var err error
		if dst, err = hex.AppendDecode(dst, text[:digits]); err != nil || len(text) > digits && text[digits] != '-' {
			return dst, false
		}
		text = text[min(digits+1, len(text)):]
	}
	return dst, true
}
