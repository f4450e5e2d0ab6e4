package settings

import (
	"fmt"
	"regexp"
	"strings"

	"kafka_go/format"
	"kafka_go/format/expr"
	"kafka_go/internal/message"
)

// translator rewrites a section that has `topics`, and so was written for Fluent Bit's built-in kafka output. Its keys
// become ours before anything is parsed. rdkafka.go does the same for rdkafka.* properties.
type translator struct {
	*entries
	declared declarations
	format   *format.Config // This takes the built-in output's behaviours that none of our keys stands for.
}

// builtinKeys maps each key of the built-in output to what does its job here.
var builtinKeys = []struct{ key, ours string }{
	{"topics", "topic"},
	{"topic_key", "topic, with a {field} placeholder"},
	{"dynamic_topic", "allowed_topics"},
	{"message_key", "key"},
	{"message_key_field", "key_field"},
	{"raw_log_key", "line_key"},
	{"queue_full_retries", "buffer_policy"},
	{"aws_msk_iam", "sasl_mechanism AWS_MSK_IAM"},
	{"aws_msk_iam_cluster_arn", "aws_region"},
	{"group_id", "client_id"},
	{builtinPartitionKey, partitionByKey + " resource"},
}

func (t translator) translateBuiltin() {
	t.translateSchemaSpellings()
	isBuiltin := t.read("topics", false) != ""
	for _, k := range builtinKeys[1:] {
		if t.read(k.key, false) != "" && !isBuiltin {
			t.reject(k.key, "this is a key of the built-in output, read only in a section that has topics; use "+k.ours)
		}
	}
	t.translateProperties(isBuiltin)
	if isBuiltin {
		t.translateOTLP()
		t.translateTopics()
		t.translateKey()
		t.translateValue()
		t.translateSchema()
		t.translateBrokers()
		t.translateMSK()
		t.translateSecurity()
	}
}

// translate gives one of our keys the value that a built-in key stands for.
func (t translator) translate(from, to, value string) {
	if earlier := t.values[to]; earlier != "" && earlier != value {
		t.reject(from, "it contradicts "+t.name(to)+"; remove one")
		return
	}
	t.values[to], t.origins[to] = value, from
}

// assume gives one of our keys the built-in's default.
func (t translator) assume(key, value string) {
	if !t.given(key) {
		t.values[key] = value
	}
}

func (t translator) flag(key string) bool {
	on, ok := ParseBool(t.values[key])
	if !ok && t.given(key) {
		t.reject(key, "want on or off")
	}
	return on
}

var escapeTemplate = strings.NewReplacer("{", `\{`, "}", `\}`, `\,`, `\\,`).Replace

// translateTopics lets topic_key pick among topics, or name any with dynamic_topic. The first is the default.
func (t translator) translateTopics() {
	topics, dynamic := splitList(t.values["topics"]), t.flag("dynamic_topic")
	if len(topics) == 0 {
		t.reject("topics", "want a list of topic names")
		return
	}
	t.assume("auto_create_topics", "on")
	if !t.given("topic_key") {
		t.translate("topics", "topic", escapeTemplate(topics[0]))
		return
	}
	t.translate("topics", "topic", "{."+expr.Quote(t.values["topic_key"])+"}")
	t.assume("fallback_topic", topics[0])
	for _, name := range topics {
		if message.CheckTopic(name) != nil && t.checkTopic(name) == nil {
			t.format.ListedTopics = append(t.format.ListedTopics, name)
		}
	}
	if !dynamic {
		t.translate("topics", "allowed_topics", strings.Join(topics, ","))
	}
}

// translateKey takes the key from a top-level string field, or else from message_key.
func (t translator) translateKey() {
	var alternatives []string
	if t.given("message_key_field") {
		alternatives = append(alternatives, "."+expr.Quote(t.values["message_key_field"]))
	}
	if t.given("message_key") {
		alternatives = append(alternatives, expr.Quote(t.values["message_key"]))
	}
	if alternatives != nil {
		t.translate(t.firstGiven("message_key_field", "message_key"), "key", "{"+strings.Join(alternatives, "||")+"}")
		t.format.KeyFromStrings = true
	}
	t.assume("partition_hash", "crc32")
}

func (t translator) translateValue() {
	// The built-in output takes a word that it does not know for its default, and says nothing.
	for _, s := range t.declared.valueSettings() {
		if (s.key == "format" || s.key == "timestamp_format") && t.given(s.key) && s.parse(t.values[s.key]) != nil {
			t.warn(s.key,
				fmt.Sprintf("%q is unknown, so the default is used, as the built-in output does", t.values[s.key]))
			delete(t.values, s.key)
		}
	}
	if strings.EqualFold(t.values["timestamp_format"], "epoch_ms") {
		t.warn("timestamp_format", "the built-in output ignores this value and writes seconds, but here it gives "+
			"milliseconds; remove it if consumers expect seconds")
	}
	t.assume("format", "json")
	t.format.BuiltinGELF = true
	if t.given("raw_log_key") {
		t.translate("raw_log_key", "line_key", t.values["raw_log_key"])
	}
	for _, key := range []string{"gelf_host_key", "gelf_timestamp_key"} {
		if t.given(key) {
			t.warn(key,
				"it is ignored, as the built-in output ignores it; it works in a section that has topic in place "+
					"of topics")
			delete(t.values, key)
		}
	}
	if t.given("queue_full_retries") {
		t.warn("queue_full_retries", "it is ignored; a full buffer makes Fluent Bit retry the chunk")
	}
}

var listenerScheme = regexp.MustCompile(`(?i)\b(SASL_)?(PLAINTEXT|SSL)://`)

// translateBrokers accepts librdkafka's spellings: spaces between brokers, and a protocol in front.
func (t translator) translateBrokers() {
	if t.given("brokers") {
		addresses := strings.Fields(listenerScheme.ReplaceAllString(t.values["brokers"], ""))
		t.values["brokers"] = strings.Join(addresses, ",")
	}
}

func (t translator) translateMSK() {
	if !t.flag("aws_msk_iam") {
		return
	}
	if strings.EqualFold(t.values["sasl_mechanism"], "OAUTHBEARER") { // how librdkafka carries it
		delete(t.values, "sasl_mechanism")
	}
	t.translate("aws_msk_iam", "sasl_mechanism", "AWS_MSK_IAM")
	t.assume("security_protocol", saslSSL)
	if t.given("aws_msk_iam_cluster_arn") {
		arn := strings.Split(t.values["aws_msk_iam_cluster_arn"], ":")
		if len(arn) < 6 || arn[0] != "arn" || arn[3] == "" {
			t.reject("aws_msk_iam_cluster_arn",
				"want an ARN such as arn:aws:kafka:eu-west-1:123456789012:cluster/logs/id")
			return
		}
		t.assume("aws_region", arn[3])
	}
}

// Keys lists every key that a section may have, beside those that Fluent Bit keeps for itself.
func Keys() []Key {
	var keys []Key
	for _, s := range forListing().all() {
		keys = append(keys, Key{s.key, s.doc})
	}
	keys = append(keys, standbyKeys()...)
	const doc = "A key of the built-in kafka output; see the migration page."
	names := builtinSchemaKeyNames()
	for _, k := range builtinKeys {
		names = append(names, k.key)
	}
	for _, p := range properties() {
		for _, name := range p.names {
			names = append(names, propertyPrefix+name)
		}
	}
	for _, name := range names {
		keys = append(keys, Key{name, doc})
	}
	return keys
}

// Key is a key's name and what it does.
type Key struct{ Name, Doc string }
