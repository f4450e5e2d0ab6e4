package kafka

import (
	"kafka_go/buffer"
	"kafka_go/format/otlp"
	"kafka_go/internal/message"
	"kafka_go/internal/stats"
	"kafka_go/kafka/recordbatch"
)

// An OTLP export request of several records is treated as a batch of several is: it is cut between them to fit a
// topic's limit. Each piece is a whole request with its own records, and so needs nothing from the others.

// requestLimit returns the largest Size that the topic is sent a request of several records with.
func (t *topic) requestLimit() int {
	return min(t.cfg.LargestMessage(), t.limits.batch-recordbatch.HeaderSize-recordbatch.RecordOverhead)
}

// limitFor is requestLimit, lowered under a pace as the size of a batch is. The pieces stay large enough that the
// pace is not spent on repeating their resource.
func (t *topic) limitFor(request *message.Message) int {
	const pieceToResource = 16
	limit := t.requestLimit()
	if paced := max(t.pacer.rate/4, smallestPacedBatch); t.pacer.rate > 0 && int64(request.Size()) > paced {
		limit = min(limit, max(int(paced), pieceToResource*otlp.Repeated(request)))
	}
	return limit
}

// cutRequest returns the batches that stand for a request of several records, cut to limit.
func (r *resizer) cutRequest(records buffer.Run, m *message.Message, limit int) (batches []*batch) {
	pieces, err := otlp.Cut(m, limit)
	if err != nil {
		r.letters.add(records, m, stats.Invalid, err.Error())
		return nil
	}
	first := 0
	for i := range pieces {
		piece := &pieces[i]
		own := records.Part(first, piece.Records)
		first += piece.Records
		if decision := r.cfg.Decide(piece); decision.Action != SendWhole {
			batches = append(batches, r.carryOut(decision, own, piece)...)
			continue
		}
		b := newBatch(piece.Size()+recordbatch.RecordOverhead, r.clock.now)
		b.Add(piece, false)
		b.track(own, piece.Flags)
		b.full, batches = true, append(batches, b)
	}
	return batches
}
