package main

import (
	"fmt"

	"kafka_go/format"
	"kafka_go/format/otlp"
	"kafka_go/internal/message"
	"kafka_go/internal/registry"
	"kafka_go/internal/settings"
)

// previewSchemas gives a preview its schemas, and decodes its values again. It writes nothing to a registry, and asks
// one only if there is no local schema.
type previewSchemas struct {
	console  *console
	settings *settings.Settings
	direct   *registry.Direct
	byTopic  map[string]format.TopicSchema
	// problem says why the last topic to have no schema has none.
	problem error
	warned  bool
}

// newPreviewSchemas makes itself the source in the settings, if their format has a schema.
func newPreviewSchemas(c *console, s *settings.Settings) *previewSchemas {
	p := &previewSchemas{
		console: c, settings: s, direct: registry.NewDirect(c.ctx, &s.Schemas, false),
		byTopic: map[string]format.TopicSchema{},
	}
	if s.Schemas.Language != nil {
		s.Format.Schema.Source = p
	}
	return p
}

// SchemaFor implements format.SchemaSource.
func (p *previewSchemas) SchemaFor(topic string) (format.TopicSchema, bool) {
	cfg := &p.settings.Schemas
	found, err := cfg.Offline(), error(nil)
	if cfg.Local == nil {
		found, err = p.direct.Find(topic)
	}
	if registry.IsOutage(err) && cfg.MayRegister() {
		if !p.warned {
			p.warned = true
			p.console.notef("warning: our own log schema is shown, but the subject may have another: %v", err)
		}
		found, err = cfg.Offline(), nil
	}
	if err != nil {
		p.problem = err
		return found, false
	}
	if refusal := cfg.Refusal(found.Schema); refusal != nil && p.byTopic[topic].Schema == nil {
		p.console.notef("warning: the plugin would send nothing to %s: %v", topic, refusal)
	}
	p.byTopic[topic] = found
	return found, true
}

// lack returns an error if a topic of the result has no schema.
func (p *previewSchemas) lack(result *format.Result) error {
	if len(result.Waiting) == 0 {
		return nil
	}
	return p.problem
}

// readable describes a message. A value in OTLP, or with a schema, is shown as a consumer would decode it.
func (p *previewSchemas) readable(m *message.Message, topic string) (message.Readable, error) {
	shown := m.Readable(topic)
	if m.Flags&message.OTLP != 0 {
		decoded, err := otlp.AsJSON(m)
		shown.Value, shown.Encoding = decoded, p.settings.Format.Kind.Name
		return shown, err
	}
	if m.Flags&message.Schema == 0 {
		return shown, nil
	}
	used := p.byTopic[topic]
	decoded, err := used.Schema.Decode(m.Value, used.Framed)
	if err != nil {
		return shown, fmt.Errorf("a value cannot be decoded with its own schema; please report it: %w", err)
	}
	shown.Value, shown.Encoding = decoded, p.settings.Format.Kind.Name
	return shown, nil
}

// mostUnplacedNotes bounds what a preview remembers, since records may have any number of different keys.
const mostUnplacedNotes = 10_000

// unplacedNotes names the fields for which a schema has no place, unless so many notes have been given already.
func unplacedNotes(result *format.Result, given int) (notes []string) {
	for _, unplaced := range result.Unplaced {
		for _, name := range unplaced.Names {
			if given+len(notes) < mostUnplacedNotes {
				notes = append(notes, fmt.Sprintf("the schema has no place for the field %q, so it is left out", name))
			}
		}
	}
	return notes
}
