package kafka

import (
	"kafka_go/buffer"
	"kafka_go/internal/bytepool"
	"kafka_go/internal/message"
	"kafka_go/internal/stats"
	"kafka_go/kafka/diagnosis"
)

// deadLetters stores the records that can never be delivered.
type deadLetters struct {
	*shared
	topics  *topicSet
	pending letterGroup
}

// letterGroup gathers the dead letters of one block, so that storing them takes one write.
type letterGroup struct {
	block   *buffer.Block // It is nil if there are none.
	toTopic bool          // Otherwise they go to the file.
	set     message.Set
	records []deadRecord
}

type deadRecord struct {
	buffer.Run
	reason stats.Reason
}

// add disposes of a record: to dead_letter_topic, else to the file in buffer_dir, else nowhere, which fails its chunk.
func (d *deadLetters) add(record buffer.Run, m *message.Message, reason stats.Reason, detail string) {
	name := record.Block.Topic
	again := m.Flags&message.DeadLetter != 0
	toTopic := d.cfg.DeadLetterTopic != "" && !again
	switch {
	case d.cfg.HandBackRefused:
		record.Refuse(buffer.Refusal{Reason: reason, Detail: detail})
		return
	case toTopic:
		d.log.Warnf("a record for topic %s goes to dead_letter_topic (%s): %s", name, reason, detail)
	case d.buffer.Durable():
		d.log.Warnf("a record for topic %s goes to %s in buffer_dir (%s): %s",
			name, buffer.DeadLetterFile, reason, detail)
	default:
		d.log.Errorf("a record for topic %s is lost (%s): %s. Set dead_letter_topic or buffer_dir to keep such records",
			name, reason, detail)
		d.ledger.Add(stats.Dropped, name, reason, record.Len())
		record.Discard(true)
		return
	}
	group := &d.pending
	if group.block != record.Block || group.toTopic != toTopic {
		d.flush()
		group.block, group.toTopic = record.Block, toTopic
	}
	group.set.Add(new(m.AsDeadLetter(name, string(reason), detail)))
	group.records = append(group.records, deadRecord{record, reason})
}

// flush stores the gathered letters, and only then settles their records.
func (d *deadLetters) flush() {
	if d.pending.block == nil {
		return
	}
	group := d.pending
	d.pending = letterGroup{}
	if err := d.store(&group); err != nil {
		source := d.topics.sourceOf(group.block)
		source.report(&diagnosis.Problem{
			Cause: diagnosis.CauseDisk, Topic: source.name, What: "its dead letters cannot be stored: " + err.Error(),
		})
		for _, record := range group.records {
			source.postpone(record.Run)
		}
		return
	}
	for _, record := range group.records {
		d.ledger.Add(stats.DeadLettered, group.block.Topic, record.reason, record.Len())
		record.Discard(false)
	}
}

func (d *deadLetters) store(group *letterGroup) error {
	if group.toTopic {
		group.set.Topic = d.cfg.DeadLetterTopic
		return group.block.Forward(group.set)
	}
	defer bytepool.Put(group.set.Data)
	return d.buffer.KeepDeadLetters(&group.set)
}
