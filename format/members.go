package format

import (
	"bytes"
	"strconv"

	"kafka_go/format/byteview"
	"kafka_go/format/chunk"
	"kafka_go/format/filter"
	"kafka_go/format/jsonenc"
)

// naming is what becomes of a record's fields. It is all that their values have a say in:
// given the same naming, records of one shape give the same keys.
type naming struct {
	owned   specialSet // The format adds these, so the record's own are renamed.
	dropped specialSet // Of those, the record's own are left out instead.
	message messageSource
}

// messageSource is what is written as `message` for a record that has none.
type messageSource uint

const (
	noMessage messageSource = iota
	lineAsMessage
	recordAsMessage // This is the record's JSON, as a string.
)

var messageName = []byte(filter.MessageKey)

// memberWriter writes the current record's fields as the members of a JSON object. The JSON encoders share it.
type memberWriter struct {
	record    *record
	allowance *allowance
	special   specialFields // The encoder calls its find first, unless the naming is empty.
	flat      *flattener    // It is nil unless keys are flattened.
	start     int           // The value starts here in the output.
	scratch   []byte
}

func newMemberWriter(w *worker) memberWriter {
	return memberWriter{record: &w.record, allowance: &w.allowance, special: newSpecialFields(w)}
}

// append appends the members, each followed by a comma, and then those of metadata if that is not nil.
func (w *memberWriter) append(dst []byte, n naming, metadata *metadataWriter) []byte {
	p := w.preparedFor(dst, n)
	if p == nil || !p.usable || metadata != nil && !p.extensible {
		object := w.record.json.OpenObject()
		dst = w.appendFields(dst, &object, w.record.fields(), n)
		if metadata != nil {
			dst = metadata.append(dst, &object, w)
		}
		return w.resolveKeys(dst, &object)
	}
	if p.repeated > 0 && !w.allowance.repeat(p.repeated) {
		return dst
	}
	dst = p.fill(dst, &w.record.shapes.Current)
	if metadata == nil {
		return dst
	}
	// The format owns the names of the metadata, so they repeat none of the record's unless keys are flattened.
	if w.flat != nil {
		w.flat.begin(p.keys)
	}
	object := w.record.json.OpenObject()
	return w.resolveKeys(metadata.append(dst, &object, w), &object)
}

// appendFields writes fields one by one. It looks at no scalar but to write it, which preparedJSON relies on.
func (w *memberWriter) appendFields(dst []byte, object *jsonenc.Object, fields []chunk.Field, n naming) []byte {
	if w.flat != nil {
		w.flat.begin(w.flat.initial)
	}
	conflicts := n.owned & w.special.present
	var lastOf [groupField + 1]int
	for i := 0; conflicts != 0 && i < len(fields); i++ {
		if which := w.special.classify(fields[i].Name); conflicts.has(which) {
			lastOf[which] = i
		}
	}
	for i := range fields {
		f, which := &fields[i], ordinary
		if conflicts != 0 {
			which = w.special.classify(f.Name)
		}
		switch {
		case n.message == lineAsMessage && string(f.Name) == w.special.lineKey:
			dst = w.appendField(dst, object, messageName, f.Value, nil)
		case !conflicts.has(which):
			dst = w.appendField(dst, object, f.Name, f.Value, f.Repeated)
		case lastOf[which] == i && !n.dropped.has(which):
			w.scratch = renamed(w.scratch, f.Name, fields)
			dst = w.appendField(dst, object, w.scratch, f.Value, nil)
		}
	}
	if n.message == recordAsMessage {
		dst = w.record.json.Key(dst, object, messageName)
		w.scratch = appendPlainRecord(w.scratch[:0], &w.record.json, fields)
		dst = append(jsonenc.AppendString(dst, w.scratch), ',')
	}
	return dst
}

// appendField appends `"name":value,`, or what that flattens to. A map that repeats is encoded once per chunk.
func (w *memberWriter) appendField(dst []byte, object *jsonenc.Object, name, value []byte,
	m *chunk.RepeatedMap) []byte {
	if w.flat != nil {
		return w.flat.appendField(dst, object, name, value, m)
	}
	json := &w.record.json
	dst = json.Key(dst, object, name)
	if m != nil && len(m.Encoded) > 0 {
		return append(dst, m.Encoded...)
	}
	start := len(dst)
	dst, _ = json.Value(dst, value, 1)
	dst = append(dst, ',')
	if m != nil && !json.TooDeep {
		m.Encoded = append(m.Encoded, dst[start:]...)
	}
	return dst
}

// resolveKeys drops the members whose key a later one repeats, and renames flattened keys that collide.
func (w *memberWriter) resolveKeys(dst []byte, object *jsonenc.Object) []byte {
	if w.allowance.exceeded {
		object.KeepRepeats()
	}
	dst = w.record.json.DropRepeats(dst, object)
	if w.flat != nil {
		dst = w.flat.separateCollisions(dst, w.start)
	}
	return dst
}

// appendPlainRecord appends fields as a JSON object. It uses no cache, since those may hold flattened text.
func appendPlainRecord(dst []byte, json *jsonenc.Writer, fields []chunk.Field) []byte {
	dst = append(dst, '{')
	object := json.OpenObject()
	for i := range fields {
		dst, _ = json.Value(json.Key(dst, &object, fields[i].Name), fields[i].Value, 1)
		dst = append(dst, ',')
	}
	return jsonenc.CloseWith(json.DropRepeats(dst, &object), '}')
}

// renamed returns log_<name>, with a number after it if the record has that too. It overwrites space.
func renamed(space, name []byte, fields []chunk.Field) []byte {
	renamed := append(append(space[:0], "log_"...), name...)
	if chunk.Find(fields, byteview.String(renamed)) >= 0 {
		renamed = append(renamed, '_')
		number := int64(2)
		for i := range fields {
			if suffix, ok := bytes.CutPrefix(fields[i].Name, renamed); ok {
				taken, _ := strconv.ParseInt(byteview.String(suffix), 10, 62) // It is 0 if it is no number.
				number = max(number, taken+1)
			}
		}
		renamed = strconv.AppendInt(renamed, number, 10)
	}
	return renamed
}
