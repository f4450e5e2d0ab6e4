package settings

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"kafka_go/format/expr"
	"kafka_go/internal/message"
)

// A section with `topics` is one written for Fluent Bit's built-in kafka output. Its keys are
// translated to ours before anything is parsed. rdkafka.go does the same for rdkafka.* properties.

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
}

const (
	noAvro = "Avro and schema registries are not supported; keep the built-in kafka output for this section"
	noOTLP = "OTLP is not supported; keep the built-in kafka output for this section"
)

var avroKeys = strings.Fields(`schema_str schema_id schema_registry_url schema.registry.url schema_registry_subject
	schema.registry.subject schema_registry_version schema.registry.version schema_registry_http_user
	schema.registry.http.user schema_registry_http_passwd schema.registry.http.password schema_registry_bearer_token
	schema.registry.bearer.token schema_registry_framing serializer.framing`)

const otlpKey = "otlp_logs_partition_by_resource"

func (d *draft) translateBuiltin() {
	for _, key := range avroKeys {
		if d.read(key, true) != "" {
			d.reject(key, noAvro)
		}
	}
	if on, _ := ParseBool(d.read(otlpKey, false)); on {
		d.reject(otlpKey, noOTLP)
	}
	switch name := strings.ToLower(d.values["format"]); name {
	case "avro":
		d.refuseFormat(noAvro)
	case "otlp_json", "otlp_proto":
		d.refuseFormat(noOTLP)
	}
	isBuiltin := d.read("topics", false) != ""
	for _, k := range builtinKeys[1:] {
		if d.read(k.key, false) != "" && !isBuiltin {
			d.reject(k.key, "this is a key of the built-in output, read only in a section that has topics; use "+k.ours)
		}
	}
	d.translateProperties(isBuiltin)
	if isBuiltin {
		d.translateTopics()
		d.translateKey()
		d.translateValue()
		d.translateBrokers()
		d.translateMSK()
		d.dropUnusedSecurity()
	}
}

func (d *draft) refuseFormat(why string) {
	d.reject("format", why)
	delete(d.values, "format")
}

// translate gives one of our keys the value that a built-in key stands for.
func (d *draft) translate(from, to, value string) {
	if earlier := d.values[to]; earlier != "" && earlier != value {
		d.reject(from, "it contradicts "+d.name(to)+"; remove one")
		return
	}
	d.values[to], d.origins[to] = value, from
}

// assume gives one of our keys the built-in's default.
func (d *draft) assume(key, value string) {
	if !d.given(key) {
		d.values[key] = value
	}
}

func (d *draft) flag(key string) bool {
	on, ok := ParseBool(d.values[key])
	if !ok && d.given(key) {
		d.reject(key, "want on or off")
	}
	return on
}

var escapeTemplate = strings.NewReplacer("{", `\{`, "}", `\}`, `\,`, `\\,`).Replace

// translateTopics: topic_key picks among topics, or with dynamic_topic names any; the first is the default.
func (d *draft) translateTopics() {
	topics, dynamic := splitList(d.values["topics"]), d.flag("dynamic_topic")
	if len(topics) == 0 {
		d.reject("topics", "want a list of topic names")
		return
	}
	d.assume("auto_create_topics", "on")
	if !d.given("topic_key") {
		d.translate("topics", "topic", escapeTemplate(topics[0]))
		return
	}
	d.translate("topics", "topic", "{."+expr.Quote(d.values["topic_key"])+"}")
	d.assume("fallback_topic", topics[0])
	for _, name := range topics {
		if message.CheckTopic(name) != nil && d.checkTopic(name) == nil {
			d.Format.ListedTopics = append(d.Format.ListedTopics, name)
		}
	}
	if !dynamic {
		d.translate("topics", "allowed_topics", strings.Join(topics, ","))
	}
}

// translateKey: the top-level string field, else message_key, else none.
func (d *draft) translateKey() {
	var alternatives []string
	if d.given("message_key_field") {
		alternatives = append(alternatives, "."+expr.Quote(d.values["message_key_field"]))
	}
	if d.given("message_key") {
		alternatives = append(alternatives, expr.Quote(d.values["message_key"]))
	}
	if alternatives != nil {
		d.translate(d.firstGiven("message_key_field", "message_key"), "key", "{"+strings.Join(alternatives, "||")+"}")
		d.Format.KeyFromStrings = true
	}
	d.assume("partition_hash", "crc32")
}

func (d *draft) translateValue() {
	// The built-in output takes a word that it does not know for its default, and says nothing.
	for _, s := range d.valueSettings() {
		if (s.key == "format" || s.key == "timestamp_format") && d.given(s.key) && s.parse(d.values[s.key]) != nil {
			d.warn(s.key,
				fmt.Sprintf("%q is unknown, so the default is used, as the built-in output does", d.values[s.key]))
			delete(d.values, s.key)
		}
	}
	d.assume("format", "json")
	d.Format.BuiltinGELF = true
	if d.given("raw_log_key") {
		d.translate("raw_log_key", "line_key", d.values["raw_log_key"])
	}
	for _, key := range []string{"gelf_host_key", "gelf_timestamp_key"} {
		if d.given(key) {
			d.warn(key,
				"it is ignored, as the built-in output ignores it; it works in a section that has topic in place "+
					"of topics")
			delete(d.values, key)
		}
	}
	if d.given("queue_full_retries") {
		d.warn("queue_full_retries", "it is ignored; a full buffer makes Fluent Bit retry the chunk")
	}
}

var listenerScheme = regexp.MustCompile(`(?i)\b(SASL_)?(PLAINTEXT|SSL)://`)

// translateBrokers accepts librdkafka's spellings: spaces between brokers, and a protocol in front.
func (d *draft) translateBrokers() {
	if d.given("brokers") {
		addresses := strings.Fields(listenerScheme.ReplaceAllString(d.values["brokers"], ""))
		d.values["brokers"] = strings.Join(addresses, ",")
	}
}

func (d *draft) translateMSK() {
	if !d.flag("aws_msk_iam") {
		return
	}
	if strings.EqualFold(d.values["sasl_mechanism"], "OAUTHBEARER") { // how librdkafka carries it
		delete(d.values, "sasl_mechanism")
	}
	d.translate("aws_msk_iam", "sasl_mechanism", "AWS_MSK_IAM")
	d.assume("security_protocol", saslSSL)
	if d.given("aws_msk_iam_cluster_arn") {
		arn := strings.Split(d.values["aws_msk_iam_cluster_arn"], ":")
		if len(arn) < 6 || arn[0] != "arn" || arn[3] == "" {
			d.reject("aws_msk_iam_cluster_arn",
				"want an ARN such as arn:aws:kafka:eu-west-1:123456789012:cluster/logs/id")
			return
		}
		d.assume("aws_region", arn[3])
	}
}

// dropUnusedSecurity follows librdkafka, which uses TLS and SASL only if security.protocol says so.
func (d *draft) dropUnusedSecurity() {
	protocol := strings.ToUpper(d.values["security_protocol"])
	usesSASL := strings.HasPrefix(protocol, "SASL_")
	if usesSASL && d.origins["security_protocol"] != "" && !d.given("sasl_mechanism") {
		d.reject(propertyPrefix+"sasl.mechanism", "unset, it means GSSAPI. "+noKerberos)
	}
	for _, s := range d.securitySettings() {
		unused := strings.HasPrefix(s.key, "tls_") && !strings.HasSuffix(protocol, ssl) ||
			strings.HasPrefix(s.key, "sasl_") && !usesSASL
		if unused && d.origins[s.key] != "" && !d.rejected[d.origins[s.key]] {
			d.warn(s.key,
				"it is ignored, as librdkafka ignores it, because "+propertyPrefix+"security.protocol does not "+
					"call for it")
			delete(d.values, s.key)
		}
	}
}

// Keys lists every key that a section may have, beside those that Fluent Bit keeps for itself.
func Keys() []Key {
	var keys []Key
	for _, s := range new(draft).declarations() {
		keys = append(keys, Key{s.key, s.doc})
	}
	const doc = "A key of the built-in kafka output; see the migration page."
	names := slices.Concat(avroKeys, []string{otlpKey})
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
