package kafka

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/initproducerid"
	"github.com/segmentio/kafka-go/protocol/metadata"

	"kafka_go/kafka/diagnosis"
	"kafka_go/kafka/transport"
)

// control asks the cluster for metadata and producer ids, one request at a time, on a connection of its own.
type control struct {
	busy    bool
	askedAt time.Time
	// backoff spaces out the tries while no broker answers.
	backoff

	// conn belongs to the request's goroutine while busy is set, and otherwise to the loop.
	conn *transport.Conn
	// avoid is the address of the broker that last failed or gave an answer of no use. It is tried last.
	avoid string
}

func (c *control) hangUp() {
	if c.conn != nil {
		c.conn.Close()
		c.conn = nil
	}
}

// moveOn sends the next request to another broker, since this one may be out of touch with the rest.
func (w *Writer) moveOn(from string) {
	if len(w.knownAddresses()) > 1 {
		w.control.avoid = from
		w.control.hangUp()
	}
}

// knownAddresses lists the bootstrap brokers, and then those that the cluster has named.
func (w *Writer) knownAddresses() []string {
	addresses := slices.Clone(w.cfg.Brokers)
	for _, b := range w.brokers {
		if !slices.Contains(addresses, b.address) {
			addresses = append(addresses, b.address)
		}
	}
	return addresses
}

// consultCluster starts the next request, if one is needed.
func (w *Writer) consultCluster() {
	c := &w.control
	if c.busy {
		return
	}
	topics := w.topicsToDescribe()
	needsProducer := w.producers.wanted && w.due(w.producers.retryAt)
	if len(topics) == 0 && !needsProducer || !w.due(c.retryAt) {
		return
	}
	c.busy, c.askedAt = true, w.now
	if needsProducer {
		ask(w, &initproducerid.Request{ProducerID: -1, ProducerEpoch: -1}, w.producerAssigned)
		return
	}
	request := &metadata.Request{AllowAutoTopicCreation: topics[0].mayCreate}
	for _, t := range topics {
		t.wantsMetadata, t.askedTo = false, t.backlog.End()
		request.TopicNames = append(request.TopicNames, t.name)
	}
	ask(w, request, func(response *metadata.Response, from string, problem *diagnosis.Problem) {
		w.described(topics, response, from, problem)
	})
}

// ask sends a request to the first broker that answers, and hands the result to apply on the loop.
func ask[R protocol.Message](w *Writer, request protocol.Message, apply func(response R, from string, problem *diagnosis.Problem)) {
	addresses := w.control.inOrderOfTrial(w.knownAddresses())
	w.spawn(func() {
		var response R
		var from string
		problem := &diagnosis.Problem{Cause: diagnosis.CauseOther, What: "an internal error interrupted a request"}
		defer func() {
			w.post(func() {
				w.control.busy = false
				apply(response, from, problem)
			})
		}()
		response, from, problem = askAny[R](w.ctx, w.dialer, &w.control, w.cfg.Brokers, addresses, request)
	})
}

// inOrderOfTrial shuffles the addresses, because in a fixed order one kind of request could always meet the same broker.
func (c *control) inOrderOfTrial(addresses []string) []string {
	if c.avoid == "" {
		return addresses
	}
	rand.Shuffle(len(addresses), func(i, j int) { addresses[i], addresses[j] = addresses[j], addresses[i] })
	if at := slices.Index(addresses, c.avoid); at >= 0 {
		addresses = append(slices.Delete(addresses, at, at+1), c.avoid)
	}
	return addresses
}

func askAny[R protocol.Message](
	ctx context.Context, d *transport.Dialer, c *control, bootstrap, addresses []string, request protocol.Message,
) (response R, from string, mostTelling *diagnosis.Problem) {
	var err error
	if c.conn != nil && !c.conn.Expired(time.Now()) {
		if response, err = transport.Call[R](ctx, c.conn, request); err == nil {
			return response, c.conn.Address(), nil
		}
		c.avoid = c.conn.Address()
		addresses = c.inOrderOfTrial(addresses)
	}
	for _, address := range addresses {
		c.hangUp()
		var problem *diagnosis.Problem
		c.conn, problem = d.Dial(ctx, address)
		if problem == nil {
			if response, err = transport.Call[R](ctx, c.conn, request); err == nil {
				return response, address, nil
			}
			problem = d.Explain(ctx, diagnosis.StageMetadata, address, err)
		}
		c.avoid = address
		// A broker that refuses us says more than one that is down, and one that the user named more than another.
		named := slices.Contains(bootstrap, address)
		if mostTelling == nil || problem.Stage > mostTelling.Stage || problem.Stage == mostTelling.Stage && named {
			mostTelling = problem.Advertised(bootstrap)
		}
	}
	c.hangUp()
	return response, "", mostTelling
}
