package format

import (
	"math/bits"
	"slices"
	"unicode"
	"unicode/utf8"

	"kafka_go/format/byteview"
	"kafka_go/format/chunk"
	"kafka_go/format/expr"
	"kafka_go/format/filter"
	"kafka_go/format/jsonenc"
	"kafka_go/format/msgpack"
	"kafka_go/format/severity"
	"kafka_go/format/shape"
)

// severitySource is a place that a record's severity may come from: a severity.Field, or one of these two.
// Lower ones are preferred.
type severitySource uint8

const (
	fromLine severitySource = severitySource(severity.LastField) + 1 + iota
	fromMessage
	severitySourceCount
)

// knownSeveritySource is where a shape has the value of a source.
type knownSeveritySource struct {
	source severitySource
	value  shape.Location
}

// severityReader works out the current record's severity. Like the rest of the value, it sees only what the field
// filter leaves, except where severity_key names a field.
type severityReader struct {
	record  *record
	keys    []severityKey
	lineKey string

	// unknown is the first level word of the record that is not a known one.
	unknown []byte

	// findSources fills these. present has a bit for each source that has a value.
	present uint32
	values  [severitySourceCount][]byte

	metadata, scratch []byte
}

// severityKey is one path of severity_key. Its last name decides the scale of its numbers.
type severityKey struct {
	path  *expr.Path
	field severity.Field
}

func newSeverityReader(r *record, cfg *Config) severityReader {
	s := severityReader{record: r, lineKey: cfg.LineKey}
	for _, path := range cfg.SeverityKeys {
		key := severityKey{path, severity.OtherLevel}
		if names := path.Steps[len(path.Steps)-1].Names; names != nil {
			key.field = levelFieldNamed(names[0])
		}
		s.keys = append(s.keys, key)
	}
	return s
}

// levelFieldNamed returns the kind of a field that a setting names as the level.
func levelFieldNamed(name string) severity.Field {
	if field := severity.FieldNamed(byteview.Bytes(name)); field != severity.NotAField {
		return field
	}
	return severity.OtherLevel
}

// severityJSON has each level as a JSON string. A copy of a fixed size needs no call, so the text is padded.
var severityJSON = func() (all [severity.Fatal + 1]struct {
	text [8]byte
	size int
}) {
	for level := range all {
		all[level].size = copy(all[level].text[:], `"`+nameOrInfo(severity.Level(level))+`"`)
	}
	return all
}()

func nameOrInfo(level severity.Level) string {
	if level == severity.None {
		level = severity.Info
	}
	return level.String()
}

// appendJSON appends severityString as a JSON string.
func (s *severityReader) appendJSON(dst []byte) []byte {
	level := s.level()
	if level == severity.None && s.unknown != nil {
		return jsonenc.AppendString(dst, s.unknownInLowerCase())
	}
	known := &severityJSON[level]
	return append(dst, known.text[:]...)[:len(dst)+known.size]
}

// text returns severityString. It is valid until the next call.
func (s *severityReader) text() []byte {
	level := s.level()
	if level == severity.None && s.unknown != nil {
		return s.unknownInLowerCase()
	}
	return byteview.Bytes(nameOrInfo(level))
}

func (s *severityReader) unknownInLowerCase() []byte {
	s.scratch = s.scratch[:0]
	for _, r := range byteview.String(s.unknown) {
		s.scratch = utf8.AppendRune(s.scratch, unicode.ToLower(r))
	}
	return s.scratch
}

// level returns the record's level. If that is None, s.unknown may have a word to use in its place.
func (s *severityReader) level() severity.Level {
	r := s.record
	s.unknown = nil
	if s.keys != nil || r.Metadata != nil {
		if level := s.levelBeforeFields(); level != severity.None {
			return level
		}
	}
	if r.shape == nil {
		return s.levelWithoutShape()
	}
	if r.shape.severities == nil {
		r.shape.severities = s.locateSources()
	}
	for i := range r.shape.severities {
		known := &r.shape.severities[i]
		level := s.read(known.source, r.shapes.Current.At(known.value))
		if level != severity.None {
			return level
		}
	}
	return severity.None
}

func (s *severityReader) levelWithoutShape() severity.Level {
	s.findSources(func(f *chunk.Field) []byte { return f.Value })
	for left := s.present; left != 0; left &= left - 1 {
		source := severitySource(bits.TrailingZeros32(left))
		if level := s.read(source, s.values[source]); level != severity.None {
			return level
		}
	}
	return severity.None
}

// levelBeforeFields reads severity_key if it is set, and otherwise OpenTelemetry's severity.
func (s *severityReader) levelBeforeFields() severity.Level {
	if s.keys == nil {
		return s.levelInMetadata()
	}
	for _, key := range s.keys {
		if level := s.readField(key.field, s.record.lookupInEvent(key.path)); level != severity.None {
			return level
		}
	}
	return severity.None
}

// levelInMetadata looks in each map of the metadata, since logs_metadata_key may give otlp another name.
func (s *severityReader) levelInMetadata() severity.Level {
	r := s.record
	tooDeep := r.json.TooDeep
	metadata := r.filter.ApplyToMetadata(&s.metadata, metadataName, r.Metadata)
	r.json.TooDeep = tooDeep // Only a format that sends the metadata has to refuse it.

	var text []byte
	for _, inner := range msgpack.Entries(metadata) {
		for key, value := range msgpack.Entries(inner) {
			name, _ := msgpack.StringOf(key)
			switch string(name) {
			case "severity_number":
				if level := levelOf(severity.OTelNumber, value); level != severity.None {
					return level
				}
			case "severity_text":
				text = value
			}
		}
	}
	return s.readField(severity.OTelText, text)
}

// read returns the level in a source's value. An unknown level word outranks a priority and the line.
func (s *severityReader) read(source severitySource, value []byte) severity.Level {
	if source < fromLine {
		field := severity.Field(source)
		switch {
		case !field.IsPriority():
			return s.readField(field, value)
		case s.unknown == nil:
			return levelOf(field, value)
		default:
			return severity.None
		}
	}
	line, isText := msgpack.StringOf(value)
	switch {
	case !isText || s.unknown != nil:
		return severity.None
	case s.keys != nil:
		return severity.OfPrefix(line)
	default:
		return severity.OfLine(line)
	}
}

// readField is levelOf, and notes an unknown word.
func (s *severityReader) readField(field severity.Field, value []byte) severity.Level {
	level := levelOf(field, value)
	if level == severity.None && s.unknown == nil {
		text, _ := msgpack.StringOf(value)
		s.unknown = severity.UnknownWord(text)
	}
	return level
}

// levelOf returns the level in a field's msgpack value, which may be missing.
func levelOf(field severity.Field, value []byte) severity.Level {
	if text, isText := msgpack.StringOf(value); isText {
		return field.OfText(text)
	}
	if n, isWhole := msgpack.WholeNumberOf(value); isWhole {
		return field.OfNumber(n)
	}
	return severity.None
}

// locateSources returns the sources of the current shape, in order of preference.
func (s *severityReader) locateSources() []knownSeveritySource {
	s.findSources((*chunk.Field).ValueInChunk)
	known := []knownSeveritySource{}
	for source, value := range s.values {
		if s.present&(1<<source) != 0 {
			known = append(known, knownSeveritySource{severitySource(source), s.record.shapes.Current.Locate(value)})
		}
	}
	return known
}

// findSources fills in present and values. Of several fields of one kind, the last counts.
func (s *severityReader) findSources(valueOf func(*chunk.Field) []byte) {
	fields := s.record.peekAtFields()
	s.present = 0
	add := func(source severitySource, value []byte) { s.present, s.values[source] = s.present|1<<source, value }
	for i := range fields {
		f := &fields[i]
		if string(f.Name) == s.lineKey {
			add(fromLine, valueOf(f))
		} else if string(f.Name) == filter.MessageKey {
			add(fromMessage, valueOf(f))
		}
		if s.keys != nil {
			continue
		}
		if field := severity.FieldNamed(f.Name); field != severity.NotAField {
			add(severitySource(field), valueOf(f))
		} else if string(f.Name) == "log" && msgpack.Entry(f.Value, "level") != nil {
			add(severitySource(severity.OtherLevel), msgpack.Entry(valueOf(f), "level"))
		}
	}
	const bare = 1 << severity.BarePriority
	if s.present&bare != 0 && !slices.ContainsFunc(fields, marksSystemLog) {
		s.present &^= bare
	}
}

func marksSystemLog(f chunk.Field) bool { return severity.MarksSystemLog(f.Name) }
