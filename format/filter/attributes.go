package filter

import "kafka_go/format/msgpack"

// Owner is what some attributes of a metric or a span belong to.
type Owner uint8

// These are the owners. Record stands for a data point or a span, and for anything in one.
const (
	Record Owner = iota
	Resource
	Scope
)

// attributePaths says where an OpenTelemetry log record has the same attributes, so that one path serves every signal.
var attributePaths = [...][3][]byte{
	Record:   {[]byte("event_metadata"), []byte("otlp"), []byte("attributes")},
	Resource: {[]byte("event_group"), []byte("resource"), []byte("attributes")},
	Scope:    {[]byte("event_group"), []byte("scope"), []byte("attributes")},
}

// ApplyToAttributes is ApplyToMetadata for the attributes of a metric or a span, which are a map or nil.
func (f *Filter) ApplyToAttributes(storage *[]byte, owner Owner, attributes []byte) []byte {
	return f.applyAt(storage, attributePaths[owner][:], attributes)
}

// applyAt filters a map of the event's metadata or group, which path leads to.
func (f *Filter) applyAt(storage *[]byte, path [][]byte, source []byte) []byte {
	if source == nil || len(f.metadata.patterns) == 0 {
		return source
	}
	f.stack = f.stack[:0]
	s := f.metadata
	for _, name := range path {
		s = f.selectEntry(&s, name, noIndex, msgpack.Map)
		if s.keepsNothing() {
			return nil
		}
	}
	if len(s.patterns) == 0 {
		return source
	}
	*storage, _ = f.rewrite((*storage)[:0], source, s)
	if len(*storage) == 0 {
		return nil
	}
	return msgpack.IfNotEmpty(*storage)
}
