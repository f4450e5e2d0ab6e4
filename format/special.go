package format

import (
	"math/bits"

	"kafka_go/format/chunk"
	"kafka_go/format/msgpack"
	"kafka_go/format/shape"
)

// special names the top-level fields that a format treats specially.
type special uint8

const (
	ordinary special = iota
	// The nested and flattened formats add these, and so own their names.
	sourceField
	sourceTypeField
	hostField
	severityStringField
	timestampField
	metadataField
	groupField

	messageField
	lineField // A field may be this and another too.
	specialCount
)

type specialSet uint

func (s specialSet) has(which special) bool { return s&(1<<which) != 0 }

func (s specialSet) with(which special) specialSet { return s | 1<<which }

func (s specialSet) first() special { return special(bits.TrailingZeros(uint(s))) }

// specialFields finds the special fields of the current record, among those that the filter leaves.
type specialFields struct {
	record           *record
	timeKey, lineKey string

	present specialSet
	// values has the value of the last field of each kind. Of a container, only the type is to be relied on.
	values [specialCount][]byte
}

func newSpecialFields(w *worker) specialFields {
	timeKey, _ := w.config.Timestamp()
	return specialFields{record: &w.record, timeKey: timeKey, lineKey: w.config.LineKey}
}

// classify says which special field has this name, leaving the line aside.
func (s *specialFields) classify(name []byte) special { return classify(name, s.timeKey) }

func classify(name []byte, timeKey string) special {
	if timeKey != "" && string(name) == timeKey {
		return timestampField
	}
	switch string(name) {
	case "source":
		return sourceField
	case "sourcetype":
		return sourceTypeField
	case "host":
		return hostField
	case "severityString":
		return severityStringField
	case "event_metadata":
		return metadataField
	case "event_group":
		return groupField
	case "message":
		return messageField
	default:
		return ordinary
	}
}

// knownSpecial is where a shape has the value of a special field.
type knownSpecial struct {
	which special
	value shape.Location
}

// find fills in present and values.
func (s *specialFields) find() {
	s.present = 0
	notes, match := s.record.shape, &s.record.shapes.Current
	if notes == nil {
		s.each(func(which special, f *chunk.Field) { s.set(which, f.Value) })
		return
	}
	if notes.specials == nil {
		notes.specials = s.locate()
	}
	for i := range notes.specials {
		s.set(notes.specials[i].which, match.At(notes.specials[i].value))
	}
}

func (s *specialFields) set(which special, value []byte) {
	s.present, s.values[which] = s.present.with(which), value
}

func (s *specialFields) locate() []knownSpecial {
	known := []knownSpecial{}
	var last [specialCount]*chunk.Field
	s.each(func(which special, f *chunk.Field) { last[which] = f })
	for which, f := range last {
		if f != nil {
			known = append(known, knownSpecial{special(which), s.record.shapes.Current.Locate(f.ValueInChunk())})
		}
	}
	return known
}

func (s *specialFields) each(visit func(special, *chunk.Field)) {
	fields := s.record.fields()
	for i := range fields {
		if which := s.classify(fields[i].Name); which != ordinary {
			visit(which, &fields[i])
		}
		if string(fields[i].Name) == s.lineKey {
			visit(lineField, &fields[i])
		}
	}
}

// messageSource says what is written as message, if the record has none.
func (s *specialFields) messageSource(cfg *Config) messageSource {
	switch {
	case s.present.has(messageField):
		return noMessage
	case s.present.has(lineField) && msgpack.IsText(msgpack.KindOf(s.values[lineField])):
		return lineAsMessage
	case cfg.IncludeOriginal:
		return recordAsMessage
	default:
		return noMessage
	}
}

// line returns the text of the field that holds the record's line, if it has one.
func (s *specialFields) line() ([]byte, bool) {
	if !s.present.has(lineField) {
		return nil, false
	}
	return msgpack.StringOf(s.values[lineField])
}
