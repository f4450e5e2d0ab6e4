package format_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tinylib/msgp/msgp"

	"kafka_go/format"
	"kafka_go/internal/message"
	"kafka_go/test/rig"
)

// eachOversize calls check with random messages, in each kind of encoding, and a limit that they exceed.
func eachOversize(t *testing.T, check func(m sent, limit int)) {
	for _, given := range []keys{nil, {"json_pretty": "on"}, {"format": "raw"}, {"format": "msgpack"}} {
		f := formatter(t, given.With(keys{"key": "key", "headers": "h=v"}))
		for seed := range uint64(100) {
			g, line := generator{rand.New(rand.NewPCG(seed, 1))}, ""
			for len(line) < 3000 {
				line += g.text()
			}
			check(only(t, f, event("\x82\xa5short\xa4kept\xa3log"+string(msgp.AppendString(nil, line)))), 500+g.IntN(2000))
		}
	}
}

func TestSplitLosesNothing(t *testing.T) {
	eachOversize(t, func(m sent, limit int) {
		var joined strings.Builder
		pieces := format.Split(&m.Message, limit)
		id := strings.Fields(sent{Message: pieces[0]}.headers())[1]
		for i, piece := range pieces {
			equal(t, piece.Size() <= limit && string(piece.Key) == "key", true)
			equal(t, sent{Message: piece}.headers(), fmt.Sprintf("h=v %s split.index=%d split.count=%d", id, i, len(pieces)))
			wrapped := struct {
				Data string `json:"split_data"`
			}{string(piece.Value)}
			if m.Flags&message.JSON != 0 {
				rig.Check(t, json.Unmarshal(piece.Value, &wrapped))
			}
			joined.WriteString(wrapped.Data)
		}
		equal(t, joined.String(), string(m.Value))
	})
}

func TestTruncateKeepsTheValueValid(t *testing.T) {
	eachOversize(t, func(m sent, limit int) {
		short := sent{Message: format.Truncate(&m.Message, limit)[0]}
		equal(t, short.Size() <= limit && short.Size() > limit-16, true)
		equal(t, short.headers(), fmt.Sprint("h=v truncated=", len(m.Value)))
		switch m.Flags {
		case message.JSON:
			decoded(t, short.Value)
		case message.Msgpack:
			rest, err := msgp.Skip(short.Value)
			equal(t, err == nil && len(rest) == 0, true)
		default:
			equal(t, strings.HasPrefix(string(m.Value), string(short.Value)), true)
			return
		}
		equal(t, strings.Contains(string(short.Value), "kept"), true)
	})
}

func TestSomeMessagesCannotShrink(t *testing.T) {
	numbers := only(t, formatter(t, bareJSON), rig.Chunk(`{"a":[`+strings.Repeat("1,", 1000)+`1]}`))
	equal(t, len(format.Truncate(&numbers.Message, 500)), 0)
	numbers.Key = make([]byte, 500)
	equal(t, len(format.Split(&numbers.Message, 500)), 0)
}
