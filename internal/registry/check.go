package registry

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"

	"kafka_go/format/schema"
	"kafka_go/kafka/check"
	"kafka_go/kafka/diagnosis"
)

// CheckOffline describes the schema, as far as that needs no registry.
func CheckOffline(cfg *Config) []check.Step {
	if cfg.Language == nil || cfg.Local == nil && cfg.NeedsRegistry() {
		return nil
	}
	offline := cfg.Offline().Schema
	detail := "it compiles"
	if cfg.Local == nil {
		detail = "our own log schema, which fits every record"
	}
	return []check.Step{{Status: check.Passed, Name: "schema", Subject: offline.Name, Detail: detail}}
}

// Check tests each URL of the registry, and then the topics' subjects. It writes nothing.
func Check(ctx context.Context, cfg *Config, topics []string) []check.Step {
	if cfg.Language == nil || len(cfg.Access.URLs) == 0 {
		return nil
	}
	c := checker{ctx: ctx, lookup: newLookup(cfg)}
	reached := c.checkURLs()
	var subjects []string
	for _, topic := range topics {
		if subject := cfg.subjectFor(topic); reached && !slices.Contains(subjects, subject) {
			subjects = append(subjects, subject)
			c.checkSubject(subject)
		}
	}
	return c.steps
}

type checker struct {
	ctx context.Context
	lookup
	steps []check.Step
}

func (c *checker) pass(name, subject, detail string) {
	c.steps = append(c.steps, check.Step{Status: check.Passed, Name: name, Subject: subject, Detail: detail})
}

func (c *checker) report(status check.Status, name, subject string, err error) {
	c.steps = append(c.steps, check.Step{
		Status: status, Name: name, Subject: subject, Detail: err.Error(), Cause: diagnosis.Cause(asProblem(err).Cause),
	})
}

// checkURLs asks each URL for what the plugin would, since credentials may give no right to anything else.
func (c *checker) checkURLs() (reached bool) {
	problems := make([]*Problem, len(c.cfg.Access.URLs))
	for i, url := range c.cfg.Access.URLs {
		problems[i] = c.client.askAt(c.ctx, url, c.probe)
		if problems[i] == nil || problems[i].Cause != Unavailable {
			problems[i], reached = nil, true
			c.client.preferred.Store(int32(i))
		}
	}
	for i, url := range c.cfg.Access.URLs {
		switch {
		case problems[i] == nil:
			c.pass("registry", url, "it answers")
		case reached || !c.cfg.NeedsRegistry():
			c.report(check.Warned, "registry", "", problems[i])
		default:
			c.report(check.Failed, "registry", "", problems[i])
		}
	}
	return reached
}

func (c *checker) probe(ctx context.Context, api *sr.Client) error {
	if c.cfg.ID != 0 {
		found, err := api.SchemaByID(ctx, c.cfg.ID)
		return expectText(&found, err)
	}
	var topic string
	if len(c.cfg.FixedTopics) > 0 {
		topic = c.cfg.FixedTopics[0]
	}
	found, err := api.SchemaByVersion(ctx, c.cfg.subjectFor(topic), Latest)
	return expectText(&found.Schema, err)
}

func (c *checker) checkSubject(subject string) {
	if !c.cfg.NeedsRegistry() {
		c.checkGivenID()
		return
	}
	name := strings.TrimPrefix(c.cfg.describe(subject), "subject ")
	found, err := c.find(c.ctx, subject)
	registrable, advice := c.cfg.toRegister()
	switch {
	case err == nil && c.cfg.Refusal(found.schema) != nil:
		c.report(check.Failed, "subject", name, c.cfg.Refusal(found.schema))
	case err == nil:
		c.pass("subject", name, "values are written with "+found.String())
		if c.cfg.risksLoss(found.schema) {
			c.report(check.Warned, "subject", name, &Problem{What: lossWarning, Fix: lossAdvice})
		}
	case !isMissing(err):
		c.report(check.Failed, "subject", name, err)
	case registrable == nil:
		c.report(check.Failed, "subject", name, withAdvice(err, advice))
	default:
		c.checkCompatibility(subject, registrable)
	}
}

// checkCompatibility is for a schema that the plugin would register.
func (c *checker) checkCompatibility(subject string, s *schema.Schema) {
	if _, err := c.client.byVersion(c.ctx, subject, Latest); isMissing(err) {
		c.pass("subject", subject, "it does not exist yet, and will be registered with "+s.Name)
		return
	}
	request, err := c.requestFor(c.ctx, s, false)
	if isMissing(err) {
		const detail = "the schema will be registered. Its compatibility cannot be tested until its imports are"
		c.steps = append(c.steps, check.Step{Status: check.Warned, Name: "subject", Subject: subject, Detail: detail})
		return
	}
	var result sr.CheckCompatibilityResult
	if err == nil {
		result, err = c.client.compatibility(c.ctx, subject, request)
	}
	switch {
	case err != nil:
		c.report(check.Failed, "subject", subject, err)
	case result.Is:
		c.pass("subject", subject, s.Name+" is compatible with the latest version, and will be registered")
	default:
		said := "the registry gives no reason"
		if len(result.Messages) > 0 {
			said = fmt.Sprintf("%.600q", strings.Join(result.Messages, "; "))
		}
		c.report(check.Failed, "subject", subject, incompatible(said))
	}
}

// checkGivenID is for a local schema with schema_id. The plugin trusts that pair, and consumers trust the id.
func (c *checker) checkGivenID() {
	name := c.cfg.describe("")
	found, err := c.client.byID(c.ctx, c.cfg.ID)
	var theirs *schema.Schema
	if err == nil {
		theirs, err = c.compile(c.ctx, &found, schema.Definition{Message: c.cfg.Message})
	}
	switch {
	case isMissing(err):
		c.report(check.Failed, "subject", name, withAdvice(err, "No consumer could read the values; check schema_id."))
	case err != nil:
		c.report(check.Failed, "subject", name, err)
	case theirs.Name != c.cfg.Local.Name:
		c.report(check.Failed, "subject", name, &Problem{Unusable,
			fmt.Sprintf("it is %s, and the local schema is %s", theirs.Name, c.cfg.Local.Name), "Check schema_id."})
	case withoutSpace(theirs) != withoutSpace(c.cfg.Local):
		c.report(check.Warned, "subject", name, &Problem{Unusable, "its text differs from the local schema's",
			"Unless they mean the same, consumers misread the values; remove schema_id or the local schema."})
	default:
		c.pass("subject", name, "it is the local schema")
	}
}

func withoutSpace(s *schema.Schema) string {
	return strings.Join(strings.Fields(s.Definition.WithoutBOM()), "")
}
