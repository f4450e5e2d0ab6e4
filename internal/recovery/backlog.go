package recovery

import (
	"bytes"
	"context"
	"fmt"

	"kafka_go/buffer"
	"kafka_go/internal/message"
)

// FromBacklog sends the backlog of the topic from to the topic to. No writer may be using the buffer. Nothing is
// moved on disk, so what is not delivered is still queued for its own topic. What is refused becomes a dead letter.
func (r *Replay) FromBacklog(ctx context.Context, queue *buffer.Buffer, from, to string) error {
	backlog, reader := queue.Backlog(from), queue.Reader()
	defer reader.Close()
	total := queue.State().Topics[from].Records
	if unusable, err := r.checkTopic(ctx, to); err != nil {
		return err
	} else if unusable.kind != undecided {
		return fmt.Errorf("topic %s: %s", to, unusable.detail)
	}
	var taken window[buffer.Run]
	for more := true; more && ctx.Err() == nil && r.sender.stuck[to].kind == undecided; {
		var err error
		more, err = reader.ReadBlock(backlog, func(cursor *buffer.Cursor) {
			for m := new(message.Message); cursor.Next(m); {
				taken.add(&outgoing{topic: to, message: redirected(*m, from != to)}, cursor.Take(), m.Size())
			}
		})
		if err == nil && (taken.full() || !more) {
			err = r.settle(ctx, queue, &taken)
			r.Progress(total-queue.State().Topics[from].Records, total)
		}
		if err != nil {
			return err
		}
	}
	if stuck := r.sender.stuck[to]; stuck.kind != undecided {
		return fmt.Errorf("topic %s: %s", to, stuck.detail)
	}
	return ctx.Err()
}

// redirected returns a copy that outlasts its block's data. A partition's number means nothing in another topic.
func redirected(m message.Message, elsewhere bool) message.Message {
	m.Key, m.HashKey, m.Value = bytes.Clone(m.Key), bytes.Clone(m.HashKey), bytes.Clone(m.Value)
	m.Headers.Data = bytes.Clone(m.Headers.Data)
	if elsewhere {
		m.Partition = message.AnyPartition
	}
	return m
}

// settle sends a window, and takes out of the backlog what is then safe.
func (r *Replay) settle(ctx context.Context, queue *buffer.Buffer, taken *window[buffer.Run]) error {
	defer queue.Reader().SaveProgress()
	records, runs := taken.take()
	if err := r.sender.send(ctx, records); err != nil {
		return err
	}
	var letters message.Set
	for i, record := range records {
		if record.outcome.isSent() {
			r.Report.add(record.topic, record.outcome, int64(runs[i].Len()))
			runs[i].Deliver()
		} else if why := record.refusal; why != nil {
			letters.Add(new(record.message.AsDeadLetter(record.topic, string(why.Reason), why.Detail)))
		}
	}
	if letters.Count == 0 {
		return nil
	}
	if err := queue.KeepDeadLetters(&letters); err != nil {
		return err
	}
	for i, record := range records {
		if record.refusal != nil {
			r.Report.add(record.topic, outcome{deadLettered, record.outcome.detail}, int64(runs[i].Len()))
			runs[i].Discard(false)
		}
	}
	return nil
}
