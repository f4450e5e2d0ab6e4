package shrink

import (
	"bytes"
	"encoding/json"
)

// Join is the reverse of Split: it takes the values of all the pieces, in order, and returns the message's value.
func Join(pieces [][]byte) []byte {
	data := make([][]byte, len(pieces))
	for i, piece := range pieces {
		var text string
		if !bytes.HasPrefix(piece, []byte(pieceOpen)) || !bytes.HasSuffix(piece[len(pieceOpen):], []byte(pieceClose)) ||
			json.Unmarshal(piece[len(pieceOpen)-1:len(piece)-1], &text) != nil {
			return bytes.Join(pieces, nil)
		}
		data[i] = []byte(text)
	}
	return bytes.Join(data, nil)
}
