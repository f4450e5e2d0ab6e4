package format

import "kafka_go/internal/message"

// recordEncoder is a format that makes one message of each record.
type recordEncoder interface {
	// encode appends the value of the worker's current record, and returns the flags that describe it. The topic is
	// the record's first, unless the format varies by topic.
	//
	// A *badRecordError makes this record a dead letter, and costs no other. errWaiting leaves it out of this topic.
	// Any other error means that the chunk has to be tried again later. With an error, the other results are ignored.
	encode(dst []byte, topic string) ([]byte, message.Flags, error)
}

// chunkStarter is for a recordEncoder that keeps something which holds for only one chunk.
type chunkStarter interface {
	startChunk()
}

// chunkReporter is for a recordEncoder that has more to say of a chunk than its messages.
type chunkReporter interface {
	report(*Result)
}

// chunkEncoder is a format whose messages may each hold many records.
type chunkEncoder interface {
	// encodeChunk reads the chunk with the worker's record.next, routes with its router, and adds messages to its
	// output. It passes a bad record to the worker's reject. An error means that the chunk has to be tried again later.
	encodeChunk() error
}

// badRecordError says why a record can never be written in this format.
type badRecordError struct{ reason string }

func (e *badRecordError) Error() string { return e.reason }
