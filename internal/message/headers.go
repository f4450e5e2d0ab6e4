package message

import (
	"encoding/binary"
	"slices"
	"strings"
)

// The plugin itself sets these headers.
const (
	HeaderSplitID          = "split.id"
	HeaderSplitIndex       = "split.index"
	HeaderSplitCount       = "split.count"
	HeaderTruncated        = "truncated"
	HeaderDeadLetterReason = "dead_letter.reason"
	HeaderDeadLetterDetail = "dead_letter.detail"
	HeaderDeadLetterTopic  = "dead_letter.topic"
	HeaderFallbackReason   = "fallback.reason"
	HeaderFallbackTopic    = "fallback.topic"
)

// IsOwnHeader reports whether name is reserved for the plugin.
func IsOwnHeader(name string) bool {
	switch name {
	case HeaderSplitID, HeaderSplitIndex, HeaderSplitCount, HeaderTruncated, HeaderFallbackReason, HeaderFallbackTopic:
		return true
	}
	return strings.HasPrefix(name, "dead_letter.")
}

// Headers is a list of headers in Kafka's wire form, so that sending them is one copy.
type Headers struct {
	Count int
	Data  []byte
}

// Add appends a header.
func (h *Headers) Add(name, value []byte) {
	h.Data = append(binary.AppendVarint(h.Data, int64(len(name))), name...)
	h.Data = append(binary.AppendVarint(h.Data, int64(len(value))), value...)
	h.Count++
}

// Append adds all of more.
func (h *Headers) Append(more Headers) {
	h.Data = append(h.Data, more.Data...)
	h.Count += more.Count
}

// With returns a copy of h with one more header.
func (h Headers) With(name, value string) Headers {
	h.Data = slices.Clip(h.Data)
	h.Add([]byte(name), []byte(value))
	return h
}

// All yields each name and value in order.
func (h Headers) All(yield func(name, value []byte) bool) {
	var name, value []byte
	for data := h.Data; len(data) > 0; {
		name, data = CutVarBytes(data)
		value, data = CutVarBytes(data)
		if !yield(name, value) {
			return
		}
	}
}

// CutVarBytes splits off a field that starts with its length as a Kafka varint; -1 gives nil.
func CutVarBytes(data []byte) (field, rest []byte) {
	size, width := binary.Varint(data)
	if size < 0 {
		return nil, data[width:]
	}
	end := width + int(size)
	return data[width:end:end], data[end:]
}
