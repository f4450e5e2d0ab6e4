package format_test

import (
	"slices"
	"strings"
	"testing"

	"kafka_go/format"
	"kafka_go/internal/settings"
	"kafka_go/test/rig"
)

func TestTopicNames(t *testing.T) {
	candidates := strings.Fields("logs logs-a logs-b logs- logsXa logs-a,b other __x otlp_spans otlp_x")
	for want, given := range map[string]keys{
		"logs logs-a":         {"topic": "logs, logs-a"},
		"logs-a logs-b":       {"topic": "logs-{hostname}"},
		"":                    {"topic": "{hostname}, logs.a"},
		"logs-a logs-b other": {"topic": "logs-{ns}", "fallback_topic": "other"},
		"logs-b other":        {"topic": `logs-{ns||"b"}`, "fallback_topic": "other", "allowed_topics": "x*"},
		"logs-a logsXa other": {"topic": "{tag}", "fallback_topic": "other", "allowed_topics": "*a, __*"},
		"logs-a other":        {"topics": "other, logs-a", "topic_key": "to"},
		"otlp_spans":          {"format": "otlp_proto"},
	} {
		get := func(key string) string { return given[key] }
		s, err := settings.Load(settings.Section{Get: get, NoConnection: true})
		rig.Check(t, err)
		names := format.NewTopicNames(&s.Format)
		got := slices.DeleteFunc(slices.Clone(candidates), func(topic string) bool { return !names.Has(topic) })
		equal(t, strings.Join(got, " "), want)
	}
}
