package kafka

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/segmentio/kafka-go/protocol"

	"kafka_go/kafka/diagnosis"
	"kafka_go/kafka/transport"
)

// control asks a cluster for metadata and producer ids, one request at a time, on a connection of its own.
type control struct {
	cluster *cluster
	busy    bool // A request is under way.
	askedAt time.Time
	backoff // It spaces out the tries while no broker answers.

	// These belong to the request's goroutine while busy is set, and otherwise to the loop.
	conn  *transport.Conn
	avoid string // This broker last failed or gave an answer of no use, so it is tried last.
}

func (c *control) hangUp() {
	if c.conn != nil {
		c.conn.Close()
		c.conn = nil
	}
}

// askAnotherThan sends the next request to another broker, since this one may be out of touch with the rest.
func (c *control) askAnotherThan(address string) {
	if len(c.cluster.knownAddresses()) > 1 {
		c.avoid = address
		c.hangUp()
	}
}

// inOrderOfTrial shuffles the addresses after a failure. In a fixed order, one kind of request could always meet
// the same broker.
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

// ask sends a request to the first broker that answers, and hands the result to apply on the loop.
func ask[R protocol.Message](
	c *control, request protocol.Message, apply func(response R, from string, problem *diagnosis.Problem),
) {
	loop := c.cluster.loop
	c.busy, c.askedAt = true, c.cluster.clock.now
	addresses := c.inOrderOfTrial(c.cluster.knownAddresses())
	loop.spawn(func() {
		var response R
		var from string
		problem := &diagnosis.Problem{Cause: diagnosis.CauseOther, What: "an internal error interrupted a request"}
		defer func() {
			loop.post(func() {
				c.busy = false
				apply(response, from, problem)
			})
		}()
		response, from, problem = askAny[R](loop.ctx, c, addresses, request)
	})
}

func askAny[R protocol.Message](
	ctx context.Context, c *control, addresses []string, request protocol.Message,
) (response R, from string, mostTelling *diagnosis.Problem) {
	dialer, bootstrap := c.cluster.dialer, c.cluster.bootstrap
	var err error
	if c.conn != nil && !c.conn.Expired(time.Now()) {
		response, err = transport.Call[R](ctx, c.conn, request)
		if err == nil {
			return response, c.conn.Address(), nil
		}
		c.avoid = c.conn.Address()
		addresses = c.inOrderOfTrial(addresses)
	}
	for _, address := range addresses {
		c.hangUp()
		var problem *diagnosis.Problem
		c.conn, problem = dialer.Dial(ctx, address)
		if problem == nil {
			response, err = transport.Call[R](ctx, c.conn, request)
			if err == nil {
				return response, address, nil
			}
			problem = dialer.Explain(ctx, diagnosis.StageMetadata, address, err)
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
