package registry

import (
	"context"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/sr"

	"kafka_go/format/schema"
)

// These limit all that one schema refers to, directly or not.
const (
	MaxReferences     = 256
	maxReferenceBytes = maxAnswer
)

// referenceFetcher gathers the texts that a schema in the registry refers to.
type referenceFetcher struct {
	client *client
	seen   map[string]bool
	texts  []schema.Text // Each comes after those that it refers to.
	size   int
}

func (f *referenceFetcher) fetch(ctx context.Context, references []sr.SchemaReference) error {
	for _, reference := range references {
		if f.seen[reference.Name] {
			continue
		}
		f.seen[reference.Name] = true
		found, err := f.client.byVersion(ctx, reference.Subject, reference.Version)
		if err != nil {
			problem := within(fmt.Sprintf("its reference to subject %.200q", reference.Subject), err)
			if problem.Cause == Missing {
				problem.Cause = Unusable // The subject itself is there, so nothing may be registered in it.
			}
			return problem
		}
		if f.size += len(found.Schema.Schema); f.size > maxReferenceBytes || len(f.seen) > MaxReferences {
			const tooMany = "the schema has more than %d references, or %d MiB of them"
			return &Problem{Cause: Unusable, What: fmt.Sprintf(tooMany, MaxReferences, maxReferenceBytes>>20)}
		}
		if err := f.fetch(ctx, found.References); err != nil {
			return err
		}
		f.texts = append(f.texts, schema.Text{Name: reference.Name, Content: found.Schema.Schema})
	}
	return nil
}

// importPlacer finds the imports of a local schema in the registry. As with Confluent's serializers, each has a
// subject that is named for its path. The schema has compiled, so its imports are all in texts, and have no cycle.
type importPlacer struct {
	lookup
	texts    []schema.Text
	write    bool
	versions map[string]int
}

func (p *importPlacer) requestFor(ctx context.Context, text schema.Text) (sr.Schema, error) {
	request := sr.Schema{Schema: text.WithoutBOM()}
	if err := request.Type.UnmarshalText([]byte(p.cfg.Language.RegistryType)); err != nil {
		return request, err
	}
	paths, err := p.cfg.Language.Imports(text)
	if err != nil {
		return request, err
	}
	for _, path := range paths {
		if _, placed := p.versions[path]; !placed {
			if p.versions[path], err = p.place(ctx, path); err != nil {
				return request, within("its import "+path, err)
			}
		}
		request.References = append(request.References,
			sr.SchemaReference{Name: path, Subject: path, Version: p.versions[path]})
	}
	return request, nil
}

func (p *importPlacer) place(ctx context.Context, path string) (version int, err error) {
	at := slices.IndexFunc(p.texts, func(text schema.Text) bool { return text.Name == path })
	request, err := p.requestFor(ctx, p.texts[at])
	if err != nil {
		return 0, err
	}
	found, err := p.client.find(ctx, path, request)
	if isMissing(err) && p.write {
		if _, err = p.client.register(ctx, path, request); err == nil {
			found, err = p.client.find(ctx, path, request) // Registering gives the id, but not the version.
		}
	}
	return found.Version, err
}
