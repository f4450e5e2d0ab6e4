package format

import (
	"kafka_go/format/chunk"
	"kafka_go/format/dots"
	"kafka_go/format/filter"
	"kafka_go/format/jsonenc"
	"kafka_go/format/msgpack"
	"kafka_go/format/shape"
)

// record is the current record of a chunk. Routing and the encoders read it only through this type, which takes a
// shorter way if the record's shape is known.
type record struct {
	chunk.Reader
	tag      string
	size     int             // This counts the event's bytes in the chunk, with those of any group marker just before it.
	resource *routedResource // It is nil unless the format is OTLP.

	json     jsonenc.Writer
	index    chunk.Index
	indexed  bool // A record of a known shape is indexed only if its fields are asked for.
	filter   filter.Filter
	dots     *dots.Replacer // It is nil unless replace_dots is on.
	filtered []chunk.Field  // It is nil until the fields are asked for.

	severity      severityReader
	severityValue []byte // This holds what a path finds as severityString.
	ids           idWriter
	hexMetadata   []byte // It is nil until the metadata is asked for.

	shapes     shape.Cache[shapeNotes]
	shape      *shapeNotes // It is nil if the record has no known shape.
	usesShapes bool
	mayLearn   bool // It is set once the index has seen a record of this chunk, and so can tell which maps repeat.

	lookups      lookupCache
	groupLookups lookupCache
	varies       variation          // This says what the work since reusable.start has depended on.
	fallbacks    [fallbackKinds]int // These are the counts for the chunk.
}

// shapeNotes is what has been worked out for all the records of one shape. Each part is nil until it is first needed.
type shapeNotes struct {
	lookups    []knownLookup
	severities []knownSeveritySource
	lines      []shape.Location // These are the scalars that the filter may take for the line.

	specials []knownSpecial
	prepared []*preparedJSON // The JSON encoders use these,
	values   []preparedValue // and those with a schema use these.

	logLayout *logLayout // The OTLP formats use this.
}

func (r *record) init(cfg *Config, rules filter.Rules) {
	r.filter = filter.New(rules, &r.json)
	r.shapes, r.usesShapes = shape.NewCache[shapeNotes](), !cfg.Kind.readsEveryField
	r.severity = newSeverityReader(r, cfg)
	if cfg.ReplaceDots {
		r.dots = dots.New(&r.json)
	}
}

func (r *record) startChunk(tag string, events []byte) {
	r.Reader, r.tag, r.mayLearn = chunk.Reader{Rest: events}, tag, false
	r.lookups, r.groupLookups, r.fallbacks = r.lookups[:0], r.groupLookups[:0], [fallbackKinds]int{}
	r.index.StartChunk()
	r.shapes.StartChunk(tag, len(events))
}

// next moves to the next record. When it returns false, what is left in Rest is damaged.
func (r *record) next() bool {
	unread := len(r.Rest)
	body := r.Next()
	if body == nil {
		return false
	}
	r.shape, r.indexed, r.filtered, r.hexMetadata = nil, false, nil, nil
	r.json.StartRecord()
	triesShapes := r.usesShapes && r.shapes.WorthTrying()
	if triesShapes {
		r.shape = r.shapes.Find(body)
	}
	size := len(r.shapes.Current.Body)
	if r.shape == nil {
		size = r.index.Read(body, &r.json)
		if size < 0 {
			return false
		}
		if triesShapes && r.mayLearn {
			r.shape = r.shapes.Learn(body[:size], r.index.Fields)
		}
		r.indexed, r.mayLearn = true, true
	}
	r.Rest = body[size:]
	r.size, r.json.TooDeep = unread-len(r.Rest), false
	if r.filter.ReadsLines() && r.shape != nil && !r.linesArePlain() {
		r.shape = nil
	}
	return true
}

// becomeEmpty makes this a record with no fields, so that metrics and spans can be routed as records are.
func (r *record) becomeEmpty() {
	r.Time, r.Metadata, r.Group = msgpack.Time{}, nil, nil
	r.shape, r.indexed, r.index.Fields, r.filtered, r.hexMetadata = nil, true, r.index.Fields[:0], nil, nil
	r.json.StartRecord()
}

// allFields returns the top-level fields, before any filter.
func (r *record) allFields() []chunk.Field {
	if !r.indexed {
		r.indexLate()
	}
	return r.index.Fields
}

// indexLate indexes a record of a known shape. As in next, naming its keys does not flag it as too deep.
func (r *record) indexLate() {
	tooDeep := r.json.TooDeep
	r.index.Read(r.shapes.Current.Body, &r.json)
	r.indexed, r.json.TooDeep = true, tooDeep
}

// fields returns the top-level fields that belong in the value.
func (r *record) fields() []chunk.Field {
	if r.filtered == nil {
		r.filtered = r.forValue(r.allFields())
	}
	return r.filtered
}

// peekAtFields is fields for a reader that does not send them, and so must not flag the record as too deep.
func (r *record) peekAtFields() []chunk.Field {
	tooDeep := r.json.TooDeep
	fields := r.fields()
	if r.json.TooDeep != tooDeep {
		r.json.TooDeep, r.filtered = tooDeep, nil
	}
	return fields
}

// forValue applies the field filter, and then replace_dots, so that a filter's paths name keys as they came.
func (r *record) forValue(fields []chunk.Field) []chunk.Field {
	fields = r.filter.Apply(fields)
	if r.dots != nil {
		return r.dots.InFields(fields)
	}
	return fields
}

// metadata returns the event's metadata with its trace and span ids in hex, or nil.
func (r *record) metadata() []byte {
	if r.hexMetadata == nil {
		r.hexMetadata = r.ids.withHexIDs(r.Metadata)
	}
	return r.hexMetadata
}

// linesArePlain reports whether the filter treats the record's line as it does plain text. A shape's notes are
// worked out for plain text, so they hold for no other record.
func (r *record) linesArePlain() bool {
	if r.shape.lines == nil {
		r.shape.lines = []shape.Location{}
		for _, f := range r.allFields() {
			if r.filter.IsLineName(f.Name) && !msgpack.IsContainer(msgpack.KindOf(f.Value)) {
				r.shape.lines = append(r.shape.lines, r.shapes.Current.Locate(f.Value))
			}
		}
	}
	for _, at := range r.shape.lines {
		line, isText := msgpack.StringOf(r.shapes.Current.At(at))
		if !isText || r.filter.MayMatchInside(line) {
			return false
		}
	}
	return true
}

// countFallback counts a fallback. Each record has to count its own, so the work that took one is not reused.
func (r *record) countFallback(kind Fallback) {
	r.fallbacks[kind]++
	r.varies = byRecord
}
