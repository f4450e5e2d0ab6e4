package kafka

import (
	"kafka_go/buffer"
	"kafka_go/internal/bytepool"
	"kafka_go/internal/message"
	"kafka_go/internal/stats"
	"kafka_go/kafka/diagnosis"
)

// deadLetters gathers the refused records of one block, so that storing them takes one write.
type deadLetters struct {
	block   *buffer.Block
	toTopic bool // or else to the file
	set     message.Set
	records []refusedRecord
}

type refusedRecord struct {
	index  int
	reason stats.Reason
}

// keepsDeadLetters reports whether there is anywhere to put them.
func (w *Writer) keepsDeadLetters() bool { return w.cfg.DeadLetterTopic != "" || w.buffer.Durable() }

// deadLetter disposes of a taken record that can never be delivered: to dead_letter_topic, else
// to the file in buffer_dir, else nowhere, which fails its chunk.
func (w *Writer) deadLetter(from origin, m *message.Message, reason stats.Reason, detail string) {
	name := from.block.Topic
	again := m.Flags&message.DeadLetter != 0
	toTopic := w.cfg.DeadLetterTopic != "" && !again
	switch {
	case toTopic:
		w.log.Warnf("a record for topic %s goes to dead_letter_topic (%s): %s", name, reason, detail)
	case w.buffer.Durable():
		w.log.Warnf("a record for topic %s goes to %s in buffer_dir (%s): %s", name, buffer.DeadLetterFile, reason, detail)
	default:
		w.log.Errorf("a record for topic %s is lost (%s): %s. Set dead_letter_topic or buffer_dir to keep such records", name, reason, detail)
		w.ledger.Add(stats.Dropped, name, reason, 1)
		from.block.Discard(from.index, true)
		return
	}
	letters := &w.letters
	if letters.block != from.block || letters.toTopic != toTopic {
		w.flushDeadLetters()
		letters.block, letters.toTopic = from.block, toTopic
	}
	// It loses its time and partition, either of which may be why it was refused.
	letter := message.Message{
		Key: m.Key, Value: m.Value, Headers: m.Headers, Partition: message.AnyPartition,
		Flags: m.Flags&(message.JSON|message.Msgpack) | message.DeadLetter,
	}
	if !again {
		letter.Headers = m.Headers.With(message.HeaderDeadLetterReason, string(reason)).
			With(message.HeaderDeadLetterDetail, detail).With(message.HeaderDeadLetterTopic, name)
	}
	letters.set.Add(&letter)
	letters.records = append(letters.records, refusedRecord{from.index, reason})
}

// flushDeadLetters stores the gathered letters, and only then settles their records.
func (w *Writer) flushDeadLetters() {
	letters := w.letters
	if letters.block == nil {
		return
	}
	w.letters = deadLetters{}
	var err error
	if letters.toTopic {
		letters.set.Topic = w.cfg.DeadLetterTopic
		err = letters.block.Forward(letters.set)
	} else {
		err = w.buffer.KeepDeadLetters(&letters.set)
		bytepool.Put(letters.set.Data)
	}
	if err != nil {
		w.report(w.sourceOf(letters.block), &diagnosis.Problem{
			Cause: diagnosis.CauseDisk, Topic: letters.block.Topic, What: "its dead letters cannot be stored: " + err.Error(),
		})
	}
	for _, r := range letters.records {
		if err != nil {
			w.suspect(origin{letters.block, r.index})
			continue
		}
		w.ledger.Add(stats.DeadLettered, letters.block.Topic, r.reason, 1)
		letters.block.Discard(r.index, false)
	}
}
