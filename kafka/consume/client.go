// Package consume reads topics back for the CLI, on kafka-go's protocol layer and the writer's connections.
//
// A Client finds topics (topics.go) and fetches their committed records (fetch.go). A Group remembers offsets, and
// has one member at a time (group.go). Neither is safe for concurrent use.
package consume

import (
	"context"
	"slices"
	"time"

	"github.com/segmentio/kafka-go/protocol"

	"kafka_go/kafka/diagnosis"
	"kafka_go/kafka/transport"
)

const firstPause, longestPause = 50 * time.Millisecond, time.Second

// Config says which cluster to read.
type Config struct {
	transport.Access
	// Patience is how long a failure that may pass, such as a change of leader, is waited out.
	Patience time.Duration
	// Note is told what the user should know, where that does not end the work.
	Note func(text string)
}

// Client reads one cluster.
type Client struct {
	cfg     Config
	dialer  *transport.Dialer
	conns   map[string]*transport.Conn // The key is the address.
	brokers map[int32]string           // It is empty until the cluster has answered.
	leaders map[string][]string        // For each topic, this has the address of each partition's leader, or "".
	reached bool                       // Some broker has answered, so the settings are right.
}

// New returns a client. It does not connect until it is used.
func New(cfg Config) *Client {
	return &Client{
		cfg: cfg, dialer: transport.NewDialer(cfg.Access, false),
		conns: map[string]*transport.Conn{}, brokers: map[int32]string{}, leaders: map[string][]string{},
	}
}

// Close hangs up.
func (c *Client) Close() {
	for address := range c.conns {
		c.hangUp(address)
	}
}

func (c *Client) hangUp(address string) {
	if conn := c.conns[address]; conn != nil {
		conn.Close()
		delete(c.conns, address)
	}
}

// call sends a request to one broker, connecting if need be.
func call[R protocol.Message](
	ctx context.Context, c *Client, address string, request protocol.Message,
) (response R, problem *diagnosis.Problem) {
	conn := c.conns[address]
	if conn == nil || conn.Expired(time.Now()) {
		c.hangUp(address)
		conn, problem = c.dialer.Dial(ctx, address)
		if problem != nil {
			return response, problem.Advertised(c.cfg.Brokers)
		}
		c.conns[address] = conn
	}
	response, err := transport.Call[R](ctx, conn, request)
	if err != nil {
		c.hangUp(address)
		return response, c.dialer.Explain(ctx, diagnosis.StageMetadata, address, err)
	}
	c.reached = true
	return response, nil
}

// callAny sends a request to the first broker that answers, starting with those that are connected.
func callAny[R protocol.Message](
	ctx context.Context, c *Client, request protocol.Message,
) (response R, mostTelling *diagnosis.Problem) {
	addresses := slices.Clone(c.cfg.Brokers)
	for _, address := range c.brokers {
		if !slices.Contains(addresses, address) {
			addresses = append(addresses, address)
		}
	}
	if at := slices.IndexFunc(addresses, func(address string) bool { return c.conns[address] != nil }); at > 0 {
		addresses[0], addresses[at] = addresses[at], addresses[0]
	}
	for _, address := range addresses {
		response, problem := call[R](ctx, c, address, request)
		if problem == nil {
			return response, nil
		}
		if mostTelling == nil || problem.Stage > mostTelling.Stage {
			mostTelling = problem
		}
	}
	return response, mostTelling
}

// persist repeats an attempt while it fails in a way that may pass, for as long as the client's patience lasts.
// A cluster that has never answered is not waited for: the settings are more likely at fault.
func (c *Client) persist(ctx context.Context, attempt func() *diagnosis.Problem) error {
	giveUpAt := time.Now().Add(c.cfg.Patience)
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		problem := attempt()
		switch {
		case problem == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case !c.reached || !mayPass(problem.Cause) || time.Now().After(giveUpAt):
			return problem
		case pause < longestPause && 2*pause >= longestPause:
			c.cfg.Note("still trying: " + problem.Error())
		}
		clear(c.leaders)
		if err := sleep(ctx, pause); err != nil {
			return err
		}
	}
}

func sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-time.After(pause):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
