package otlp

import (
	"kafka_go/format/byteview"
	"kafka_go/format/msgpack"
	"kafka_go/format/shape"
)

// Plan says how to write one attribute in every record of a shape, without reading or checking its keys again.
type Plan struct {
	name   []byte         // It is valid UTF-8. An array's item has none.
	At     shape.Location // This is where the value lies.
	levels int            // The value may nest so many more messages.

	list  Field  // It is kvlistValue or arrayValue, or 0 if the value is written in the ordinary way.
	items []Plan // These are the entries of that list.
}

// planCost is roughly the memory of a Plan, beside its name.
const planCost = 128

// Name returns the attribute's key.
func (p *Plan) Name() string { return string(p.name) }

// Size returns roughly the plan's memory.
func (p *Plan) Size() int {
	size := planCost + len(p.name)
	for i := range p.items {
		size += p.items[i].Size()
	}
	return size
}

// NewPlan plans an attribute whose value was sliced from a record.
func (w *Writer) NewPlan(record *shape.Match, name, value []byte) Plan {
	return w.newPlan(record, name, value, valueLevels)
}

func (w *Writer) newPlan(record *shape.Match, name, value []byte, levels int) Plan {
	p := Plan{name: append(make([]byte, 0, shortText), validText(name)...), At: record.Locate(value), levels: levels}
	switch k := msgpack.KindOf(value); {
	case p.At.IsFixed(): // The shape has no scalars in it.
	case k == msgpack.Array && levels >= arrayLevels:
		p.list = arrayValue
		for _, rest := msgpack.Header(value); len(rest) > 0; {
			var item []byte
			item, rest = msgpack.Cut(rest)
			p.items = append(p.items, w.newPlan(record, nil, item, levels-arrayLevels))
		}
	case k == msgpack.Map && levels >= mapLevels:
		p.list = kvlistValue
		names := map[string]bool{}
		for key, item := range msgpack.Entries(value) {
			entry := w.newPlan(record, w.json.KeyName(key), item, levels-mapLevels)
			if names[byteview.String(entry.name)] {
				p.list, p.items = 0, nil // Repeated keys are left to the ordinary way.
				break
			}
			names[byteview.String(entry.name)], p.items = true, append(p.items, entry)
		}
	}
	return p
}

// Planned appends a record's attribute, for a caller that knows its key to be unique.
func (w *Writer) Planned(dst []byte, field Field, p *Plan, record *shape.Match) []byte {
	if p.list == 0 {
		dst, _ = w.keyValue(dst, field, p.name, record.At(p.At), p.levels)
		return dst
	}
	dst, start := Begin(dst, field)
	dst = appendText(AppendHeader(dst, keyField, len(p.name)), p.name)
	return End(w.plannedValue(dst, valueField, p, record), start)
}

func (w *Writer) plannedValue(dst []byte, field Field, p *Plan, record *shape.Match) []byte {
	if p.list == 0 {
		dst, _ = w.anyValue(dst, field, record.At(p.At), p.levels)
		return dst
	}
	dst, value := Begin(dst, field)
	dst, list := Begin(dst, p.list)
	for i := range p.items {
		if p.list == kvlistValue {
			dst = w.Planned(dst, listItems, &p.items[i], record)
		} else {
			dst = w.plannedValue(dst, listItems, &p.items[i], record)
		}
	}
	return End(End(dst, list), value)
}
