package format

import (
	"bytes"
	"maps"
	"path"
	"sync"
	"time"

	"kafka_go/format/byteview"
	"kafka_go/internal/message"
)

// topicIdleTime is how long a topic taken from records keeps its place under max_topics unused.
const topicIdleTime = 10 * time.Minute

// topicPolicy decides which topic names from records are let through. All workers share it.
type topicPolicy struct {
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

func newTopicPolicy(cfg *Config) *topicPolicy {
	return &topicPolicy{
		allowed: cfg.AllowedTopics, limit: cfg.MaxTopics,
		inUse: map[string]*topicInUse{}, literal: map[string]string{},
	}
}

// admit returns name as a lasting string, or else why it is refused.
func (p *topicPolicy) admit(name []byte, byTag bool) (string, Fallback) {
	if message.CheckTopic(name) != nil {
		return "", TopicIllegal
	}
	now := time.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	if topic := p.inUse[string(name)]; topic != nil {
		topic.usedAt, topic.namedByTag = now, topic.namedByTag || byTag
		return topic.name, 0
	}
	if bytes.HasPrefix(name, []byte("__")) || !p.allows(name) {
		return "", TopicNotAllowed
	}
	if now.Sub(p.sweptAt) >= time.Second {
		p.sweptAt = now
		maps.DeleteFunc(p.inUse, func(_ string, t *topicInUse) bool { return now.Sub(t.usedAt) >= topicIdleTime })
	}
	if len(p.inUse) >= p.limit {
		return "", TopicLimit
	}
	topic := &topicInUse{string(name), now, byTag}
	p.inUse[topic.name] = topic
	return topic.name, 0
}

func (p *topicPolicy) allows(name []byte) bool {
	for _, glob := range p.allowed {
		if matched, _ := path.Match(glob, byteview.String(name)); matched { // Globs are checked at start-up.
			return true
		}
	}
	return len(p.allowed) == 0
}

func (p *topicPolicy) admitLiteral(name []byte) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	lasting, known := p.literal[string(name)]
	if !known {
		lasting = string(name)
		p.literal[lasting] = lasting
	}
	return lasting
}

// vouchesFor reports whether allowed_topics, a template's own words or a tag has given this name.
func (p *topicPolicy) vouchesFor(topic string) bool {
	if len(p.allowed) > 0 && p.allows(byteview.Bytes(topic)) {
		return true
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	inUse := p.inUse[topic]
	return p.literal[topic] != "" || inUse != nil && inUse.namedByTag
}
