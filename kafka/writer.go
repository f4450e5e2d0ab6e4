// Package kafka delivers a buffer's records to Kafka, on kafka-go's protocol layer.
//
// One goroutine, the loop, owns all state. Other goroutines do only network I/O, and post what happened to the loop.
// Each pass of the loop gives every part a turn:
//
//	buffer ─▶ placer ─▶ a partition's batches ─▶ sender ─▶ cluster ─▶ a broker's link ─▶ Kafka
//	   ▲                                                                    │
//	   └── settled or put back ── responses ◀───────────────────────────────┘
//	                                  └─▶ refusals ─▶ resizer ─▶ deadLetters
//
// A Delivery runs one such writer at a time. failover.go replaces it to move between two clusters.
//
// Invariants:
//   - A partition's batches are in the order the buffer accepted their records.
//   - A batch that may have reached the log is resent unchanged, so the broker can recognise it.
//   - A failing partition or topic puts back all that it need not keep, and the backlog is rewound
//     when it works again. So it holds neither memory nor the others.
package kafka

import (
	"time"

	"kafka_go/buffer"
	"kafka_go/internal/logs"
	"kafka_go/internal/stats"
	"kafka_go/kafka/recordbatch"
)

const (
	cleanupInterval = 30 * time.Second
	topicIdleTime   = 10 * time.Minute
)

// Writer sends what a buffer holds to one cluster.
type Writer struct {
	*shared
	topics    *topicSet
	cluster   *cluster
	placer    *placer
	sender    *sender
	letters   *deadLetters
	cleanupAt time.Time
	leaving   bool // It finishes the batches that it has begun to send, and then ends.
}

// shared is what every part of a writer uses.
type shared struct {
	cfg    Config
	buffer *buffer.Buffer
	reader *buffer.Reader
	ledger *stats.Ledger
	log    *logs.Logger
	clock  clock
	pacer  pacer
	loop   *loop
}

func startWriter(cfg Config, buf *buffer.Buffer, ledger *stats.Ledger, log *logs.Logger) (*Writer, error) {
	w, err := newWriter(cfg, buf, ledger, log)
	if err != nil {
		return nil, err
	}
	w.loop.goroutines.Go(w.run)
	return w, nil
}

func newWriter(cfg Config, buf *buffer.Buffer, ledger *stats.Ledger, log *logs.Logger) (*Writer, error) {
	compressor, err := recordbatch.NewCompressor(cfg.Codec, cfg.CompressionLevel)
	if err != nil {
		return nil, err
	}
	cfg.BatchBytes = cfg.pacedBatchBytes()
	s := &shared{
		cfg: cfg, buffer: buf, reader: buf.Reader(), ledger: ledger, log: log,
		clock: clock{startedAt: time.Now()}, loop: newLoop(log),
	}
	s.pacer.clock, s.pacer.rate = &s.clock, cfg.MaxBytesPerSecond
	topics := &topicSet{shared: s, byName: map[string]*topic{}}
	letters := &deadLetters{shared: s, topics: topics}
	resizer := &resizer{shared: s, letters: letters}
	cluster := newCluster(s, topics, &refusals{shared: s, topics: topics, letters: letters, resizer: resizer})
	return &Writer{
		shared: s, topics: topics, cluster: cluster, letters: letters,
		placer: newPlacer(s, topics, letters, resizer),
		sender: &sender{shared: s, topics: topics, cluster: cluster, compressor: compressor},
	}, nil
}

// Close delivers what it can within timeout, then releases every goroutine and connection.
// The records that are left are free in the buffer again.
func (w *Writer) Close(timeout time.Duration) {
	deadline := time.Now().Add(timeout)
	w.loop.post(func() {
		// The last stretch is for answers only: a batch left unanswered may be duplicated by the next run.
		w.clock.sendUntil = deadline.Add(-min(timeout/5, 2*time.Second))
		w.clock.stopAt = deadline.Add(-timeout / 50)
		w.cluster.retryNow()
		w.topics.retryNow()
	})
	stop := time.AfterFunc(timeout, w.loop.cancel)
	defer stop.Stop()
	w.loop.goroutines.Wait()
	w.cluster.control.hangUp()
	w.reader.Close()
}

func (w *Writer) run() {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for w.loop.ctx.Err() == nil {
		w.pass(timer)
	}
}

// pass does all that can be done now, then waits for something to happen.
func (w *Writer) pass(timer *time.Timer) {
	// After a panic some records may stay pending, but none is reported safe by mistake.
	defer w.log.Recover(func() { time.Sleep(time.Second) })

	w.clock.beginPass()
	w.topics.collectArrivals()
	if !w.leaving {
		w.placer.place()
	} else if unfinished := w.topics.putBackUnsent(); !unfinished {
		w.loop.cancel()
		return
	}
	w.sender.send(w.placer.windowFull)
	w.saveProgress()
	w.releaseIdle()
	w.cluster.askIfNeeded()
	if w.clock.closing() {
		if w.finished() {
			w.loop.cancel()
			return
		}
		w.clock.wakeBy(w.clock.sendUntil)
		w.clock.wakeBy(w.clock.stopAt)
	}

	timer.Reset(time.Until(w.clock.wakeAt))
	select {
	case <-w.reader.Wake():
	case <-timer.C:
	case <-w.loop.ctx.Done():
	case event := <-w.loop.events:
		w.clock.now = time.Now()
		event()
		for range len(w.loop.events) {
			(<-w.loop.events)()
		}
		w.saveProgress() // Flushes are waiting on these acks.
	}
}

func (w *Writer) saveProgress() {
	w.letters.flush()
	w.reader.SaveProgress()
}

// finished reports whether a closing writer has nothing more to wait for.
func (w *Writer) finished() bool {
	if records, _ := w.buffer.Pending(); records == 0 || w.clock.reached(w.clock.stopAt) {
		return true
	}
	return w.clock.reached(w.clock.sendUntil) && !w.cluster.awaitsResponses()
}

// releaseIdle lets go of the topics and connections that are not in use.
func (w *Writer) releaseIdle() {
	if len(w.topics.byName) == 0 {
		return
	}
	if w.clock.reached(w.cleanupAt) {
		w.cleanupAt = w.clock.now.Add(cleanupInterval)
		w.cluster.closeIdleConnections()
		w.topics.forgetIdle(&w.cluster.producers)
	}
	w.clock.wakeBy(w.cleanupAt)
}
