package recovery

import (
	"fmt"
	"strings"
	"testing"

	"kafka_go/internal/message"
	"kafka_go/kafka/consume"
)

func piece(id, index, count, value string) *consume.Record {
	headers := message.Headers{}.With("h", "v").
		With(message.HeaderSplitID, id).With(message.HeaderSplitIndex, index).With(message.HeaderSplitCount, count)
	return &consume.Record{Topic: "logs", Message: message.Message{Value: []byte(value), Headers: headers}}
}

func TestPiecesThatAreInterleavedRepeatedOrNonsense(t *testing.T) {
	var got []string
	j := newJoiner(1<<20, func(set *PieceSet) { got = append(got, "incomplete "+set.name.id) })
	elsewhere := piece("a", "1", "2", "?")
	elsewhere.Partition = 1
	for _, r := range []*consume.Record{
		piece("a", "0", "2", "a0"), piece("b", "1", "2", "b1"), piece("a", "0", "2", "again"), elsewhere,
		piece("a", "1", "3", "?"), piece("c", "2", "2", "past"), piece("c", "-1", "2", "below"),
		piece("d", "0", "9000000000000", "d0"), piece("a", "1", "2", "a1"), piece("b", "0", "2", "b0"),
	} {
		if whole := j.add(r); whole != nil {
			got = append(got, fmt.Sprint(string(whole.Message.Value), "/", whole.Message.Headers.Count))
		}
	}
	j.finish()
	const want = "[past/4 below/4 a0a1/1 b0b1/1 incomplete a incomplete d]"
	if fmt.Sprint(got) != want || j.size != 0 {
		t.Errorf("got %v and %d bytes held, want %s and none", got, j.size, want)
	}
}

func TestSetsThatNeverCompleteTakeBoundedMemory(t *testing.T) {
	const limit, sets = 1 << 20, 5000
	given := 0
	j := newJoiner(limit, func(*PieceSet) { given++ })
	var whole *Record
	for n := range sets {
		j.add(piece(fmt.Sprint(n), "0", "2", strings.Repeat("x", 2000)))
		if n%100 == 0 { // One set is slow, and still moving.
			whole = j.add(piece("slow", fmt.Sprint(n/100), fmt.Sprint(sets/100), "y"))
		}
		if held := len(j.sets) * 2000; held > limit {
			t.Fatalf("got %d bytes held, want at most %d", held, limit)
		}
	}
	j.finish()
	if given != sets || whole == nil {
		t.Errorf("got %d sets told of and the slow one as %v, want %d and a record", given, whole, sets)
	}
}
