package protobuf

import (
	"bytes"
	"encoding/json"

	"github.com/bufbuild/protocompile/linker"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"kafka_go/format/schema"
)

type decoder struct {
	file    linker.File
	message protoreflect.MessageDescriptor // A value with no framing is this message.
}

// decode gives Protobuf's own JSON, with the fields named as in the .proto file.
func (d decoder) decode(value []byte, framed bool) ([]byte, error) {
	descriptor := d.message
	if framed {
		if _, ok := schema.IDOf(value); !ok {
			return nil, schema.ErrNotFramed
		}
		var err error
		descriptor, value, err = cutIndexes(d.file, value[schema.FrameSize:])
		if err != nil {
			return nil, err
		}
	}
	decoded, types := dynamicpb.NewMessage(descriptor), linker.ResolverFromFile(d.file)
	if err := (proto.UnmarshalOptions{Resolver: types}).Unmarshal(value, decoded); err != nil {
		return nil, err
	}
	text, err := protojson.MarshalOptions{UseProtoNames: true, Resolver: types}.Marshal(decoded)
	if err != nil {
		return nil, err
	}
	var compact bytes.Buffer // protojson varies its spaces on purpose.
	err = json.Compact(&compact, text)
	return compact.Bytes(), err
}
