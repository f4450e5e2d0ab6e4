package format

import "math/bits"

// role marks the top-level fields that a format treats specially.
type role uint8

const (
	ordinary role = iota
	// The fields that the nested and flattened formats add, and so own.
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
	roleLine // a field may have this one beside another
	roles
)

type roleSet uint

const severityRoles = roleSet(1<<(roleSyslogPri+1) - 1<<roleLevel)

func (s roleSet) has(r role) bool { return s&(1<<r) != 0 }

func (s roleSet) with(r role) roleSet { return s | 1<<r }

func (s roleSet) first() role { return role(bits.TrailingZeros(uint(s))) }

func (f *Formatter) roleOf(name []byte) role {
	if f.timeKey != "" && string(name) == f.timeKey {
		return roleTimestamp
	}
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

// cast is the current record's last field with each role, among those that the filter leaves.
// Only the kind of a container is to be relied on.
type cast struct {
	present roleSet
	values  [roles][]byte
}

func (c *cast) set(r role, value []byte) {
	c.present, c.values[r] = c.present.with(r), value
}

// knownRole is where a shape has the value for a role.
type knownRole struct {
	role  role
	value extent
}

func (e *encoder) findRoles() {
	e.cast.present = 0
	shape := e.record.shape
	if shape == nil {
		e.eachRole(func(r role, f *field) { e.cast.set(r, f.value) })
		return
	}
	if shape.roles == nil {
		shape.roles = e.knownRoles()
	}
	for i := range shape.roles {
		e.cast.set(shape.roles[i].role, e.record.part(shape.roles[i].value))
	}
}

func (e *encoder) knownRoles() []knownRole {
	known := []knownRole{}
	var last [roles]*field
	e.eachRole(func(r role, f *field) { last[r] = f })
	for r, f := range last {
		if f != nil {
			value, _ := cut(f.key[len(f.key):cap(f.key)]) // f.value may be the filter's copy
			known = append(known, knownRole{role(r), e.record.extentOf(value)})
		}
	}
	return known
}

func (e *encoder) eachRole(visit func(role, *field)) {
	fields := e.fields()
	for i := range fields {
		if r := e.roleOf(fields[i].name); r != ordinary {
			visit(r, &fields[i])
		}
		if string(fields[i].name) == e.LineKey {
			visit(roleLine, &fields[i])
		}
	}
}

// line returns the text of the field that holds the record's line, if it has one.
func (c *cast) line() ([]byte, bool) {
	if !c.present.has(roleLine) {
		return nil, false
	}
	return stringOf(c.values[roleLine])
}
