package shrink

import (
	"bytes"
	"sort"
	"strconv"

	"github.com/tinylib/msgp/msgp"

	"kafka_go/format/byteview"
	"kafka_go/format/jsonenc"
	"kafka_go/format/msgpack"
	"kafka_go/internal/message"
)

// Truncate shortens the longest strings in m's value until its Size is at most limit.
// It returns nil if that is not enough.
//
// A dead letter that has a schema or is an export request is split instead, since its start alone could not be read.
func Truncate(m *message.Message, limit int) []message.Message {
	if m.Flags&message.DeadLetter != 0 && m.Flags&(message.Schema|message.OTLP) != 0 {
		return Split(m, limit)
	}
	short := *m
	short.Headers = m.Headers.With(message.HeaderTruncated, strconv.Itoa(len(m.Value)))
	excess := short.Size() - limit

	texts, appendCut := []byteview.Span{{End: len(m.Value)}}, appendCutText
	switch {
	case m.Flags&message.LogRecord != 0:
		if short.Value = truncateLogRecord(m, excess); short.Value == nil {
			return nil
		}
		return []message.Message{short}
	case m.Flags&message.JSON != 0:
		texts, appendCut = jsonStrings(m.Value), appendCutJSON
	case m.Flags&message.Msgpack != 0:
		texts, appendCut = msgpackStrings(m.Value), appendCutMsgpack
	}
	longest := longestToKeep(texts, excess, len(m.Value))
	if longest < 1 {
		return nil
	}
	short.Value = make([]byte, 0, limit)
	copied := 0
	for _, s := range texts {
		if s.End-s.Start > longest {
			short.Value = append(short.Value, m.Value[copied:s.Start]...)
			short.Value = appendCut(short.Value, m.Value[s.Start:s.End], longest)
			copied = s.End
		}
	}
	short.Value = append(short.Value, m.Value[copied:]...)
	return []message.Message{short}
}

// longestToKeep returns the length, below most, to which texts must be cut to save excess bytes.
func longestToKeep(texts []byteview.Span, excess, most int) int {
	saved := func(longest int) (total int) {
		for _, s := range texts {
			total += max(s.End-s.Start-longest, 0)
		}
		return total
	}
	return sort.Search(most, func(n int) bool { return saved(n) < excess }) - 1
}

func appendCutText(dst, text []byte, size int) []byte {
	return append(dst, text[:runeBoundary(text, size)]...)
}

// jsonStrings lists the insides of the strings that are not keys.
func jsonStrings(text []byte) (found []byteview.Span) {
	for at := 0; at < len(text); at++ {
		if text[at] == '"' {
			end := jsonenc.StringEnd(text, at)
			if !bytes.HasPrefix(text[end:], []byte(":")) {
				found = append(found, byteview.Span{Start: at + 1, End: end - 1})
			}
			at = end - 1
		}
	}
	return found
}

// appendCutJSON cuts the inside of a JSON string, between escapes.
func appendCutJSON(dst, text []byte, size int) []byte {
	for at := 0; at < size; {
		width := 1
		if text[at] == '\\' {
			width = len(`\n`)
			if text[at+1] == 'u' {
				width = len(`\u0000`)
			}
		}
		if at+width > size {
			size = at
		}
		at += width
	}
	return appendCutText(dst, text, size)
}

// msgpackStrings lists the strings that are not keys, with their headers.
func msgpackStrings(data []byte) (found []byteview.Span) {
	type open struct {
		left  int
		isMap bool
	}
	stack := []open{{left: 1}}
	for at := 0; at < len(data); {
		for stack[len(stack)-1].left == 0 {
			stack = stack[:len(stack)-1]
		}
		parent := &stack[len(stack)-1]
		isKey := parent.isMap && parent.left%2 == 0
		parent.left--
		size, body := msgpack.Header(data[at:])
		end := len(data) - len(body)
		switch k := msgpack.KindOf(data[at:]); {
		case k == msgpack.Map:
			stack, size = append(stack, open{2 * size, true}), 0
		case k == msgpack.Array:
			stack, size = append(stack, open{size, false}), 0
		case k == msgpack.String && !isKey:
			found = append(found, byteview.Span{Start: at, End: end + size})
		}
		at = end + size
	}
	return found
}

func appendCutMsgpack(dst, value []byte, size int) []byte {
	text := msgpack.Payload(value)
	return msgp.AppendStringFromBytes(dst, text[:runeBoundary(text, max(size-msgp.StringPrefixSize, 0))])
}
