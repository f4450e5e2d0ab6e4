package protobuf

import (
	"bytes"
	"math"
	"slices"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"kafka_go/format/msgpack"
	"kafka_go/format/schema"
)

const (
	timestampName protoreflect.FullName = "google.protobuf.Timestamp"
	structName    protoreflect.FullName = "google.protobuf.Struct"
	valueName     protoreflect.FullName = "google.protobuf.Value"
	nullValueName protoreflect.FullName = "google.protobuf.NullValue"
)

// content plans the inside of a message. A well-known one takes what its JSON form would be.
func (p *planner) content(m protoreflect.MessageDescriptor) schema.Type {
	if m.FullName().Parent() != "google.protobuf" {
		return p.record(m)
	}
	switch m.Name() {
	case "Timestamp":
		return &mapOr{p.record(m), &schema.Scalar{Wants: timestampWants, Write: writeTimestamp}}
	case "Duration":
		return &mapOr{p.record(m), &schema.Scalar{Wants: "a duration, as 1.5s or in seconds", Write: writeDuration}}
	case "FieldMask":
		return &mapOr{p.record(m), fieldMask{}}
	case "Struct":
		return structContent
	case "ListValue":
		return listContent
	case "Value":
		return jsonValue{}
	case "Any":
		return &anyMessage{fields: p.record(m), known: p.knownMessages()}
	case "DoubleValue", "FloatValue", "Int64Value", "UInt64Value", "Int32Value", "UInt32Value", "BoolValue",
		"StringValue", "BytesValue":
		if m.Fields().Len() == 1 { // A reference may have put another file in the place of the well-known one.
			return p.field(m.Fields().Get(0)).Type
		}
	}
	return p.record(m)
}

// embedded plans a message with its length. Most records have a time, so that gets a shortcut.
func (p *planner) embedded(m protoreflect.MessageDescriptor) schema.Type {
	if m.FullName() != timestampName {
		return &embedded{p.content(m)}
	}
	short := &schema.Scalar{Wants: timestampWants, Write: func(dst, value []byte) ([]byte, bool) {
		out, fits := writeTimestamp(append(dst, 0), value)
		out[len(dst)] = byte(len(out) - len(dst) - 1) // Two varints are shorter than 128 bytes.
		return out, fits
	}}
	return &mapOr{&embedded{p.record(m)}, short}
}

// mapOr takes a map of the message's fields, or else its shorter form.
type mapOr struct{ fields, short schema.Type }

func (m *mapOr) Shortcut() (schema.Shortcut, bool) { return schema.ShortcutOf(m.short, nil) }

func (m *mapOr) Append(w *schema.Writer, dst, value []byte) []byte {
	if msgpack.KindOf(value) == msgpack.Map {
		return m.fields.Append(w, dst, value)
	}
	return m.short.Append(w, dst, value)
}

const timestampWants = "a time, in RFC 3339 or in seconds"

func writeTimestamp(dst, value []byte) ([]byte, bool) {
	const startOfYear1, endOfYear9999 = -62135596800, 253402300799
	t, ok := schema.Time(value)
	if !ok {
		t = msgpack.Time{}
		t.Seconds, ok = schema.Int64(value)
	}
	return appendSecondsAndNanos(dst, t.Seconds, int64(t.Nanos)),
		ok && t.Seconds >= startOfYear1 && t.Seconds <= endOfYear9999
}

func writeDuration(dst, value []byte) ([]byte, bool) {
	const tenThousandYears = 315576000000
	if f, ok := schema.Float64(value); ok {
		seconds, fraction := math.Modf(f)
		nanos := int64(math.Round(fraction * 1e9))
		return appendSecondsAndNanos(dst, int64(seconds)+nanos/1e9, nanos%1e9), math.Abs(f) <= tenThousandYears
	}
	d, ok := schema.Duration(value)
	return appendSecondsAndNanos(dst, int64(d/time.Second), int64(d%time.Second)), ok
}

func appendSecondsAndNanos(dst []byte, seconds, nanos int64) []byte {
	const secondsTag, nanosTag = 1 << 3, 2 << 3
	if seconds != 0 {
		dst = appendSigned(append(dst, secondsTag), seconds)
	}
	if nanos != 0 {
		dst = appendSigned(append(dst, nanosTag), nanos)
	}
	return dst
}

var firstTag, secondTag = lengthTag(1), lengthTag(2)

// fieldMask takes paths with commas between them.
type fieldMask struct{}

func (fieldMask) Append(w *schema.Writer, dst, value []byte) []byte {
	text, isText := msgpack.StringOf(value)
	if !isText {
		w.Refuse(value, "paths with commas between them")
	}
	for len(text) > 0 {
		var path []byte
		path, text, _ = bytes.Cut(text, []byte(","))
		dst = w.AppendString(append(dst, firstTag...), path)
	}
	return dst
}

// jsonValue is the inside of a Value, which holds whatever JSON can.
type jsonValue struct{}

var (
	structContent = &mapField{
		tag: firstTag, key: &tagged{tag: firstTag, inner: schema.String},
		value: &tagged{tag: secondTag, inner: &embedded{jsonValue{}}},
	}
	listContent = &repeated{element: &tagged{tag: firstTag, inner: &embedded{jsonValue{}}}}

	stringValue = &tagged{tag: lengthTag(3), inner: schema.String}
	structValue = &tagged{tag: lengthTag(5), inner: &embedded{structContent}}
	listValue   = &tagged{tag: lengthTag(6), inner: &embedded{listContent}}
)

func (jsonValue) Append(w *schema.Writer, dst, value []byte) []byte {
	const nullField, numberField, boolField = 1, 2, 4
	switch msgpack.KindOf(value) {
	case msgpack.Map:
		return structValue.Append(w, dst, value)
	case msgpack.Array:
		return listValue.Append(w, dst, value)
	case msgpack.Bool:
		truth, _ := readBool(value)
		return append(protowire.AppendTag(dst, boolField, protowire.VarintType), byte(truth))
	case msgpack.Int, msgpack.Uint, msgpack.Float:
		f, isExact := schema.Float64(value)
		if !isExact { // Its digits are kept as a string, as Protobuf's JSON does for 64 bits.
			return stringValue.Append(w, dst, value)
		}
		if !math.IsNaN(f) && !math.IsInf(f, 0) {
			return appendDouble(protowire.AppendTag(dst, numberField, protowire.Fixed64Type), f)
		}
		fallthrough
	case msgpack.Nil:
		return append(protowire.AppendTag(dst, nullField, protowire.VarintType), 0)
	default:
		return stringValue.Append(w, dst, value)
	}
}

// anyMessage takes a map whose @type names a message of the schema, or else Any's own two fields.
type anyMessage struct {
	fields *schema.Record
	known  map[string]schema.Type
}

func (a *anyMessage) Append(w *schema.Writer, dst, value []byte) []byte {
	url, hasType := msgpack.StringOf(msgpack.Entry(value, "@type"))
	if !hasType {
		return a.fields.Append(w, dst, value)
	}
	w.ChoosesByValue()
	content, found := a.known[string(url[bytes.LastIndexByte(url, '/')+1:])]
	if !found {
		w.RefuseBecause("has an @type that names no message of the schema")
	}
	if !mayNest(w) {
		return dst
	}
	dst = w.Open(append(w.AppendString(append(dst, firstTag...), url), secondTag...))
	if record, isPlain := content.(*schema.Record); isPlain {
		members := w.Members(value)
		isType := func(m schema.Member) bool { return string(m.Name) == "@type" }
		dst = record.AppendMembers(w, dst, slices.DeleteFunc(members, isType))
		w.Release(members)
	} else if inner := msgpack.Entry(value, "value"); inner != nil && hasTwoEntries(value) {
		dst = w.AppendMember(dst, content, []byte("value"), inner)
	} else {
		w.RefuseBecause("has a well-known @type, and so needs the field value and no other")
	}
	return w.Close(dst)
}

func hasTwoEntries(value []byte) bool {
	count, _ := msgpack.Header(value)
	return count == 2
}

// knownMessages plans every message of the file and of its imports.
func (p *planner) knownMessages() map[string]schema.Type {
	if p.known == nil {
		p.known = map[string]schema.Type{}
		p.addKnownFile(p.file, map[string]bool{})
	}
	return p.known
}

func (p *planner) addKnownFile(file protoreflect.FileDescriptor, seen map[string]bool) {
	if seen[file.Path()] {
		return
	}
	seen[file.Path()] = true
	p.addKnown(file)
	for i := range file.Imports().Len() {
		p.addKnownFile(file.Imports().Get(i), seen)
	}
}

func (p *planner) addKnown(parent container) {
	for _, m := range declared(parent.Messages()) {
		p.known[string(m.FullName())] = p.content(m)
		p.addKnown(m)
	}
}
