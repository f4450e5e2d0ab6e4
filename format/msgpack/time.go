package msgpack

import (
	"encoding/binary"
	"math"
	"time"
)

// Time is an instant, as seconds and nanoseconds since 1970.
type Time struct {
	Seconds int64
	Nanos   uint32
}

// Millis returns the milliseconds since 1970.
func (t Time) Millis() int64 { return t.Seconds*1e3 + int64(t.Nanos/1e6) }

// Float returns the seconds since 1970, with their fraction.
func (t Time) Float() float64 { return float64(t.Seconds) + float64(t.Nanos)/1e9 }

// UTC returns the instant as a time.Time.
func (t Time) UTC() time.Time { return time.Unix(t.Seconds, int64(t.Nanos)).UTC() }

// TimeOf reads a time that is an extension, or a number of seconds.
func TimeOf(value []byte) (Time, bool) {
	switch KindOf(value) {
	case Ext:
		return ExtensionTime(Payload(value))
	case Float:
		f := FloatOf(value)
		seconds := math.Floor(f)
		return Time{int64(seconds), min(uint32((f-seconds)*1e9), 1e9-1)}, math.Abs(f) < 1<<53
	default:
		seconds, ok := IntOf(value)
		return Time{Seconds: seconds}, ok
	}
}

// ExtensionTime decodes Fluent Bit's event time (type 0) and msgpack's timestamp (type -1).
func ExtensionTime(ext []byte) (Time, bool) {
	const fluentTime, msgpackTime = 0, 0xff
	be := binary.BigEndian
	var t Time
	switch extType, data := ext[0], ext[1:]; {
	case extType == fluentTime && len(data) == 8:
		t = Time{int64(be.Uint32(data)), be.Uint32(data[4:])}
	case extType == msgpackTime && len(data) == 4:
		t = Time{Seconds: int64(be.Uint32(data))}
	case extType == msgpackTime && len(data) == 8:
		t = Time{int64(be.Uint64(data) & (1<<34 - 1)), uint32(be.Uint64(data) >> 34)}
	case extType == msgpackTime && len(data) == 12:
		t = Time{int64(be.Uint64(data[4:])), be.Uint32(data)}
	default:
		return t, false
	}
	if t.Nanos >= 1e9 {
		t = Time{t.Seconds + int64(t.Nanos/1e9), t.Nanos % 1e9}
	}
	return t, true
}
