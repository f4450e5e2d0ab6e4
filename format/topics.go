package format

import (
	"slices"

	"kafka_go/format/byteview"
	"kafka_go/format/expr"
	"kafka_go/internal/message"
)

// topicChooser finds the topics that a record goes to.
type topicChooser struct {
	config    *Config
	record    *record
	templates *renderer
	output    *output
	policy    *topicPolicy

	fixedTopics []string       // For each of the configured topics, this has its name if that is constant.
	setOf       map[string]int // This has the index of the set for each name that was admitted in this chunk.
	scratch     []byte

	targets  []int // These are the indexes of the sets that the current record goes to.
	fallback fallbackRoute
}

func newTopicChooser(w *worker, policy *topicPolicy) topicChooser {
	c := topicChooser{
		config: w.config, record: &w.record, templates: &w.templates, output: &w.output, policy: policy,
		setOf: map[string]int{},
	}
	c.findFixedTopics()
	return c
}

func (c *topicChooser) findFixedTopics() {
	c.fixedTopics = c.fixedTopics[:0]
	for _, topic := range c.config.Topics {
		name, _ := topic.Constant(c.templates.identity)
		c.fixedTopics = append(c.fixedTopics, name)
	}
}

func (c *topicChooser) startChunk() { clear(c.setOf) }

// choose sets the targets for the current record. A topic named twice gets the record once.
func (c *topicChooser) choose() {
	c.targets, c.fallback.taken = c.targets[:0], false
	for i, template := range c.config.Topics {
		var target int
		if name := c.fixedTopics[i]; name != "" {
			target = c.output.setFor(name)
		} else {
			target = c.resolveTopic(template)
		}
		if !slices.Contains(c.targets, target) {
			c.targets = append(c.targets, target)
		}
	}
	// The first target's message is copied to the others, so it must not be the one with more headers.
	if last := len(c.targets) - 1; c.fallback.taken && c.targets[0] == c.fallback.target {
		c.targets[0], c.targets[last] = c.targets[last], c.targets[0]
	}
}

func (c *topicChooser) resolveTopic(template *expr.Template) int {
	var rendered rendering
	c.scratch, rendered = c.templates.render(c.scratch[:0], template, acceptStrings)
	if rendered.incomplete {
		return c.fallBack(TopicUnresolved, nil)
	}
	if target, known := c.setOf[string(c.scratch)]; known && rendered.fromRecord {
		return target
	}
	if !rendered.fromInput && message.CheckTopic(c.scratch) == nil {
		// The configuration's own words need no permission.
		return c.output.setFor(c.policy.admitLiteral(c.scratch))
	}
	if at := slices.Index(c.config.ListedTopics, byteview.String(c.scratch)); at >= 0 {
		name := c.config.ListedTopics[at]
		c.setOf[name] = c.output.setFor(name)
		return c.setOf[name]
	}
	name, refusal := c.policy.admit(c.scratch, !rendered.fromRecord)
	if name == "" {
		return c.fallBack(refusal, c.scratch)
	}
	c.setOf[name] = c.output.setFor(name)
	return c.setOf[name]
}

// fallbackRoute says why the current record goes to fallback_topic, if it does.
type fallbackRoute struct {
	taken  bool
	target int
	// labels are the headers that only fallback_topic's copy of the record gets.
	labels message.Headers
}

// fallBack returns the index of fallback_topic's set. Of several reasons, the record is labelled with the first.
func (c *topicChooser) fallBack(why Fallback, intended []byte) int {
	c.record.countFallback(why)
	f := &c.fallback
	if f.taken {
		return f.target
	}
	f.taken, f.target = true, c.output.setFor(c.config.FallbackTopic)
	f.labels = message.Headers{Data: f.labels.Data[:0]}
	f.labels.Add(byteview.Bytes(message.HeaderFallbackReason), byteview.Bytes(string(why.Reason())))
	if len(intended) > 0 {
		// One byte more than a topic can have keeps a name that is too long from passing for a legal one.
		intended = intended[:min(len(intended), message.MaxTopicLength+1)]
		f.labels.Add(byteview.Bytes(message.HeaderFallbackTopic), intended)
	}
	return f.target
}

// labelsFor returns the headers that a copy of the first target's message needs for a later target, or nil.
func (c *topicChooser) labelsFor(target int) *message.Headers {
	if c.fallback.taken && target == c.fallback.target {
		return &c.fallback.labels
	}
	return nil
}
