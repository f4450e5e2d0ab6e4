package registry

import (
	"math/rand/v2"
	"time"

	"kafka_go/internal/stats"
)

const (
	// subjectIdleTime is how long an unused subject is followed. It is longer than Fluent Bit's longest default
	// pause between a chunk's retries.
	subjectIdleTime = time.Hour

	// refusalBackoff stretches backoff_max for a subject that the registry refuses, which takes a person to mend.
	refusalBackoff = 6
)

// subject follows one subject of the registry.
type subject struct {
	owner *Subjects
	name  string
	label string
	topic string // It is the first to use the subject, and the only one if the subject is named for it.
	// whenSettled is closed once the first look-up has ended, or is no longer waited for.
	whenSettled chan struct{}

	// These are guarded by owner.mu.
	settled bool
	fixed   bool // A fixed topic uses it, so it is followed however idle it is.
	usedAt  time.Time
	answer  answer   // Its schema is nil while there is none to write with.
	problem *Problem // It is nil unless the last look-up failed.
	// gone is set while the registry says that it lacks the schema. An id that we remember may then mean nothing.
	gone bool
	// refusedAt is when a look-up first gave no schema with no outage to blame. It is overdue topic_wait later.
	refusedAt time.Time
	overdue   bool
	heldUp    map[string]bool
	// usersSchema is set if the last schema that it had, or that was refused, is the registry's and not our own.
	usersSchema bool
}

func newSubject(owner *Subjects, name, topic string) *subject {
	return &subject{
		owner: owner, name: name, label: owner.cfg.describe(name), topic: topic,
		whenSettled: make(chan struct{}), heldUp: map[string]bool{},
	}
}

// follow looks the subject up again and again, until it is idle or the output stops.
func (s *subject) follow(patience time.Duration) {
	timer := time.AfterFunc(patience, func() { s.settle(true) })
	defer timer.Stop()
	cfg := s.owner.cfg
	for backoff := cfg.BackoffInit; ; {
		problem := s.lookUp()
		if s.owner.ctx.Err() != nil {
			return
		}
		s.noteProblem(problem)
		s.settle(false)
		s.owner.saveCache()
		pause := cfg.Refresh
		switch {
		case problem == nil:
			backoff = cfg.BackoffInit
		case problem.isAbsence() || !problem.isRefusal():
			pause, backoff = s.untilOverdue(min(backoff, cfg.BackoffMax)), min(2*backoff, cfg.BackoffMax)
		default:
			pause, backoff = s.untilOverdue(backoff), min(2*backoff, refusalBackoff*cfg.BackoffMax)
		}
		select {
		case <-time.After(pause - rand.N(pause/4+1)): // The jitter keeps the nodes of a fleet out of step.
		case <-s.owner.ctx.Done():
			return
		}
		if s.leaveIfIdle() {
			return
		}
	}
}

// lookUp asks the registry once, and puts what it finds to use.
func (s *subject) lookUp() (problem *Problem) {
	o := s.owner
	defer o.log.Recover(func() { problem = &Problem{Cause: Unusable, What: "its look-up met an internal error"} })
	o.mu.Lock()
	last, hadUsersSchema := s.problem, s.usersSchema
	o.mu.Unlock()
	if last.isAbsence() { // The registry is spared the question until Kafka has another answer.
		if problem := o.whyNotRegister(s.topic); problem.isAbsence() {
			return problem
		}
	}
	found, err := o.inSlot(func() (answer, error) { return o.lookup.find(o.ctx, s.name) })
	if isMissing(err) {
		if found, err = s.supply(err, hadUsersSchema); err != nil {
			s.forget()
		}
	}
	if err != nil {
		return asProblem(err)
	}
	if refusal := o.cfg.Refusal(found.schema); refusal != nil {
		o.mu.Lock()
		defer o.mu.Unlock()
		s.usersSchema = true
		return refusal
	}
	s.adopt(found)
	return nil
}

// supply is for a subject that lacks the wanted schema. It registers one if it may.
func (s *subject) supply(missing error, hadUsersSchema bool) (answer, error) {
	o := s.owner
	if hadUsersSchema {
		// Someone may be replacing the subject, and its consumers do not expect our own schema.
		return answer{}, withAdvice(missing, "It has been deleted: register its schema again.")
	}
	if problem := o.whyNotRegister(s.topic); problem != nil {
		return answer{}, problem
	}
	found, err := o.inSlot(func() (answer, error) { return o.lookup.supply(o.ctx, s.name, missing) })
	if err == nil {
		o.log.Infof("%s lacked the schema %s, which is now registered", s.label, found.schema.Name)
	}
	return found, err
}

func (s *subject) adopt(found answer) {
	o := s.owner
	o.cache.put(s.name, found)
	o.mu.Lock()
	before, hadProblem := s.answer, s.problem != nil
	s.gone = false
	s.setAnswer(found)
	o.mu.Unlock()
	if before.id != found.id || hadProblem {
		o.log.Infof("%s: values are written with %s", s.label, found)
	}
	if before.id != found.id && o.cfg.risksLoss(found.schema) {
		o.log.Warnf("%s: %s. %s", s.label, lossWarning, lossAdvice)
	}
}

// setAnswer ends any wait for a schema. The caller holds owner.mu.
func (s *subject) setAnswer(found answer) {
	s.answer, s.refusedAt, s.usersSchema = found, time.Time{}, s.owner.cfg.isUsers(found.schema)
	s.setOverdue(false)
	clear(s.heldUp)
}

// forget stops the use of an id that consumers may be unable to look up.
func (s *subject) forget() {
	s.owner.cache.forget(s.name)
	s.owner.mu.Lock()
	defer s.owner.mu.Unlock()
	s.answer, s.gone = answer{}, true
}

// noteProblem records and logs how a look-up ended. The problem is nil if it went well.
func (s *subject) noteProblem(problem *Problem) {
	o := s.owner
	if problem != nil {
		s.useCache()
	}
	o.mu.Lock()
	s.problem, o.slow = problem, o.slow && problem != nil
	refused := problem.isRefusal() && s.answer.schema == nil
	if !refused || o.cfg.FallbackTopic == "" || o.cfg.TopicWait < 0 {
		s.refusedAt = time.Time{}
	} else if s.refusedAt.IsZero() {
		s.refusedAt = time.Now()
	}
	s.setOverdue(!s.refusedAt.IsZero() && time.Since(s.refusedAt) >= o.cfg.TopicWait)
	inUse := s.answer
	o.mu.Unlock()
	switch {
	case problem == nil:
	case inUse.schema != nil:
		o.log.Warnf("%s keeps the schema %s for now: %v", s.label, inUse, problem)
	default:
		o.log.Warnf("%s gives no schema to write with: %v", s.label, problem)
	}
}

// setOverdue is called with owner.mu held.
func (s *subject) setOverdue(overdue bool) {
	if overdue != s.overdue {
		s.overdue = overdue
		s.owner.diversions++
	}
}

// untilOverdue shortens a pause, so that there is a look-up as topic_wait ends.
func (s *subject) untilOverdue(pause time.Duration) time.Duration {
	s.owner.mu.Lock()
	defer s.owner.mu.Unlock()
	if s.refusedAt.IsZero() || s.overdue {
		return pause
	}
	const beforeJitter = 4.0 / 3
	left := time.Until(s.refusedAt.Add(s.owner.cfg.TopicWait))
	return min(pause, time.Duration(beforeJitter*float64(max(left, 0))))
}

// settle ends the wait for the first look-up, which is still under way if late is set.
func (s *subject) settle(late bool) {
	s.useCache()
	s.owner.mu.Lock()
	defer s.owner.mu.Unlock()
	if !s.settled {
		s.settled, s.owner.slow = true, s.owner.slow || late
		close(s.whenSettled)
	}
}

// useCache gives a subject that has no schema the one that it had last. The registry gets the first word, since it
// may have a newer schema, or other ids.
func (s *subject) useCache() {
	o := s.owner
	defer o.log.Recover(nil)
	lacksSchema := func() bool { return s.answer.schema == nil && !s.gone }
	cached, known := o.cache.get(s.name)
	o.mu.Lock()
	wanted := known && lacksSchema()
	o.mu.Unlock()
	if !wanted {
		return
	}
	compiled, err := o.lookup.compiler.compile(cached.definition)
	o.mu.Lock()
	defer o.mu.Unlock()
	if err == nil && lacksSchema() && o.cfg.Refusal(compiled) == nil {
		s.setAnswer(answer{compiled, cached.ID, cached.Version})
	}
}

func (s *subject) leaveIfIdle() bool {
	s.owner.mu.Lock()
	defer s.owner.mu.Unlock()
	idle := !s.fixed && time.Since(s.usedAt) >= subjectIdleTime
	if idle {
		delete(s.owner.byName, s.name)
	}
	return idle
}

// cause says why the subject has no schema. The caller holds owner.mu.
func (s *subject) cause() stats.Reason {
	if s.problem == nil {
		return Unavailable // Its first look-up is slow.
	}
	return s.problem.Cause
}
