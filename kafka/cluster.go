package kafka

import (
	"net"
	"slices"
	"time"

	"github.com/segmentio/kafka-go/protocol/metadata"

	"kafka_go/kafka/transport"
)

// connIdleTime is below the 240 s after which Event Hubs and many load balancers cut a connection.
const connIdleTime = 3 * time.Minute

// cluster is one Kafka cluster: its brokers, its metadata (metadata.go) and its producer ids (producer.go).
// Nothing else in a writer opens a connection.
type cluster struct {
	*shared
	topics    *topicSet
	responses *responses

	bootstrap []string
	dialer    *transport.Dialer
	brokers   map[int32]*broker
	control   control
	producers producers
}

func newCluster(s *shared, topics *topicSet, refusals *refusals) *cluster {
	c := &cluster{
		shared: s, topics: topics, bootstrap: s.cfg.Brokers, dialer: s.cfg.NewDialer(), brokers: map[int32]*broker{},
	}
	c.control.cluster, c.producers.cluster = c, c
	c.responses = &responses{shared: s, topics: topics, producers: &c.producers, refusals: refusals}
	return c
}

// askIfNeeded starts the next request for a producer id or for metadata.
func (c *cluster) askIfNeeded() {
	if c.control.busy {
		return
	}
	topics := c.topicsToDescribe()
	if c.producers.wanted {
		c.clock.wakeBy(c.producers.retryAt)
	}
	needsProducer := c.producers.wanted && c.clock.reached(c.producers.retryAt)
	switch {
	case len(topics) == 0 && !needsProducer:
	case !c.clock.reached(c.control.retryAt):
		c.clock.wakeBy(c.control.retryAt)
	case needsProducer:
		c.producers.request()
	default:
		c.requestMetadata(topics)
	}
}

// knownAddresses lists the bootstrap brokers, and then those that the cluster has named.
func (c *cluster) knownAddresses() []string {
	addresses := slices.Clone(c.bootstrap)
	for _, b := range c.brokers {
		if !slices.Contains(addresses, b.address) {
			addresses = append(addresses, b.address)
		}
	}
	return addresses
}

// noteBroker adds a broker that metadata lists, or follows it to a new address.
func (c *cluster) noteBroker(id int32, address string) {
	b := c.brokers[id]
	if b == nil {
		b = &broker{cluster: c}
		c.brokers[id] = b
	}
	if b.address != address {
		b.address, b.backoff = address, backoff{}
		if b.link != nil {
			b.link.cut(net.ErrClosed)
		}
	}
}

// forgetDepartedBrokers drops the brokers that the cluster no longer lists, once nothing depends on them.
func (c *cluster) forgetDepartedBrokers(listed []metadata.ResponseBroker) {
	for id, b := range c.brokers {
		isListed := slices.ContainsFunc(listed, func(node metadata.ResponseBroker) bool { return node.NodeID == id })
		if isListed || b.dialing || b.awaitsResponses() || len(c.topics.ledBy(b)) > 0 {
			continue
		}
		if b.link != nil {
			b.hangUp()
		}
		delete(c.brokers, id)
	}
}

func (c *cluster) awaitsResponses() bool {
	for _, b := range c.brokers {
		if b.awaitsResponses() {
			return true
		}
	}
	return false
}

func (c *cluster) retryNow() {
	now := c.clock.now
	c.control.retryAt, c.producers.retryAt = now, now
	for _, b := range c.brokers {
		b.retryAt = now
	}
}

func (c *cluster) closeIdleConnections() {
	now := c.clock.now
	for _, b := range c.brokers {
		if b.link != nil && !b.awaitsResponses() && now.Sub(b.link.usedAt) > connIdleTime {
			b.hangUp()
		}
	}
	if !c.control.busy && now.Sub(c.control.askedAt) > cleanupInterval {
		c.control.hangUp()
	}
}
