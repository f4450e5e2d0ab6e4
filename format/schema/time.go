package schema

import (
	"math"
	"time"

	"kafka_go/format/byteview"
	"kafka_go/format/msgpack"
)

const secondsPerDay = 24 * 60 * 60

// Time takes msgpack's and Fluent Bit's time extensions, an RFC 3339 string, or a float of seconds since 1970.
// An integer is none of these, since only the schema's type can say what it counts.
func Time(value []byte) (msgpack.Time, bool) {
	switch msgpack.KindOf(value) {
	case msgpack.Ext:
		return msgpack.ExtensionTime(msgpack.Payload(value))
	case msgpack.Float:
		// A larger number counts something shorter than seconds, since it would be after the year 5000.
		const mostSeconds = 1e11
		f := msgpack.FloatOf(value)
		seconds := math.Floor(f)
		micros := uint32(math.Round((f - seconds) * 1e6)) // Today's times have no more precision in a float.
		return msgpack.Time{Seconds: int64(seconds) + int64(micros/1e6), Nanos: micros % 1e6 * 1e3},
			math.Abs(f) < mostSeconds
	}
	text, _ := msgpack.StringOf(value)
	t, zone, ok := cutDateAndTime(text)
	offset, isZone := parseZone(zone)
	t.Seconds -= offset
	return t, ok && isZone
}

// LocalTime is Time for a wall clock. Its string needs no zone, and may have none but UTC.
func LocalTime(value []byte) (msgpack.Time, bool) {
	text, isText := msgpack.StringOf(value)
	if !isText {
		return Time(value)
	}
	t, zone, ok := cutDateAndTime(text)
	offset, isZone := parseZone(zone)
	return t, ok && (len(zone) == 0 || isZone && offset == 0)
}

// Date takes a string such as 2026-06-09, and returns the days since 1970.
func Date(value []byte) (int64, bool) {
	text, _ := msgpack.StringOf(value)
	days, rest, ok := cutDate(text)
	return days, ok && len(rest) == 0
}

// TimeOfDay takes a string such as 17:33:22.592, and returns the time since midnight.
func TimeOfDay(value []byte) (msgpack.Time, bool) {
	text, _ := msgpack.StringOf(value)
	t, rest, ok := cutClock(text)
	return t, ok && len(rest) == 0
}

// Duration takes a string such as 1.5s or 2h45m.
func Duration(value []byte) (time.Duration, bool) {
	const longest = 64
	text, _ := msgpack.StringOf(value)
	if len(text) == 0 || len(text) > longest {
		return 0, false
	}
	d, err := time.ParseDuration(byteview.String(text))
	return d, err == nil
}

// The time package's parser would allocate for most zones, and for each string that is not a time.

func cutDateAndTime(text []byte) (t msgpack.Time, rest []byte, ok bool) {
	days, rest, ok := cutDate(text)
	if !ok || len(rest) == 0 || rest[0] != 'T' && rest[0] != 't' && rest[0] != ' ' {
		return t, nil, false
	}
	t, rest, ok = cutClock(rest[1:])
	t.Seconds += days * secondsPerDay
	return t, rest, ok
}

func cutDate(text []byte) (days int64, rest []byte, ok bool) {
	const layout = "0000-00-00"
	if !startsLike(text, layout) {
		return 0, nil, false
	}
	month, day := time.Month(valueOf(text[5:7])), valueOf(text[8:10])
	date := time.Date(valueOf(text[:4]), month, day, 0, 0, 0, 0, time.UTC)
	const inEveryMonth = 28
	ok = month >= time.January && month <= time.December && day >= 1 && (day <= inEveryMonth || date.Day() == day)
	return date.Unix() / secondsPerDay, text[len(layout):], ok
}

func cutClock(text []byte) (t msgpack.Time, rest []byte, ok bool) {
	const layout = "00:00:00"
	if !startsLike(text, layout) {
		return t, nil, false
	}
	hour, minute, second := valueOf(text[:2]), valueOf(text[3:5]), valueOf(text[6:8])
	t.Seconds, rest = int64(hour*3600+minute*60+second), text[len(layout):]
	if startsLike(rest, ".0") || startsLike(rest, ",0") {
		var fraction []byte
		fraction, rest = cutDigits(rest[1:])
		for i := range 9 {
			if t.Nanos *= 10; i < len(fraction) {
				t.Nanos += uint32(fraction[i] - '0')
			}
		}
	}
	return t, rest, hour < 24 && minute < 60 && second < 60
}

// parseZone reads Z, +01:00 or +0100, and returns the seconds ahead of UTC.
func parseZone(text []byte) (int64, bool) {
	if len(text) <= 1 {
		return 0, string(text) == "Z" || string(text) == "z"
	}
	sign, digits := text[0], text[1:]
	if sign != '+' && sign != '-' || !isLike(digits, "00:00") && !isLike(digits, "0000") {
		return 0, false
	}
	hours, minutes := valueOf(digits[:2]), valueOf(digits[len(digits)-2:])
	offset := int64(hours*3600 + minutes*60)
	if sign == '-' {
		offset = -offset
	}
	return offset, hours < 24 && minutes < 60
}

func isLike(text []byte, layout string) bool {
	return len(text) == len(layout) && startsLike(text, layout)
}

// startsLike reports whether text starts with layout, in which 0 stands for any digit.
func startsLike(text []byte, layout string) bool {
	if len(text) < len(layout) {
		return false
	}
	for i := range len(layout) {
		if c := text[i]; c != layout[i] && (layout[i] != '0' || c-'0' > 9) {
			return false
		}
	}
	return true
}
