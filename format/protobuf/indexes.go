package protobuf

import (
	"encoding/binary"
	"errors"
	"slices"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// In Confluent's framing, the message indexes say which message of the file a value is. They are a count and then
// the message's place at each level, all as zigzag varints. The first message of the file is a single zero.

// container is a file or a message.
type container interface {
	Messages() protoreflect.MessageDescriptors
}

// declared leaves out the messages that the compiler makes for maps, which Confluent's clients do not count.
func declared(all protoreflect.MessageDescriptors) (messages []protoreflect.MessageDescriptor) {
	for i := range all.Len() {
		if m := all.Get(i); !m.IsMapEntry() {
			messages = append(messages, m)
		}
	}
	return messages
}

func appendIndexes(dst []byte, m protoreflect.MessageDescriptor) []byte {
	var path []int
	for child := protoreflect.Descriptor(m); ; child = child.Parent() {
		parent, ok := child.Parent().(container)
		if !ok {
			break
		}
		isChild := func(m protoreflect.MessageDescriptor) bool { return m.Name() == child.Name() }
		path = append(path, slices.IndexFunc(declared(parent.Messages()), isChild))
	}
	if slices.Equal(path, []int{0}) {
		return append(dst, 0)
	}
	dst = binary.AppendVarint(dst, int64(len(path)))
	for _, index := range slices.Backward(path) {
		dst = binary.AppendVarint(dst, int64(index))
	}
	return dst
}

var errBadIndexes = errors.New("its message indexes name no message of the schema")

// cutIndexes returns the message that the indexes at the start of value name, and what follows them.
func cutIndexes(file container, value []byte) (m protoreflect.MessageDescriptor, rest []byte, err error) {
	count, size := binary.Varint(value)
	if size <= 0 || count < 0 {
		return nil, nil, errBadIndexes
	}
	rest = value[size:]
	if count == 0 {
		return declared(file.Messages())[0], rest, nil
	}
	for parent := file; count > 0; count, parent = count-1, m {
		index, size := binary.Varint(rest)
		messages := declared(parent.Messages())
		if size <= 0 || index < 0 || index >= int64(len(messages)) {
			return nil, nil, errBadIndexes
		}
		m, rest = messages[index], rest[size:]
	}
	return m, rest, nil
}
