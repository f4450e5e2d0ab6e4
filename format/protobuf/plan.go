package protobuf

import (
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"kafka_go/format/schema"
)

// planner turns descriptors into Types.
type planner struct {
	file    protoreflect.FileDescriptor
	records map[protoreflect.FullName]*schema.Record
	known   map[string]schema.Type // These are the messages that an Any may hold. It is nil until one is met.
}

func newPlanner(file protoreflect.FileDescriptor) *planner {
	return &planner{file: file, records: map[protoreflect.FullName]*schema.Record{}}
}

// record plans a message as its declared fields, even if it is a well-known one.
func (p *planner) record(m protoreflect.MessageDescriptor) *schema.Record {
	if record, found := p.records[m.FullName()]; found {
		return record
	}
	record := &schema.Record{Wants: "a map, for the message " + string(m.FullName())}
	p.records[m.FullName()] = record
	var fields []*schema.Field
	for i := range m.Fields().Len() {
		fields = append(fields, p.field(m.Fields().Get(i)))
	}
	record.SetFields(fields)
	return record
}

func (p *planner) field(declared protoreflect.FieldDescriptor) *schema.Field {
	field := &schema.Field{Name: string(declared.Name()), Aliases: []string{declared.JSONName(), declared.TextName()}}
	if oneof := declared.ContainingOneof(); oneof != nil && !oneof.IsSynthetic() {
		field.Oneof = string(oneof.Name())
	}
	if declared.Cardinality() == protoreflect.Required {
		if field.Required = !declared.HasDefault(); declared.HasDefault() {
			field.Missing = encodeDefault(declared)
		}
	}
	switch {
	case declared.IsMap():
		key, value := declared.MapKey(), declared.MapValue()
		field.Type = &mapField{lengthTag(declared.Number()), p.tagged(key), p.tagged(value)}
		field.TakesExtra = key.Kind() == protoreflect.StringKind &&
			(value.Kind() == protoreflect.StringKind || typeName(value) == valueName)
	case declared.IsPacked():
		field.Type = &repeated{packedTag: lengthTag(declared.Number()), element: p.tagged(declared).inner}
	case declared.IsList():
		field.Type = &repeated{element: p.tagged(declared)}
	default:
		single, name := p.tagged(declared), typeName(declared)
		single.omitsZero = !declared.HasPresence()
		field.Type, field.TakesTime = single, name == timestampName
		field.TakesNull = name == valueName || name == nullValueName
		field.TakesExtra = field.Oneof == "" && (declared.Kind() == protoreflect.StringKind || name == structName)
	}
	return field
}

// encodeDefault writes a required field's default. Readers fill in any other field's themselves.
func encodeDefault(declared protoreflect.FieldDescriptor) []byte {
	holder := dynamicpb.NewMessage(declared.ContainingMessage())
	holder.Set(declared, declared.Default())
	encoded, _ := proto.MarshalOptions{AllowPartial: true}.Marshal(holder) // The compiler has checked the default.
	return encoded
}

// typeName returns the full name of a field's message or enum, if it has one.
func typeName(declared protoreflect.FieldDescriptor) protoreflect.FullName {
	switch {
	case declared.Message() != nil:
		return declared.Message().FullName()
	case declared.Enum() != nil:
		return declared.Enum().FullName()
	default:
		return ""
	}
}

// tagged plans one value of a field, with its tag.
func (p *planner) tagged(declared protoreflect.FieldDescriptor) *tagged {
	tag := func(wire protowire.Type) []byte { return protowire.AppendTag(nil, declared.Number(), wire) }
	switch declared.Kind() {
	case protoreflect.MessageKind:
		return &tagged{tag: tag(protowire.BytesType), inner: p.embedded(declared.Message())}
	case protoreflect.GroupKind:
		content := p.content(declared.Message())
		return &tagged{tag: tag(protowire.StartGroupType), inner: &group{content, tag(protowire.EndGroupType)}}
	case protoreflect.EnumKind:
		return &tagged{tag: tag(protowire.VarintType), inner: enum(declared.Enum())}
	default:
		scalar := scalars[declared.Kind()]
		return &tagged{tag: tag(scalar.wire), inner: scalar.Type}
	}
}

func lengthTag(number protowire.Number) []byte {
	return protowire.AppendTag(nil, number, protowire.BytesType)
}
