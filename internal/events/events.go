// Package events builds Fluent Bit chunks from JSON and plain lines, as its inputs would.
package events

import (
	"encoding/binary"
	"time"

	"github.com/tinylib/msgp/msgp"
)

// AppendHeader starts an event with no metadata. The record's map goes after it.
func AppendHeader(dst []byte, at time.Time) []byte {
	return msgp.AppendMapHeader(AppendTime(append(dst, 0x92, 0x92), at), 0)
}

// AppendTime appends Fluent Bit's event time: extension 0, with seconds and nanoseconds.
func AppendTime(dst []byte, at time.Time) []byte {
	dst = binary.BigEndian.AppendUint32(append(dst, 0xd7, 0), uint32(at.Unix()))
	return binary.BigEndian.AppendUint32(dst, uint32(at.Nanosecond()))
}

// AppendLine appends an event whose record is {key: line}.
func AppendLine(dst []byte, at time.Time, key string, line []byte) []byte {
	return msgp.AppendStringFromBytes(msgp.AppendString(msgp.AppendMapHeader(AppendHeader(dst, at), 1), key), line)
}
