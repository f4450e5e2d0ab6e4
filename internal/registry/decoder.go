package registry

import (
	"context"
	"errors"
	"fmt"

	"kafka_go/format/schema"
)

// maxDecoders bounds what a Decoder remembers of a topic whose values start with all kinds of ids.
const maxDecoders = 10_000

// Decoder turns the values of an output into JSON. It writes nothing to the registry. It is not safe for
// concurrent use.
type Decoder struct {
	lookup lookup
	byID   map[uint32]outcome // A failure is kept too, or each record would cost a request.
}

// NewDecoder is for settings whose format has a Language.
func NewDecoder(cfg *Config) *Decoder {
	return &Decoder{lookup: newLookup(cfg), byID: map[uint32]outcome{}}
}

// JSON decodes a framed value with the schema that its id names, and a bare one with the local schema or our own.
func (d *Decoder) JSON(ctx context.Context, value []byte) ([]byte, error) {
	offline := d.lookup.cfg.Offline()
	if !offline.Framed {
		return offline.Schema.Decode(value, false)
	}
	id, framed := schema.IDOf(value)
	if !framed {
		return nil, schema.ErrNotFramed
	}
	if id == offline.ID && !d.lookup.cfg.NeedsRegistry() {
		return offline.Schema.Decode(value, true)
	}
	known, asked := d.byID[id]
	if !asked {
		known.schema.Schema, known.problem = d.fetch(ctx, id)
		if len(d.byID) >= maxDecoders {
			clear(d.byID)
		}
		d.byID[id] = known
	}
	if known.problem != nil {
		return nil, fmt.Errorf("its schema has the id %d: %w", id, known.problem)
	}
	return known.schema.Schema.Decode(value, true)
}

func (d *Decoder) fetch(ctx context.Context, id uint32) (*schema.Schema, error) {
	if len(d.lookup.cfg.Access.URLs) == 0 {
		return nil, errors.New("that is not schema_id, and there is no schema_registry_url to ask")
	}
	found, err := d.lookup.client.byID(ctx, int(id))
	if err != nil {
		return nil, err
	}
	return d.lookup.compile(ctx, &found, schema.Definition{OnlyToDecode: true})
}
