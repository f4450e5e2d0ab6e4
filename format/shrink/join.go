package shrink

import (
	"bytes"
	"encoding/json"
)

// Join is the reverse of Split: it takes the values of all the pieces, in order, and returns the message's value.
func Join(pieces [][]byte) []byte {
	if value, ok := joinData(pieces, jsonData); ok {
		return value
	}
	if value := joinLogRecord(pieces); value != nil {
		return value
	}
	return bytes.Join(pieces, nil)
}

// joinData reports false unless dataOf can read every piece.
func joinData(pieces [][]byte, dataOf func(piece []byte) (string, bool)) (joined []byte, ok bool) {
	for _, piece := range pieces {
		data, ok := dataOf(piece)
		if !ok {
			return nil, false
		}
		joined = append(joined, data...)
	}
	return joined, joined != nil
}

func jsonData(piece []byte) (data string, ok bool) {
	inside, opens := bytes.CutPrefix(piece, []byte(pieceOpen))
	if !opens || !bytes.HasSuffix(inside, []byte(pieceClose)) {
		return "", false
	}
	err := json.Unmarshal(piece[len(pieceOpen)-1:len(piece)-1], &data)
	return data, err == nil
}

// joinLogRecord returns nil unless the pieces are records in our own log schema.
func joinLogRecord(pieces [][]byte) []byte {
	var whole logRecord
	text, ok := joinData(pieces, func(piece []byte) (string, bool) {
		r, _ := readLogRecord(piece)
		if r == nil {
			return "", false
		}
		whole.schema, whole.frame = r.schema, r.frame
		data, ok := r.Extra["split_data"]
		return data, ok
	})
	if !ok || json.Unmarshal(text, &whole) != nil {
		return nil
	}
	return whole.encode()
}
