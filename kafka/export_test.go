package kafka

import (
	"time"

	"kafka_go/buffer"
	"kafka_go/internal/logs"
	"kafka_go/internal/stats"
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
	w.now = time.Now()
	w.collectArrivals()
	for _, t := range w.topics {
		w.resize(t, 12)
	}
	for w.place() > 0 {
		for _, p := range w.busy {
			for len(p.batches) > 0 {
				b := w.prepare(p)
				b.stamp(anonymous, noSequence, w.now)
				bytes, p.inFlight = bytes+b.WireSize(), 1
				w.batchDelivered(p, b)
			}
		}
	}
	w.buffer.Commit()
	return bytes
}
