package settings

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"kafka_go/format"
	"kafka_go/format/expr"
	"kafka_go/format/shrink"
	"kafka_go/internal/message"
	"kafka_go/kafka"
)

const (
	defaultMemoryBuffer = 64 << 20
	defaultDiskBuffer   = 1 << 30
)

// resolver checks the parsed settings against each other, and fills in the defaults that depend on other settings.
type resolver struct {
	*entries
	*draft
}

func (r resolver) resolve() {
	r.resolveIdentity()
	r.resolveValue()
	r.resolveOTLP()
	r.resolveRedaction()
	r.resolveSending()
	if r.Enabled && !r.section.NoRouting {
		r.resolveRouting()
	}
	r.resolveSchemas()
}

func (r resolver) resolveIdentity() {
	id := &r.Format.Identity
	id.Hostname, _ = os.Hostname() // cannot fail on Linux
	id.ForwarderName = cmp.Or(id.ForwarderName, r.section.Name)
	id.ForwarderID = cmp.Or(id.ForwarderID, fmt.Sprintf("%s-%d", id.Hostname, r.section.Number))
	r.Identity.Topic = cmp.Or(r.values["topic"], r.url.topic) + " " + r.values["topics"]
	if !instanceName.MatchString(id.ForwarderName) {
		r.Identity.Alias = id.ForwarderName
	}
}

// instanceName is what Fluent Bit calls an output that has no alias.
var instanceName = regexp.MustCompile(`^` + PluginName + `\.\d+$`)

func (r resolver) resolveRouting() {
	r.resolveTopics()
	f := &r.Format
	if r.keyField != nil {
		if f.Key != nil {
			r.reject("key_field", `set either this or key; for a field with a fallback, write key {field||"fallback"}`)
		}
		f.Key = expr.FieldTemplate(r.keyField)
	}
	for _, header := range f.Headers {
		if message.IsOwnHeader(header.Name) {
			r.reject("headers", fmt.Sprintf("the plugin sets %q itself; choose another name", header.Name))
		}
	}
}

func (r resolver) resolveTopics() {
	f, key := &r.Format, "topic"
	if !r.given("topic") && r.url.topic != "" {
		var err error
		key = "url"
		f.Topics, err = expr.ParseTemplates(r.url.topic)
		if err != nil {
			r.reject(key, "its path is not a topic: "+err.Error())
		}
	}
	if len(f.Topics) == 0 && !r.rejected["url"] {
		r.reject("topic",
			"required. (In a section from the built-in output that relied on its default, add: topics fluent-bit)")
	}
	dynamic := false
	bindSignal(f, f.Topics...)
	for _, template := range f.Topics {
		names := constantNames(f, template)
		r.Kafka.FixedTopics = append(r.Kafka.FixedTopics, names...)
		if r.Kafka.DeadLetterTopic != "" && slices.Contains(names, r.Kafka.DeadLetterTopic) {
			r.reject("dead_letter_topic", "it is the topic that would have refused the records; choose another")
		}
		if names == nil {
			dynamic, names = true, []string{template.Outline()}
		}
		for _, name := range names {
			if err := r.checkTopic(name); err != nil {
				r.reject(key, fmt.Sprintf("%.120q cannot be a topic: %v", name, err))
			}
		}
	}
	manyFixed := len(r.Kafka.FixedTopics) > 1
	if dynamic && !r.given("fallback_topic") {
		r.reject("fallback_topic",
			"required, because topic reads the record or the tag: name the topic for records that give no usable name")
	}
	if unused := r.firstGiven("fallback_topic", "allowed_topics"); !dynamic && unused != "" && len(f.Topics) > 0 {
		r.warn(unused, "it has no effect, because topic is the same for every record")
		f.FallbackTopic, f.AllowedTopics = "", nil
	}
	r.Kafka.FallbackTopic = f.FallbackTopic
	r.Kafka.FixedTopics = append(r.Kafka.FixedTopics, f.FallbackTopic, r.Kafka.DeadLetterTopic)
	r.Buffer.ManyTopics = dynamic || manyFixed || r.Kafka.DeadLetterTopic != ""
}

func (r resolver) resolveValue() {
	f := &r.Format
	if on, ok := ParseBool(f.TimestampKey); ok && !on {
		f.TimestampKey = format.NoTimestamp
	}
	if r.rejected["format"] {
		return
	}
	for _, keys := range f.Kind.IgnoredSettings() {
		if key := r.firstGiven(keys...); key != "" {
			r.warn(key, "it has no effect with this format")
		}
	}
	if !r.given("filter_forward") {
		r.filter = r.given("include_fields", "exclude_fields")
	}
	if !r.filter {
		f.Include, f.Exclude = nil, nil
	} else if f.Kind == format.Raw {
		r.reject("filter_forward",
			"format raw sends the line as it is, so no field can be filtered from it; set filter_forward off, or "+
				"choose another format")
	}
	if f.Kind.Reads("template") && f.Template == nil {
		r.reject("template", "required by format "+f.Kind.Name)
	}
	taken := slices.Clone(f.Kind.OwnFields)
	timeKey, _ := f.Timestamp()
	if slices.Contains(taken, timeKey) {
		r.reject("timestamp_key", "this format uses that name itself; its own are "+strings.Join(taken, ", "))
	}
	if !f.Kind.Reads("envelope_fields") {
		return
	}
	taken = append(taken, timeKey)
	for _, field := range f.EnvelopeFields {
		if slices.Contains(taken, field.Name) {
			r.reject("envelope_fields", fmt.Sprintf("the envelope already has a field %q", field.Name))
		}
		taken = append(taken, field.Name)
	}
}

func (r resolver) resolveSending() {
	k, b := &r.Kafka, &r.Buffer
	if k.Acks != kafka.AllReplicas && !r.rejected["required_acks"] {
		if k.Idempotent && r.given("idempotence") {
			r.reject("idempotence", "it needs "+r.name("required_acks")+" all")
		}
		k.Idempotent = false
		if k.Acks == 0 {
			r.warn("required_acks",
				"with 0, a record counts as delivered once it is written to the socket, and a refusal goes unseen")
		}
	}
	k.NeedsIdempotence = k.Idempotent && r.given("idempotence")
	if !r.given("auto_create_topics") {
		k.AutoCreateTopics, r.limitTopicCreation = true, true
	}
	// A broker's limit is on the batch. librdkafka's message.max.bytes caps its batch.size too.
	if !r.given("batch_bytes") || r.origins["max_message_bytes"] != "" {
		k.BatchBytes = min(k.BatchBytes, k.MaxMessageBytes)
	}
	if most := k.Codec.MaxLevel(); k.CompressionLevel > most && !r.rejected["compression"] {
		if most == 0 {
			r.reject("compression_level", "only gzip, lz4 and zstd have levels; remove it, or change compression")
		}
		r.reject("compression_level", fmt.Sprintf("want 1 to %d for this codec", most))
	}
	r.Format.MaxMessageSize = k.LargestMessage()
	switch r.OnOversize {
	case "split":
		k.Shrink = shrink.Split
	case "truncate":
		k.Shrink = shrink.Truncate
	}

	if !r.given("buffer_size") {
		b.Size = defaultMemoryBuffer
		if b.Dir != "" {
			b.Size = defaultDiskBuffer
		}
	}
	if !r.given("wait_for_delivery") {
		r.WaitForDelivery = b.Dir == "" && !b.Drop
	}
	if b.Dir == "" && r.given("buffer_sync") {
		r.warn("buffer_sync", "it has no effect without buffer_dir")
	}
}
