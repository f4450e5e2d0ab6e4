package settings_test

import (
	"fmt"
	"strings"
	"testing"

	"kafka_go/internal/settings"
)

// describeOTLP returns a section's problems, or else its known topics and its warnings.
func describeOTLP(given keys) string {
	given = keys{"format": "otlp_proto"}.With(given)
	s, err := settings.Load(settings.Section{Get: func(key string) string { return given[key] }, NoConnection: true})
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(s.KnownTopics(), s.Warnings)
}

func TestOTLPSettings(t *testing.T) {
	for _, c := range []struct {
		want  string
		given keys
	}{
		{"[otlp_logs otlp_metrics otlp_spans] []", nil},
		{"[t.logs t.metrics t.spans] []", keys{"url": "tcp://b/t.{signal}"}},
		{"[all] []", keys{"topic": "all"}},
		{"[rest] []", keys{"topic": "{signal}.{tag}", "fallback_topic": "rest"}},
		{"fallback_topic: required", keys{"topic": "{.signal}"}},
		{"fallback_topic: required, because", keys{"topic": "{signal}", "format": "json"}},
		{"topic: required", keys{"format": "json"}},
		{"dead_letter_topic: it is the topic", keys{"dead_letter_topic": "otlp_spans"}},
		{"otlp_partition_by: it chooses the partition", keys{"otlp_partition_by": "trace_id", "key": "k"}},
		{`headers: the plugin sets "otelcol.signal"`, keys{"headers": "otelcol.signal=logs"}},
		{"[a] [on_oversize: an OTLP request is cut between records", keys{"topic": "a", "on_oversize": "truncate"}},
		{"[a] [otlp_partition_by: it has no effect",
			keys{"topic": "a", "format": "json", "otlp_partition_by": "resource"}},
		{"[a] [topic_key: it is ignored", keys{"topics": "a,b", "topic_key": "t"}},
		{"[b] []", keys{"topics": "b", "otlp_logs_partition_by_resource": "on", "message_key": "k"}},
		{"[c] []", keys{"topics": "c", "otlp_logs_partition_by_resource": "on", "format": "json"}},
		{"otlp_logs_partition_by_resource: this is a key of the", keys{"otlp_logs_partition_by_resource": "on"}},
	} {
		if got := describeOTLP(c.given); !strings.HasPrefix(got, c.want) {
			t.Errorf("with %v:\n got %s\nwant %s", c.given, got, c.want)
		}
	}
}
