// Package shrink makes a message that is too large fit, by splitting it or by truncating its strings.
package shrink

import (
	"crypto/rand"
	"strconv"
	"unicode/utf8"

	"kafka_go/format/jsonenc"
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
	data, cut := m.Value, func(data []byte, room int) (piece, rest []byte) {
		return cutPiece(data, room, m.Flags&message.JSON != 0)
	}
	if m.Flags&message.LogRecord != 0 {
		data, cut = splitLogRecord(m.Value)
	}
	id, widest := rand.Text(), strconv.Itoa(len(data))
	label := func(index, count string) message.Headers {
		return m.Headers.With(message.HeaderSplitID, id).
			With(message.HeaderSplitIndex, index).
			With(message.HeaderSplitCount, count)
	}
	repeated := len(m.Key) + len(label(widest, widest).Data)
	room, left := limit-repeated, maxSplitGrowth*(m.Size()-len(m.Value)+len(data))
	if room < smallestPiece {
		return nil
	}
	var pieces []message.Message
	for rest := data; len(rest) > 0; {
		piece := *m
		piece.Value, rest = cut(rest, room)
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

// pieceCutter returns a value of at most room bytes that holds the start of data, and the rest of data.
type pieceCutter = func(data []byte, room int) (piece, rest []byte)

func cutPiece(value []byte, room int, asJSON bool) (piece, rest []byte) {
	if !asJSON {
		end := runeBoundary(value, room)
		return value[:end], value[end:]
	}
	end := 0
	for room -= len(pieceOpen + pieceClose); end < len(value); end++ {
		room -= jsonenc.EscapedSize(value[end])
		if room < 0 {
			break
		}
	}
	end = runeBoundary(value, end)
	return append(jsonenc.AppendEscaped([]byte(pieceOpen), value[:end]), pieceClose...), value[end:]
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
