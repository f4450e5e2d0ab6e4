package format

import (
	"kafka_go/format/avro"
	"kafka_go/format/protobuf"
	"kafka_go/format/schema"
)

// Avro is what Nested would send, in Avro's binary encoding.
var Avro = &Kind{
	Name:          "avro",
	Language:      avro.Language,
	Settings:      []SettingGroup{schemaSettings, metaSettings, filterSettings},
	OwnFields:     metaFields,
	variesByTopic: true,
	newEncoder:    newSchemaEncoder,
}

// Protobuf is what Nested would send, in Protobuf's binary encoding.
var Protobuf = &Kind{
	Name:          "protobuf",
	Language:      protobuf.Language,
	Settings:      []SettingGroup{schemaSettings, {"protobuf_message"}, metaSettings, filterSettings},
	OwnFields:     metaFields,
	variesByTopic: true,
	newEncoder:    newSchemaEncoder,
}

var schemaSettings = SettingGroup{
	"schema_file", "schema_str", "schema_id", "schema_registry_url", "schema_registry_subject",
	"schema_registry_version", "schema_register", "schema_extra_field",
}

// SchemaConfig is for the formats that have a Language.
type SchemaConfig struct {
	// Source gives each topic's schema. If it is nil, every topic has our own log schema, with no framing.
	Source SchemaSource
	// ExtraField names the field that takes those which the schema does not name. If it is empty, none does.
	ExtraField string
	// BareRecord encodes the record as it is, as the built-in output does: nothing is added or renamed.
	BareRecord bool
}

// SchemaSource knows the topics' schemas. It must be safe for concurrent use.
type SchemaSource interface {
	// SchemaFor must not block. It reports false if the topic's schema is not known yet.
	// It is asked once for each topic of a chunk, so a chunk sees one schema for a topic throughout.
	SchemaFor(topic string) (TopicSchema, bool)
}

// TopicSchema is how a topic's values are written.
type TopicSchema struct {
	// Schema should be the same pointer for as long as the text is the same, since work is cached by it.
	Schema *schema.Schema
	// Framed puts Confluent's framing, with ID, before each value.
	Framed bool
	ID     uint32
}

// SchemaFor makes a TopicSchema the source that gives every topic the same.
func (s TopicSchema) SchemaFor(string) (TopicSchema, bool) { return s, true }

// Waiting is a topic whose schema is not known yet. All of the chunk's records for it were left out.
type Waiting struct {
	Topic   string
	Records int
	Members uint64 // This is what its set would have.
}

// Unplaced is the fields of a chunk's records for which a topic's schema has no place.
type Unplaced struct {
	Topic string
	Count int // A field counts once for each time that it was left out.
	// Names has the first mostUnplacedNames different paths, such as kubernetes.pod_id or items[].sku.
	// They are a record's own text, cut to a length that suits a log line.
	Names []string
}
