package kafka

import (
	"time"

	"kafka_go/buffer"
	"kafka_go/internal/logs"
	"kafka_go/internal/stats"
	"kafka_go/kafka/recordbatch"
)

// Offline is a writer with no loop and no broker: what it would send is at once taken as delivered.
type Offline struct{ w *Writer }

func NewOffline(cfg Config, buf *buffer.Buffer) (Offline, error) {
	w, err := newWriter(cfg, buf, stats.NewLedger(1), logs.New(0, nil))
	return Offline{w}, err
}

// Drain places, compresses and checksums all that the buffer holds, and returns the size of the batches.
func (o Offline) Drain() (bytes int) {
	w := o.w
	w.clock.now = time.Now()
	w.topics.collectArrivals()
	for _, t := range w.topics.byName {
		t.resize(12, &w.cluster.producers)
	}
	for w.placer.place() > 0 {
		for _, p := range w.topics.busy {
			for len(p.batches) > 0 {
				b := w.sender.closeNextBatch(p)
				b.setSequence(recordbatch.NoProducer, recordbatch.NoSequence, w.clock.now)
				bytes, p.inFlight = bytes+b.WireSize(), 1
				w.cluster.responses.batchDelivered(p, b)
			}
		}
	}
	w.reader.SaveProgress()
	return bytes
}
