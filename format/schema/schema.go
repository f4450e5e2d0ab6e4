// Package schema holds what the Avro and Protobuf encoders share. It does no I/O.
//
// A schema is compiled once into a tree of Types, each of which appends a msgpack value in its encoding. What the
// two encodings have in common is here: records (record.go), strings (text.go) and conversions (number.go, time.go).
// For records of one shape, the walk through that tree is done once (prepared.go).
package schema

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
)

// Language is Avro or Protobuf.
type Language struct {
	// RegistryType is what a schema registry calls it: AVRO or PROTOBUF.
	RegistryType string
	// Compile parses a schema, and plans how to write it. A fault in one of the texts is a *ParseError.
	Compile func(Definition) (*Schema, error)
	// Imports names the files that a text imports, leaving out those that Compile has built in. Avro has none.
	Imports func(Text) ([]string, error)
	// LogRecord returns our own log schema, which is compiled once.
	LogRecord func() *Schema
}

// Text is the text of a schema, and its name.
type Text struct {
	// Name is shown in errors. For a Protobuf reference it is also the path that the import statement has.
	Name    string
	Content string
}

// WithoutBOM returns the content without the byte order mark that some editors put first.
func (t Text) WithoutBOM() string { return strings.TrimPrefix(t.Content, "\uFEFF") }

// Definition is all that it takes to compile a schema.
type Definition struct {
	Text
	// References are the schemas that it needs, directly or not, in any order.
	References []Text
	// Message is the full name of the Protobuf message to write. If it is empty, the file must have only one.
	Message string
	// OnlyToDecode lets Message be empty whatever the file has, since a framed value names its own message.
	OnlyToDecode bool
}

// Schema is a compiled schema. It never changes, and is safe for concurrent use.
type Schema struct {
	// Definition is what it was compiled from.
	Definition Definition
	// Name is the full name of the record or message, as {record_name} gives it.
	Name string
	// Decode returns a value as compact JSON. If framed is set, the value starts with Confluent's framing.
	Decode func(value []byte, framed bool) ([]byte, error)
	// IsLogRecord is set for our own log schema, also if a registry has spelled its text differently.
	IsLogRecord bool

	// Root is the record or message that each value is.
	Root *Record
	// MessageIndexes follow the id in Confluent's framing. Avro has none.
	MessageIndexes []byte
	// ZigzagLengths is set if the length of a string is a signed number, as in Avro.
	ZigzagLengths bool
}

// FrameSize is the size of Confluent's framing up to any message indexes: a zero, and the schema's id.
const FrameSize = 5

// ErrNotFramed says that a value does not start with Confluent's framing.
var ErrNotFramed = errors.New("it does not start with a schema's id")

// AppendFrame appends Confluent's framing.
func (s *Schema) AppendFrame(dst []byte, id uint32) []byte {
	return append(binary.BigEndian.AppendUint32(append(dst, 0), id), s.MessageIndexes...)
}

// IDOf returns the schema's id from a value that starts with Confluent's framing.
func IDOf(value []byte) (id uint32, framed bool) {
	if len(value) < FrameSize || value[0] != 0 {
		return 0, false
	}
	return binary.BigEndian.Uint32(value[1:]), true
}

// ParseError is a fault in the text of a schema.
type ParseError struct {
	File    string // This is the Name of the Text.
	Line    int    // It counts from 1.
	Problem string
}

func (e *ParseError) Error() string { return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Problem) }
