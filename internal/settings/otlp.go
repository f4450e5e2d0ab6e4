package settings

import (
	"fmt"
	"slices"
	"strings"

	"kafka_go/format"
	"kafka_go/format/expr"
	"kafka_go/format/otlp"
)

const (
	partitionByKey = "otlp_partition_by"
	// builtinPartitionKey is the built-in output's switch for otlp_partition_by resource.
	builtinPartitionKey = "otlp_logs_partition_by_resource"
	// defaultOTLPTopic gives the topics that the Collector reads by default.
	defaultOTLPTopic = "otlp_{signal}"
)

func (d declarations) otlpSettings() []setting {
	return []setting{
		{partitionByKey, "none", choice(&d.Format.PartitionBy, is(format.ByNothing, "none", "off"),
			is(format.ByResource, "resource"), is(format.ByTraceID, "trace_id")),
			"Gives each [OTLP](opentelemetry.md#keys) message one resource or one trace, and a key for it."},
	}
}

// resolveOTLP comes before the routing is checked, since it supplies the default topic and the meaning of {signal}.
func (r resolver) resolveOTLP() {
	f := &r.Format
	if r.rejected["format"] || f.Kind.OTLP == 0 {
		return
	}
	if !r.given("topic") && r.url.topic == "" {
		f.Topics, _ = expr.ParseTemplates(defaultOTLPTopic)
	}
	key := r.firstGiven("key", "key_field", "partition_fields")
	if r.origins[partitionByKey] != "" {
		f.PartitionBy = format.LogsByResource
	} else if key != "" && f.PartitionBy != format.ByNothing {
		r.reject(partitionByKey, "it chooses the partition, and so does "+r.name(key)+"; remove one")
	}
	if slices.ContainsFunc(f.Headers, func(h expr.Pair) bool { return h.Name == otlp.SignalHeader }) {
		r.reject("headers", fmt.Sprintf("the plugin sets %q itself; choose another name", otlp.SignalHeader))
	}
	if r.OnOversize == "truncate" {
		r.warn("on_oversize", "an OTLP request is cut between records, and a record that cannot fit is a dead letter")
		r.OnOversize = "split"
	}
	bindSignal(f, f.Key)
	for _, header := range f.Headers {
		bindSignal(f, header.Value)
	}
}

// bindSignal makes {signal} the signal's name, if the format is OTLP. In the others it is a field like any other.
func bindSignal(f *format.Config, templates ...*expr.Template) {
	for _, template := range templates {
		if template != nil && f.Kind != nil && f.Kind.OTLP != 0 {
			template.BindSignal()
		}
	}
}

// constantNames returns the names that a topic's template gives, if it reads neither the record nor the tag.
// There is one for each signal that gives another.
func constantNames(f *format.Config, template *expr.Template) (names []string) {
	id := f.Identity
	for _, signal := range otlp.Signals {
		id.Signal = signal.String()
		if name, constant := template.Constant(id); constant && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// translateOTLP follows the built-in output, which reads no topic or key from a record that it sends as OTLP.
func (t translator) translateOTLP() {
	byResource := t.flag(builtinPartitionKey)
	if name := strings.ToLower(t.values["format"]); name != format.OTLPProto.Name && name != format.OTLPJSON.Name {
		return
	}
	if byResource {
		t.translate(builtinPartitionKey, partitionByKey, "resource")
	}
	for _, key := range []string{"topic_key", "message_key_field"} {
		if t.given(key) {
			t.warn(key, "it is ignored, as the built-in output ignores it with OTLP")
			delete(t.values, key)
		}
	}
}
