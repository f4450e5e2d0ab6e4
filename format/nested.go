package format

import (
	"bytes"
	"strconv"
)

// role marks the names that the nested and flattened formats treat specially.
type role uint8

const (
	ordinary role = iota
	// The fields that the format adds, and so owns.
	roleSource
	roleSourceType
	roleHost
	roleSeverityString
	roleTimestamp
	roleMetadata
	roleGroup
	// Where the severity is read from, in order of preference.
	roleLevel
	roleSeverity
	roleLogLevel
	rolePriority
	roleSyslogPri

	roleMessage
	roles
)

func roleOf(name []byte) role {
	switch string(name) {
	case "source":
		return roleSource
	case "sourcetype":
		return roleSourceType
	case "host":
		return roleHost
	case "severityString":
		return roleSeverityString
	case "event_metadata":
		return roleMetadata
	case "event_group":
		return roleGroup
	case "level":
		return roleLevel
	case "severity":
		return roleSeverity
	case "log_level":
		return roleLogLevel
	case "PRIORITY":
		return rolePriority
	case "pri":
		return roleSyslogPri
	case "message":
		return roleMessage
	default:
		return ordinary
	}
}

// span is a range of the output.
type span struct{ start, end int }

// metaFields is the state behind the fields that are added to a record.
type metaFields struct {
	// lead is `"source":…,"sourcetype":…,"host":…,"severityString":`, kept while ready is set.
	lead       []byte
	leadValues [roleHost + 1]span
	ready      bool

	roleOf []role              // of each field of the current record
	last   [roles]int          // 1 + the index of the last field with each role, or 0
	added  [roleGroup + 1]span // where each added value is; empty if it was not added
	name   []byte
}

var (
	nameMessage  = []byte("message")
	nameMetadata = []byte("event_metadata")
	nameGroup    = []byte("event_group")
)

func (e *encoder) appendNested(dst []byte, fields []field) []byte {
	meta, start := &e.meta, len(dst)
	e.assignRoles(fields)
	e.flat.begin(start)
	e.flat.top.dotted = e.dottedTimeKey
	dst = e.appendMeta(append(dst, '{'), fields)

	line, hasMessage := e.findLine(fields), meta.last[roleMessage] > 0
	object := e.json.openObject()
	for i := range fields {
		f := &fields[i]
		name, memo := f.name, f.memo
		if line >= 0 && !hasMessage && string(name) == e.LineKey {
			name, memo = nameMessage, nil
		} else if r := meta.roleOf[i]; r != ordinary && r <= roleGroup && meta.added[r].end > 0 {
			if meta.last[r] != i+1 || e.OverrideConflict || e.repeatsAdded(dst, r, f.value) {
				continue
			}
			name, memo = e.renamed(name, fields), nil
		}
		dst = e.appendField(dst, &object, name, f.value, memo)
	}
	if e.IncludeOriginal && line < 0 && !hasMessage {
		dst = append(e.appendRecordString(e.json.key(dst, &object, nameMessage), fields), ',')
	}
	if meta.added[roleMetadata].end > 0 {
		dst = e.appendField(dst, &object, nameMetadata, e.record.metadata, nil)
	}
	if meta.added[roleGroup].end > 0 {
		dst = e.appendField(dst, &object, nameGroup, e.record.group, nil)
	}
	object.suspect = object.suspect && !e.flat.tooWide // its members may be missing
	dst = closeWith(e.json.dropRepeats(dst, &object), '}')
	if e.Kind == Flattened {
		dst = e.separateCollisions(dst)
	}
	return dst
}

func (e *encoder) appendField(dst []byte, object *object, name, value []byte, m *memo) []byte {
	if e.Kind == Flattened {
		return e.appendFlatField(dst, object, name, value, m)
	}
	return e.appendMember(dst, object, name, value, m)
}

func (e *encoder) assignRoles(fields []field) {
	meta := &e.meta
	meta.roleOf, meta.last = meta.roleOf[:0], [roles]int{}
	for i := range fields {
		r := roleOf(fields[i].name)
		if e.timeKey != "" && string(fields[i].name) == e.timeKey {
			r = roleTimestamp
		}
		meta.roleOf, meta.last[r] = append(meta.roleOf, r), i+1
	}
}

// appendMeta appends the added fields that come first, and notes all that will be added.
func (e *encoder) appendMeta(dst []byte, fields []field) []byte {
	meta := &e.meta
	meta.added = [len(meta.added)]span{}
	if !e.IncludeMeta {
		if e.timeKey != "" && meta.last[roleTimestamp] == 0 {
			dst = e.appendTimestamp(dst)
		}
		return dst
	}
	if !meta.ready {
		e.renderLead()
	}
	for r := roleSource; r <= roleHost; r++ {
		meta.added[r] = span{len(dst) + meta.leadValues[r].start, len(dst) + meta.leadValues[r].end}
	}
	dst = append(dst, meta.lead...)
	start := len(dst)
	dst = e.appendSeverity(dst, fields)
	meta.added[roleSeverityString] = span{start, len(dst)}
	dst = append(dst, ',')
	if e.timeKey != "" {
		start = len(dst) + len(e.timeKey) + len(`"":`)
		dst = e.appendTimestamp(dst)
		meta.added[roleTimestamp] = span{start, len(dst) - 1}
	}
	// These two are written last, so they get a span that equals no value.
	if e.record.metadata != nil && !isEmptyContainer(e.record.metadata) {
		meta.added[roleMetadata] = span{1, 1}
	}
	if e.record.group != nil && !isEmptyContainer(e.record.group) {
		meta.added[roleGroup] = span{1, 1}
	}
	return dst
}

func (e *encoder) renderLead() {
	meta := &e.meta
	meta.lead = meta.lead[:0]
	add := func(r role, key string, value []byte) {
		start := len(meta.lead) + len(key)
		meta.lead = appendString(append(meta.lead, key...), value)
		meta.leadValues[r] = span{start, len(meta.lead)}
	}
	add(roleSource, `"source":`, e.renderOr(e.Source, e.tag))
	add(roleSourceType, `,"sourcetype":`, []byte("_json"))
	add(roleHost, `,"host":`, e.renderOr(e.Host, e.Identity.Hostname))
	meta.lead = append(meta.lead, `,"severityString":`...)
	meta.ready = !e.Source.readsRecord() && !e.Host.readsRecord()
}

// renderOr renders t into the scratch space, or else fallback.
func (e *encoder) renderOr(t *Template, fallback string) []byte {
	var rendered rendering
	if e.scratch, rendered = e.render(e.scratch[:0], t, acceptScalars); rendered.incomplete {
		e.result.Fallbacks[ValueUnresolved]++
		e.scratch = append(e.scratch[:0], fallback...)
	}
	return e.scratch
}

// repeatsAdded reports whether a record's value says the same as the added field of that name.
func (e *encoder) repeatsAdded(dst []byte, r role, value []byte) bool {
	if isContainer(kindOf(value)) {
		return false
	}
	e.scratch, _ = e.json.value(e.scratch[:0], value, 1)
	return bytes.Equal(e.scratch, dst[e.meta.added[r].start:e.meta.added[r].end])
}

// renamed returns log_<name>, with a number after it if the record has that too.
func (e *encoder) renamed(name []byte, fields []field) []byte {
	renamed := append(append(e.meta.name[:0], "log_"...), name...)
	if find(fields, viewString(renamed)) >= 0 {
		renamed = append(renamed, '_')
		number := int64(2)
		for i := range fields {
			if suffix, ok := bytes.CutPrefix(fields[i].name, renamed); ok {
				taken, _ := strconv.ParseInt(viewString(suffix), 10, 62) // 0 if it is no number
				number = max(number, taken+1)
			}
		}
		renamed = strconv.AppendInt(renamed, number, 10)
	}
	e.meta.name = renamed
	return renamed
}
