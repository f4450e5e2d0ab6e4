// Package avro compiles Avro schemas, and writes msgpack values in Avro's binary encoding.
package avro

import (
	"bytes"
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
	root := parsed.Root()
	if root.Type != "record" && root.Type != "error" {
		return nil, located(definition.Text, fmt.Errorf("a log record needs the type record, not %s", root.Type))
	}
	planned, err := newPlanner().planRecord(root)
	if err != nil {
		return nil, located(definition.Text, err)
	}
	order := keyOrder{}
	order.addRecords(root)
	return &schema.Schema{
		Definition: definition, Name: fullName(root), Root: planned, ZigzagLengths: true,
		IsLogRecord: fullName(root) == schemas.LogRecordName && isLogRecord(parsed, root),
		Decode:      func(value []byte, framed bool) ([]byte, error) { return decode(parsed, order, value, framed) },
	}, nil
}

// isLogRecord also looks at the time's unit, which the canonical form leaves out.
func isLogRecord(parsed *library.Schema, root *library.SchemaNode) bool {
	own := library.MustParse(schemas.Avro)
	return bytes.Equal(parsed.Canonical(), own.Canonical()) &&
		root.Fields[0].Type.LogicalType == own.Root().Fields[0].Type.LogicalType
}

// decode gives Avro's own JSON, except that a union's value is not wrapped in the name of its type.
func decode(parsed *library.Schema, order keyOrder, value []byte, framed bool) ([]byte, error) {
	if framed {
		if _, ok := schema.IDOf(value); !ok {
			return nil, schema.ErrNotFramed
		}
		value = value[schema.FrameSize:]
	}
	var decoded any
	rest, err := parsed.Decode(value, &decoded, library.TaggedUnions()) // The names keep two records apart.
	if err != nil {
		return nil, err
	}
	if len(rest) > 0 {
		return nil, fmt.Errorf("%d bytes are left after the record", len(rest))
	}
	text, err := parsed.EncodeJSON(decoded)
	if err != nil {
		return nil, err
	}
	return order.apply(text)
}
