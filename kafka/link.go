package kafka

import (
	"context"
	"time"

	"github.com/segmentio/kafka-go/protocol/produce"

	"kafka_go/kafka/transport"
)

// link is a connection for produce requests, with a goroutine for each direction.
// Those goroutines reach the broker's state only by posting to the loop.
type link struct {
	broker   *broker
	conn     *transport.Conn
	outgoing chan *request // The loop has dispatched these.
	written  chan *request // These are on the wire, and their responses are to be read.
	cancel   context.CancelCauseFunc

	// These belong to the loop.
	pending   []*request // These are dispatched and not answered, oldest first.
	usedAt    time.Time
	answerDue time.Time // The oldest pending request times out then.
	isCut     bool      // It is ending, and takes no more requests.
}

// cut ends the connection. Its pending requests fail with cause, once its goroutines have stopped.
func (l *link) cut(cause error) {
	l.isCut = true
	l.cancel(cause)
}

// runLink serves a connection until it ends. It runs off the loop.
func runLink(b *broker, conn *transport.Conn) {
	loop := b.cluster.loop
	ctx, cancel := context.WithCancelCause(loop.ctx)
	context.AfterFunc(ctx, conn.Close)
	l := &link{
		broker: b, conn: conn, cancel: cancel,
		outgoing: make(chan *request, maxRequests), written: make(chan *request, maxRequests),
	}
	loop.post(func() { b.linkBegan(l) })

	writerDone := make(chan struct{})
	loop.spawn(func() {
		defer close(writerDone)
		defer cancel(nil)
		cancel(l.writeRequests(ctx))
	})
	defer func() {
		cancel(nil)
		conn.Close()
		<-writerDone // Only then may the loop touch the batches again.
		loop.post(func() { b.linkEnded(l, context.Cause(ctx)) })
	}()
	cancel(l.readResponses(ctx))
}

func (l *link) writeRequests(ctx context.Context) error {
	c := l.broker.cluster
	for {
		select {
		case <-ctx.Done():
			return nil
		case r := <-l.outgoing:
			if err := l.write(r); err != nil {
				return err
			}
			if c.cfg.Acks != 0 {
				l.written <- r
			} else {
				c.loop.post(func() { l.broker.answered(l, nil) })
			}
		}
	}
}

func (l *link) write(r *request) (err error) {
	batches := make([]transport.PartitionBatch, len(r.entries))
	for i, e := range r.entries {
		p := e.partition
		batches[i] = transport.PartitionBatch{Topic: p.topic.name, Partition: p.number, Batch: &e.batch.Batch}
	}
	cfg := &l.broker.cluster.cfg
	r.sent, err = l.conn.SendProduce(batches, cfg.Acks, cfg.BrokerTimeout)
	return err
}

// readResponses reads even when nothing is pending, to notice a broker that hangs up.
func (l *link) readResponses(ctx context.Context) error {
	c := l.broker.cluster
	for {
		if err := l.conn.AwaitData(); err != nil || c.cfg.Acks == 0 {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case r := <-l.written:
			response, err := transport.Receive[*produce.Response](l.conn, r.sent)
			if err != nil {
				return err
			}
			c.loop.post(func() { l.broker.answered(l, response) })
		}
	}
}
