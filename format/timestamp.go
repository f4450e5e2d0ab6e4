package format

import (
	"bytes"
	"math"
	"strconv"
)

// TimeFormat is how a record's time is written.
type TimeFormat uint8

// The time formats. The zero value leaves the choice to the value's format.
const (
	EpochMillis TimeFormat = iota + 1
	Double
	ISO8601
	ISO8601Nanos
	rfc3339 // with no more decimals than it needs
)

// clock writes times. It keeps the text of the last second, which neighbouring records share.
type clock struct {
	second       int64
	date, digits []byte
}

func (c *clock) appendJSON(dst []byte, t eventTime, format TimeFormat) []byte {
	if format == EpochMillis || format == Double {
		return c.append(dst, t, format)
	}
	return append(c.append(append(dst, '"'), t, format), '"')
}

func (c *clock) append(dst []byte, t eventTime, format TimeFormat) []byte {
	if t.seconds != c.second || c.date == nil {
		c.second = t.seconds
		c.date = t.utc().AppendFormat(c.date[:0], "2006-01-02T15:04:05.")
		c.digits = strconv.AppendInt(c.digits[:0], t.seconds, 10)
	}
	switch format {
	case EpochMillis:
		if t.seconds <= 0 {
			return strconv.AppendInt(dst, t.millis(), 10)
		}
		ms := t.nanos / 1e6
		return append(append(dst, c.digits...), byte('0'+ms/100), byte('0'+ms/10%10), byte('0'+ms%10))
	case Double:
		// Rounded through a float64 to six decimals, which is what the built-in output's %.16g gives.
		micros := int64(math.RoundToEven((t.float() - float64(t.seconds)) * 1e6))
		if t.seconds < 0 || micros == 1e6 {
			return strconv.AppendFloat(dst, t.float(), 'f', 6, 64)
		}
		return appendPadded(append(append(dst, c.digits...), '.'), uint32(micros), 6)
	case ISO8601:
		return append(appendPadded(append(dst, c.date...), t.nanos/1e3, 6), 'Z')
	case ISO8601Nanos:
		return append(appendPadded(append(dst, c.date...), t.nanos, 9), 'Z')
	default:
		dst = bytes.TrimRight(appendPadded(append(dst, c.date...), t.nanos, 9), "0")
		return append(bytes.TrimSuffix(dst, []byte(".")), 'Z')
	}
}

func (t eventTime) float() float64 { return float64(t.seconds) + float64(t.nanos)/1e9 }
