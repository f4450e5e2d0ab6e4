// Package protobuf compiles .proto files, and writes msgpack values in Protobuf's binary encoding.
package protobuf

import (
	"sync"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"

	"kafka_go/format/schema"
	"kafka_go/schemas"
)

// Language is Protobuf.
var Language = &schema.Language{RegistryType: "PROTOBUF", Compile: Compile, Imports: Imports, LogRecord: logRecord}

var logRecordDefinition = schema.Definition{Text: schema.Text{Name: "log_record.proto", Content: schemas.Protobuf}}

var logRecord = sync.OnceValue(func() *schema.Schema {
	compiled, err := Compile(logRecordDefinition)
	if err != nil {
		panic(err) // The text is built in, and tested.
	}
	return compiled
})

// Compile parses a .proto file, and plans how to write one of its messages.
func Compile(definition schema.Definition) (*schema.Schema, error) {
	file, err := parse(definition)
	if err != nil {
		return nil, err
	}
	chosen, err := chooseMessage(file, definition)
	if err != nil {
		return nil, err
	}
	return &schema.Schema{
		Definition: definition, Name: string(chosen.FullName()), MessageIndexes: appendIndexes(nil, chosen),
		Root: newPlanner(file).record(chosen), Decode: decoder{file, chosen}.decode,
		IsLogRecord: chosen.FullName() == schemas.LogRecordName && isLogRecord(chosen),
	}, nil
}

func isLogRecord(m protoreflect.MessageDescriptor) bool {
	own, err := parse(logRecordDefinition)
	return err == nil && m.Index() == 0 &&
		proto.Equal(protodesc.ToDescriptorProto(m), protodesc.ToDescriptorProto(own.Messages().Get(0)))
}
