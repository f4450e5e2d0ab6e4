package format_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tinylib/msgp/msgp"

	"kafka_go/format/shrink"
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
			check(only(t, f, event("\x82\xa5short\xa4kept\xa3log"+string(msgp.AppendString(nil, line)))),
				500+g.IntN(2000))
		}
	}
}

func TestSplitLosesNothing(t *testing.T) {
	eachOversize(t, func(m sent, limit int) {
		var joined strings.Builder
		pieces := shrink.Split(&m.Message, limit)
		id := strings.Fields(sent{Message: pieces[0]}.headers())[1]
		for i, piece := range pieces {
			between(t, piece.Size(), 1, limit)
			equal(t, string(piece.Key), "key")
			equal(t, sent{Message: piece}.headers(),
				fmt.Sprintf("h=v %s split.index=%d split.count=%d", id, i, len(pieces)))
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
		short := sent{Message: shrink.Truncate(&m.Message, limit)[0]}
		between(t, short.Size(), limit-15, limit)
		equal(t, short.headers(), fmt.Sprint("h=v truncated=", len(m.Value)))
		switch m.Flags {
		case message.JSON:
			decoded(t, short.Value)
		case message.Msgpack:
			rest, err := msgp.Skip(short.Value)
			rig.Check(t, err)
			equal(t, string(rest), "")
		default:
			equal(t, string(short.Value), string(m.Value[:len(short.Value)]))
			return
		}
		contains(t, string(short.Value), "kept")
	})
}

func TestSomeMessagesCannotShrink(t *testing.T) {
	numbers := only(t, formatter(t, bareJSON), rig.Chunk(`{"a":[`+strings.Repeat("1,", 1000)+`1]}`))
	equal(t, len(shrink.Truncate(&numbers.Message, 500)), 0)
	numbers.Key = make([]byte, 500)
	equal(t, len(shrink.Split(&numbers.Message, 500)), 0)
}
