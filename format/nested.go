package format

import (
	"bytes"
	"strconv"
)

// metaFields is the state behind the fields that are added to a record.
type metaFields struct {
	lead       []byte // `"source":…,"sourcetype":…,"host":…,"severityString":`
	leadValues [roleHost + 1]span
	leadHolds  reusable

	// Where these are in the output:
	leadAt              int
	severity, timestamp span

	name []byte
}

// naming is what becomes of a record's fields. It is all that their values have a say in:
// given the same naming, records of one shape give the same keys.
type naming struct {
	owned   roleSet // added by the format, so that the record's own are renamed
	dropped roleSet // of those, the ones left out instead
	message messageSource
}

// messageSource is what is written as `message` for a record that has none.
type messageSource uint

const (
	noMessage messageSource = iota
	lineAsMessage
	recordAsMessage // its JSON, as a string
)

const alwaysOwned = roleSet(1<<roleSource | 1<<roleSourceType | 1<<roleHost | 1<<roleSeverityString)

var (
	nameMessage  = []byte(messageKey)
	nameMetadata = []byte("event_metadata")
	nameGroup    = []byte("event_group")
)

func (e *encoder) appendNested(dst []byte) []byte {
	e.findRoles()
	e.flat.start = len(dst)
	dst = append(dst, '{')
	var n naming
	if e.IncludeMeta {
		dst, n.owned = e.appendMeta(dst)
		if e.allowance.exceeded {
			return dst
		}
	} else if e.timeKey != "" && !e.cast.present.has(roleTimestamp) {
		dst = e.appendTimestamp(dst)
	}
	for left := n.owned & e.cast.present; left != 0; left &= left - 1 {
		if r := left.first(); e.OverrideConflict || e.repeatsAdded(dst, r) {
			n.dropped = n.dropped.with(r)
		}
	}
	switch {
	case e.cast.present.has(roleMessage):
	case e.cast.present.has(roleLine) && isText(kindOf(e.cast.values[roleLine])):
		n.message = lineAsMessage
	case e.IncludeOriginal:
		n.message = recordAsMessage
	}
	return closeWith(e.appendMembers(dst, n), '}')
}

// appendFields is appendMembers without a stencil. It looks at no scalar but to write it.
func (e *encoder) appendFields(dst []byte, fields []field, n naming) []byte {
	e.flat.begin(siblings{dotted: e.dottedTimeKey})
	object, conflicts := e.json.openObject(), n.owned&e.cast.present
	var lastOf [roleGroup + 1]int
	for i := 0; conflicts != 0 && i < len(fields); i++ {
		if r := e.roleOf(fields[i].name); conflicts.has(r) {
			lastOf[r] = i
		}
	}
	for i := range fields {
		f, r := &fields[i], ordinary
		if conflicts != 0 {
			r = e.roleOf(f.name)
		}
		switch {
		case n.message == lineAsMessage && string(f.name) == e.LineKey:
			dst = e.appendField(dst, &object, nameMessage, f.value, nil)
		case !conflicts.has(r):
			dst = e.appendField(dst, &object, f.name, f.value, f.memo)
		case lastOf[r] == i && !n.dropped.has(r):
			dst = e.appendField(dst, &object, e.renamed(f.name, fields), f.value, nil)
		}
	}
	if n.message == recordAsMessage {
		dst = append(e.appendRecordString(e.json.key(dst, &object, nameMessage), fields), ',')
	}
	if n.owned.has(roleMetadata) {
		dst = e.appendField(dst, &object, nameMetadata, e.metadata.value, nil)
	}
	if n.owned.has(roleGroup) {
		dst = e.appendGroup(dst, &object)
	}
	object.suspect = object.suspect && !e.allowance.exceeded // its members may be missing
	dst = e.json.dropRepeats(dst, &object)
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

// appendMeta appends the added fields that come first, and returns all that will be added.
func (e *encoder) appendMeta(dst []byte) ([]byte, roleSet) {
	meta, owned := &e.meta, alwaysOwned
	if !meta.leadHolds.holdsFor(e.record) {
		meta.leadHolds = e.watch((*encoder).renderLead)
	}
	if len(meta.lead) > minOwn && !e.allowance.check(len(meta.lead)) {
		return dst, owned
	}
	meta.leadAt = len(dst)
	dst = e.appendSeverity(append(dst, meta.lead...))
	meta.severity = span{meta.leadAt + len(meta.lead), len(dst)}
	if dst = append(dst, ','); e.timeKey != "" {
		start := len(dst) + len(e.timeMember.text)
		dst = e.appendTimestamp(dst)
		meta.timestamp = span{start, len(dst) - 1}
		owned = owned.with(roleTimestamp)
	}
	if e.record.metadata != nil || e.record.group != nil {
		owned |= e.addedMaps()
	}
	return dst, owned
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
	add(roleSourceType, `,"sourcetype":`, viewBytes("_json"))
	add(roleHost, `,"host":`, e.renderOr(e.Host, e.Identity.Hostname))
	meta.lead = append(meta.lead, `,"severityString":`...)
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
func (e *encoder) repeatsAdded(dst []byte, r role) bool {
	meta, value := &e.meta, e.cast.values[r]
	var added span
	switch {
	case isContainer(kindOf(value)) || r > roleTimestamp:
		return false
	case r == roleTimestamp:
		added = meta.timestamp
	case r == roleSeverityString:
		added = meta.severity
	default:
		added = span{meta.leadAt + meta.leadValues[r].start, meta.leadAt + meta.leadValues[r].end}
	}
	e.scratch, _ = e.json.value(e.scratch[:0], value, 1)
	return bytes.Equal(e.scratch, dst[added.start:added.end])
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
