package pipeline

import (
	"strings"
	"testing"
	"time"

	"kafka_go/buffer"
	"kafka_go/format"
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

func TestRetryQueuesOnlyWhatWasLeftOut(t *testing.T) {
	holding := func(topic, value string, members uint64) message.Set {
		set := setOf(topic, value)
		set.Members = members
		return set
	}
	type sets = []message.Set
	for _, c := range []struct {
		name    string
		leftOut message.Set
		again   format.Result
		want    string
	}{
		{"the same bytes", setOf("b", "2"), format.Result{Sets: sets{setOf("a", "1"), setOf("b", "2")}}, "b"},
		{"other bytes", setOf("b", "2"), format.Result{Sets: sets{setOf("a", "12"), setOf("b", "")}}, "a b"},
		{"the same records in other bytes", holding("b", "2", 7),
			format.Result{Sets: sets{holding("a", "x", 5), holding("b", "y", 7)}}, "b"},
		{"other records in the same bytes", holding("b", "2", 7),
			format.Result{Sets: sets{holding("a", "1", 7), holding("b", "2", 5)}}, "a b"},
		{"it still has no schema", holding("b", "", 7),
			format.Result{Sets: sets{holding("a", "", 5)}, Waiting: []format.Waiting{{Topic: "b", Members: 7}}}, "(b)"},
		{"a topic that has entered has lost its schema", holding("b", "", 7),
			format.Result{Sets: sets{holding("b", "2", 7)}, Waiting: []format.Waiting{{Topic: "a", Members: 5}}}, "b"},
	} {
		partial := ticket{entered: true, leftOut: []setDigest{digestOf(&c.leftOut)}}
		partial.keepStillToEnter(&c.again)
		var kept []string
		for _, set := range c.again.Sets {
			kept = append(kept, set.Topic)
		}
		for _, waiting := range c.again.Waiting {
			kept = append(kept, "("+waiting.Topic+")")
		}
		if got := strings.Join(kept, " "); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
