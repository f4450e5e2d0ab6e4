package registry

import (
	"context"

	"kafka_go/format"
)

// Direct is a format.SchemaSource for a command, which can wait: it asks the registry when a subject is first needed,
// and keeps the outcome. It works for any settings. It is not safe for concurrent use.
type Direct struct {
	ctx       context.Context
	lookup    lookup
	write     bool
	bySubject map[string]outcome
	// outage is the problem that the whole registry has. It spares each further subject a timeout.
	outage *Problem
}

type outcome struct {
	schema  format.TopicSchema
	problem error
}

// NewDirect returns a source that registers schemas as the plugin would if write is set. If not, it writes nothing,
// and a schema that the plugin would register has the id 0.
func NewDirect(ctx context.Context, cfg *Config, write bool) *Direct {
	return &Direct{ctx: ctx, lookup: newLookup(cfg), write: write, bySubject: map[string]outcome{}}
}

// SchemaFor implements format.SchemaSource. If it reports false, Find says why.
func (d *Direct) SchemaFor(topic string) (format.TopicSchema, bool) {
	found, err := d.Find(topic)
	return found, err == nil
}

// Find returns a topic's schema. Its error is a *Problem.
func (d *Direct) Find(topic string) (format.TopicSchema, error) {
	cfg := d.lookup.cfg
	if !cfg.NeedsRegistry() {
		return cfg.Offline(), nil
	}
	subject := cfg.subjectFor(topic)
	known, asked := d.bySubject[subject]
	if !asked {
		found, err := d.ask(subject)
		if known.schema = found.topicSchema(); err != nil {
			known.problem = within(cfg.describe(subject), err)
		}
		d.bySubject[subject] = known
	}
	return known.schema, known.problem
}

func (d *Direct) ask(subject string) (answer, error) {
	if d.outage != nil {
		return answer{}, d.outage
	}
	found, err := d.lookup.find(d.ctx, subject)
	if isMissing(err) {
		if d.lookup.cfg.MayRegister() && !d.write {
			return answer{schema: d.lookup.cfg.Offline().Schema}, nil
		}
		found, err = d.lookup.supply(d.ctx, subject, err)
	}
	if IsOutage(err) {
		d.outage = asProblem(err)
	}
	return found, err
}
