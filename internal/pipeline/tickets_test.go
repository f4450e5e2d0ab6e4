package pipeline

import (
	"testing"
	"time"

	"kafka_go/buffer"
	"kafka_go/internal/logs"
	"kafka_go/internal/message"
	"kafka_go/internal/stats"
)

func setOf(topic, value string) message.Set {
	set := message.Set{Topic: topic}
	set.Add(&message.Message{Value: []byte(value)})
	return set
}

func TestOnlyOldFinishedTicketsAreForgotten(t *testing.T) {
	b, _ := buffer.Open(buffer.Config{Size: 1000}, stats.NewLedger(1), logs.New(0, nil)) // Memory cannot fail.
	unfinished := b.NewReceipt()
	if _, err := b.Offer([]message.Set{setOf("a", "")}, time.Now(), unfinished); err != nil {
		t.Fatal(err)
	}
	var ts tickets
	id := identify("tag", []byte("chunk"))
	ts.leave(id, ticket{entered: true, receipt: unfinished})
	for n := range uint64(3 * maxTickets) {
		ts.leave(chunkID{Lo: n}, ticket{entered: true})
	}
	if ts.count > maxTickets+1 {
		t.Errorf("got %d tickets, want at most %d", ts.count, maxTickets+1)
	}
	for _, c := range []struct {
		name  string
		id    chunkID
		found bool
	}{
		{"another tag", identify("tag2", []byte("chunk")), false},
		{"other bytes", identify("tag", []byte("chunk2")), false},
		{"another split of the same text", identify("tagc", []byte("hunk")), false},
		{"an old finished ticket", chunkID{Lo: 0}, false},
		{"a recent finished ticket", chunkID{Lo: 3*maxTickets - 16384}, true},
		{"an unfinished ticket", id, true},
		{"the same again", id, false},
	} {
		if found := ts.claim(c.id).entered; found != c.found {
			t.Errorf("%s: got found=%t, want %t", c.name, found, c.found)
		}
	}
}

func TestRetryThatFormatsDifferentlyQueuesEverything(t *testing.T) {
	partial := ticket{entered: true, leftOut: digestsOf([]message.Set{setOf("b", "2")})}
	got := partial.stillToEnter([]message.Set{setOf("a", "1"), setOf("b", "2")})
	if len(got) != 1 || got[0].Topic != "b" {
		t.Errorf("the same sets gave %v, want only topic b", got)
	}
	if got := partial.stillToEnter([]message.Set{setOf("a", "12"), setOf("b", "")}); len(got) != 2 {
		t.Errorf("other sets gave %v, want both", got)
	}
}
