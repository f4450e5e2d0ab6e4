package format

import (
	"bytes"

	"kafka_go/format/byteview"
	"kafka_go/format/expr"
	"kafka_go/format/jsonenc"
	"kafka_go/format/msgpack"
	"kafka_go/internal/message"
)

// Nested keeps the record's structure, and adds its source, host, severity and time.
var Nested = &Kind{
	Name:       "nested",
	Settings:   []SettingGroup{metaSettings, filterSettings},
	OwnFields:  metaFields,
	newEncoder: func(w *worker) recordEncoder { return withStyle(w, newNestedEncoder(w)) },
}

var (
	metaSettings = SettingGroup{"include_meta", "include_original_message", "meta_source", "meta_host", "meta_conflict"}
	metaFields   = []string{"source", "sourcetype", "host", "severityString", "message", "event_metadata",
		"event_group"}
)

// sourceType is the value of sourcetype.
const sourceType = "_json"

const alwaysOwned = specialSet(1<<sourceField | 1<<sourceTypeField | 1<<hostField | 1<<severityStringField)

type nestedEncoder struct {
	config    *Config
	record    *record
	templates *renderer
	allowance *allowance

	members  memberWriter
	metadata metadataWriter
	time     timeField

	opening       []byte                       // This is `"source":…,"sourcetype":…,"host":…,"severityString":`.
	openingValues [hostField + 1]byteview.Span // These locate the values in opening.
	openingHolds  reusable

	// These locate the added fields in the output.
	severityAt, timeAt byteview.Span

	scratch []byte
}

func newNestedEncoder(w *worker) *nestedEncoder {
	return &nestedEncoder{
		config: w.config, record: &w.record, templates: &w.templates, allowance: &w.allowance,
		members:  newMemberWriter(w),
		metadata: metadataWriter{record: &w.record},
		time:     newTimeField(w.config),
	}
}

func (e *nestedEncoder) startChunk() {
	e.openingHolds = reusable{}
	e.metadata.startChunk()
}

func (e *nestedEncoder) encode(dst []byte, _ string) ([]byte, message.Flags, error) {
	found := &e.members.special
	found.find()
	e.members.start = len(dst)
	dst = append(dst, '{')
	var n naming
	var metadata *metadataWriter
	if e.config.IncludeMeta {
		dst, n.owned = e.appendMeta(dst)
		if e.allowance.exceeded {
			return dst, message.JSON, nil
		}
		if n.owned.has(metadataField) || n.owned.has(groupField) {
			metadata = &e.metadata
		}
	} else if e.time.key != "" && !found.present.has(timestampField) {
		dst = e.time.appendMember(dst, e.record.Time)
	}
	for left := n.owned & found.present; left != 0; left &= left - 1 {
		if which := left.first(); e.config.OverrideConflict || e.repeatsAdded(dst, which) {
			n.dropped = n.dropped.with(which)
		}
	}
	n.message = found.messageSource(e.config)
	return jsonenc.CloseWith(e.members.append(dst, n, metadata), '}'), message.JSON, nil
}

// appendMeta appends the added fields that come first, and returns all that will be added.
func (e *nestedEncoder) appendMeta(dst []byte) ([]byte, specialSet) {
	owned := alwaysOwned
	if !e.openingHolds.holdsFor(e.record) {
		e.renderOpening()
	}
	if len(e.opening) > minOwn && !e.allowance.check(len(e.opening)) {
		return dst, owned
	}
	dst = append(dst, e.opening...)
	e.severityAt.Start = len(dst)
	dst = e.record.severity.appendJSON(dst)
	e.severityAt.End = len(dst)
	dst = append(dst, ',')
	if e.time.key != "" {
		start := len(dst) + e.time.prefix.Len()
		dst = e.time.appendMember(dst, e.record.Time)
		e.timeAt = byteview.Span{Start: start, End: len(dst) - 1}
		owned = owned.with(timestampField)
	}
	if e.record.Metadata != nil || e.record.Group != nil {
		owned |= e.metadata.filter()
	}
	return dst, owned
}

func (e *nestedEncoder) renderOpening() {
	e.openingHolds.start(e.record)
	e.opening = e.opening[:0]
	add := func(which special, key string, value []byte) {
		start := len(e.opening) + len(key)
		e.opening = jsonenc.AppendString(append(e.opening, key...), value)
		e.openingValues[which] = byteview.Span{Start: start, End: len(e.opening)}
	}
	add(sourceField, `"source":`, e.renderOr(e.config.Source, e.record.tag))
	add(sourceTypeField, `,"sourcetype":`, byteview.Bytes(sourceType))
	add(hostField, `,"host":`, e.renderOr(e.config.Host, e.config.Identity.Hostname))
	e.opening = append(e.opening, `,"severityString":`...)
	e.openingHolds.finish(e.record)
}

// renderOr renders t into the scratch space, or else fallback.
func (e *nestedEncoder) renderOr(t *expr.Template, fallback string) []byte {
	e.scratch = e.templates.renderOr(e.scratch[:0], t, fallback)
	return e.scratch
}

// repeatsAdded reports whether a record's value says the same as the added field of that name.
func (e *nestedEncoder) repeatsAdded(dst []byte, which special) bool {
	value := e.members.special.values[which]
	var added []byte
	switch {
	case msgpack.IsContainer(msgpack.KindOf(value)) || which > timestampField:
		return false
	case which == timestampField:
		added = dst[e.timeAt.Start:e.timeAt.End]
	case which == severityStringField:
		added = dst[e.severityAt.Start:e.severityAt.End]
	default:
		added = e.opening[e.openingValues[which].Start:e.openingValues[which].End]
	}
	e.scratch, _ = e.record.json.Value(e.scratch[:0], value, 1)
	return bytes.Equal(e.scratch, added)
}
