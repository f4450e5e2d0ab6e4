package registry

import (
	"context"
	"math"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/sr"

	"kafka_go/internal/version"
)

// client asks a registry at whichever of its URLs works. Its errors are all *Problem. It is safe for concurrent use.
type client struct {
	access    *Access
	preferred atomic.Int32 // This is the index of the URL that answered last.
}

// ask makes a request at each URL in turn, until one gives an answer that the others would give too.
func (c *client) ask(ctx context.Context, request func(context.Context, *sr.Client) error) error {
	var first *Problem
	start := int(c.preferred.Load())
	for i := range c.access.URLs {
		at := (start + i) % len(c.access.URLs)
		problem := c.askAt(ctx, c.access.URLs[at], request)
		if problem == nil {
			c.preferred.Store(int32(at))
			return nil
		}
		if problem.Cause != Unavailable {
			c.preferred.Store(int32(at))
			return problem
		}
		if first == nil {
			first = problem
		}
	}
	if len(c.access.URLs) > 1 {
		first.What += ", and no other of its URLs works"
	}
	return first
}

// askAt gives sr one URL, since sr would move on from one only if it cannot connect, and never stay with the next.
func (c *client) askAt(ctx context.Context, url string, request func(context.Context, *sr.Client) error) *Problem {
	ctx, cancel := context.WithTimeout(ctx, c.access.Timeout)
	defer cancel()
	agent := sr.UserAgent("kafka_go/" + version.Version)
	api, err := sr.NewClient(sr.URLs(url), sr.HTTPClient(c.access.httpClient()), agent)
	if err == nil {
		err = request(ctx, api)
	}
	if err != nil {
		return explain(url, c.access.Timeout, err)
	}
	return nil
}

// expectID is for an answer that should hold an id. Confluent's framing has room for 31 bits of one.
func expectID(id int, err error) error {
	if err == nil && (id <= 0 || id > math.MaxInt32) {
		return errNonsense
	}
	return err
}

func expectText(schema *sr.Schema, err error) error {
	if err == nil && schema.Schema == "" {
		return errNonsense
	}
	return err
}

func (c *client) byID(ctx context.Context, id int) (found sr.SubjectSchema, err error) {
	found.ID = id
	err = c.ask(ctx, func(ctx context.Context, api *sr.Client) (err error) {
		found.Schema, err = api.SchemaByID(ctx, id)
		return expectText(&found.Schema, err)
	})
	return found, err
}

func (c *client) byVersion(ctx context.Context, subject string, version int) (found sr.SubjectSchema, err error) {
	err = c.ask(ctx, func(ctx context.Context, api *sr.Client) (err error) {
		found, err = api.SchemaByVersion(ctx, subject, version)
		return expectID(found.ID, expectText(&found.Schema, err))
	})
	return found, err
}

// find returns the id and version that a schema has in a subject.
func (c *client) find(ctx context.Context, subject string, schema sr.Schema) (found sr.SubjectSchema, err error) {
	err = c.ask(ctx, func(ctx context.Context, api *sr.Client) (err error) {
		found, err = api.LookupSchema(ctx, subject, schema)
		return expectID(found.ID, err)
	})
	return found, err
}

func (c *client) register(ctx context.Context, subject string, schema sr.Schema) (id int, err error) {
	const chosenByRegistry = -1
	err = c.ask(ctx, func(ctx context.Context, api *sr.Client) (err error) {
		id, err = api.RegisterSchema(ctx, subject, schema, chosenByRegistry, chosenByRegistry)
		return expectID(id, err)
	})
	return id, err
}

// compatibility asks whether a schema could follow a subject's latest version. It writes nothing.
func (c *client) compatibility(
	ctx context.Context, subject string, schema sr.Schema,
) (result sr.CheckCompatibilityResult, err error) {
	err = c.ask(sr.WithParams(ctx, sr.Verbose), func(ctx context.Context, api *sr.Client) (err error) {
		result, err = api.CheckCompatibility(ctx, subject, Latest, schema)
		return err
	})
	return result, err
}
