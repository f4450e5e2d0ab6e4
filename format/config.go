package format

// Kind is the shape of a message's value.
type Kind uint8

// The formats; docs/formats.md shows each.
const (
	Nested Kind = iota
	Flattened
	Raw
	JSON
	Envelope
	Templated
	Msgpack
	GELF
)

// NoTimestamp, as Config.TimestampKey, leaves the time out of the value.
const NoTimestamp = "off"

// Config says how records become messages. internal/settings fills and checks it.
type Config struct {
	Identity Identity

	Topics        []*Template
	FallbackTopic string
	AllowedTopics []string // globs; none allows any
	MaxTopics     int
	// ListedTopics may be named by a record even if Apache Kafka would not take their names.
	ListedTopics []string

	Key             *Template
	KeyFromStrings  bool // a number is no key, as in the built-in output
	Headers         []Pair
	HeadersKey      *Path
	PartitionID     *Path
	PartitionFields []*Path
	EventTimestamp  bool // give Kafka the record's time, not the time of sending

	Kind             Kind
	IncludeMeta      bool
	IncludeOriginal  bool
	OverrideConflict bool
	Source, Host     *Template
	LineKey          string
	TimestampKey     string     // empty for the format's own
	TimeFormat       TimeFormat // zero for the format's own
	Include, Exclude []*Path
	EnvelopeFields   []Pair
	Template         *Template
	GELF             GELFKeys
	Pretty           bool
	EscapeHTML       bool
}

// OwnFields lists the names, other than the timestamp's, that a format itself writes into the value.
func (c *Config) OwnFields() []string {
	switch c.Kind {
	case Nested, Flattened:
		return []string{"source", "sourcetype", "host", "severityString", "message", "event_metadata", "event_group"}
	case Envelope:
		return []string{"data-hash", "data"}
	default:
		return nil
	}
}

// Timestamp returns the name and format of the value's time field. The name is empty if it has none.
func (c *Config) Timestamp() (string, TimeFormat) {
	name, format := "timestamp", EpochMillis
	switch c.Kind {
	case JSON, Msgpack:
		name, format = "@timestamp", Double
	case Envelope:
		format = rfc3339
	}
	if c.TimeFormat != 0 {
		format = c.TimeFormat
	}
	switch c.TimestampKey {
	case "":
		return name, format
	case NoTimestamp:
		return "", format
	default:
		return c.TimestampKey, format
	}
}
