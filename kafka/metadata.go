package kafka

import (
	"net"
	"slices"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/metadata"

	"kafka_go/kafka/diagnosis"
	"kafka_go/kafka/transport"
)

// topicsToDescribe returns the topics for the next metadata request. A request allows either all
// its topics to be created or none, so the group that has waited longest goes first.
func (w *Writer) topicsToDescribe() (topics []*topic) {
	for _, t := range w.topics {
		if t.wantsMetadata && w.due(t.retryAt) && w.due(t.describedAt.Add(w.cfg.BackoffInit)) {
			t.mayCreate = w.cfg.AutoCreateTopics && (w.cfg.MayCreate == nil || w.cfg.MayCreate(t.name))
			topics = append(topics, t)
		}
	}
	if len(topics) == 0 {
		return nil
	}
	first := slices.MinFunc(topics, func(a, b *topic) int { return a.retryAt.Compare(b.retryAt) })
	return slices.DeleteFunc(topics, func(t *topic) bool { return t.mayCreate != first.mayCreate })
}

func (w *Writer) described(topics []*topic, response *metadata.Response, from string, problem *diagnosis.Problem) {
	topics = slices.DeleteFunc(topics, func(t *topic) bool { return w.topics[t.name] != t })
	if problem != nil {
		w.backOff(&w.control.backoff)
		for _, t := range topics {
			t.wantsMetadata = true
			if t.down || len(t.partitions) == 0 {
				w.failTopic(t, problem, false)
				t.retryAt = w.control.retryAt
			}
		}
		return
	}
	w.control.backoff = backoff{}
	for _, node := range response.Brokers {
		w.locate(node.NodeID, transport.AddressOf(node))
	}
	byName := make(map[string]*metadata.ResponseTopic, len(response.Topics))
	for i := range response.Topics {
		byName[response.Topics[i].Name] = &response.Topics[i]
	}
	allHelped := true
	for _, t := range topics {
		helped := w.describe(t, byName[t.name], from)
		allHelped = allHelped && helped
	}
	w.forgetDepartedBrokers(response.Brokers)
	if !allHelped {
		w.moveOn(from)
	}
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

// forgetDepartedBrokers drops the brokers that the cluster no longer lists, once nothing depends on them.
func (w *Writer) forgetDepartedBrokers(listed []metadata.ResponseBroker) {
	for id, b := range w.brokers {
		isListed := slices.ContainsFunc(listed, func(node metadata.ResponseBroker) bool { return node.NodeID == id })
		if isListed || b.dialing || b.link != nil && len(b.link.pending) > 0 || len(w.partitionsLedBy(b)) > 0 {
			continue
		}
		if b.link != nil {
			b.hangUp()
		}
		delete(w.brokers, id)
	}
}

func (w *Writer) partitionsLedBy(b *broker) (led []*partition) {
	for _, t := range w.topics {
		for _, p := range t.partitions {
			if p.leader == b {
				led = append(led, p)
			}
		}
	}
	return led
}

// describe applies one topic's metadata, and reports whether that left it with no need for a second opinion.
func (w *Writer) describe(t *topic, info *metadata.ResponseTopic, from string) (helped bool) {
	if code := diagnosis.TopicError(info); code != 0 {
		w.describedAsUnusable(t, code, from)
		return false
	}
	count := t.believedCount(len(info.Partitions))
	helped = count == len(info.Partitions)
	w.resize(t, count)
	if t.down || t.describedAt.IsZero() {
		t.openedAt = w.now
	}
	t.describedAt, t.describedTo, t.down = w.control.askedAt, t.askedTo, false
	for _, described := range info.Partitions {
		if number := int(described.PartitionIndex); number >= 0 && number < count {
			settled := w.assign(t.partitions[number], w.brokers[described.LeaderID], described.LeaderEpoch)
			helped = helped && settled
		}
	}
	w.rewind(t, &t.resumeAt)
	w.rewind(t, &t.recheckAt)
	w.activate(t)
	return helped
}

func (w *Writer) describedAsUnusable(t *topic, code kafkago.Error, from string) {
	problem := diagnosis.ExplainCode(from, t.name, code, "")
	missing := code == kafkago.UnknownTopicOrPartition
	switch {
	case code == kafkago.PolicyViolation:
		problem.Cause, problem.What = diagnosis.CauseMissingTopic, "the topic does not exist, and a policy forbids creating it"
		problem.Fix = "Create it."
	case missing && w.cfg.AutoCreateTopics && !t.mayCreate:
		problem.Fix = "Create it. A record's text alone creates no topic, " +
			"unless it matches allowed_topics or auto_create_topics is on."
	}
	if missing {
		for _, p := range t.partitions {
			p.leaderEpoch = 0 // If the topic is made again, its epochs start again.
		}
	}
	beingCreated := code == kafkago.LeaderNotAvailable || missing && t.mayCreate
	w.failTopic(t, problem, beingCreated && t.failures < routineFailures)
}

// believedCount returns how many partitions to keep. Fewer may be one broker's stale view,
// so they are believed only once the others keep failing.
func (t *topic) believedCount(described int) int {
	if described >= len(t.partitions) {
		return described
	}
	extra := t.partitions[described:]
	gone := slices.ContainsFunc(extra, func(p *partition) bool { return p.failures > routineFailures })
	if !gone || slices.ContainsFunc(extra, func(p *partition) bool { return p.inFlight > 0 }) {
		return len(t.partitions)
	}
	return described
}

// assign gives a partition its leader, and reports whether that is one worth trying.
func (w *Writer) assign(p *partition, leader *broker, epoch int32) (promising bool) {
	// An older epoch is a stale view. If the newer one keeps failing too, the topic was made again.
	if epoch >= 0 && epoch < p.leaderEpoch && p.failures <= routineFailures {
		return false
	}
	moved := leader != nil && leader != p.leader
	if moved {
		p.retryAt = w.now // Its backoff was earned elsewhere.
	}
	p.leader, p.leaderEpoch = leader, epoch
	if leader == nil || leader.failures > 0 {
		w.park(p)
		return false
	}
	return moved || !p.doubtsLeader
}
