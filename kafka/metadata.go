package kafka

import (
	"slices"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/metadata"

	"kafka_go/kafka/diagnosis"
	"kafka_go/kafka/transport"
)

// topicsToDescribe returns the topics for the next metadata request, and has the loop wake for those that must wait.
// A request allows either all its topics to be created or none, so the group that has waited longest goes first.
func (c *cluster) topicsToDescribe() (topics []*topic) {
	for _, t := range c.topics.byName {
		if !t.wantsMetadata {
			continue
		}
		switch soonest := t.describedAt.Add(c.cfg.BackoffInit); {
		case !c.clock.reached(t.retryAt):
			c.clock.wakeBy(t.retryAt)
		case !c.clock.reached(soonest):
			c.clock.wakeBy(soonest)
		default:
			t.mayCreate = c.cfg.mayCreate(t.name)
			topics = append(topics, t)
		}
	}
	if len(topics) == 0 {
		return nil
	}
	first := slices.MinFunc(topics, func(a, b *topic) int { return a.retryAt.Compare(b.retryAt) })
	return slices.DeleteFunc(topics, func(t *topic) bool { return t.mayCreate != first.mayCreate })
}

func (c *cluster) requestMetadata(topics []*topic) {
	request := &metadata.Request{AllowAutoTopicCreation: topics[0].mayCreate}
	for _, t := range topics {
		t.wantsMetadata, t.askedTo = false, t.backlog.End()
		request.TopicNames = append(request.TopicNames, t.name)
	}
	ask(&c.control, request, func(response *metadata.Response, from string, problem *diagnosis.Problem) {
		stillInUse := slices.DeleteFunc(topics, func(t *topic) bool { return c.topics.byName[t.name] != t })
		if problem != nil {
			c.metadataFailed(stillInUse, problem)
		} else {
			c.applyMetadata(stillInUse, response, from)
		}
	})
}

// metadataFailed leaves alone the topics that still work with the metadata that they have.
func (c *cluster) metadataFailed(topics []*topic, problem *diagnosis.Problem) {
	c.control.backOff(c.shared)
	for _, t := range topics {
		t.wantsMetadata = true
		if t.state.down() || len(t.partitions) == 0 {
			t.fail(problem)
			t.retryAt = c.control.retryAt
		}
	}
}

func (c *cluster) applyMetadata(topics []*topic, response *metadata.Response, from string) {
	c.control.backoff = backoff{}
	for _, node := range response.Brokers {
		c.noteBroker(node.NodeID, transport.AddressOf(node))
	}
	byName, allHelped := topicsByName(response), true
	for _, t := range topics {
		helped := c.describe(t, byName[t.name], from)
		allHelped = allHelped && helped
	}
	c.forgetDepartedBrokers(response.Brokers)
	if !allHelped {
		c.control.askAnotherThan(from)
	}
}

func topicsByName(response *metadata.Response) map[string]*metadata.ResponseTopic {
	byName := make(map[string]*metadata.ResponseTopic, len(response.Topics))
	for i := range response.Topics {
		byName[response.Topics[i].Name] = &response.Topics[i]
	}
	return byName
}

// describe applies one topic's metadata, and reports whether that left it with no need for a second opinion.
func (c *cluster) describe(t *topic, info *metadata.ResponseTopic, from string) (helped bool) {
	if code := diagnosis.TopicError(info); code != 0 {
		c.describedAsUnusable(t, code, from)
		return false
	}
	count := believedCount(t.partitions, len(info.Partitions))
	helped = count == len(info.Partitions)
	t.resize(count, &c.producers)
	if t.state.down() || t.describedAt.IsZero() {
		t.openedAt = c.clock.now
	}
	t.describedAt, t.describedTo = c.control.askedAt, t.askedTo
	onUsableMetadata.apply(&t.state)
	for _, described := range info.Partitions {
		if number := int(described.PartitionIndex); number >= 0 && number < count {
			promising := t.partitions[number].setLeader(c.brokers[described.LeaderID], described.LeaderEpoch)
			helped = helped && promising
		}
	}
	t.returnTo(&t.untilOpen)
	t.returnTo(&t.untilMetadata)
	c.topics.markActive(t)
	return helped
}

func (c *cluster) describedAsUnusable(t *topic, code kafkago.Error, from string) {
	problem := diagnosis.ExplainCode(from, t.name, code, "")
	missing := code == kafkago.UnknownTopicOrPartition
	switch {
	case code == kafkago.PolicyViolation:
		problem.Cause = diagnosis.CauseMissingTopic
		problem.What, problem.Fix = "the topic does not exist, and a policy forbids creating it", "Create it."
	case missing && c.cfg.AutoCreateTopics && !t.mayCreate:
		problem.Fix = "Create it. A record's text alone creates no topic, " +
			"unless it matches allowed_topics or auto_create_topics is on."
	}
	if missing {
		for _, p := range t.partitions {
			p.leaderEpoch = 0 // If the topic is made again, its epochs start again.
		}
	}
	beingCreated := code == kafkago.LeaderNotAvailable || missing && t.mayCreate
	if beingCreated && t.failures < routineFailures {
		t.failQuietly(problem)
	} else {
		t.fail(problem)
	}
}

// believedCount returns how many partitions to keep. Fewer may be one broker's stale view,
// so they are believed only once the others keep failing.
func believedCount(known []*partition, described int) int {
	if described >= len(known) {
		return described
	}
	extra := known[described:]
	gone := slices.ContainsFunc(extra, func(p *partition) bool { return p.failures > routineFailures })
	if !gone || slices.ContainsFunc(extra, func(p *partition) bool { return p.inFlight > 0 }) {
		return len(known)
	}
	return described
}
