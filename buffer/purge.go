package buffer

import "kafka_go/internal/message"

// Purge discards a topic's backlog. No writer may be using the reader. With an error, part may be left.
func Purge(b *Buffer, topic string, afterBlock func()) error {
	backlog, reader := b.Backlog(topic), b.Reader()
	for {
		found, err := reader.ReadBlock(backlog, func(cursor *Cursor) {
			for m := new(message.Message); cursor.Next(m); {
				cursor.Take().Discard(false)
			}
		})
		reader.SaveProgress()
		afterBlock()
		if !found {
			return err
		}
	}
}
