package format_test

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/bufbuild/protocompile"
	"github.com/tinylib/msgp/msgp"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"kafka_go/format"
	"kafka_go/test/rig"
)

var (
	protobufKeys    = strings.Fields("string int32 int64 uint32 uint64 sint32 sint64 fixed32 fixed64 sfixed32 sfixed64")
	protobufScalars = append(strings.Fields("bool float double bytes string string E"), protobufKeys...)
	wellKnownTypes  = strings.Fields("Timestamp Duration Int64Value StringValue BoolValue Struct Value ListValue")
)

// generatedProto returns a file of messages that refer to each other. The one to write is R.
func generatedProto(r *rand.Rand) string {
	syntax := oneOf(r, "proto2", "proto3")
	text := fmt.Sprintf(`syntax = %q; enum E { ZERO = 0; ONE = 1; MINUS = -1; }`, syntax)
	for _, file := range []string{"timestamp", "duration", "wrappers", "struct"} {
		text += ` import "google/protobuf/` + file + `.proto";`
	}
	for _, name := range []string{"A", "R", "B"} {
		numbers, fields := r.Perm(40), 0
		declare := func(format string) string {
			typeName := oneOf(r, protobufScalars...)
			if kind := r.IntN(8); kind == 0 {
				typeName = "google.protobuf." + oneOf(r, wellKnownTypes...)
			} else if kind == 1 {
				typeName = oneOf(r, "A", "R", "B")
			}
			fields++
			number := 1 + numbers[fields]*numbers[fields]*10
			return fmt.Sprintf("\n"+format+" field_%d = %d;", typeName, fields, number)
		}
		text += "\nmessage " + name + " {"
		for range 2 + r.IntN(6) {
			switch kind := r.IntN(10); {
			case kind == 0:
				text += declare("map<" + oneOf(r, protobufKeys...) + ", %s>")
			case kind == 1:
				text += fmt.Sprintf("\noneof choice%d {", fields) + declare("%s") + declare("%s") + "}"
			case kind == 2 && syntax == "proto2":
				fields++
				text += fmt.Sprintf("\noptional group Group%d = %d {", fields, 2+fields*10) +
					declare("optional %s") + "}"
			case kind < 5:
				text += declare("repeated %s")
			case kind < 7 || syntax == "proto2":
				text += declare("optional %s")
			default:
				text += declare("%s")
			}
		}
		text += "}"
	}
	return text
}

// protobufRecord returns a record as msgpack, and what it must become in Protobuf's JSON.
func protobufRecord(c *chance, m protoreflect.MessageDescriptor, path string) (packed []byte, want string) {
	var entries [][]byte
	var members []string
	for i := range m.Fields().Len() {
		field := m.Fields().Get(i)
		if oneof := field.ContainingOneof(); c.structure.IntN(4) == 0 || strings.Count(path, ".") > 2 ||
			oneof != nil && oneof.Fields().Get(len(path)%oneof.Fields().Len()) != field {
			continue
		}
		key := oneOf(c.structure, string(field.Name()), field.JSONName())
		value, wanted := protobufField(c, field, strings.TrimPrefix(path+"."+key, "."))
		entries, members = append(entries, append(packedText(key), value...)),
			append(members, fmt.Sprintf("%q:%s", field.JSONName(), wanted))
	}
	if c.structure.IntN(4) == 0 {
		entries, c.unplaced = append(entries, []byte("\xa7unknown\x01")), c.unplaced+1
	}
	return packedMap(c.structure, entries), "{" + strings.Join(members, ",") + "}"
}

func protobufField(c *chance, field protoreflect.FieldDescriptor, path string) (packed []byte, want string) {
	var wants []string
	switch count := c.structure.IntN(4); {
	case field.IsMap():
		var entries [][]byte
		for _, key := range []string{"0", "7", "2147483647"}[:count] {
			value, wanted := protobufValue(c, field.MapValue(), path+"."+key)
			entries, wants = append(entries, append(packedText(key), value...)), append(wants, `"`+key+`":`+wanted)
		}
		return append(msgp.AppendMapHeader(nil, uint32(count)), slices.Concat(entries...)...),
			"{" + strings.Join(wants, ",") + "}"
	case field.IsList():
		packed = msgp.AppendArrayHeader(nil, uint32(count))
		for i := range count {
			value, wanted := protobufValue(c, field, fmt.Sprintf("%s[%d]", path, i))
			packed, wants = append(packed, value...), append(wants, wanted)
		}
		return packed, "[" + strings.Join(wants, ",") + "]"
	case c.scalars.IntN(10) == 0 && field.Message() == nil:
		return []byte{0xc0}, "null"
	default:
		return protobufValue(c, field, path)
	}
}

func protobufValue(c *chance, field protoreflect.FieldDescriptor, path string) (packed []byte, want string) {
	r := c.scalars
	if m := field.Message(); m != nil && m.ParentFile().Package() == "google.protobuf" {
		return wellKnownValue(c, m, path)
	} else if m != nil {
		return protobufRecord(c, m, path)
	}
	if field.Kind() != protoreflect.StringKind && c.spoils(path) {
		return []byte("\xd4\x05a"), ""
	}
	switch name := field.Kind().String(); name {
	case "string":
		text := anyText(r)
		return packedText(text), marshal(text)
	case "bytes":
		data := []byte(oneOf(r, "", "\xff") + anyText(r))
		return msgp.AppendBytes(nil, data), marshal(base64.StdEncoding.EncodeToString(data))
	case "bool":
		b := r.IntN(2) == 0
		return msgp.AppendBool(nil, b), strconv.FormatBool(b)
	case "enum":
		number := r.IntN(3) - 1
		symbol := []string{"MINUS", "ZERO", "ONE"}[number+1]
		return oneOf(r, packedText(symbol), packedText(strings.ToLower(symbol)), msgp.AppendInt(nil, number)),
			marshal(symbol)
	case "float", "double":
		f := float64(oneOf(r, 0, 3, float32(r.NormFloat64())))
		return oneOf(r, msgp.AppendFloat64(nil, f), packedText(marshal(f))), marshal(f)
	default:
		bits, _ := strconv.Atoi(name[len(name)-2:])
		n := anyInteger(r, bits)
		if name[0] == 'u' || name[0] == 'f' {
			unsigned := uint64(n) << (64 - bits) >> (64 - bits)
			return oneOf(r, msgp.AppendUint64(nil, unsigned), packedText(fmt.Sprint(unsigned))), fmt.Sprint(unsigned)
		}
		return oneOf(r, integerForms(n)...), fmt.Sprint(n)
	}
}

func wellKnownValue(c *chance, m protoreflect.MessageDescriptor, path string) (packed []byte, want string) {
	switch r := c.scalars; m.Name() {
	case "Timestamp":
		at, forms := anyTime(r)
		return oneOf(r, forms...), marshal(at.Format(time.RFC3339Nano))
	case "Duration":
		d := time.Duration(anyInteger(r, 32)) * time.Millisecond
		return oneOf(r, packedText(d.String()), msgp.AppendFloat64(nil, d.Seconds())),
			fmt.Sprintf(`"%.3fs"`, d.Seconds())
	case "Struct", "Value", "ListValue":
		want = fmt.Sprintf(`[{"a":%s,"":null},[],%d,1.5,true]`, marshal(anyText(r)), anyInteger(r, 50))
		if m.Name() == "Struct" {
			want = `{"k":` + want + `}`
		} else if m.Name() == "Value" {
			want = oneOf(c.structure, want, oneOf(r, "null", "0", "false", `""`))
		}
		return asMsgpack(`{"":` + want + `}`)[len("\x81\xa0"):], want
	default:
		return protobufValue(c, m.Fields().Get(0), path)
	}
}

func TestProtobufAgreesWithTheLibrarysDecoder(t *testing.T) {
	misfits := 0
	for seed := range uint64(100) {
		text := generatedProto(rand.New(rand.NewPCG(seed, 0)))
		f := forBareRecords(t, format.Protobuf, compile(t, format.Protobuf, text))
		texts := protocompile.SourceAccessorFromMap(map[string]string{"f": text})
		resolver := protocompile.WithStandardImports(&protocompile.SourceResolver{Accessor: texts})
		files, err := (&protocompile.Compiler{Resolver: resolver}).Compile(t.Context(), "f")
		rig.Check(t, err)
		root := files[0].Messages().ByName("R")
		misfits += checkGenerated(t, f, seed, func(c *chance) ([]byte, func([]byte)) {
			record, wanted := protobufRecord(c, root, "")
			return record, func(value []byte) {
				got, want := dynamicpb.NewMessage(root), dynamicpb.NewMessage(root)
				rig.Check(t, proto.Unmarshal(value, got))
				rig.Check(t, protojson.Unmarshal([]byte(wanted), want))
				if !proto.Equal(got, want) || len(value) != proto.Size(want) {
					t.Errorf("\n got %.900v in %d bytes\nwant %.900v in %d", got, len(value), want, proto.Size(want))
				}
			}
		})
		if t.Failed() {
			t.Fatalf("with seed %d and\n%s", seed, text)
		}
	}
	between(t, misfits, 20, 1000)
}
