// Package avro compiles Avro schemas, and writes msgpack values in Avro's binary encoding.
package avro

import (
	"fmt"
	"sync"

	library "github.com/twmb/avro"

	"kafka_go/format/schema"
	"kafka_go/schemas"
)

// Language is Avro.
var Language = &schema.Language{
	RegistryType: "AVRO",
	Compile:      Compile,
	Imports:      func(schema.Text) ([]string, error) { return nil, nil },
	LogRecord:    logRecord,
}

var logRecord = sync.OnceValue(func() *schema.Schema {
	compiled, err := Compile(schema.Definition{Text: schema.Text{Name: "log_record.avsc", Content: schemas.Avro}})
	if err != nil {
		panic(err) // The text is built in, and tested.
	}
	return compiled
})

// Compile parses a schema, and plans how to write it.
func Compile(definition schema.Definition) (*schema.Schema, error) {
	parsed, err := parse(definition)
	if err != nil {
		return nil, err
	}
	return &schema.Schema{
		Definition: definition, Name: fullName(parsed.Root()),
		Decode: func(value []byte, framed bool) ([]byte, error) { return decode(parsed, value, framed) },
	}, nil
}

func fullName(node *library.SchemaNode) string {
	if node.Namespace == "" {
		return node.Name
	}
	return node.Namespace + "." + node.Name
}

func parse(definition schema.Definition) (*library.Schema, error) {
	var cache library.SchemaCache
	for _, reference := range definition.References {
		_, _ = cache.Parse(reference.WithoutBOM())
	}
	parsed, err := cache.Parse(definition.WithoutBOM())
	if err != nil {
		return nil, &schema.ParseError{File: definition.Name, Line: 1, Problem: err.Error()}
	}
	return parsed, nil
}

// decode gives Avro's own JSON, except that a union's value is not wrapped in the name of its type.
func decode(parsed *library.Schema, value []byte, framed bool) ([]byte, error) {
	if framed {
		if _, ok := schema.IDOf(value); !ok {
			return nil, schema.ErrNotFramed
		}
		value = value[schema.FrameSize:]
	}
	var decoded any
	rest, err := parsed.Decode(value, &decoded)
	if err != nil {
		return nil, err
	}
	if len(rest) > 0 {
		return nil, fmt.Errorf("%d bytes are left after the record", len(rest))
	}
	return parsed.EncodeJSON(decoded)
}
