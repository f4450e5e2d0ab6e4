// Package events builds Fluent Bit chunks from JSON and plain lines, as its inputs would.
package events

import (
	"encoding/binary"
	"encoding/json"
	"strconv"
	"strings"
	"time"

	jsoniter "github.com/json-iterator/go"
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

// AppendJSON appends an event whose record is a JSON object. It reports false, and appends nothing, for other text.
func AppendJSON(dst []byte, at time.Time, text []byte) ([]byte, bool) {
	iter := jsoniter.ConfigDefault.BorrowIterator(text)
	defer jsoniter.ConfigDefault.ReturnIterator(iter)
	// jsoniter's iterator forgives too much to be the judge.
	if iter.WhatIsNext() != jsoniter.ObjectValue || !json.Valid(text) {
		return dst, false
	}
	return appendValue(AppendHeader(dst, at), iter), true
}

// appendValue keeps the order of keys, and repeated ones.
func appendValue(dst []byte, iter *jsoniter.Iterator) []byte {
	start, count := len(dst), uint32(0)
	switch iter.WhatIsNext() {
	case jsoniter.ObjectValue:
		dst = append(dst, 0)
		iter.ReadMapCB(func(iter *jsoniter.Iterator, key string) bool {
			dst = appendValue(msgp.AppendString(dst, key), iter)
			count++
			return true
		})
		return setHeader(dst, start, msgp.AppendMapHeader(nil, count))
	case jsoniter.ArrayValue:
		dst = append(dst, 0)
		iter.ReadArrayCB(func(iter *jsoniter.Iterator) bool {
			dst = appendValue(dst, iter)
			count++
			return true
		})
		return setHeader(dst, start, msgp.AppendArrayHeader(nil, count))
	case jsoniter.StringValue:
		return msgp.AppendString(dst, iter.ReadString())
	case jsoniter.NumberValue:
		return appendNumber(dst, string(iter.ReadNumber()))
	case jsoniter.BoolValue:
		return msgp.AppendBool(dst, iter.ReadBool())
	default:
		iter.Skip()
		return msgp.AppendNil(dst)
	}
}

// setHeader puts a header where one byte was left for it.
func setHeader(dst []byte, at int, header []byte) []byte {
	if extra := len(header) - 1; extra > 0 {
		dst = append(dst, header[1:]...)
		copy(dst[at+extra:], dst[at:])
	}
	copy(dst[at:], header)
	return dst
}

func appendNumber(dst []byte, text string) []byte {
	if !strings.ContainsAny(text, ".eE") {
		if n, err := strconv.ParseUint(text, 10, 64); err == nil {
			return msgp.AppendUint64(dst, n)
		}
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return msgp.AppendInt64(dst, n)
		}
	}
	f, _ := strconv.ParseFloat(text, 64) // past its range it is infinite, as in Fluent Bit
	return msgp.AppendFloat64(dst, f)
}
