package kafka

import (
	"bytes"

	"kafka_go/buffer"
	"kafka_go/internal/message"
	"kafka_go/internal/stats"
	"kafka_go/kafka/recordbatch"
)

// resizedRecord is a record that is being sent in pieces, or truncated. Each piece has a batch to itself,
// and only the last has a run, so that the record is delivered when all are.
type resizedRecord struct {
	record  buffer.Run
	message message.Message // This is a copy of the whole, in case it has to be cut again.
	started bool            // A piece has been sent.
	limit   int             // It was cut to this Size.
	refused bool            // The broker refused it, or its larger pieces.
}

// resizer deals with the records that cannot be sent as they are.
type resizer struct {
	*shared
	letters *deadLetters
}

// carryOut applies any decision but SendWhole to a record, and returns the batches that now stand for it.
func (r *resizer) carryOut(decision Decision, record buffer.Run, m *message.Message) []*batch {
	name := record.Block.Topic
	switch decision.Action {
	case SendPieces:
		r.log.Infof("topic %s got a record that is too large; on_oversize was applied to it", name)
		return r.batchPieces(decision, record, m)
	case DropOversize:
		r.log.Warnf("a record of %d bytes is too large for topic %s, and on_oversize is drop: it was discarded",
			m.Size(), name)
		r.ledger.Add(stats.Dropped, name, decision.Reason, record.Len())
		record.Discard(false)
	default:
		r.letters.add(record, m, decision.Reason, decision.Detail)
	}
	return nil
}

func (r *resizer) batchPieces(decision Decision, record buffer.Run, m *message.Message) []*batch {
	whole := &resizedRecord{record: record, message: *m, limit: decision.limit}
	whole.message.Key, whole.message.Value = bytes.Clone(m.Key), bytes.Clone(m.Value)
	whole.message.Headers.Data, whole.message.HashKey = bytes.Clone(m.Headers.Data), nil
	batches := make([]*batch, len(decision.Pieces))
	for i, piece := range decision.Pieces {
		b := newBatch(piece.Size()+recordbatch.RecordOverhead, r.clock.now)
		b.Add(&piece, false)
		b.pieceOf, b.full, batches[i] = whole, true, b
	}
	batches[len(batches)-1].track(record, m.Flags)
	return batches
}
