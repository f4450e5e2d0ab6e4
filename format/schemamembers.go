package format

import (
	"bytes"
	"encoding/binary"

	"github.com/tinylib/msgp/msgp"

	"kafka_go/format/byteview"
	"kafka_go/format/chunk"
	"kafka_go/format/msgpack"
	"kafka_go/format/schema"
	"kafka_go/format/severity"
)

// addedValues has the msgpack of each field that the format adds.
type addedValues [groupField + 1][]byte

// schemaMembers lists what Nested would send, for a schema to be matched against.
type schemaMembers struct {
	config    *Config
	record    *record
	templates *renderer
	special   specialFields
	metadata  metadataWriter
	time      timeField

	added       addedValues
	originHolds reusable // This says for which records the source and the host in added still hold.

	members                      []schema.Member
	renamed                      [groupField + 1][]byte
	scratch, original, levelWord []byte
}

func newSchemaMembers(w *worker) schemaMembers {
	m := schemaMembers{
		config: w.config, record: &w.record, templates: &w.templates,
		special: newSpecialFields(w), metadata: metadataWriter{record: &w.record}, time: newTimeField(w.config),
	}
	m.added[sourceTypeField] = msgp.AppendString(nil, sourceType)
	return m
}

func (m *schemaMembers) startChunk() {
	m.originHolds = reusable{}
	m.metadata.startChunk()
}

// choose works out the values of the added fields, and what becomes of the current record's own.
func (m *schemaMembers) choose(p *placement) (n naming) {
	if p.bare {
		return n
	}
	found := &m.special
	found.find()
	n.owned = p.added
	if !m.config.IncludeMeta && found.present.has(timestampField) && !p.schema.IsLogRecord {
		n.owned = 0
	}
	m.fillAdded(p, n.owned)
	if m.config.IncludeMeta && (m.record.Metadata != nil || m.record.Group != nil) {
		n.owned |= m.metadata.filter()
		m.added[metadataField], m.added[groupField] = m.metadata.metadata, m.metadata.group
	}
	for left := n.owned & found.present; left != 0; left &= left - 1 {
		which := left.first()
		if which == timestampField && p.timeKey != found.timeKey {
			continue // Our own log schema has its own name for the time.
		}
		if m.config.OverrideConflict || m.repeatsAdded(which) {
			n.dropped = n.dropped.with(which)
		}
	}
	if n.message = found.messageSource(m.config); n.message == lineAsMessage && !p.renameLine {
		n.message = noMessage
	}
	return n
}

func (m *schemaMembers) fillAdded(p *placement, owned specialSet) {
	r, added := m.record, &m.added
	if (owned.has(sourceField) || owned.has(hostField)) && !m.originHolds.holdsFor(r) {
		m.originHolds.start(r)
		m.scratch = m.templates.renderOr(m.scratch[:0], m.config.Source, r.tag)
		added[sourceField] = msgp.AppendStringFromBytes(added[sourceField][:0], m.scratch)
		m.scratch = m.templates.renderOr(m.scratch[:0], m.config.Host, m.config.Identity.Hostname)
		added[hostField] = msgp.AppendStringFromBytes(added[hostField][:0], m.scratch)
		m.originHolds.finish(r)
	}
	if owned.has(severityStringField) {
		added[severityStringField] = m.severity()
	}
	switch {
	case !owned.has(timestampField):
	case p.exactTime:
		added[timestampField] = appendTimeExtension(added[timestampField][:0], r.Time)
	default:
		added[timestampField] = m.time.appendMsgpack(added[timestampField][:0], r.Time)
	}
}

// knownSeverities has each level as msgpack, with the spare capacity that lets a short string be moved whole.
var knownSeverities = func() (all [severity.Fatal + 1][]byte) {
	for level := range all {
		all[level] = msgp.AppendString(make([]byte, 0, 32), nameOrInfo(severity.Level(level)))
	}
	return all
}()

// severity returns severityString as msgpack.
func (m *schemaMembers) severity() []byte {
	reader := &m.record.severity
	if level := reader.level(); level != severity.None || reader.unknown == nil {
		return knownSeverities[level]
	}
	m.levelWord = msgp.AppendStringFromBytes(m.levelWord[:0], reader.unknownInLowerCase())
	return m.levelWord
}

// appendTimeExtension appends msgpack's timestamp of 96 bits, which holds any time.
func appendTimeExtension(dst []byte, t msgpack.Time) []byte {
	dst = binary.BigEndian.AppendUint32(append(dst, 0xc7, 12, 0xff), t.Nanos)
	return binary.BigEndian.AppendUint64(dst, uint64(t.Seconds))
}

// repeatsAdded reports whether a record's value says the same, in JSON, as the added field of that name.
func (m *schemaMembers) repeatsAdded(which special) bool {
	json, value := &m.record.json, m.special.values[which]
	switch {
	case msgpack.IsContainer(msgpack.KindOf(value)) || which > timestampField:
		return false
	case which == timestampField:
		m.scratch = m.time.times.appendJSON(m.scratch[:0], m.record.Time, m.time.format)
	default:
		m.scratch, _ = json.Value(m.scratch[:0], m.added[which], 1)
	}
	end := len(m.scratch)
	m.scratch, _ = json.Value(m.scratch, value, 1)
	return bytes.Equal(m.scratch[:end], m.scratch[end:])
}

// list returns the members in Nested's order. It looks at no scalar, which schema.Prepared relies on.
func (m *schemaMembers) list(p *placement, n naming, fields []chunk.Field, added *addedValues) []schema.Member {
	members := m.members[:0]
	add := func(from, to special) {
		for which := from; which <= to; which++ {
			if name := byteview.Bytes(p.nameOf(which)); n.owned.has(which) {
				members = append(members, schema.Member{Name: name, Value: added[which], Added: true})
			}
		}
	}
	add(sourceField, timestampField)
	var renamedAlready specialSet
	for i := range fields {
		name := fields[i].Name
		switch which := classify(name, p.timeKey); {
		case n.message == lineAsMessage && string(name) == m.config.LineKey:
			name = messageName
		case n.dropped.has(which):
			continue
		case n.owned.has(which):
			if !renamedAlready.has(which) {
				m.renamed[which], renamedAlready = renamed(m.renamed[which], name, fields), renamedAlready.with(which)
			}
			name = m.renamed[which]
		}
		members = append(members, schema.Member{Name: name, Value: fields[i].Value})
	}
	if n.message == recordAsMessage {
		m.scratch = appendPlainRecord(m.scratch[:0], &m.record.json, fields)
		m.original = msgp.AppendStringFromBytes(m.original[:0], m.scratch)
		members = append(members, schema.Member{Name: messageName, Value: m.original})
	}
	add(metadataField, groupField)
	m.members = members
	return members
}
