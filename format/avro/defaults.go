package avro

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	library "github.com/twmb/avro"

	"kafka_go/format/schema"
)

// encodeDefault has the library write a record that lacks its only field.
func encodeDefault(field *library.SchemaField) ([]byte, error) {
	holder := library.SchemaNode{Type: "record", Name: "kafka_go.DefaultHolder", Fields: []library.SchemaField{*field}}
	parsed, err := holder.Schema()
	if err != nil {
		return nil, err
	}
	return parsed.Encode(map[string]struct{}{})
}

// A record's default takes in the defaults of the fields that it leaves out, so defaults can double at each level.
// The library works them all out while it parses, with no limit. So they are measured first, in the plain JSON.
const maxDefaultsSize, maxDefaultDepth = 4 << 20, 256

type jsonObject = map[string]any

// defaultsMeter adds up the values and the text in a schema's defaults.
type defaultsMeter struct {
	// records has the fields of each record, by its name without the namespace. It may list more than a name means.
	records map[string][][]any
	size    int
}

// checkDefaults leaves every other fault to the library.
func checkDefaults(texts []schema.Text) error {
	m := defaultsMeter{records: map[string][][]any{}}
	fields := make([][]any, len(texts))
	for i, text := range texts {
		var tree any
		_ = json.Unmarshal([]byte(text.WithoutBOM()), &tree)
		fields[i] = m.collect(nil, tree)
	}
	for i, text := range texts {
		for _, declared := range fields[i] {
			field, _ := declared.(jsonObject)
			if value, found := field["default"]; found && !m.add(field, value, 0) {
				return located(text, fmt.Errorf("with that of the field %q, the defaults come to more than %d MiB",
					field["name"], maxDefaultsSize>>20))
			}
		}
	}
	return nil
}

// collect notes the records in tree, and appends all their fields.
func (m *defaultsMeter) collect(all []any, tree any) []any {
	switch node := tree.(type) {
	case []any:
		for _, inner := range node {
			all = m.collect(all, inner)
		}
	case jsonObject:
		for _, key := range slices.Sorted(maps.Keys(node)) {
			all = m.collect(all, node[key])
		}
		if fields, isRecord := node["fields"].([]any); isRecord {
			name, _ := node["name"].(string)
			m.records[shortName(name)] = append(m.records[shortName(name)], fields)
			all = append(all, fields...)
		}
	}
	return all
}

func shortName(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }

// add counts a value as each type that it may be. It reports false once a limit is passed.
func (m *defaultsMeter) add(typ, value any, depth int) bool {
	text, _ := value.(string)
	if m.size += 1 + len(text); m.size > maxDefaultsSize || depth > maxDefaultDepth {
		return false
	}
	object, isObject := value.(jsonObject)
	list, isList := value.([]any)
	if !isObject && !isList {
		return true
	}
	fits := true
	add := func(typ, value any) { fits = fits && m.add(typ, value, depth+1) }
	addFields := func(fields []any) {
		for i := 0; i < len(fields) && isObject && fits; i++ {
			field, _ := fields[i].(jsonObject)
			name, _ := field["name"].(string)
			if given, found := object[name]; found {
				add(field, given)
			} else {
				add(field, field["default"])
			}
		}
	}
	switch node := typ.(type) {
	case string:
		for _, fields := range m.records[shortName(node)] {
			addFields(fields)
		}
	case []any:
		for _, branch := range node {
			add(branch, value)
		}
	case jsonObject:
		fields, _ := node["fields"].([]any)
		addFields(fields)
		add(node["type"], value)
		for i := 0; i < len(list) && node["items"] != nil; i++ {
			add(node["items"], list[i])
		}
		if values := node["values"]; values != nil {
			for key, item := range object {
				m.size += len(key)
				add(values, item)
			}
		}
	}
	return fits
}
