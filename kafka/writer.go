// Package kafka delivers a buffer's records to Kafka, on kafka-go's protocol layer.
//
// One goroutine, the loop, owns all state. Each pass it places records from the backlogs into
// partitions' batches (placement.go), sends the batches that are ready (send.go), and applies the
// answers (response.go). Other goroutines do only network I/O, and post what happened to the loop.
//
// Invariants:
//   - A partition's batches are in the order the buffer accepted their records.
//   - A batch that may have reached the log is resent unchanged, so the broker can recognise it.
//   - A failing partition or topic is parked: it puts back all that it need not keep, and
//     rewinds the backlog when it recovers. So it holds neither memory nor the others.
package kafka

import (
	"context"
	"sync"
	"time"

	kafkago "github.com/segmentio/kafka-go"

	"kafka_go/buffer"
	"kafka_go/internal/logs"
	"kafka_go/internal/stats"
	"kafka_go/kafka/transport"
)

const (
	sweepInterval = 30 * time.Second
	topicIdleTime = 10 * time.Minute
	// connIdleTime is below the 240 s after which Event Hubs and many load balancers cut a connection.
	connIdleTime = 3 * time.Minute
)

// Writer sends what a buffer holds.
type Writer struct {
	cfg      Config
	buffer   *buffer.Buffer
	ledger   *stats.Ledger
	log      *logs.Logger
	dialer   *transport.Dialer
	balancer kafkago.Balancer
	compress compressor

	ctx     context.Context
	cancel  context.CancelFunc
	events  chan func()
	workers sync.WaitGroup

	// The loop's:
	now, wakeAt time.Time
	startedAt   time.Time
	sweepAt     time.Time
	topics      map[string]*topic
	active      []*topic     // those that may have something to read or retry
	busy        []*partition // those that are parked or have batches
	brokers     map[int32]*broker
	control     control
	producers   producers
	letters     deadLetters
	windowFull  bool
	turn        int // rotates who goes first
	arrivals    []*buffer.Backlog
	scratch     []byte

	// Set by Close: no request starts after lastCall, and the loop ends by deadline.
	lastCall, deadline time.Time
}

// Start begins delivering. It does not connect until there is something to send.
func Start(cfg Config, buf *buffer.Buffer, ledger *stats.Ledger, log *logs.Logger) (*Writer, error) {
	w, err := newWriter(cfg, buf, ledger, log)
	if err != nil {
		return nil, err
	}
	w.ctx, w.cancel = context.WithCancel(context.Background())
	w.workers.Go(w.run)
	return w, nil
}

func newWriter(cfg Config, buf *buffer.Buffer, ledger *stats.Ledger, log *logs.Logger) (*Writer, error) {
	compress, err := newCompressor(cfg.Codec, cfg.CompressionLevel)
	return &Writer{
		cfg: cfg, buffer: buf, ledger: ledger, log: log,
		dialer: cfg.NewDialer(), balancer: cfg.Hash.balancer(), compress: compress,
		startedAt: time.Now(), events: make(chan func(), 64), topics: map[string]*topic{}, brokers: map[int32]*broker{},
	}, err
}

// Close delivers what it can within timeout, then releases every goroutine and connection.
func (w *Writer) Close(timeout time.Duration) {
	deadline := time.Now().Add(timeout)
	w.post(func() {
		// The last stretch is for answers only: a batch left unanswered may be duplicated by the next run.
		w.lastCall, w.deadline = deadline.Add(-min(timeout/5, 2*time.Second)), deadline.Add(-timeout/50)
		w.retryEverythingNow()
	})
	stop := time.AfterFunc(timeout, w.cancel)
	defer stop.Stop()
	w.workers.Wait()
	w.control.hangUp()
}

func (w *Writer) closing() bool { return !w.deadline.IsZero() }

// post runs event on the loop, unless that has ended.
func (w *Writer) post(event func()) {
	select {
	case w.events <- event:
	case <-w.ctx.Done():
	}
}

// spawn runs I/O off the loop.
func (w *Writer) spawn(task func()) {
	w.workers.Go(func() {
		defer w.log.Recover(nil)
		task()
	})
}

func (w *Writer) run() {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for w.ctx.Err() == nil {
		w.pass(timer)
	}
}

// pass does all that can be done now, then waits for something to happen.
func (w *Writer) pass(timer *time.Timer) {
	// After a panic some records may stay pending, but none is reported safe by mistake.
	defer w.log.Recover(func() { time.Sleep(time.Second) })

	w.now = time.Now()
	w.wakeAt = w.now.Add(time.Hour)
	w.collectArrivals()
	w.place()
	w.send()
	w.flushDeadLetters()
	w.buffer.Commit()
	w.sweep()
	w.consultCluster()
	if w.closing() && w.drained() {
		w.cancel()
		return
	}

	timer.Reset(time.Until(w.wakeAt))
	select {
	case <-w.buffer.Wake():
	case <-timer.C:
	case <-w.ctx.Done():
	case event := <-w.events:
		w.now = time.Now()
		event()
		for range len(w.events) {
			(<-w.events)()
		}
		w.flushDeadLetters()
		w.buffer.Commit() // at once: flushes are waiting on these acks
	}
}

// again makes the loop take another pass without waiting.
func (w *Writer) again() { w.wakeAt = w.now }

func (w *Writer) collectArrivals() {
	w.arrivals = w.buffer.Arrivals(w.arrivals[:0])
	for _, backlog := range w.arrivals {
		t := w.topicNamed(backlog.Topic)
		t.unread = true
		w.activate(t)
	}
}

// topicNamed returns a topic's state, adding it if need be, and keeps it from being forgotten.
func (w *Writer) topicNamed(name string) *topic {
	t := w.topics[name]
	if t == nil {
		t = newTopic(w.buffer.Backlog(name))
		w.topics[name] = t
	}
	t.usedAt = w.now
	return t
}

func (w *Writer) drained() bool {
	if records, _ := w.buffer.Pending(); records == 0 || w.due(w.deadline) {
		return true
	}
	for _, b := range w.brokers {
		if b.link != nil && len(b.link.pending) > 0 {
			return false
		}
	}
	return w.due(w.lastCall)
}

func (w *Writer) retryEverythingNow() {
	w.control.retryAt, w.producers.retryAt = w.now, w.now
	for _, b := range w.brokers {
		b.retryAt = w.now
	}
	for _, t := range w.topics {
		t.retryAt, t.suspects.retryAt = w.now, w.now
		for _, p := range t.partitions {
			p.retryAt = w.now
		}
	}
}

// sweep releases the topics and connections that are not in use.
func (w *Writer) sweep() {
	if len(w.topics) == 0 || !w.due(w.sweepAt) {
		return
	}
	w.sweepAt = w.now.Add(sweepInterval)
	w.due(w.sweepAt)
	for _, b := range w.brokers {
		if l := b.link; l != nil && len(l.pending) == 0 && w.now.Sub(l.usedAt) > connIdleTime {
			b.hangUp()
		}
	}
	if !w.control.busy && w.now.Sub(w.control.askedAt) > sweepInterval {
		w.control.hangUp()
	}
	for _, t := range w.topics {
		if w.now.Sub(t.usedAt) > topicIdleTime && !t.hasBatches() && t.backlog.Release() {
			w.forget(t)
		}
	}
}
