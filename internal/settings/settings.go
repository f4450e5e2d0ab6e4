// Package settings declares every setting once, and turns an [OUTPUT] section into the
// configurations of format, buffer and kafka.
//
// Load keeps the section's text in entries. A translator rewrites the keys of a built-in section, the declarations
// parse each value into a draft, and the resolvers check the settings against each other.
package settings

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"kafka_go/buffer"
	"kafka_go/format"
	"kafka_go/format/expr"
	"kafka_go/internal/registry"
	"kafka_go/internal/textfile"
	"kafka_go/kafka"
	"kafka_go/kafka/auth"
)

// PluginName is the output's Name in a Fluent Bit configuration.
const PluginName = "kafka_go"

// StartCheck is what check_on_start does.
type StartCheck uint8

// The values of check_on_start.
const (
	CheckWarn StartCheck = iota
	CheckFail
	CheckOff
)

// Settings is one output's checked configuration.
type Settings struct {
	Format format.Config
	Buffer buffer.Config
	Kafka  kafka.Config
	// Schemas is for the formats that have a Language. If it needs a registry, so does Format.Schema.Source.
	Schemas registry.Config

	Identity Identity

	// HMACKeyFile is redact_hmac_key_file, or nil.
	HMACKeyFile *textfile.Secret

	// limitTopicCreation is set if a topic that only a record's text names is not to be created.
	limitTopicCreation bool

	Enabled         bool
	CheckOnStart    StartCheck
	WaitForDelivery bool
	FlushTimeout    time.Duration
	ShutdownTimeout time.Duration
	HonorRetryLimit bool
	OnOversize      string // This is split, truncate or drop.

	// Warnings name settings that have no effect, or a surprising one.
	Warnings []string
}

// Identity is what an output is known by across a reload.
type Identity struct {
	// Alias is forwarder_name or the section's Alias. It is empty if there is neither.
	Alias          string
	Topic, Brokers string
}

// Section is the source of one output's settings.
type Section struct {
	// Get returns a key's value, or "" if it has none. Keys are asked for in lower case.
	Get    func(key string) string
	Name   string // the alias, or else the instance's name
	Number int    // among this plugin's outputs

	// NoConnection is for a preview, which needs neither brokers nor credentials.
	NoConnection bool
	// NoRouting is for draining a buffer, whose records have their topics already.
	NoRouting bool
	// WithSchemas has the schema settings read even with NoRouting, for a command that decodes or encodes values.
	WithSchemas bool
}

// Problems lists everything that is wrong with a section, a line each.
type Problems []string

func (p Problems) Error() string { return strings.Join(p, "\n") }

// draft is Settings in the making, with the parsed values that only matter on the way there.
type draft struct {
	Settings

	brokers   []endpoint
	url       endpoint
	protocol  string
	tls       auth.TLSConfig
	sasl      auth.SASLConfig
	keyField  *expr.Path
	hmacKey   auth.Secret
	filter    bool
	moveTimes moveTimes

	localSchema schemaDraft
}

// Load reads and checks a section. Its error is always Problems.
func Load(section Section) (*Settings, error) {
	written, result := newEntries(section), &draft{}
	declared := declarations{draft: result, checkTopic: written.checkTopic}
	all := declared.all()
	for _, s := range all {
		written.read(s.key, s.shown == never)
	}
	translator{entries: written, declared: declared, format: &result.Format}.translateBuiltin()
	for _, s := range all {
		written.parse(s)
	}
	resolver{entries: written, draft: result}.resolve()
	if result.Enabled && !section.NoConnection {
		connectionResolver{entries: written, draft: result, declared: all}.resolve()
		resolveStandby(written, result)
	}
	written.explainComments(all)
	if len(written.problems) > 0 {
		return nil, written.problems
	}
	result.Warnings = written.warnings
	return &result.Settings, nil
}

// SendingConfig returns the writer's configuration. The formatter knows who has named a topic.
func (s *Settings) SendingConfig(formatter *format.Formatter) kafka.Config {
	sending := s.Kafka
	if s.limitTopicCreation {
		sending.MayCreate = func(topic string) bool {
			return slices.Contains(s.Kafka.FixedTopics, topic) || topic == s.Kafka.DeadLetterTopic ||
				formatter.VouchesFor(topic)
		}
	}
	return sending
}

// KnownTopics lists the topics that can be named without a record.
func (s *Settings) KnownTopics() []string {
	var topics []string
	for _, template := range s.Format.Topics {
		topics = append(topics, constantNames(&s.Format, template)...)
	}
	for _, glob := range s.Format.AllowedTopics {
		if !strings.ContainsAny(glob, `*?[\`) {
			topics = append(topics, glob)
		}
	}
	topics = append(topics, s.Format.FallbackTopic, s.Kafka.DeadLetterTopic)
	slices.Sort(topics)
	return slices.DeleteFunc(slices.Compact(topics), func(name string) bool { return name == "" })
}

// visibility says how much of a bad value an error may repeat.
type visibility uint8

const (
	whole visibility = iota
	withoutUserinfo
	never
)

var userinfoAndQuery = regexp.MustCompile(`^([a-zA-Z_]+://)?(?:.*@)?([^?#]*).*$`)

func (v visibility) quote(text string) string {
	switch v {
	case never:
		return ""
	case withoutUserinfo:
		text = userinfoAndQuery.ReplaceAllString(strings.ReplaceAll(text, "\n", " "), "$1$2")
	}
	return fmt.Sprintf(" %.120q", text)
}
