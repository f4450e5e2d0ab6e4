package settings

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

const propertyPrefix = "rdkafka."

// converter gives our setting's value for a property's, or "" to leave the setting unset.
type converter func(e *entries, key, value string) string

// property says what becomes of librdkafka properties that mean the same.
type property struct {
	names   []string
	setting string // ours, if there is one
	// convert is nil if the value is kept as it is.
	convert  converter
	refusal  string // why it stops start-up, unless its value is among harmless
	harmless []string
	note     string // why it is ignored
}

func carried(names, setting string, convert converter) property {
	return property{names: strings.Fields(names), setting: setting, convert: convert}
}

func refused(names, why string, harmless ...string) property {
	return property{names: strings.Fields(names), refusal: why, harmless: harmless}
}

func ignored(names, why string) property { return property{names: strings.Fields(names), note: why} }

// properties covers every property of librdkafka 2.15, since a host cannot list a section's keys.
func properties() []property {
	return slices.Concat([]property{
		carried("bootstrap.servers metadata.broker.list", "brokers", overriding("brokers")),
		carried("client.id", "client_id", overriding("client_id")),
		carried("acks request.required.acks", "required_acks", nil),
		carried("enable.idempotence", "idempotence", mapping("1", "on", "t", "on", "0", "off", "f", "off")),
		carried("compression.codec compression.type", "compression", mapping("inherit", "")),
		carried("compression.level", "compression_level", compressionLevel),
		carried("linger.ms queue.buffering.max.ms", "batch_timeout", withUnit("ms", true)),
		carried("batch.num.messages", "batch_size", nil),
		carried("batch.size", "batch_bytes", within(1000, 1<<30)),
		carried("message.max.bytes", "max_message_bytes", nil),
		carried("queue.buffering.max.kbytes", "buffer_size", withUnit("KiB", false)),
		carried("queue.buffering.max.messages", "buffer_max_events", nil),
		carried("request.timeout.ms", "broker_timeout", withUnit("ms", false)),
		carried("socket.timeout.ms", "write_timeout", withUnit("ms", false)),
		carried("socket.connection.setup.timeout.ms", "dial_timeout", withUnit("ms", false)),
		carried("socket.keepalive.enable", "keep_alive", whenOff("0")),
		carried("topic.metadata.refresh.interval.ms", "metadata_refresh", withUnit("ms", false)),
		carried("retry.backoff.ms", "backoff_init", withUnit("ms", false)),
		carried("retry.backoff.max.ms", "backoff_max", withUnit("ms", false)),
		carried("allow.auto.create.topics", "auto_create_topics",
			mapping("1", "on", "t", "on", "0", "off", "f", "off")),
		carried("partitioner", "partition_hash", partitioner),
	}, securityProperties(), []property{
		refused("transactional.id enable.gapless.guarantee",
			"transactions and the gapless guarantee are not supported; writes are idempotent without them", "false"),
		refused("plugin.library.paths", "librdkafka's plugins cannot be loaded"),
		refused("topic.blacklist", "list the topics that records may name in allowed_topics instead"),

		ignored("message.timeout.ms delivery.timeout.ms message.send.max.retries retries",
			"records are retried until they are delivered; max_attempts sets a limit"),
		ignored(`builtin.features message.copy.max.bytes receive.message.max.bytes
			max.in.flight.requests.per.connection max.in.flight metadata.recovery.strategy
			metadata.recovery.rebootstrap.trigger.ms metadata.max.age.ms metadata.request.timeout.ms
			topic.metadata.refresh.fast.interval.ms topic.metadata.refresh.fast.cnt topic.metadata.refresh.sparse
			topic.metadata.propagation.max.ms debug socket.blocking.max.ms socket.send.buffer.bytes
			socket.receive.buffer.bytes socket.nagle.disable socket.max.fails broker.address.ttl
			broker.address.family connections.max.idle.ms reconnect.backoff.jitter.ms reconnect.backoff.ms
			reconnect.backoff.max.ms statistics.interval.ms enabled_events log_level log.queue log.thread.name
			enable.random.seed log.connection.close internal.termination.signal api.version.request
			api.version.request.timeout.ms api.version.fallback.ms broker.version.fallback ssl.ca.certificate.stores
			sasl.oauthbearer.config sasl.oauthbearer.sub.claim.name client.rack transaction.timeout.ms
			queue.buffering.backpressure.threshold delivery.report.only.error sticky.partitioning.linger.ms
			client.dns.lookup enable.metrics.push queuing.strategy produce.offset.report`,
			"it only tunes librdkafka"),
		ignored(`group.id group.instance.id group.protocol session.timeout.ms heartbeat.interval.ms
			max.poll.interval.ms enable.auto.commit auto.commit.interval.ms auto.offset.reset fetch.message.max.bytes
			max.partition.fetch.bytes fetch.max.bytes fetch.wait.max.ms isolation.level`,
			"it is for consumers"),
	})
}

func (t translator) translateProperties(isBuiltin bool) {
	for _, p := range properties() {
		for _, name := range p.names {
			key := propertyPrefix + name
			value := t.read(key, true)
			switch {
			case value == "":
			case !isBuiltin && p.setting != "":
				t.reject(key, "librdkafka's properties are read only in a section that has topics; use "+p.setting)
			case !isBuiltin:
				t.reject(key,
					"librdkafka's properties are read only in a section that has topics; remove it: "+
						cmp.Or(p.refusal, p.note))
			default:
				t.translateProperty(&p, key, value)
			}
		}
	}
}

func (t translator) translateProperty(p *property, key, value string) {
	for _, harmless := range p.harmless {
		if strings.EqualFold(value, harmless) {
			return
		}
	}
	switch {
	case p.refusal != "":
		t.reject(key, p.refusal)
	case p.note != "":
		t.warn(key, "ignored: "+p.note)
	default:
		if p.convert != nil {
			value = p.convert(t.entries, key, value)
		}
		if value != "" {
			t.translate(key, p.setting, value)
		}
	}
}

// overriding is for the properties that the built-in output applies over its own key.
func overriding(setting string) converter {
	return func(e *entries, _, value string) string {
		delete(e.values, setting)
		return value
	}
}

// mapping replaces the values given in pairs, and keeps any other.
func mapping(pairs ...string) converter {
	return func(_ *entries, _, value string) string {
		for i := 0; i < len(pairs); i += 2 {
			if strings.EqualFold(value, pairs[i]) {
				return pairs[i+1]
			}
		}
		return value
	}
}

// withUnit leaves our default in place of a value that turns the property off.
func withUnit(unit string, zeroCounts bool) converter {
	return func(_ *entries, _, value string) string {
		if value == "-1" || value == "0" && !zeroCounts {
			return ""
		}
		return value + unit
	}
}

func within(least, most int) converter {
	return func(_ *entries, _, value string) string {
		if n, err := strconv.Atoi(value); err == nil {
			return strconv.Itoa(min(max(n, least), most))
		}
		return value
	}
}

func whenOff(ours string) converter {
	return func(e *entries, key, value string) string {
		on, err := strconv.ParseBool(strings.ToLower(value))
		if err != nil {
			e.reject(key, "want true or false")
		}
		if on || err != nil {
			return ""
		}
		return ours
	}
}

// compressionLevel follows librdkafka, which ignores a level for a codec without any and caps one that is too high.
func compressionLevel(e *entries, key, value string) string {
	most, hasLevels := map[string]int{"gzip": 9, "lz4": 9, "zstd": 22}[strings.ToLower(e.values["compression"])]
	if !hasLevels || value == "-1" || value == "0" {
		return ""
	}
	return within(1, most)(e, key, value)
}

func partitioner(e *entries, key, value string) string {
	hash, spreadsUnkeyed := strings.CutSuffix(strings.ToLower(value), "_random")
	if hash == "random" {
		e.warn(key, "ignored: a record with a key is always placed by its hash")
		return ""
	}
	if !spreadsUnkeyed {
		e.warn(key, "records with no key are spread over the partitions, not sent to one")
	}
	return mapping("consistent", "crc32")(e, key, hash)
}
