package kafka

import (
	"time"

	"kafka_go/buffer"
	"kafka_go/internal/message"
	"kafka_go/kafka/recordbatch"
)

// batch is a record batch, and where its records came from. Once it has a sequence number, it is resent unchanged
// until it is acknowledged or known not to be in the log.
type batch struct {
	recordbatch.Batch
	runs    []run
	pieceOf *resizedRecord // It is nil unless the batch holds a piece of an oversize record.
	sendAt  time.Time      // Its linger ends then.
	full    bool           // It takes no more records.

	sequenced bool // It has a sequence number, which is NoSequence without idempotence.
	sequence  int32
	ambiguous bool     // Some attempt may have reached the log.
	failure   *failure // This is why the last attempt failed.
}

// run is consecutive records of a batch, with the flags that a record batch has no place for.
// An export request is a run of its own.
type run struct {
	buffer.Run
	flags message.Flags
}

func newBatch(capacity int, sendAt time.Time) *batch {
	return &batch{Batch: recordbatch.New(capacity), sendAt: sendAt}
}

// track notes where the records last added came from.
func (b *batch) track(records buffer.Run, flags message.Flags) {
	n := len(b.runs)
	joined := n > 0 && b.runs[n-1].flags == flags && flags&message.OTLP == 0 && b.runs[n-1].Join(records)
	if !joined {
		b.runs = append(b.runs, run{records, flags})
	}
}

// firstBlock returns the block of the batch's first record.
func (b *batch) firstBlock() *buffer.Block {
	if b.pieceOf != nil {
		return b.pieceOf.record.Block
	}
	return b.runs[0].Block
}

// records yields each record again, for a batch that has to be taken apart. It must not be a piece.
func (b *batch) records(yield func(buffer.Run, *message.Message) bool) {
	runs, i := b.runs, 0
	for m := range b.Messages {
		if i == runs[0].Len() {
			runs, i = runs[1:], 0
		}
		m.Flags = runs[0].flags
		if m.Flags&message.OTLP != 0 {
			m.Records = runs[0].Len()
		}
		if !yield(runs[0].Part(i, m.Count()), m) {
			return
		}
		i += m.Count()
	}
}

func (b *batch) setSequence(producer recordbatch.Producer, sequence int32, now time.Time) {
	b.SetProducer(producer, sequence, now)
	b.sequenced, b.sequence = true, sequence
	if b.pieceOf != nil {
		b.pieceOf.started = true
	}
}

// idempotent reports whether the broker can recognise the batch if it is sent again.
func (b *batch) idempotent() bool { return b.sequenced && b.sequence != recordbatch.NoSequence }
