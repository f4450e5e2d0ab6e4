package format

import (
	"bytes"
	"maps"
	"path"
	"slices"
	"sync"
	"time"

	"kafka_go/internal/message"
)

// topicIdleTime is how long a topic taken from records keeps its place under max_topics unused.
const topicIdleTime = 10 * time.Minute

// topicGate decides which topic names from records are let through.
type topicGate struct {
	allowed []string
	limit   int

	mu      sync.Mutex
	inUse   map[string]*topicInUse
	sweptAt time.Time
	// literal holds the names that a template gave without reading the record or the tag.
	literal map[string]string
}

type topicInUse struct {
	name       string
	usedAt     time.Time
	namedByTag bool
}

func newTopicGate(cfg *Config) topicGate {
	return topicGate{allowed: cfg.AllowedTopics, limit: cfg.MaxTopics, inUse: map[string]*topicInUse{}, literal: map[string]string{}}
}

// admit returns name as a lasting string, or else why it is refused.
func (g *topicGate) admit(name []byte, byTag bool) (string, Fallback) {
	if message.CheckTopic(name) != nil {
		return "", TopicIllegal
	}
	now := time.Now()
	g.mu.Lock()
	defer g.mu.Unlock()
	if topic := g.inUse[string(name)]; topic != nil {
		topic.usedAt, topic.namedByTag = now, topic.namedByTag || byTag
		return topic.name, 0
	}
	if bytes.HasPrefix(name, []byte("__")) || !g.allows(name) {
		return "", TopicNotAllowed
	}
	if now.Sub(g.sweptAt) >= time.Second {
		g.sweptAt = now
		maps.DeleteFunc(g.inUse, func(_ string, t *topicInUse) bool { return now.Sub(t.usedAt) >= topicIdleTime })
	}
	if len(g.inUse) >= g.limit {
		return "", TopicLimit
	}
	topic := &topicInUse{string(name), now, byTag}
	g.inUse[topic.name] = topic
	return topic.name, 0
}

func (g *topicGate) allows(name []byte) bool {
	for _, glob := range g.allowed {
		if matched, _ := path.Match(glob, viewString(name)); matched { // globs are checked at start-up
			return true
		}
	}
	return len(g.allowed) == 0
}

func (g *topicGate) admitLiteral(name []byte) string {
	g.mu.Lock()
	defer g.mu.Unlock()
	lasting, known := g.literal[string(name)]
	if !known {
		lasting = string(name)
		g.literal[lasting] = lasting
	}
	return lasting
}

// VouchesFor reports whether more than a record's text stands behind a topic's name: a template's own
// words, the tag, or allowed_topics. Anyone who can write a log line can choose any other name.
func (f *Formatter) VouchesFor(topic string) bool {
	g := &f.topics
	if !slices.ContainsFunc(f.Topics, (*Template).readsRecord) || len(g.allowed) > 0 && g.allows(viewBytes(topic)) {
		return true
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	inUse := g.inUse[topic]
	return g.literal[topic] != "" || inUse != nil && inUse.namedByTag
}

// chooseTopics sets e.targets for the current record. A topic named twice gets the record once.
func (e *encoder) chooseTopics() {
	e.targets, e.fallback.taken = e.targets[:0], false
	for i, template := range e.Topics {
		var target int
		if name := e.fixedTopics[i]; name != "" {
			target = e.setFor(name)
		} else {
			target = e.resolveTopic(template)
		}
		if !slices.Contains(e.targets, target) {
			e.targets = append(e.targets, target)
		}
	}
	// The first target's message is copied to the others, so it must not be the one with more headers.
	if last := len(e.targets) - 1; e.fallback.taken && e.targets[0] == e.fallback.target {
		e.targets[0], e.targets[last] = e.targets[last], e.targets[0]
	}
}

func (e *encoder) resolveTopic(template *Template) int {
	var rendered rendering
	e.scratch, rendered = e.render(e.scratch[:0], template, acceptStrings)
	if rendered.incomplete {
		return e.fallBack(TopicUnresolved, nil)
	}
	if target, known := e.setOf[string(e.scratch)]; known && rendered.fromRecord {
		return target
	}
	if !rendered.fromInput && message.CheckTopic(e.scratch) == nil {
		return e.setFor(e.topics.admitLiteral(e.scratch)) // the configuration's own words need no permission
	}
	if at := slices.Index(e.ListedTopics, viewString(e.scratch)); at >= 0 {
		name := e.ListedTopics[at]
		e.setOf[name] = e.setFor(name)
		return e.setOf[name]
	}
	name, refusal := e.topics.admit(e.scratch, !rendered.fromRecord)
	if name == "" {
		return e.fallBack(refusal, e.scratch)
	}
	e.setOf[name] = e.setFor(name)
	return e.setOf[name]
}

// fallbackRoute says why the current record goes to fallback_topic, if it does.
type fallbackRoute struct {
	taken  bool
	target int
	// labels are the headers that only fallback_topic's copy of the record gets.
	labels message.Headers
	// headers is scratch space for all that copy's headers.
	headers []byte
}

// fallBack returns the place of fallback_topic's set. Of several reasons, the record is labelled with the first.
func (e *encoder) fallBack(why Fallback, intended []byte) int {
	e.result.Fallbacks[why]++
	f := &e.fallback
	if f.taken {
		return f.target
	}
	f.taken, f.target, f.labels = true, e.setFor(e.FallbackTopic), message.Headers{Data: f.labels.Data[:0]}
	f.labels.Add(viewBytes(message.HeaderFallbackReason), viewBytes(string(why.Reason())))
	if len(intended) > 0 {
		// One byte more than a topic can have keeps a name that is too long from passing for a legal one.
		f.labels.Add(viewBytes(message.HeaderFallbackTopic), intended[:min(len(intended), message.MaxTopicLength+1)])
	}
	return f.target
}

// addLabelled adds fallback_topic's copy of an encoded message to its set.
func (e *encoder) addLabelled(set *message.Set, encoded []byte) {
	var m message.Message
	m.Decode(encoded)
	m.Headers.Data = append(e.fallback.headers[:0], m.Headers.Data...)
	m.Headers.Append(e.fallback.labels)
	e.fallback.headers = m.Headers.Data
	set.Add(&m)
}

// setFor returns the place of a topic's set, adding one if need be.
func (e *encoder) setFor(topic string) int {
	for i := range e.result.Sets {
		if e.result.Sets[i].Topic == topic {
			return i
		}
	}
	e.result.Sets = append(e.result.Sets, message.Set{Topic: topic})
	return len(e.result.Sets) - 1
}
