// Package settings declares every setting once, and turns an [OUTPUT] section into the
// configurations of format, buffer and kafka.
package settings

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"kafka_go/buffer"
	"kafka_go/format"
	"kafka_go/format/expr"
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
}

// Problems lists everything that is wrong with a section, a line each.
type Problems []string

func (p Problems) Error() string { return strings.Join(p, "\n") }

// draft is Settings in the making, with the values that only matter on the way there.
type draft struct {
	Settings
	section  Section
	values   map[string]string // as given, or translated from a built-in section
	origins  map[string]string // the built-in key that a value came from
	rejected map[string]bool
	problems Problems

	brokers  []endpoint
	url      endpoint
	protocol string
	tls      auth.TLSConfig
	sasl     auth.SASLConfig
	keyField *expr.Path
	hmacKey  auth.Secret
	filter   bool
}

// Load reads and checks a section. Its error is always Problems.
func Load(section Section) (*Settings, error) {
	d := &draft{section: section, values: map[string]string{}, origins: map[string]string{},
		rejected: map[string]bool{}}
	declared := d.declarations()
	for _, s := range declared {
		d.read(s.key, s.shown == never)
	}
	d.translateBuiltin()
	for _, s := range declared {
		text := cmp.Or(d.values[s.key], s.fallback)
		if text == "" {
			continue
		}
		if err := s.parse(text); err != nil {
			d.problems = append(d.problems, fmt.Sprintf("%s%s: %v", d.name(s.key), s.shown.quote(text), err))
			d.rejected[s.key] = true
		}
	}
	d.resolveIdentity()
	d.resolveValue()
	d.resolveRedaction()
	d.resolveSending()
	if d.Enabled && !section.NoRouting {
		d.resolveRouting()
	}
	if d.Enabled && !section.NoConnection {
		d.resolveConnection()
		d.Identity.Brokers = strings.Join(slices.Sorted(slices.Values(d.Kafka.Brokers)), ",")
	}
	if len(d.problems) > 0 {
		return nil, d.problems
	}
	return &d.Settings, nil
}

// read takes a key's value from the section. Spaces are part of a secret, but a line break
// at its end is a leftover from the file that it came from.
func (d *draft) read(key string, secret bool) string {
	text := strings.TrimRight(d.section.Get(key), "\r\n")
	if !secret {
		text = strings.TrimSpace(text)
	}
	if text != "" {
		d.values[key] = text
	}
	return text
}

func (d *draft) given(keys ...string) bool { return d.firstGiven(keys...) != "" }

func (d *draft) firstGiven(keys ...string) string {
	if at := slices.IndexFunc(keys, func(key string) bool { return d.values[key] != "" }); at >= 0 {
		return keys[at]
	}
	return ""
}

// name is a key as the user wrote it.
func (d *draft) name(key string) string { return cmp.Or(d.origins[key], key) }

// reject adds a problem with key, unless it has one already.
func (d *draft) reject(key, problem string) {
	if !d.rejected[key] {
		d.rejected[key] = true
		d.problems = append(d.problems, d.name(key)+": "+problem)
	}
}

func (d *draft) warn(key, warning string) { d.Warnings = append(d.Warnings, d.name(key)+": "+warning) }

func (d *draft) resolveIdentity() {
	id := &d.Format.Identity
	id.Hostname, _ = os.Hostname() // cannot fail on Linux
	id.ForwarderName = cmp.Or(id.ForwarderName, d.section.Name)
	id.ForwarderID = cmp.Or(id.ForwarderID, fmt.Sprintf("%s-%d", id.Hostname, d.section.Number))
	d.Identity.Topic = cmp.Or(d.values["topic"], d.url.topic) + " " + d.values["topics"]
	if !instanceName.MatchString(id.ForwarderName) {
		d.Identity.Alias = id.ForwarderName
	}
}

// instanceName is what Fluent Bit calls an output that has no alias.
var instanceName = regexp.MustCompile(`^` + PluginName + `\.\d+$`)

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
		name, _ := template.Constant(s.Format.Identity)
		topics = append(topics, name)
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
