package format

import (
	"slices"

	"kafka_go/format/otlp"
	"kafka_go/format/schema"
)

// Kinds is the table of formats, in the order that the docs list them. The first is the default.
var Kinds = []*Kind{
	Nested,
	Flattened,
	Raw,
	JSON,
	Envelope,
	Templated,
	Msgpack,
	GELF,
	Avro,
	Protobuf,
	OTLPProto,
	OTLPJSON,
}

// Kind describes one format. Each is declared in the file of its encoder, and docs/formats.md shows each.
type Kind struct {
	// Name is the value of the format setting.
	Name string
	// Settings lists what it reads, of the settings that only some formats read.
	Settings []SettingGroup
	// OwnFields lists the names, other than the timestamp's, that it writes into the value itself.
	OwnFields []string
	// Language compiles its schemas. It is nil if the format has none.
	Language *schema.Language
	// OTLP is the encoding of its export requests. It is 0 if the format has none.
	OTLP otlp.Encoding

	// These are the defaults of timestamp_key and timestamp_format. Unset, they are `timestamp` and epoch_ms.
	timeKey    string
	timeFormat TimeFormat

	// readsEveryField is set if the encoder walks all of a record's fields, so that shapes would save it nothing.
	readsEveryField bool
	// variesByTopic is set if a record has to be encoded again for each of its topics.
	variesByTopic bool

	// A format has one of these two constructors. Each worker calls it once.
	newEncoder      func(*worker) recordEncoder
	newChunkEncoder func(*worker) chunkEncoder
}

// SettingGroup names settings that belong together, so that one warning serves for them all.
type SettingGroup []string

var filterSettings = SettingGroup{"include_fields", "exclude_fields", "replace_dots"}

// Reads reports whether key is among the format's Settings.
func (k *Kind) Reads(key string) bool {
	return slices.ContainsFunc(k.Settings, func(group SettingGroup) bool { return slices.Contains(group, key) })
}

// IgnoredSettings lists the settings that other formats read and this one does not.
func (k *Kind) IgnoredSettings() (ignored []SettingGroup) {
	listed := map[string]bool{}
	for _, other := range Kinds {
		for _, group := range other.Settings {
			if !k.Reads(group[0]) && !listed[group[0]] {
				ignored, listed[group[0]] = append(ignored, group), true
			}
		}
	}
	return ignored
}
