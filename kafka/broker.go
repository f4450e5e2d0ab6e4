package kafka

import (
	"context"
	"io"
	"os"
	"time"

	"github.com/segmentio/kafka-go/protocol/produce"

	"kafka_go/internal/stats"
	"kafka_go/kafka/diagnosis"
	"kafka_go/kafka/transport"
)

// maxRequests is how many produce requests are pipelined on a connection.
const maxRequests = 8

// broker is the loop's state for one node of the cluster.
type broker struct {
	address string
	link    *link // nil unless connected
	dialing bool
	next    *request // being filled
	backoff
	mutedUntil time.Time // a quota's throttle
}

// link is a connection with a goroutine for each direction.
type link struct {
	conn      *transport.Conn
	outgoing  chan *request
	pending   []*request // the loop's: sent and not answered, oldest first
	usedAt    time.Time
	answerDue time.Time // when the oldest pending request times out
	close     context.CancelCauseFunc
	closed    bool
}

// connected reports whether the broker can take a request now. If it needs a connection, one is begun.
func (w *Writer) connected(b *broker) bool {
	if l := b.link; l != nil {
		if !l.closed && !l.conn.Expired(w.now) {
			return len(l.pending) < maxRequests && w.due(b.mutedUntil)
		}
		// A session near its end is renewed on a new connection, once the old one is answered.
		if len(l.pending) > 0 || b.next != nil {
			return false
		}
		b.hangUp()
	}
	if !b.dialing && w.due(b.retryAt) {
		b.dialing = true
		address := b.address
		w.spawn(func() {
			c, problem := w.dialer.Dial(w.ctx, address)
			if problem != nil {
				w.post(func() { w.dialFailed(b, problem.Advertised(w.cfg.Brokers)) })
				return
			}
			w.serve(b, c)
		})
	}
	return false
}

func (b *broker) hangUp() {
	b.link.close(nil)
	b.link = nil
}

func (w *Writer) dialFailed(b *broker, problem *diagnosis.Problem) {
	b.dialing = false
	w.backOff(&b.backoff)
	for _, p := range w.partitionsLedBy(b) {
		if p.inFlight == 0 {
			w.failPartition(p, problem)
			p.retryAt = b.retryAt // one dial serves them all
		}
	}
}

// serve runs a connection until it ends.
func (w *Writer) serve(b *broker, c *transport.Conn) {
	ctx, cancel := context.WithCancelCause(w.ctx)
	context.AfterFunc(ctx, c.Close)
	l := &link{conn: c, outgoing: make(chan *request, maxRequests), close: cancel}
	w.post(func() { b.link, b.dialing, b.backoff, l.usedAt = l, false, backoff{}, w.now })

	written, writerDone := make(chan *request, maxRequests), make(chan struct{})
	w.spawn(func() {
		defer close(writerDone)
		defer cancel(nil)
		cancel(w.writeRequests(ctx, b, l, written))
	})
	defer func() {
		cancel(nil)
		c.Close()
		<-writerDone // only then may the loop touch the batches again
		w.post(func() { w.linkEnded(b, l, context.Cause(ctx)) })
	}()
	cancel(w.readResponses(ctx, b, l, written))
}

func (w *Writer) writeRequests(ctx context.Context, b *broker, l *link, written chan<- *request) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case r := <-l.outgoing:
			batches := make([]transport.PartitionBatch, len(r.entries))
			for i, e := range r.entries {
				batches[i] = transport.PartitionBatch{Topic: e.partition.topic.name, Partition: e.partition.number, Batch: e.batch}
			}
			var err error
			r.sent, err = l.conn.SendProduce(batches, w.cfg.Acks, w.cfg.BrokerTimeout)
			if err != nil {
				return err
			}
			if w.cfg.Acks != 0 {
				written <- r
			} else {
				w.post(func() { w.answered(b, l, nil) })
			}
		}
	}
}

// readResponses reads even when nothing is pending, to notice a broker that hangs up.
func (w *Writer) readResponses(ctx context.Context, b *broker, l *link, written <-chan *request) error {
	for {
		if err := l.conn.AwaitData(); err != nil || w.cfg.Acks == 0 {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case r := <-written:
			response, err := transport.Receive[*produce.Response](l.conn, r.sent)
			if err != nil {
				return err
			}
			w.post(func() { w.answered(b, l, response) })
		}
	}
}

// dispatch sends the request that has been filled for a broker.
func (w *Writer) dispatch(b *broker) {
	if r := b.next; r != nil {
		l := b.link
		if len(l.pending) == 0 {
			l.usedAt, l.answerDue = w.now, w.now.Add(w.cfg.WriteTimeout)
		}
		b.next, l.pending = nil, append(l.pending, r)
		l.outgoing <- r
		w.due(l.answerDue)
	}
}

// watchLink cuts a connection whose oldest request has had no answer for write_timeout.
func (w *Writer) watchLink(b *broker) {
	if l := b.link; l != nil && !l.closed && len(l.pending) > 0 && w.due(l.answerDue) {
		l.closed = true
		l.close(os.ErrDeadlineExceeded)
	}
}

func (w *Writer) linkEnded(b *broker, l *link, cause error) {
	if b.link == l {
		b.link = nil
		if w.cfg.Acks == 0 {
			defer w.hungUpOn(b)
		}
	}
	if len(l.pending) == 0 {
		return
	}
	lost := &failure{problem: transport.ConnectionLost(l.conn.Address(), cause), remedy: diagnosis.ResendUnchanged}
	for _, r := range l.pending {
		for _, e := range r.entries {
			w.batchFailed(e.partition, e.batch, lost)
		}
	}
	l.pending = nil
}

// hungUpOn stops sending to a broker until fresh metadata has come. With required_acks 0, closing
// the connection is the only way that it has to say that it is no longer the leader.
func (w *Writer) hungUpOn(b *broker) {
	w.ledger.Add(stats.Errors, "", stats.Reason(diagnosis.CauseClosed), 1)
	w.log.Warnf("broker %s closed the connection. With required_acks 0 that is how it refuses a batch, so the last "+
		"records may be lost; set required_acks all to keep them, and to learn why", b.address)
	problem := transport.ConnectionLost(b.address, io.EOF)
	for _, p := range w.partitionsLedBy(b) {
		p.doubtsLeader = true
		if !p.topic.down {
			w.failTopic(p.topic, problem, true)
		}
	}
}
