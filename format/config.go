package format

import (
	"cmp"

	"kafka_go/format/dots"
	"kafka_go/format/expr"
	"kafka_go/format/redact"
)

// NoTimestamp, as Config.TimestampKey, leaves the time out of the value.
const NoTimestamp = "off"

// Config says how records become messages. internal/settings fills and checks it.
type Config struct {
	Identity expr.Identity

	// Redaction changes events before anything else reads them.
	Redaction redact.Config

	Topics        []*expr.Template
	FallbackTopic string
	AllowedTopics []string // These are globs. If there are none, any name is allowed.
	MaxTopics     int
	// ListedTopics may be named by a record even if Apache Kafka would not take their names.
	ListedTopics []string

	Key             *expr.Template
	KeyFromStrings  bool // A number is then no key, as in the built-in output.
	Headers         []expr.Pair
	HeadersKey      *expr.Path
	PartitionID     *expr.Path
	PartitionFields []*expr.Path
	PartitionBy     PartitionBy
	EventTimestamp  bool // Kafka then gets the record's time, not the time of sending.

	Kind             *Kind
	IncludeMeta      bool
	IncludeOriginal  bool
	OverrideConflict bool
	Source, Host     *expr.Template
	LineKey          string
	TimestampKey     string     // Empty means the format's own.
	TimeFormat       TimeFormat // Zero means the format's own.
	Include, Exclude []*expr.Path
	SeverityKeys     []*expr.Path // If there are any, they are read in place of the usual fields.
	ReplaceDots      bool
	EnvelopeFields   []expr.Pair
	Template         *expr.Template
	GELF             GELFKeys
	BuiltinGELF      bool // GELF is then written as the built-in output writes it, not to the specification.
	Pretty           bool
	EscapeHTML       bool
	Schema           SchemaConfig

	// MaxMessageSize is the most bytes of key, headers and value that can be sent whole.
	// Larger messages are only counted here; the writer cuts or drops them.
	MaxMessageSize int
}

// Timestamp returns the name and format of the value's time field. The name is empty if it has none.
func (c *Config) Timestamp() (string, TimeFormat) {
	name, format := cmp.Or(c.Kind.timeKey, "timestamp"), cmp.Or(c.TimeFormat, c.Kind.timeFormat, EpochMillis)
	switch c.TimestampKey {
	case "":
		return name, format
	case NoTimestamp:
		return "", format
	default:
		return c.TimestampKey, format
	}
}

// followReplacedDots renames the fields that the encoders look for, since they see keys after replace_dots.
func (c *Config) followReplacedDots() {
	g := &c.GELF
	for _, name := range []*string{&c.LineKey, &g.Timestamp, &g.Host, &g.ShortMessage, &g.FullMessage, &g.Level} {
		*name = dots.Replace(*name)
	}
}
