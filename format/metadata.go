package format

import (
	"slices"
	"unsafe"
)

// metadataRoots are the maps of event_metadata and event_group whose keys a filter may name with no path before them.
// Fluent Bit keeps a log record's attributes under otlp, unless logs_metadata_key gives another name, and those of
// its group under resource and scope.
var metadataRoots = [][]string{
	{"event_metadata"}, {"event_metadata", "otlp"}, {"event_metadata", anyKey, "attributes"},
	{"event_group"}, {"event_group", anyKey, "attributes"},
}

// metadataPatterns compiles a filter's path as it is written, and once more under each of metadataRoots.
func metadataPatterns(path *Path, act action) []*pattern {
	patterns := []*pattern{compilePattern(path.steps, act)}
	for _, root := range metadataRoots {
		var steps []step
		for _, name := range root {
			steps = append(steps, step{names: []string{name}})
		}
		patterns = append(patterns, compilePattern(slices.Concat(steps, path.steps), act))
	}
	return patterns
}

// eventMap is an event's metadata, or its group, after the field filter.
type eventMap struct {
	value   []byte // a map with entries, or nil
	storage []byte // holds value if the filter rewrote it
}

// set filters source, which the value would have under name.
func (m *eventMap) set(f *filter, name, source []byte) {
	m.value = source
	if source == nil || len(f.metadata.patterns) == 0 {
		return
	}
	f.stack = f.stack[:0]
	switch s := f.selectEntry(&f.metadata, name, noIndex, kindMap); {
	case s.keepsNothing():
		m.value = nil
	case len(s.patterns) > 0:
		m.value = nil
		m.storage, _ = f.rewrite(m.storage[:0], source, s)
		if len(m.storage) > 0 {
			m.value = ifNotEmpty(m.storage)
		}
	}
}

// groupState is the work that the records of one OpenTelemetry group share.
type groupState struct {
	eventMap
	source  *byte // the start of the group in the chunk; nil at the start of a chunk
	tooDeep bool  // for the filter to search
	size    int   // the most bytes that it has been seen to add to a value
}

// addedMaps filters the current record's metadata and group, and returns the roles of those with something left.
func (e *encoder) addedMaps() (added roleSet) {
	e.metadata.set(&e.filter, nameMetadata, e.record.metadata)
	if e.metadata.value != nil {
		added = added.with(roleMetadata)
	}
	if e.record.group == nil {
		return added
	}
	g, tooDeep := &e.group, e.json.tooDeep
	if source := unsafe.SliceData(e.record.group); source != g.source {
		e.json.tooDeep = false
		g.set(&e.filter, nameGroup, e.record.group)
		g.source, g.tooDeep, g.size = source, e.json.tooDeep, 0
	}
	e.json.tooDeep = tooDeep || g.tooDeep
	if g.value != nil {
		added = added.with(roleGroup)
	}
	return added
}

// appendGroup appends event_group. One that is known not to fit is not written again for each of its records.
func (e *encoder) appendGroup(dst []byte, object *object) []byte {
	g, start, repeated := &e.group, len(dst), e.allowance.repeated
	if !e.allowance.check(start - e.flat.start + g.size) {
		return dst
	}
	dst = e.appendField(dst, object, nameGroup, g.value, nil)
	g.size = max(g.size, len(dst)-start, e.allowance.repeated-repeated)
	return dst
}
