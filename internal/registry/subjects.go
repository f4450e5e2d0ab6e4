package registry

import (
	"context"
	"slices"
	"sync"
	"time"

	"kafka_go/format"
	"kafka_go/internal/logs"
	"kafka_go/internal/stats"
)

const (
	// mostLookups bounds the connections to the registry. So many subjects must hang before they delay another.
	mostLookups = 32

	// impatience divides the wait for a new subject while the registry is slow, or each would hold up the output.
	impatience = 10
)

// Subjects is the format.SchemaSource of a running output. Each subject in use has a goroutine that looks it up
// (subject.go), so that one's trouble holds up no other. Its methods are safe for concurrent use.
type Subjects struct {
	cfg    *Config
	lookup lookup
	cache  *cache
	topics Topics
	log    *logs.Logger

	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
	slots   chan struct{}

	// mu guards the fields below, and those of every subject that say so.
	mu     sync.Mutex
	byName map[string]*subject
	// slow is set from when a first look-up outlasts Config.Patience until any look-up succeeds.
	slow bool
	// diversions counts the times that a subject's topics have begun or ceased to be diverted.
	diversions uint64
}

// NewSubjects is for settings that need a registry. It does nothing until Start.
func NewSubjects(cfg *Config, log *logs.Logger) *Subjects {
	s := &Subjects{
		cfg: cfg, lookup: newLookup(cfg), cache: newCache(cfg), log: log,
		slots: make(chan struct{}, mostLookups), byName: map[string]*subject{},
	}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s
}

// Start reads the cache, and begins to look up the fixed topics' subjects. The caller holds the lock on buffer_dir.
func (s *Subjects) Start(topics Topics) {
	s.topics = topics
	if err := s.cache.load(); err != nil {
		s.log.Warnf("%s in buffer_dir cannot be read (%v), so schemas come only from the registry", CacheFile, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, topic := range s.cfg.FixedTopics {
		s.use(topic).fixed = true
	}
}

// Close ends the look-ups. Once it returns, buffer_dir is left alone.
func (s *Subjects) Close() {
	s.mu.Lock()
	s.cancel() // With the lock held, no goroutine is being added.
	s.mu.Unlock()
	s.running.Wait()
	s.saveCache()
}

// inSlot asks the registry once fewer than mostLookups others are asking.
func (s *Subjects) inSlot(ask func() (answer, error)) (answer, error) {
	s.slots <- struct{}{}
	defer func() { <-s.slots }()
	return ask()
}

func (s *Subjects) saveCache() {
	if err := s.cache.save(); err != nil {
		s.log.Warnf("schemas cannot be kept in buffer_dir (%v), so a restart will need the registry", err)
	}
}

// Inherit takes over the schemas of the output from before a reload, in case the registry is down.
func (s *Subjects) Inherit(old *Subjects) {
	s.cache.inherit(old.cache)
	s.mu.Lock()
	var lacking []*subject
	for _, sub := range s.byName {
		if sub.settled && sub.answer.schema == nil {
			lacking = append(lacking, sub)
		}
	}
	s.mu.Unlock()
	for _, sub := range lacking {
		sub.useCache()
	}
}

// use returns a topic's subject, and begins to look it up if it is new. The caller holds mu.
func (s *Subjects) use(topic string) *subject {
	name := s.cfg.subjectFor(topic)
	sub := s.byName[name]
	if sub == nil {
		sub = newSubject(s, name, topic)
		s.byName[name] = sub
		patience := s.cfg.Patience
		if s.slow {
			patience /= impatience
		}
		if s.ctx.Err() == nil {
			s.running.Go(func() { sub.follow(patience) })
		}
	}
	sub.usedAt = time.Now()
	return sub
}

// SchemaFor implements format.SchemaSource. A topic that is Diverted gets the schema of fallback_topic.
func (s *Subjects) SchemaFor(topic string) (format.TopicSchema, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	found := s.supplier(topic).answer
	return found.topicSchema(), found.schema != nil
}

// supplier returns the subject whose schema a topic's records are written with. The caller holds mu.
func (s *Subjects) supplier(topic string) *subject {
	sub := s.use(topic)
	if s.diverts(sub, topic) {
		return s.use(s.cfg.FallbackTopic)
	}
	return sub
}

func (s *Subjects) diverts(sub *subject, topic string) bool {
	return sub.overdue && !slices.Contains(s.cfg.FixedTopics, topic)
}

// Diverted returns why a topic's records are to go to fallback_topic, or "" if they are not.
func (s *Subjects) Diverted(topic string) stats.Reason {
	s.mu.Lock()
	defer s.mu.Unlock()
	if sub := s.use(topic); s.diverts(sub, topic) {
		return sub.problem.Cause
	}
	return ""
}

// Diversions returns a number that changes whenever a topic begins or ceases to be Diverted.
func (s *Subjects) Diversions() uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.diversions
}

// Await waits for the first look-up of a topic's subject, for at most Config.Patience from its start. It reports
// whether the topic has a schema now.
func (s *Subjects) Await(topic string) bool {
	s.mu.Lock()
	sub := s.supplier(topic)
	s.mu.Unlock()
	select {
	case <-sub.whenSettled:
	case <-s.ctx.Done():
	}
	_, known := s.SchemaFor(topic)
	return known
}

// NoteHeldUp is for a topic whose records were turned away for want of a schema. It returns why it has none.
func (s *Subjects) NoteHeldUp(topic string) stats.Reason {
	s.mu.Lock()
	defer s.mu.Unlock()
	sub := s.supplier(topic)
	if sub.answer.schema == nil && len(sub.heldUp) < s.cache.limit {
		sub.heldUp[topic] = true
	}
	return sub.cause()
}

// HeldUp returns the topics that were noted as held up and still have no schema, and why.
func (s *Subjects) HeldUp() map[string]stats.Reason {
	s.mu.Lock()
	defer s.mu.Unlock()
	causes := map[string]stats.Reason{}
	for _, sub := range s.byName {
		for topic := range sub.heldUp {
			if !s.diverts(sub, topic) {
				causes[topic] = sub.cause()
			}
		}
	}
	return causes
}
