package avro

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	library "github.com/twmb/avro"
)

// keyOrder makes the library's JSON the same each time, since that has a map's keys in Go's random order. It holds each
// record's field names as the schema lists them, under the same names sorted.
type keyOrder map[string][]string

func (o keyOrder) addRecords(node *library.SchemaNode) {
	var names []string
	for i := range node.Fields {
		names = append(names, node.Fields[i].Name)
		o.addRecords(&node.Fields[i].Type)
	}
	o[strings.Join(slices.Sorted(slices.Values(names)), ",")] = names
	for i := range node.Branches {
		o.addRecords(&node.Branches[i])
	}
	for _, inner := range []*library.SchemaNode{node.Items, node.Values} {
		if inner != nil {
			o.addRecords(inner)
		}
	}
}

// apply sorts the keys of each object, unless they are a record's fields.
func (o keyOrder) apply(text []byte) ([]byte, error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		return nil, err
	}
	w := orderedWriter{order: o}
	w.scalars = json.NewEncoder(&w.out)
	w.scalars.SetEscapeHTML(false)
	w.write(value)
	return w.out.Bytes(), nil
}

type orderedWriter struct {
	order   keyOrder
	out     bytes.Buffer
	scalars *json.Encoder
}

func (w *orderedWriter) write(value any) {
	switch value := value.(type) {
	case map[string]any:
		keys := slices.Sorted(maps.Keys(value))
		if fields := w.order[strings.Join(keys, ",")]; len(fields) == len(keys) { // A map's key may hold a comma.
			keys = fields
		}
		w.writeList('{', '}', len(keys), func(i int) {
			w.write(keys[i])
			w.out.WriteByte(':')
			w.write(value[keys[i]])
		})
	case []any:
		w.writeList('[', ']', len(value), func(i int) { w.write(value[i]) })
	default:
		_ = w.scalars.Encode(value)     // It has just been read from JSON.
		w.out.Truncate(w.out.Len() - 1) // The encoder ends each value with a newline.
	}
}

func (w *orderedWriter) writeList(opening, closing byte, count int, writeItem func(int)) {
	w.out.WriteByte(opening)
	for i := range count {
		if i > 0 {
			w.out.WriteByte(',')
		}
		writeItem(i)
	}
	w.out.WriteByte(closing)
}
