package avro

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	library "github.com/twmb/avro"

	"kafka_go/format/msgpack"
	"kafka_go/format/schema"
)

// planned is a type, and what a field or a union has to know of it.
type planned struct {
	schema.Type
	name    string  // This is how a union's misfit lists it.
	natural kindSet // It takes these kinds of value as they are, and so comes first for them in a union.
	null    []byte  // This is how it writes a null, if it takes one.
	traits  traitSet
}

type traitSet uint8

const (
	takesNull traitSet = 1 << iota
	takesTime
	takesAnything // It is a string, or a union with one.
	takesAnyMap
)

type kindSet uint16

const (
	booleans kindSet = 1 << msgpack.Bool
	integers kindSet = 1<<msgpack.Int | 1<<msgpack.Uint
	floats   kindSet = 1 << msgpack.Float
	texts    kindSet = 1 << msgpack.String
	binaries kindSet = 1 << msgpack.Binary
	times    kindSet = 1 << msgpack.Ext
)

// planner turns the library's tree into Types.
type planner struct{ named map[string]planned }

func newPlanner() *planner { return &planner{named: map[string]planned{}} }

func fullName(node *library.SchemaNode) string {
	if node.Namespace == "" || strings.Contains(node.Name, ".") {
		return strings.TrimPrefix(node.Name, ".")
	}
	return node.Namespace + "." + node.Name
}

// plan plans a type that is written inside the given namespace.
func (p *planner) plan(node *library.SchemaNode, namespace string) (planned, error) {
	t, isPrimitive := primitives[node.Type]
	switch {
	case isPrimitive:
		return withLogicalType(t, node), nil
	case node.Type == "array" && node.Items != nil:
		items, err := p.plan(node.Items, namespace)
		return planned{Type: &array{items.Type}, name: "array", natural: 1 << msgpack.Array}, err
	case node.Type == "map" && node.Values != nil:
		values, err := p.plan(node.Values, namespace)
		t = planned{Type: &mapOf{values.Type}, name: "map", natural: 1 << msgpack.Map}
		if values.traits&takesAnything != 0 {
			t.traits = takesAnyMap
		}
		return t, err
	case node.Type == "union" && node.Branches != nil:
		return p.planUnion(node, namespace)
	case node.Name == "":
		return p.find(node.Type, namespace)
	case node.Type == "enum":
		t = planned{Type: enum(fullName(node), node.Symbols), name: fullName(node), natural: texts}
	case node.Type == "fixed":
		t = withLogicalType(planned{Type: fixed(node.Size), name: fullName(node), natural: binaries}, node)
	case node.Type == "record" || node.Type == "error":
		_, err := p.planRecord(node)
		return p.named[fullName(node)], err
	default:
		return p.find(node.Type, namespace)
	}
	p.named[fullName(node)] = t
	return t, nil
}

// find returns a type that is referred to by its name.
func (p *planner) find(name, namespace string) (planned, error) {
	if t, found := p.named[namespace+"."+name]; found && !strings.Contains(name, ".") {
		return t, nil
	}
	if t, found := p.named[strings.TrimPrefix(name, ".")]; found {
		return t, nil
	}
	return planned{}, fmt.Errorf("the type %q is used before it is defined", name)
}

func (p *planner) planRecord(node *library.SchemaNode) (*schema.Record, error) {
	name := fullName(node)
	record := &schema.Record{Wants: "a map, for the record " + name}
	p.named[name] = planned{Type: record, name: name, natural: 1 << msgpack.Map}
	var fields []*schema.Field
	for i := range node.Fields {
		field, err := p.planField(&node.Fields[i], name[:max(strings.LastIndexByte(name, '.'), 0)])
		if err != nil {
			return nil, fmt.Errorf("record field %q: %w", node.Fields[i].Name, err)
		}
		fields = append(fields, field)
	}
	record.SetFields(fields)
	return record, nil
}

func (p *planner) planField(declared *library.SchemaField, namespace string) (*schema.Field, error) {
	t, err := p.plan(&declared.Type, namespace)
	if err != nil {
		return nil, err
	}
	field := &schema.Field{
		Name: declared.Name, Aliases: declared.Aliases, Type: t.Type, Missing: t.null,
		Required:  !declared.HasDefault && t.traits&takesNull == 0,
		TakesNull: t.traits&takesNull != 0, TakesTime: t.traits&takesTime != 0, TakesExtra: t.traits&takesAnyMap != 0,
	}
	if declared.HasDefault && declared.Default != nil {
		field.Missing, err = encodeDefault(declared)
	}
	return field, err
}

func (p *planner) planUnion(node *library.SchemaNode, namespace string) (planned, error) {
	var result planned
	var branches []planned
	for i := range node.Branches {
		t, err := p.plan(&node.Branches[i], namespace)
		if err != nil {
			return result, err
		}
		if t.traits&takesNull != 0 {
			result.null = binary.AppendVarint(nil, int64(i))
		}
		branches, result.traits = append(branches, t), result.traits|t.traits
	}
	// A record could claim a part of the extra fields, and leave the rest with no place.
	if slices.ContainsFunc(branches, isRecord) {
		result.traits &^= takesAnything | takesAnyMap
	}
	result.Type = newUnion(branches)
	return result, nil
}

func isRecord(t planned) bool {
	_, ok := t.Type.(*schema.Record)
	return ok
}
