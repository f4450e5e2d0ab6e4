package recovery

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"kafka_go/internal/message"
	"kafka_go/kafka/consume"
)

// replayJoinLimit is generous, since a set of pieces that is given up is not replayed.
const replayJoinLimit = 256 << 20

// partitionReplay replays one partition of a source topic.
type partitionReplay struct {
	*topicReplay
	span    *consume.Span
	before  place
	tracker *tracker
	joiner  *joiner
	// The source of a record that is not due is nil. It only tells the tracker that it must not be left.
	window  window[*Record]
	flushed int64 // The last window ended at this offset.
}

func newPartitionReplay(t *topicReplay, span *consume.Span, before place) *partitionReplay {
	p := &partitionReplay{
		topicReplay: t, span: span, before: before, tracker: newTracker(before, span.End), flushed: span.Next,
	}
	p.joiner = newJoiner(replayJoinLimit, func(set *PieceSet) {
		if set.lastOffset >= before.next { // An earlier run has told of the others.
			t.Log.Warnf("%v", set)
			t.Report.add(t.meantFor(&set.rest), outcome{kind: incomplete}, 1)
		}
	})
	return p
}

func (p *partitionReplay) run(ctx context.Context) error {
	for p.span.Left() > 0 {
		err := p.client.Poll(ctx, []*consume.Span{p.span}, func(fetched *consume.Record) error {
			return p.add(ctx, fetched)
		})
		if err != nil {
			return err
		}
		p.Progress(p.done+p.span.Next-p.flushed, p.total)
	}
	if err := p.flush(ctx, p.span.End); err != nil {
		return err
	}
	p.joiner.finish()
	return nil
}

// meantFor returns the topic that a record's header names, or "" if no record may be replayed to that.
func (t *topicReplay) meantFor(m *message.Message) string {
	name, _ := m.Headers.Last(t.header)
	topic := string(name)
	usable := message.CheckTopic(topic) == nil || message.CheckForeignTopic(topic) == nil && t.names.Has(topic)
	if !usable || topic == t.topic || topic == t.Settings.Kafka.DeadLetterTopic || strings.HasPrefix(topic, "__") {
		return ""
	}
	return topic
}

func (p *partitionReplay) add(ctx context.Context, fetched *consume.Record) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	letter := p.joiner.add(fetched)
	if letter == nil {
		return nil
	}
	m := &letter.Message
	record := &outgoing{topic: p.meantFor(m), outcome: outcome{kind: foreign}}
	key := keyOf(record.topic)
	switch {
	case record.topic == "" || m.Value == nil:
		if letter.Offset >= p.before.next {
			p.Report.add("", outcome{kind: unaddressed}, countOf(*m))
		}
		return nil
	case !p.before.isDue(key, letter.Offset):
		p.tracker.sentBefore(key)
		if len(p.before.listed[key]) > 0 {
			p.window.add(record, nil, 0)
		}
		return p.flushIfFull(ctx, letter.Offset+1)
	}
	m.Key, m.Value, m.Headers.Data = bytes.Clone(m.Key), bytes.Clone(m.Value), bytes.Clone(m.Headers.Data)
	// Anyone who can write to the source can set the header, so it may choose only what the output itself might.
	if p.names.Has(record.topic) || slices.Contains(p.Topics, record.topic) {
		var err error
		if record, err = p.prepare(ctx, record.topic, m); err != nil {
			return err
		}
	}
	if mayBeSent := record.outcome.kind == undecided || record.outcome.isSent(); mayBeSent &&
		!p.tracker.admit(key, letter.Offset) {
		record.outcome = outcome{kind: postponed}
	}
	record.count = countOf(*m)
	p.window.add(record, letter, m.Size())
	return p.flushIfFull(ctx, letter.Offset+1)
}

func (p *partitionReplay) flushIfFull(ctx context.Context, next int64) error {
	if !p.window.full() {
		return nil
	}
	return p.flush(ctx, next)
}

// flush sends the window, which holds what is due before the offset next, and remembers the new place.
func (p *partitionReplay) flush(ctx context.Context, next int64) error {
	records, letters := p.window.take()
	if slices.ContainsFunc(records, func(r *outgoing) bool { return r.outcome.kind == undecided }) {
		if err := p.group.Confirm(ctx); err != nil { // After a long pause, another replay may have taken over.
			return err
		}
	}
	if err := p.sender.send(ctx, records); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx) // What was sent must be noted, even after an interrupt.
	err := p.copyToEnd(ctx, p.track(records, letters))
	if err == nil {
		err = p.remember(ctx, p.span.Partition, p.tracker.placeAt(next, p.joiner.firstNeeded(next)))
	}
	if err != nil && !p.DryRun {
		return errNotRemembered(records, err)
	}
	p.done, p.flushed = p.done+next-p.flushed, next
	p.Progress(p.done, p.total)
	return err
}

// track counts a window's outcomes. It returns the letters that were not sent, and that the place has no room for.
func (p *partitionReplay) track(records []*outgoing, letters []*Record) (unplaced []*Record) {
	for i, record := range records {
		letter := letters[i]
		if letter != nil {
			p.Report.add(record.topic, record.outcome, record.count)
		}
		if letter == nil || record.outcome.isSent() {
			p.tracker.done(keyOf(record.topic))
		} else if !p.tracker.leave(keyOf(record.topic), letter.FirstOffset, letter.Offset) {
			unplaced = append(unplaced, letter)
		}
	}
	return unplaced
}

// copyToEnd writes letters to their source again as they are, so that the next run finds them there.
func (p *partitionReplay) copyToEnd(ctx context.Context, letters []*Record) error {
	if p.DryRun {
		return nil
	}
	copies := make([]*outgoing, len(letters))
	for i, letter := range letters {
		copies[i] = &outgoing{topic: p.topic, message: letter.Message}
		m := &copies[i].message
		if m.Flags = p.reencoder.flagsOf(ctx, p.topic, m); p.Fallback {
			m.Time = p.timeOf(m)
		} else {
			m.Time, m.Flags = 0, m.Flags&(message.JSON|message.Msgpack)|message.DeadLetter
		}
	}
	if err := p.copier.send(ctx, copies); err != nil {
		return err
	}
	for _, copied := range copies {
		if !copied.outcome.isSent() {
			return fmt.Errorf("topic %s: a record that stays there could not be written to its end: %s",
				p.topic, copied.outcome.detail)
		}
		p.Report.Copied += countOf(copied.message)
	}
	return nil
}
