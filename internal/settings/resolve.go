package settings

import (
	"fmt"
	"slices"
	"strings"

	"kafka_go/format"
	"kafka_go/format/expr"
	"kafka_go/format/shrink"
	"kafka_go/internal/message"
	"kafka_go/kafka"
	"kafka_go/kafka/recordbatch"
)

const (
	defaultMemoryBuffer = 64 << 20
	defaultDiskBuffer   = 1 << 30
)

func (d *draft) resolveRouting() {
	d.resolveTopics()
	f := &d.Format
	if d.keyField != nil {
		if f.Key != nil {
			d.reject("key_field", `set either this or key; for a field with a fallback, write key {field||"fallback"}`)
		}
		f.Key = expr.FieldTemplate(d.keyField)
	}
	for _, header := range f.Headers {
		if message.IsOwnHeader(header.Name) {
			d.reject("headers", fmt.Sprintf("the plugin sets %q itself; choose another name", header.Name))
		}
	}
}

func (d *draft) resolveTopics() {
	f, key := &d.Format, "topic"
	if !d.given("topic") && d.url.topic != "" {
		var err error
		key = "url"
		f.Topics, err = expr.ParseTemplates(d.url.topic)
		if err != nil {
			d.reject(key, "its path is not a topic: "+err.Error())
		}
	}
	if len(f.Topics) == 0 && !d.rejected["url"] {
		d.reject("topic",
			"required. (In a section from the built-in output that relied on its default, add: topics fluent-bit)")
	}
	dynamic := false
	for _, template := range f.Topics {
		name, constant := template.Constant(f.Identity)
		dynamic = dynamic || !constant
		if !constant {
			name = template.Outline()
		}
		if err := d.checkTopic(name); err != nil {
			d.reject(key, fmt.Sprintf("%.120q cannot be a topic: %v", name, err))
		}
		if constant {
			d.Kafka.FixedTopics = append(d.Kafka.FixedTopics, name)
		}
		if constant && name == d.Kafka.DeadLetterTopic {
			d.reject("dead_letter_topic", "it is the topic that would have refused the records; choose another")
		}
	}
	if dynamic && !d.given("fallback_topic") {
		d.reject("fallback_topic",
			"required, because topic reads the record or the tag: name the topic for records that give no usable name")
	}
	if unused := d.firstGiven("fallback_topic", "allowed_topics"); !dynamic && unused != "" && len(f.Topics) > 0 {
		d.warn(unused, "it has no effect, because topic is the same for every record")
		f.FallbackTopic, f.AllowedTopics = "", nil
	}
	d.Kafka.FallbackTopic = f.FallbackTopic
	d.Kafka.FixedTopics = append(d.Kafka.FixedTopics, f.FallbackTopic, d.Kafka.DeadLetterTopic)
	d.Buffer.ManyTopics = dynamic || len(f.Topics) > 1 || d.Kafka.DeadLetterTopic != ""
}

// checkTopic leaves a built-in section's names to the broker, as librdkafka does.
func (d *draft) checkTopic(name string) error {
	if d.given("topics") {
		return message.CheckForeignTopic(name)
	}
	return message.CheckTopic(name)
}

func (d *draft) resolveValue() {
	f := &d.Format
	if on, ok := ParseBool(f.TimestampKey); ok && !on {
		f.TimestampKey = format.NoTimestamp
	}
	if d.rejected["format"] {
		return
	}
	for _, keys := range f.Kind.IgnoredSettings() {
		if key := d.firstGiven(keys...); key != "" {
			d.warn(key, "it has no effect with this format")
		}
	}
	if !d.given("filter_forward") {
		d.filter = d.given("include_fields", "exclude_fields")
	}
	if !d.filter {
		f.Include, f.Exclude = nil, nil
	} else if f.Kind == format.Raw {
		d.reject("filter_forward",
			"format raw sends the line as it is, so no field can be filtered from it; set filter_forward off, or "+
				"choose another format")
	}
	if f.Kind.Reads("template") && f.Template == nil {
		d.reject("template", "required by format "+f.Kind.Name)
	}
	taken := slices.Clone(f.Kind.OwnFields)
	timeKey, _ := f.Timestamp()
	if slices.Contains(taken, timeKey) {
		d.reject("timestamp_key", "this format uses that name itself; its own are "+strings.Join(taken, ", "))
	}
	if !f.Kind.Reads("envelope_fields") {
		return
	}
	taken = append(taken, timeKey)
	for _, field := range f.EnvelopeFields {
		if slices.Contains(taken, field.Name) {
			d.reject("envelope_fields", fmt.Sprintf("the envelope already has a field %q", field.Name))
		}
		taken = append(taken, field.Name)
	}
}

func (d *draft) resolveSending() {
	k, b := &d.Kafka, &d.Buffer
	if k.Acks != kafka.AllReplicas && !d.rejected["required_acks"] {
		if k.Idempotent && d.given("idempotence") {
			d.reject("idempotence", "it needs "+d.name("required_acks")+" all")
		}
		k.Idempotent = false
		if k.Acks == 0 {
			d.warn("required_acks",
				"with 0, a record counts as delivered once it is written to the socket, and a refusal goes unseen")
		}
	}
	k.NeedsIdempotence = k.Idempotent && d.given("idempotence")
	if !d.given("auto_create_topics") {
		k.AutoCreateTopics, d.limitTopicCreation = true, true
	}
	// A broker's limit is on the batch. librdkafka's message.max.bytes caps its batch.size too.
	if !d.given("batch_bytes") || d.origins["max_message_bytes"] != "" {
		k.BatchBytes = min(k.BatchBytes, k.MaxMessageBytes)
	}
	if most := k.Codec.MaxLevel(); k.CompressionLevel > most && !d.rejected["compression"] {
		if most == 0 {
			d.reject("compression_level", "only gzip, lz4 and zstd have levels; remove it, or change compression")
		}
		d.reject("compression_level", fmt.Sprintf("want 1 to %d for this codec", most))
	}
	d.Format.MaxMessageSize = k.MaxMessageBytes - recordbatch.HeaderSize - recordbatch.RecordOverhead
	switch d.OnOversize {
	case "split":
		k.Shrink = shrink.Split
	case "truncate":
		k.Shrink = shrink.Truncate
	}

	if !d.given("buffer_size") {
		b.Size = defaultMemoryBuffer
		if b.Dir != "" {
			b.Size = defaultDiskBuffer
		}
	}
	if !d.given("wait_for_delivery") {
		d.WaitForDelivery = b.Dir == "" && !b.Drop
	}
	if b.Dir == "" && d.given("buffer_sync") {
		d.warn("buffer_sync", "it has no effect without buffer_dir")
	}
}
