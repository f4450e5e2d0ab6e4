package kafka

import (
	"fmt"

	"kafka_go/internal/message"
	"kafka_go/internal/stats"
	"kafka_go/kafka/recordbatch"
)

// Action is what becomes of a message before any broker sees it.
type Action uint8

// The actions.
const (
	SendWhole             Action = iota
	SendPieces                   // It is over max_message_bytes, and on_oversize has split or truncated it.
	DropOversize                 // It is over max_message_bytes, and on_oversize is drop.
	DeadLetterOversize           // It cannot be cut to max_message_bytes.
	DeadLetterUnencodable        // The formatter could not write it as asked.
)

// Decision is an action, with what it takes to carry it out.
type Decision struct {
	Action Action
	Pieces []message.Message // These are sent in the message's place, for SendPieces.
	Reason stats.Reason      // A drop or a dead letter is counted under it.
	Detail string            // It tells the reader of a dead letter what was wrong.

	limit int // The pieces were cut to this Size.
}

// Decide returns what the writer does with a message, as far as that depends on the settings alone.
func (c *Config) Decide(m *message.Message) Decision {
	switch {
	case m.Flags&message.TooDeep != 0:
		return Decision{
			Action: DeadLetterUnencodable, Reason: stats.TooDeep,
			Detail: "it nests more than 128 levels deep; " +
				"the deeper part is given as base64 msgpack, or left out if a field filter had to search it",
		}
	case unencodable(m):
		if reason, explained := m.Headers.Last(message.HeaderDeadLetterReason); explained {
			detail, _ := m.Headers.Last(message.HeaderDeadLetterDetail)
			return Decision{Action: DeadLetterUnencodable, Reason: stats.Reason(reason), Detail: string(detail)}
		}
		return Decision{
			Action: DeadLetterUnencodable, Reason: stats.Oversize,
			Detail: "its message would be far larger than the record; it is given as plain JSON",
		}
	case m.Size() > c.LargestMessage():
		return c.decideOversize(m, c.LargestMessage())
	default:
		return Decision{Action: SendWhole}
	}
}

func unencodable(m *message.Message) bool { return m.Flags&(message.TooDeep|message.TooWide) != 0 }

// LargestMessage returns the largest Size that is within max_message_bytes in a batch of its own.
func (c *Config) LargestMessage() int {
	return c.MaxMessageBytes - recordbatch.HeaderSize - recordbatch.RecordOverhead
}

// decideOversize applies on_oversize. It cuts the message to the first of limits that it can.
func (c *Config) decideOversize(m *message.Message, limits ...int) Decision {
	if c.Shrink == nil {
		return Decision{Action: DropOversize, Reason: stats.Oversize}
	}
	// A Collector can read no piece of a record. Only dead_letter_topic, which none reads, may get such pieces.
	if m.Flags&message.OTLP != 0 && m.Flags&message.DeadLetter == 0 {
		return Decision{
			Action: DeadLetterOversize, Reason: stats.Oversize,
			Detail: fmt.Sprintf("its %d bytes are too many, and cannot be cut between records", m.Size()),
		}
	}
	// Only dead_letter_topic, which has no schema, may get a part of such a value.
	if m.Flags&(message.Schema|message.LogRecord|message.DeadLetter) == message.Schema {
		return Decision{
			Action: DeadLetterOversize, Reason: stats.Oversize,
			Detail: fmt.Sprintf("its %d bytes are too many, and a value with a schema cannot be cut", m.Size()),
		}
	}
	for _, limit := range limits {
		if pieces := c.Shrink(m, limit); len(pieces) > 0 {
			return Decision{Action: SendPieces, Pieces: pieces, limit: limit}
		}
	}
	return Decision{
		Action: DeadLetterOversize, Reason: stats.Oversize,
		Detail: fmt.Sprintf("its %d bytes cannot be cut to %d", m.Size(), limits[len(limits)-1]),
	}
}
