package kafka

import (
	"io"
	"os"
	"slices"
	"time"

	"github.com/segmentio/kafka-go/protocol/produce"

	"kafka_go/internal/stats"
	"kafka_go/kafka/diagnosis"
	"kafka_go/kafka/transport"
)

const (
	// maxRequests is how many produce requests are pipelined on a connection.
	maxRequests = 8
	// longestThrottle keeps a nonsensical throttle time from silencing a broker for good.
	longestThrottle = time.Hour
)

// broker is the loop's state for one node of the cluster.
type broker struct {
	cluster *cluster
	address string
	link    *link // It is nil unless the broker is connected.
	dialing bool
	next    *request // The sender is filling it.
	backoff
	throttledUntil time.Time
}

// request is one produce request. It has at most one batch for each partition.
type request struct {
	entries []entry
	size    int
	sent    transport.Correlation
}

type entry struct {
	partition *partition
	batch     *batch
}

func (b *broker) awaitsResponses() bool { return b.link != nil && len(b.link.pending) > 0 }

// getReady begins a connection if one is needed, and has the loop wake when a throttle or a backoff ends.
// It reports whether the broker can take a request now.
func (b *broker) getReady() (ready bool) {
	clock := &b.cluster.clock
	if l := b.link; l != nil {
		if !l.isCut && !l.conn.Expired(clock.now) {
			clock.wakeBy(b.throttledUntil)
			return len(l.pending) < maxRequests && clock.reached(b.throttledUntil)
		}
		// A session near its end is renewed on a new connection, once the old one is answered.
		if len(l.pending) > 0 || b.next != nil {
			return false
		}
		b.hangUp()
	}
	switch {
	case b.dialing:
	case clock.reached(b.retryAt):
		b.dial()
	default:
		clock.wakeBy(b.retryAt)
	}
	return false
}

func (b *broker) dial() {
	c, address := b.cluster, b.address
	b.dialing = true
	c.loop.spawn(func() {
		conn, problem := c.dialer.Dial(c.loop.ctx, address)
		if problem != nil {
			c.loop.post(func() { b.dialFailed(problem.Advertised(c.bootstrap)) })
			return
		}
		runLink(b, conn)
	})
}

func (b *broker) dialFailed(problem *diagnosis.Problem) {
	b.dialing = false
	b.backOff(b.cluster.shared)
	for _, p := range b.cluster.topics.ledBy(b) {
		if p.inFlight == 0 {
			p.fail(problem)
			p.retryAt = b.retryAt // One dial serves them all.
		}
	}
}

func (b *broker) linkBegan(l *link) {
	b.link, b.dialing, b.backoff = l, false, backoff{}
	l.usedAt = b.cluster.clock.now
}

func (b *broker) hangUp() {
	b.link.cancel(nil)
	b.link = nil
}

// dispatch sends the request that has been filled, if there is one.
func (b *broker) dispatch() {
	if b.next == nil {
		return
	}
	c, l, r := b.cluster, b.link, b.next
	if len(l.pending) == 0 {
		l.usedAt, l.answerDue = c.clock.now, c.clock.now.Add(c.cfg.WriteTimeout)
	}
	b.next, l.pending = nil, append(l.pending, r)
	l.outgoing <- r
	c.clock.wakeBy(l.answerDue)
}

// enforceTimeout cuts a connection whose oldest request has had no answer for write_timeout.
func (b *broker) enforceTimeout() {
	switch clock := &b.cluster.clock; {
	case !b.awaitsResponses() || b.link.isCut:
	case clock.reached(b.link.answerDue):
		b.link.cut(os.ErrDeadlineExceeded)
	default:
		clock.wakeBy(b.link.answerDue)
	}
}

// answered takes the response to a link's oldest request. With required_acks 0 it is nil.
func (b *broker) answered(l *link, response *produce.Response) {
	c, r := b.cluster, l.pending[0]
	l.pending = slices.Delete(l.pending, 0, 1)
	l.usedAt, l.answerDue = c.clock.now, c.clock.now.Add(c.cfg.WriteTimeout)
	if response != nil && response.ThrottleTimeMs > 0 {
		b.throttled(l, time.Duration(response.ThrottleTimeMs)*time.Millisecond)
	}
	c.responses.answered(r, response, l.conn.Address())
}

// throttled heeds a quota. The broker reads nothing more from the connection until the throttle
// ends, so the requests already on it are not late, and must not be sent again.
func (b *broker) throttled(l *link, pause time.Duration) {
	c := b.cluster
	c.ledger.Add(stats.Errors, "", stats.Reason(diagnosis.CauseThrottled), 1)
	c.log.Warnf("broker %s is throttling this client, so records wait. Raise the quota for client_id %s "+
		"or its user, or send less, for example with compression", b.address, c.cfg.ClientID)
	if l.conn.ClientThrottles() {
		b.throttledUntil = c.clock.now.Add(min(pause, longestThrottle))
		l.answerDue = b.throttledUntil.Add(c.cfg.WriteTimeout)
	}
}

// linkEnded fails the requests that a connection left unanswered.
func (b *broker) linkEnded(l *link, cause error) {
	wasCurrent := b.link == l
	if wasCurrent {
		b.link = nil
	}
	for _, r := range l.pending {
		b.cluster.responses.unanswered(r, transport.ConnectionLost(l.conn.Address(), cause))
	}
	l.pending = nil
	if wasCurrent && b.cluster.cfg.Acks == 0 {
		b.closedWithoutAcks()
	}
}

// closedWithoutAcks stops sending to a broker until fresh metadata has come. With required_acks 0, closing
// the connection is the only way that it has to say that it is no longer the leader.
func (b *broker) closedWithoutAcks() {
	c := b.cluster
	c.ledger.Add(stats.Errors, "", stats.Reason(diagnosis.CauseClosed), 1)
	c.log.Warnf("broker %s closed the connection. With required_acks 0 that is how it refuses a batch, so the last "+
		"records may be lost; set required_acks all to keep them, and to learn why", b.address)
	problem := transport.ConnectionLost(b.address, io.EOF)
	for _, p := range c.topics.ledBy(b) {
		p.doubtsLeader = true
		if !p.topic.state.down() {
			p.topic.failQuietly(problem)
		}
	}
}
