package registry

import (
	"fmt"
	"maps"
	"sync"
	"weak"

	"github.com/zeebo/xxh3"

	"kafka_go/format/schema"
)

// compiler compiles each definition once, however many subjects have it and however often it is fetched.
// It forgets the schemas that are no longer in use. It is safe for concurrent use.
type compiler struct {
	language *schema.Language

	mu       sync.Mutex
	compiled map[string]weak.Pointer[schema.Schema] // The key is the definition's digest.
}

func newCompiler(language *schema.Language) *compiler {
	return &compiler{language: language, compiled: map[string]weak.Pointer[schema.Schema]{}}
}

func (c *compiler) compile(definition schema.Definition) (*schema.Schema, error) {
	key := digestOf(&definition)
	if known := c.share(key, nil); known != nil {
		return known, nil
	}
	compiled, err := c.language.Compile(definition) // This holds no lock, so that a large schema delays no other.
	if err != nil {
		return nil, err
	}
	return c.share(key, compiled), nil
}

// share returns the schema that key has. If it has none, that becomes compiled, which may be nil.
func (c *compiler) share(key string, compiled *schema.Schema) *schema.Schema {
	c.mu.Lock()
	defer c.mu.Unlock()
	if known := c.compiled[key].Value(); known != nil || compiled == nil {
		return known
	}
	maps.DeleteFunc(c.compiled, func(_ string, p weak.Pointer[schema.Schema]) bool { return p.Value() == nil })
	c.compiled[key] = weak.Make(compiled)
	return compiled
}

// digestOf identifies a definition by all but its own name, which only errors show.
func digestOf(definition *schema.Definition) string {
	return digest(fmt.Sprintf("%q %q %q", definition.Content, definition.References, definition.Message))
}

func digest(text string) string { return fmt.Sprintf("%x", xxh3.HashString128(text).Bytes()) }
