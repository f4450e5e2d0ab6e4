// Package registry finds the schema for each topic of an output whose format is Avro or Protobuf.
//
// A lookup (lookup.go) asks a Confluent-compatible schema registry for one subject's schema, and may register one.
// Subjects keeps those answers fresh in the background for a running output, and in a cache for the next one. The CLI
// asks when it needs to, through Direct, Decoder and Check.
package registry

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"kafka_go/format"
	"kafka_go/format/schema"
)

// Latest, as Config.Version, is whichever version of a subject is the newest.
const Latest = -1

// TopicPlaceholder stands for the topic's name in Config.Subject.
const TopicPlaceholder = "{topic}"

// Config says where an output's schemas come from. internal/settings fills and checks it.
type Config struct {
	Language *schema.Language // It is nil if the format has no schema.
	Local    *schema.Schema   // This is schema_file or schema_str, or nil.
	Message  string           // This is protobuf_message.
	ID       int              // It is 0 if the subject is to give the id.
	Subject  string
	Version  int
	Register bool
	Access   Access

	// The rest is only for Subjects.

	Refresh                 time.Duration
	BackoffInit, BackoffMax time.Duration
	// Patience is how long a subject's first look-up is waited for.
	Patience time.Duration
	// FixedTopics are those that the configuration names, FallbackTopic among them.
	FixedTopics   []string
	FallbackTopic string
	TopicWait     time.Duration // It is negative if records are never diverted.
	MaxTopics     int
	CacheDir      string // It is empty if schemas are kept only in memory.
	// LosesDeadLetters is set if there is neither dead_letter_topic nor buffer_dir. A user's schema is then not used,
	// unless AcceptsLoss is set, as it is for a section from the built-in output.
	LosesDeadLetters, AcceptsLoss bool
	// AnyTopic is set by auto_create_topics on, which lets a record's text create a topic, and so its subject.
	AnyTopic bool
}

// NeedsRegistry reports whether no value can be written until a registry has answered.
func (c *Config) NeedsRegistry() bool {
	return c.Language != nil && len(c.Access.URLs) > 0 && (c.Local == nil || c.ID == 0)
}

// Framed reports whether values start with Confluent's framing.
func (c *Config) Framed() bool { return len(c.Access.URLs) > 0 || c.ID != 0 }

// Offline returns what is known without a registry: the local schema or else our own, and schema_id.
func (c *Config) Offline() format.TopicSchema {
	return format.TopicSchema{Schema: cmp.Or(c.Local, c.Language.LogRecord()), Framed: c.Framed(), ID: uint32(c.ID)}
}

// subjectFor returns the subject of a topic's schema, or "" if schema_id names the schema.
func (c *Config) subjectFor(topic string) string {
	if c.ID != 0 {
		return ""
	}
	return strings.ReplaceAll(c.Subject, TopicPlaceholder, topic)
}

// describe names a subject in a message.
func (c *Config) describe(subject string) string {
	if subject == "" {
		return fmt.Sprintf("schema_id %d", c.ID)
	}
	return "subject " + subject
}

// MayRegister reports whether a subject that lacks the wanted schema is given the one that Offline has.
func (c *Config) MayRegister() bool {
	registrable, _ := c.toRegister()
	return registrable != nil
}

// toRegister returns the schema to give a subject that lacks the wanted one, or else what the user can do about that.
func (c *Config) toRegister() (registrable *schema.Schema, advice string) {
	own := c.Language.LogRecord()
	switch {
	case c.ID != 0:
		return nil, "Check schema_id."
	case c.Local == nil && c.Version != Latest:
		return nil, "Check schema_registry_subject and schema_registry_version."
	case c.Local == nil && c.Message != "" && c.Message != own.Name:
		return nil, "Register a schema that has protobuf_message, or give one in schema_file."
	case !c.Register:
		return nil, "Register the schema, check schema_registry_subject, or set schema_register on."
	default:
		return cmp.Or(c.Local, own), ""
	}
}

// isUsers reports whether a subject's schema is neither the local one nor our own.
func (c *Config) isUsers(s *schema.Schema) bool { return c.Local == nil && !s.IsLogRecord }

// risksLoss reports whether a record may not fit a subject's schema, and would then be lost.
func (c *Config) risksLoss(s *schema.Schema) bool { return c.LosesDeadLetters && c.isUsers(s) }

// Refusal returns why a running output would not write with a subject's schema, or nil if it would.
func (c *Config) Refusal(s *schema.Schema) *Problem {
	if !c.risksLoss(s) || c.AcceptsLoss {
		return nil
	}
	return &Problem{Unusable, "the registry's schema " + s.Name + " is not used, since a record that does not fit it " +
		"would be lost", "Set dead_letter_topic or buffer_dir, to keep such records."}
}
