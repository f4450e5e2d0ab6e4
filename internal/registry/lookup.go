package registry

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/sr"

	"kafka_go/format"
	"kafka_go/format/schema"
)

// answer is a schema and its place in the registry.
type answer struct {
	schema  *schema.Schema
	id      int
	version int // It is 0 if it is not known.
}

func (a answer) topicSchema() format.TopicSchema {
	return format.TopicSchema{Schema: a.schema, Framed: true, ID: uint32(a.id)}
}

func (a answer) String() string {
	if a.version <= 0 {
		return fmt.Sprintf("%s (id %d)", a.schema.Name, a.id)
	}
	return fmt.Sprintf("%s (id %d, version %d)", a.schema.Name, a.id, a.version)
}

// lookup finds and registers schemas. It is safe for concurrent use.
type lookup struct {
	cfg      *Config
	client   *client
	compiler *compiler
}

func newLookup(cfg *Config) lookup {
	return lookup{cfg, &client{access: &cfg.Access}, newCompiler(cfg.Language)}
}

// find returns the schema that the settings ask of a subject. It writes nothing.
func (l lookup) find(ctx context.Context, subject string) (answer, error) {
	if local := l.cfg.Local; local != nil {
		return l.place(ctx, subject, local, false)
	}
	var found sr.SubjectSchema
	var err error
	if l.cfg.ID != 0 {
		found, err = l.client.byID(ctx, l.cfg.ID)
	} else {
		found, err = l.client.byVersion(ctx, subject, l.cfg.Version)
	}
	if err != nil {
		return answer{}, err
	}
	compiled, err := l.compile(ctx, &found, schema.Definition{Message: l.cfg.Message})
	return answer{compiled, found.ID, found.Version}, err
}

// supply is for a subject in which find has met the problem missing. It registers a schema if the settings allow one.
func (l lookup) supply(ctx context.Context, subject string, missing error) (answer, error) {
	registrable, advice := l.cfg.toRegister()
	if registrable == nil {
		return answer{}, withAdvice(missing, advice)
	}
	return l.place(ctx, subject, registrable, true)
}

// compile fetches the references of a schema from the registry, and compiles it with the options in definition.
func (l lookup) compile(
	ctx context.Context, found *sr.SubjectSchema, definition schema.Definition,
) (compiled *schema.Schema, err error) {
	if found.Type.String() != l.cfg.Language.RegistryType {
		return nil, &Problem{Unusable, fmt.Sprintf("schema %d is %s, not %s", found.ID, found.Type,
			l.cfg.Language.RegistryType), "Change format, or choose another subject."}
	}
	definition.Text = schema.Text{Name: fmt.Sprint("schema ", found.ID), Content: found.Schema.Schema}
	references := referenceFetcher{client: l.client, seen: map[string]bool{}}
	if err := references.fetch(ctx, found.References); err != nil {
		return nil, err
	}
	definition.References = references.texts
	compiled, err = l.compiler.compile(definition)
	if err != nil {
		return nil, &Problem{Cause: Unusable, What: fmt.Sprintf("the registry's schema cannot be used: %.500v", err)}
	}
	return compiled, nil
}

// place returns the id that one of our schemas has in a subject. With write set, it first registers what is lacking.
func (l lookup) place(ctx context.Context, subject string, s *schema.Schema, write bool) (answer, error) {
	request, err := l.requestFor(ctx, s, write)
	if err != nil {
		return answer{}, err
	}
	if write {
		id, err := l.client.register(ctx, subject, request)
		return answer{schema: s, id: id}, err
	}
	found, err := l.client.find(ctx, subject, request)
	return answer{s, found.ID, found.Version}, err
}

// requestFor returns a schema as the registry takes it, which refers to its imports by subject and version.
func (l lookup) requestFor(ctx context.Context, s *schema.Schema, write bool) (sr.Schema, error) {
	imports := importPlacer{lookup: l, texts: s.Definition.References, write: write, versions: map[string]int{}}
	return imports.requestFor(ctx, s.Definition.Text)
}
