package format

import (
	"bytes"
	"crypto/rand"
	"sort"
	"strconv"
	"unicode/utf8"

	"github.com/tinylib/msgp/msgp"

	"kafka_go/internal/message"
)

const (
	pieceOpen, pieceClose = `{"split_data":"`, `"}`
	// smallestPiece keeps a message whose key and headers nearly fill the limit from becoming a flood.
	smallestPiece = 64
	// maxSplitGrowth bounds the size of all the pieces together, as a multiple of the message's.
	maxSplitGrowth = 4
)

// Split cuts m into pieces whose Size is at most limit. Joined, their data is m's value.
// It returns nil if the key and headers leave no room, or so little that repeating them would multiply m's size.
func Split(m *message.Message, limit int) []message.Message {
	id, widest := rand.Text(), strconv.Itoa(len(m.Value))
	label := func(index, count string) message.Headers {
		return m.Headers.With(message.HeaderSplitID, id).With(message.HeaderSplitIndex, index).With(message.HeaderSplitCount, count)
	}
	repeated := len(m.Key) + len(label(widest, widest).Data)
	room, left := limit-repeated, maxSplitGrowth*m.Size()
	if room < smallestPiece {
		return nil
	}
	var pieces []message.Message
	for rest := m.Value; len(rest) > 0; {
		piece := *m
		piece.Value, rest = cutPiece(rest, room, m.Flags&message.JSON != 0)
		left -= repeated + len(piece.Value)
		if left < 0 {
			return nil
		}
		pieces = append(pieces, piece)
	}
	for i := range pieces {
		pieces[i].Headers = label(strconv.Itoa(i), strconv.Itoa(len(pieces)))
	}
	return pieces
}

func cutPiece(value []byte, room int, asJSON bool) (piece, rest []byte) {
	if !asJSON {
		end := runeBoundary(value, room)
		return value[:end], value[end:]
	}
	end := 0
	for room -= len(pieceOpen + pieceClose); end < len(value); end++ {
		if room -= escapedSize(value[end]); room < 0 {
			break
		}
	}
	end = runeBoundary(value, end)
	return append(appendEscaped([]byte(pieceOpen), value[:end]), pieceClose...), value[end:]
}

// runeBoundary returns the length of text cut to at most size bytes, with no character cut in two.
func runeBoundary(text []byte, size int) int {
	if size >= len(text) {
		return len(text)
	}
	for end := size; end >= 0 && end > size-utf8.UTFMax; end-- {
		if utf8.RuneStart(text[end]) {
			return end
		}
	}
	return size
}

// Truncate shortens the longest strings in m's value until its Size is at most limit.
// It returns nil if that is not enough.
func Truncate(m *message.Message, limit int) []message.Message {
	short := *m
	short.Headers = m.Headers.With(message.HeaderTruncated, strconv.Itoa(len(m.Value)))
	excess := short.Size() - limit

	strings, appendCut := []span{{0, len(m.Value)}}, appendCutText
	switch {
	case m.Flags&message.JSON != 0:
		strings, appendCut = jsonStrings(m.Value), appendCutJSON
	case m.Flags&message.Msgpack != 0:
		strings, appendCut = msgpackStrings(m.Value), appendCutMsgpack
	}
	saved := func(longest int) (total int) {
		for _, s := range strings {
			total += max(s.end-s.start-longest, 0)
		}
		return total
	}
	longest := sort.Search(len(m.Value), func(n int) bool { return saved(n) < excess }) - 1
	if longest < 1 {
		return nil
	}
	short.Value = make([]byte, 0, limit)
	copied := 0
	for _, s := range strings {
		if s.end-s.start > longest {
			short.Value = appendCut(append(short.Value, m.Value[copied:s.start]...), m.Value[s.start:s.end], longest)
			copied = s.end
		}
	}
	short.Value = append(short.Value, m.Value[copied:]...)
	return []message.Message{short}
}

func appendCutText(dst, text []byte, size int) []byte {
	return append(dst, text[:runeBoundary(text, size)]...)
}

// jsonStrings lists the insides of the strings that are not keys.
func jsonStrings(text []byte) (found []span) {
	for at := 0; at < len(text); at++ {
		if text[at] == '"' {
			end := stringEnd(text, at)
			if !bytes.HasPrefix(text[end:], []byte(":")) {
				found = append(found, span{at + 1, end - 1})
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
			if width = len(`\n`); text[at+1] == 'u' {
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
func msgpackStrings(data []byte) (found []span) {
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
		size, body := header(data[at:])
		end := len(data) - len(body)
		switch k := kindOf(data[at:]); {
		case k == kindMap:
			stack, size = append(stack, open{2 * size, true}), 0
		case k == kindArray:
			stack, size = append(stack, open{size, false}), 0
		case k == kindString && !isKey:
			found = append(found, span{at, end + size})
		}
		at = end + size
	}
	return found
}

func appendCutMsgpack(dst, value []byte, size int) []byte {
	text := payload(value)
	return msgp.AppendStringFromBytes(dst, text[:runeBoundary(text, max(size-msgp.StringPrefixSize, 0))])
}
