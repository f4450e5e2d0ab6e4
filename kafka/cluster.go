package kafka

import (
	"context"
	"net"
	"slices"
	"strconv"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/initproducerid"
	"github.com/segmentio/kafka-go/protocol/metadata"
)

// producerRecheck is how long the writer goes without idempotence before asking for it again.
const producerRecheck = time.Minute

// control asks the cluster for metadata and producer ids, one question at a time, on a connection of its own.
type control struct {
	busy    bool
	askedAt time.Time
	backoff

	// The question's while busy, else the loop's.
	conn   *conn
	answer int // which address to try first

	producer      *producer // the newest
	wantsProducer bool
	deniedUntil   time.Time
}

func (c *control) hangUp() {
	if c.conn != nil {
		c.conn.close()
		c.conn = nil
	}
}

// retire keeps a producer from being given to any more partitions.
func (c *control) retire(p *producer) {
	if c.producer == p {
		c.producer = nil
	}
}

// producerAfter returns a producer that is newer than spent, or nil to send without one.
// Other partitions keep theirs, so none waits for this one.
func (w *Writer) producerAfter(spent *producer) (_ *producer, ready bool) {
	c := &w.control
	c.retire(spent)
	if c.producer != nil || !w.cfg.Idempotent || w.now.Before(c.deniedUntil) {
		return c.producer, true
	}
	c.wantsProducer = true
	return nil, false
}

// consultCluster starts the next question, if there is one.
func (w *Writer) consultCluster() {
	c := &w.control
	if c.busy {
		return
	}
	var topics []*topic
	var names []string
	for _, t := range w.topics {
		if t.wantsMetadata && w.due(t.retryAt) && w.due(t.describedAt.Add(w.cfg.BackoffInit)) {
			topics, names = append(topics, t), append(names, t.name)
		}
	}
	if len(topics) == 0 && !c.wantsProducer || !w.due(c.retryAt) {
		return
	}
	addresses := slices.Clone(w.cfg.Brokers)
	for _, b := range w.brokers {
		if !slices.Contains(addresses, b.address) {
			addresses = append(addresses, b.address)
		}
	}
	c.busy, c.askedAt = true, w.now
	if c.wantsProducer {
		ask(w, addresses, &initproducerid.Request{ProducerID: -1, ProducerEpoch: -1}, w.producerAssigned)
		return
	}
	for _, t := range topics {
		t.wantsMetadata = false
	}
	ask(w, addresses, &metadata.Request{TopicNames: names, AllowAutoTopicCreation: w.cfg.AutoCreateTopics},
		func(response *metadata.Response, from string, problem *Problem) {
			w.described(topics, response, from, problem)
		})
}

// ask puts a question to the first broker that answers, and hands the result to apply on the loop.
func ask[R protocol.Message](w *Writer, addresses []string, question protocol.Message, apply func(response R, from string, problem *Problem)) {
	w.spawn(func() {
		var response R
		var from string
		problem := &Problem{Cause: CauseOther, What: "an internal error interrupted a request"}
		defer func() {
			w.post(func() {
				w.control.busy = false
				apply(response, from, problem)
			})
		}()
		response, from, problem = askAny[R](w.ctx, w.dialer, &w.control, addresses, question)
	})
}

func askAny[R protocol.Message](ctx context.Context, d *dialer, c *control, addresses []string, question protocol.Message) (response R, from string, first *Problem) {
	var err error
	if c.conn != nil && !c.conn.expired(time.Now()) {
		if response, err = call[R](ctx, c.conn, question); err == nil {
			return response, c.conn.address, nil
		}
		c.answer++
	}
	for range addresses {
		c.hangUp()
		address := addresses[c.answer%len(addresses)]
		var problem *Problem
		if c.conn, problem = d.dial(ctx, address); problem == nil {
			if response, err = call[R](ctx, c.conn, question); err == nil {
				return response, address, nil
			}
			problem = d.explain(ctx, StageMetadata, address, err)
		}
		// A broker that refuses us says more than one that is down.
		if first == nil || problem.Stage > first.Stage {
			first = problem.advertised(d.cfg.Brokers)
		}
		c.answer++
	}
	c.hangUp()
	return response, "", first
}

func (w *Writer) producerAssigned(response *initproducerid.Response, from string, problem *Problem) {
	c := &w.control
	if problem == nil {
		switch code := kafkago.Error(response.ErrorCode); code {
		case 0:
			c.producer, c.wantsProducer, c.backoff = &producer{response.ProducerID, response.ProducerEpoch}, false, backoff{}
			return
		case kafkago.ClusterAuthorizationFailed, kafkago.UnsupportedVersion, kafkago.TransactionalIDAuthorizationFailed:
			problem = explainCode(from, "", code, "")
		default:
			w.backOff(&c.backoff)
			if c.failures > routineFailures {
				w.log.Warnf("no producer id yet: %v", explainCode(from, "", code, ""))
			}
			return
		}
	}
	if problem.Cause == CauseAuthorization || problem.Cause == CauseTooOld {
		c.wantsProducer, c.deniedUntil = false, w.now.Add(producerRecheck)
		w.log.Warnf("sending without idempotence, so a lost ack can duplicate records. %v", problem)
		return
	}
	w.backOff(&c.backoff)
	c.wantsProducer = false
	for _, p := range slices.Clone(w.busy) {
		if p.producer == nil && p.inFlight == 0 && len(p.batches) > 0 {
			w.failPartition(p, problem)
		}
	}
}

func (w *Writer) described(topics []*topic, response *metadata.Response, from string, problem *Problem) {
	if problem != nil {
		w.backOff(&w.control.backoff)
		for _, t := range topics {
			if t.wantsMetadata = true; t.down || len(t.partitions) == 0 {
				w.failTopic(t, problem, false)
				t.retryAt = w.control.retryAt
			}
		}
		return
	}
	w.control.backoff = backoff{}
	for _, node := range response.Brokers {
		w.locate(node.NodeID, nodeAddress(node))
	}
	byName := make(map[string]*metadata.ResponseTopic, len(response.Topics))
	for i := range response.Topics {
		byName[response.Topics[i].Name] = &response.Topics[i]
	}
	for _, t := range topics {
		if w.topics[t.name] == t {
			w.describe(t, byName[t.name], from)
		}
	}
}

func nodeAddress(node metadata.ResponseBroker) string {
	return net.JoinHostPort(node.Host, strconv.Itoa(int(node.Port)))
}

func (w *Writer) locate(id int32, address string) {
	b := w.brokers[id]
	if b == nil {
		b = &broker{}
		w.brokers[id] = b
	}
	if b.address != address {
		b.address, b.backoff = address, backoff{}
		if b.link != nil {
			b.link.closed = true
			b.link.close(net.ErrClosed)
		}
	}
}

// topicError returns why metadata does not describe a usable topic, or 0.
func topicError(info *metadata.ResponseTopic) kafkago.Error {
	switch {
	case info == nil:
		return kafkago.UnknownTopicOrPartition
	case info.ErrorCode == 0 && len(info.Partitions) == 0:
		return kafkago.LeaderNotAvailable
	default:
		return kafkago.Error(info.ErrorCode)
	}
}

func (w *Writer) describe(t *topic, info *metadata.ResponseTopic, from string) {
	if code := topicError(info); code != 0 {
		creating := code == kafkago.LeaderNotAvailable || code == kafkago.UnknownTopicOrPartition && w.cfg.AutoCreateTopics
		w.failTopic(t, explainCode(from, t.name, code, ""), creating && t.failures < routineFailures)
		return
	}
	count := len(info.Partitions)
	// Fewer partitions may be one broker's stale view, so they are believed only once the others keep failing.
	if count < len(t.partitions) {
		extra := t.partitions[count:]
		gone := slices.ContainsFunc(extra, func(p *partition) bool { return p.failures > routineFailures })
		if !gone || slices.ContainsFunc(extra, func(p *partition) bool { return p.inFlight > 0 }) {
			count = len(t.partitions)
		}
	}
	w.resize(t, count)
	t.describedAt, t.down = w.control.askedAt, false
	for _, described := range info.Partitions {
		if number := int(described.PartitionIndex); number >= 0 && number < count {
			w.assign(t.partitions[number], w.brokers[described.LeaderID])
		}
	}
	w.rewind(t, &t.resumeAt)
	w.rewind(t, &t.recheckAt)
	w.activate(t)
}

func (w *Writer) assign(p *partition, leader *broker) {
	if leader != p.leader && leader != nil {
		p.retryAt = w.now // its backoff was earned elsewhere
	}
	if p.leader = leader; leader == nil || leader.failures > 0 {
		w.park(p)
	}
}
