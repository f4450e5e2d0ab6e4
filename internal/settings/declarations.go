package settings

import (
	"math"
	"time"

	"kafka_go/format"
	"kafka_go/format/expr"
	"kafka_go/kafka"
	"kafka_go/kafka/recordbatch"
)

// setting is the one declaration that parsing, the host's key list and the reference page come from.
type setting struct {
	key      string
	fallback string // the default, as it would be written
	value
	doc string
}

type group struct {
	title    string
	settings []setting
}

// declarations lists the settings, each bound to its place in the draft.
type declarations struct {
	*draft
	checkTopic func(name string) error
}

// forListing returns declarations whose keys and descriptions can be read. They are not for parsing.
func forListing() declarations { return declarations{draft: &draft{}} }

func (d declarations) groups() []group {
	return []group{
		{"Connection", d.connectionSettings()},
		{"Security", d.securitySettings()},
		{"Standby", d.standbySettings()},
		{"Routing", d.routingSettings()},
		{"Value", d.valueSettings()},
		{"Schemas", d.schemaSettings()},
		{"OpenTelemetry", d.otlpSettings()},
		{"Redaction", d.redactionSettings()},
		{"Sending", d.sendingSettings()},
		{"Buffer", d.bufferSettings()},
	}
}

func (d declarations) all() (all []setting) {
	for _, g := range d.groups() {
		all = append(all, g.settings...)
	}
	return all
}

func (d declarations) connectionSettings() []setting {
	k, id := &d.Kafka, &d.Format.Identity
	return []setting{
		{"brokers", "", parsed(&d.brokers, "a list of addresses", parseBrokers).hidden(withoutUserinfo),
			"Brokers to start from: `host`, `host:port` or `[::1]:port`, optionally after `tcp://` or `tls://`. The " +
				"port defaults to 9092. Required, unless `url` is set."},
		{"url", "", parsed(&d.url, "a URL", parseURL).hidden(withoutUserinfo),
			"A broker and topic in one, such as `tls://host:9093/logs`. `topic` overrides its path, and `brokers` " +
				"adds to it."},
		{"enabled", "on", boolean(&d.Enabled), "When off, records are accepted, counted and discarded."},
		{"client_id", "fluent-bit", shortText(&k.ClientID), "The name that brokers use in logs and quotas."},
		{"forwarder_name", "", shortText(&id.ForwarderName),
			"This output's name in templates, logs and metrics. Defaults to its alias or instance name."},
		{"forwarder_id", "", shortText(&id.ForwarderID),
			"For templates. Defaults to the host name and the output's number, such as `node1-0`."},
		{"dial_timeout", "10s", duration(&k.DialTimeout, time.Millisecond),
			"The limit for TCP, TLS and SASL together, and for a metadata request."},
		{"write_timeout", "30s", duration(&k.WriteTimeout, time.Millisecond),
			"How long a produce request may go unanswered before it is resent on a new connection."},
		{"broker_timeout", "25s", duration(&k.BrokerTimeout, time.Millisecond),
			"How long the broker waits for its replicas. If only one of this and `write_timeout` is set, the other " +
				"moves to keep this one the shorter."},
		{"keep_alive", "30s", duration(&k.KeepAlive, 0), "The TCP keep-alive period; 0 for none."},
		{"metadata_refresh", "5m", duration(&k.MetadataRefresh, time.Millisecond),
			"How often the topics in use are looked up again. Any error also causes a look-up."},
		{"backoff_init", "100ms", duration(&k.BackoffInit, time.Millisecond),
			"The first pause after a failure. It doubles, with jitter."},
		{"backoff_max", "10s", duration(&k.BackoffMax, time.Millisecond), "The longest pause."},
		{"check_on_start", "warn",
			choice(&d.CheckOnStart, is(CheckWarn, "warn"), is(CheckFail, "fail"), is(CheckOff, "off", "false", "no")),
			"Runs the same steps as `fluent-bit-kafka check`: `warn` in the background, or `fail` to stop start-up."},
	}
}

func (d declarations) routingSettings() []setting {
	f, k := &d.Format, &d.Kafka
	return []setting{
		{"topic", "", parsed(&f.Topics, "a list of templates", expr.ParseTemplates),
			"Each topic gets the record once. Required, unless `url` has a path or the format is " +
				"[OTLP](opentelemetry.md#topics), which has `otlp_{signal}`."},
		{"fallback_topic", "", d.topicName(&f.FallbackTopic),
			"Takes records whose topic is unresolved, illegal, not allowed, past `max_topics`, or unusable for " +
				"`topic_wait`. Required if `topic` reads the record or the tag."},
		{"allowed_topics", "", parsed(&f.AllowedTopics, "a list of globs", parseGlobs),
			"What a topic taken from a record must match. A name that starts with `__` never does."},
		{"max_topics", "1000", integer(&f.MaxTopics, 1, 100_000),
			"How many topics taken from records may be in use. One that is idle for ten minutes gives up its place."},
		{"topic_wait", "30s", durationOrOff(&k.TopicWait),
			"How long a topic named by a record or tag may be missing or denied before its records go to " +
				"`fallback_topic`."},
		{"auto_create_topics", "", boolean(&k.AutoCreateTopics),
			"Whether to ask the broker to create a missing topic. Unset, it is asked for one that the configuration " +
				"or the tag names, or that matches `allowed_topics`."},
		{"key", "", parsed(&f.Key, "a template", expr.ParseTemplate),
			"The message's key. If it is unresolved, there is none."},
		{"key_field", "", parsed(&d.keyField, "a path", expr.ParsePath), "A field to use as the key."},
		{"headers", "", parsed(&f.Headers, "a list of name=template", expr.ParsePairs).hidden(never),
			"Headers for every message. A name may repeat."},
		{"headers_key", "", parsed(&f.HeadersKey, "a path", expr.ParsePath),
			"A map whose entries become headers. It is removed from the value."},
		{"partition_id_field", "", parsed(&f.PartitionID, "a path", expr.ParsePath),
			"A field that holds the partition's number."},
		{"partition_fields", "", parsed(&f.PartitionFields, "a list of paths", expr.ParsePaths),
			"Fields to hash in place of the key."},
		{"partition_hash", "murmur2", choice(&k.Hash, is(kafka.Murmur2, "murmur2"), is(kafka.CRC32, "crc32"),
			is(kafka.FNV1a, "fnv1a")), "Places keys as Java's client, librdkafka or sarama does."},
		{"partitioner", "round_robin", choice(&k.Partitioner, is(kafka.RoundRobin, "round_robin"),
			is(kafka.Random, "random"), is(kafka.LeastBytes, "least_bytes")), "For records with nothing to hash."},
		{"group_events", "0", integer(&k.GroupEvents, 0, math.MaxInt32),
			"How many records the partitioner sends to a partition before it moves on; 0 for a batch."},
		{"kafka_timestamp", "now", choice(&f.EventTimestamp, is(false, "now"), is(true, "event")),
			"The message's timestamp. An event's own time can be refused by the broker, or fall straight out of " +
				"retention."},
	}
}

func (d declarations) topicName(into *string) value {
	return parsed(into, "a topic name", func(s string) (string, error) { return s, d.checkTopic(s) })
}

func (d declarations) valueSettings() []setting {
	f := &d.Format
	return []setting{
		{"format", format.Kinds[0].Name, formatChoice(&f.Kind), "See [formats](formats.md)."},
		{"include_meta", "on", boolean(&f.IncludeMeta),
			"nested and flattened: adds `source`, `sourcetype`, `host`, `severityString` and the event's metadata."},
		{"include_original_message", "off", boolean(&f.IncludeOriginal),
			"nested and flattened: gives a record that has no line a `message` with its JSON."},
		{"meta_source", "{tag}", parsed(&f.Source, "a template", expr.ParseTemplate), "The value of `source`."},
		{"meta_host", "{hostname}", parsed(&f.Host, "a template", expr.ParseTemplate), "The value of `host`."},
		{"meta_conflict", "rename", choice(&f.OverrideConflict, is(false, "rename"), is(true, "override")),
			"Whether a record's own `host`, say, moves to `log_host` or is dropped."},
		{"line_key", "log", text(&f.LineKey), "The top-level field that holds the original line."},
		{"severity_key", "", parsed(&f.SeverityKeys, "a list of paths", expr.ParsePaths),
			"Fields to read the [severity](formats.md#severity) from, in place of the usual ones."},
		{"timestamp_key", "", text(&f.TimestampKey),
			"The name of the time field, or `off` for none. The default depends on the format."},
		{"timestamp_format", "", choice(&f.TimeFormat, is(format.EpochMillis, "epoch_ms"), is(format.Double, "double"),
			is(format.ISO8601, "iso8601"), is(format.ISO8601Nanos, "iso8601_ns")),
			"The default depends on the format."},
		{"include_fields", "", parsed(&f.Include, "a list of paths, with * and **", expr.ParsePatterns),
			"Only these fields go in the value."},
		{"exclude_fields", "", parsed(&f.Exclude, "a list of paths, with * and **", expr.ParsePatterns),
			"These fields do not, even if included."},
		{"filter_forward", "", boolean(&d.filter), "Switches the two field lists. It is on if either is set."},
		{"replace_dots", "off", boolean(&f.ReplaceDots),
			"Turns the [dots in keys](formats.md#dots-in-keys) into `_`, for Elasticsearch and OpenSearch."},
		{"envelope_fields", "device={hostname},model-name={tag}",
			parsed(&f.EnvelopeFields, "a list of name=template", expr.ParsePairs), "The first fields of an envelope."},
		{"template", "", parsed(&f.Template, "a template", expr.ParseTemplate), "The value, for `format template`."},
		{"json_pretty", "off", boolean(&f.Pretty), "Indents JSON."},
		{"json_escape_html", "off", boolean(&f.EscapeHTML), "Escapes `<`, `>` and `&` in JSON."},
		{"gelf_short_message_key", "short_message", text(&f.GELF.ShortMessage),
			"The field for GELF's `short_message`."},
		{"gelf_full_message_key", "full_message", text(&f.GELF.FullMessage), "The field for GELF's `full_message`."},
		{"gelf_host_key", "host", text(&f.GELF.Host), "The field for GELF's `host`."},
		{"gelf_level_key", "level", text(&f.GELF.Level), "The field for GELF's `level`."},
		{"gelf_timestamp_key", "timestamp", text(&f.GELF.Timestamp), "The field for GELF's `timestamp`."},
	}
}

// formatChoice offers every format in the format package's table.
func formatChoice(into **format.Kind) value {
	var options []option[*format.Kind]
	for _, kind := range format.Kinds {
		options = append(options, is(kind, kind.Name))
	}
	return choice(into, options...)
}

func (d declarations) sendingSettings() []setting {
	k := &d.Kafka
	return []setting{
		{"required_acks", "all", choice(&k.Acks, is[int16](kafka.AllReplicas, "all", "-1"), is[int16](1, "1"),
			is[int16](0, "0")), "Whose acknowledgement counts as delivered. 1 and 0 turn idempotence off."},
		{"idempotence", "on", boolean(&k.Idempotent),
			"Lets the broker discard a batch that it is sent twice. A topic whose message format is too old for it " +
				"is sent without, unless this is set."},
		{"compression", "none", choice(&k.Codec, is(recordbatch.Uncompressed, "none", "off"),
			is(recordbatch.Gzip, "gzip"), is(recordbatch.Snappy, "snappy"), is(recordbatch.LZ4, "lz4"),
			is(recordbatch.Zstd, "zstd")), "The codec."},
		{"compression_level", "", integer(&k.CompressionLevel, 1, recordbatch.Zstd.MaxLevel()),
			"Up to 9 for gzip and lz4, and 22 for zstd. The defaults favour CPU."},
		{"batch_size", "10000", integer(&k.BatchRecords, 1, 1_000_000), "The most records in a batch."},
		{"batch_bytes", "1000000", size(&k.BatchBytes, 1000, 1<<30),
			"The most bytes in a batch, before compression. Unset, it is at most `max_message_bytes`. A larger " +
				"record goes alone."},
		{"batch_timeout", "5ms", duration(&k.Linger, 0),
			"How long a batch waits to fill. Records that a flush is waiting for do not linger."},
		{"max_bytes_per_second", "0", rate(&k.MaxBytesPerSecond),
			"The most that this output [sends in a second](standby.md#pacing), after compression; 0 for no limit."},
		{"max_message_bytes", "1000000", size(&k.MaxMessageBytes, 512, 1<<30),
			"The largest message, with its key, headers and about 100 bytes of framing. A topic's lower limit is " +
				"learnt from its refusals."},
		{"on_oversize", "split", words(&d.OnOversize, "split", "truncate", "drop"), "What becomes of a larger one."},
		{"max_attempts", "0", integer(&k.MaxAttempts, 0, 1_000_000),
			"How many failures, outages included, make a record a dead letter; 0 for no limit."},
		{"dead_letter_topic", "", d.topicName(&k.DeadLetterTopic), "Takes the records that can never be delivered."},
	}
}

func (d declarations) bufferSettings() []setting {
	b := &d.Buffer
	return []setting{
		{"buffer_dir", "", filePath(&b.Dir),
			"Keeps the buffer on disk, in a directory that only this output uses. Unset, it is in memory."},
		{"buffer_size", "", size(&b.Size, 1000, 1<<50), "Defaults to 64MiB in memory and 1GiB on disk."},
		{"buffer_max_events", "0", integer(&b.MaxEvents, 0, math.MaxInt32), "A limit in records as well; 0 for none."},
		{"buffer_policy", "block", choice(&b.Drop, is(false, "block"), is(true, "drop")),
			"Whether a full buffer makes Fluent Bit retry, or discards what comes."},
		{"buffer_sync", "on", boolean(&b.Sync),
			"When off, the disk buffer survives a crash of the process but not a loss of power."},
		{"wait_for_delivery", "", boolean(&d.WaitForDelivery),
			"Whether a flush waits for Kafka's acknowledgement. It is on for a memory buffer that blocks, and " +
				"otherwise off."},
		{"flush_timeout", "2s", duration(&d.FlushTimeout, time.Millisecond),
			"How long a flush waits for room and acknowledgements before it asks for a retry."},
		{"shutdown_timeout", "10s", duration(&d.ShutdownTimeout, 0),
			"How long the output goes on delivering when Fluent Bit stops or reloads."},
		{"honor_retry_limit", "off", boolean(&d.HonorRetryLimit),
			"Keeps `Retry_Limit`, past which Fluent Bit discards a chunk. Otherwise `block` lifts it."},
	}
}
