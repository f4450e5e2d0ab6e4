package pipeline

import (
	"time"

	"kafka_go/internal/stats"
)

// Metric is a family of series. Every one also has the label `name`, the output's forwarder_name.
type Metric struct {
	Name, Help string
	Labels     []string
	IsGauge    bool
}

var (
	byTopic          = []string{"topic"}
	byTopicAndCause  = []string{"topic", "cause"}
	byTopicAndReason = []string{"topic", "reason"}
)

func counter(name string, labels []string, help string) Metric {
	return Metric{Name: name, Help: help, Labels: labels}
}

var counters = [stats.Counters]Metric{
	stats.Accepted: counter("accepted_records_total", byTopic,
		"Records taken from Fluent Bit, or found in buffer_dir at start."),
	stats.Delivered: counter("delivered_records_total", byTopic,
		"Records that Kafka acknowledged."),
	stats.DeadLettered: counter("dead_lettered_records_total", byTopicAndReason,
		"Records moved to dead_letter_topic or the dead-letter file."),
	stats.Dropped: counter("dropped_records_total", byTopicAndReason,
		"Records that will not be delivered."),
	stats.SentBytes: counter("delivered_bytes_total", byTopic,
		"Bytes of acknowledged batches, after compression."),
	stats.Retries: counter("retries_total", byTopic,
		"Batches sent again."),
	stats.Resized: counter("oversize_records_total", byTopic,
		"Records delivered split or truncated."),
	stats.Diverted: counter("diverted_records_total", byTopicAndReason,
		"Records delivered to fallback_topic because their topic is missing or denied."),
	stats.Fallbacks: counter("fallbacks_total", []string{"reason"},
		"Times that a record lacked what a setting asked of it."),
	stats.Errors: counter("errors_total", []string{"cause"},
		"Failures that held records up."),
	stats.Redactions: counter("redactions_total", []string{"rule"},
		"Secrets replaced."),
	stats.Unplaced: counter("unplaced_fields_total", byTopic,
		"Fields left out because the schema has no place for them."),
	stats.Ignored: counter("ignored_records_total", []string{"signal"},
		"Data points and spans discarded because the format is not OTLP."),
}

var (
	pendingRecords = Metric{"pending_records", "Records in the buffer.", byTopic, true}
	bufferBytes    = Metric{"buffer_bytes", "Bytes that count against buffer_size.", nil, true}
	bufferLimit    = Metric{"buffer_limit_bytes", "buffer_size.", nil, true}
	oldestPending  = Metric{"oldest_pending_seconds", "How long the oldest record in the buffer has waited.", nil, true}
	stalledTopics  = Metric{"stalled_topics", "Topics that are failing with records waiting.", nil, true}
	stalledBy      = Metric{"stalled", "1 while a topic's records wait for this cause.", byTopicAndCause, true}
	paced          = Metric{"paced", "1 while records wait for max_bytes_per_second.", nil, true}
	onStandby      = Metric{"on_standby", "1 while records go to the standby cluster.", nil, true}

	// LatencyMetric is the histogram in Status.Latency.
	LatencyMetric = Metric{
		Name: "delivery_latency_seconds", Help: "Time from acceptance to Kafka's acknowledgement.",
	}
)

// Metrics lists the counters and gauges.
func Metrics() []*Metric {
	all := []*Metric{
		&pendingRecords, &bufferBytes, &bufferLimit, &oldestPending, &stalledTopics, &stalledBy, &paced, &onStandby,
	}
	for i := range counters {
		all = append(all, &counters[i])
	}
	return all
}

// EachSample calls visit with the current value of every series, and its labels' values.
func (s Status) EachSample(visit func(metric *Metric, labels []string, value float64)) {
	pending := map[string]int64{}
	for series, count := range s.Counts {
		metric := &counters[series.Counter]
		labels := []string{series.Topic, string(series.Reason)}
		if metric.Labels[0] != "topic" {
			labels = labels[1:]
		}
		visit(metric, labels[:len(metric.Labels)], float64(count))
		if series.Counter == stats.Accepted {
			pending[series.Topic] = 0
		}
	}
	for name, topic := range s.Buffer.Topics {
		if _, named := pending[name]; !named {
			name = stats.OtherTopics
		}
		if topic.Records > 0 {
			pending[name] += topic.Records
		}
	}
	for name, records := range pending {
		visit(&pendingRecords, []string{name}, float64(records))
	}
	for stall, lasts := range s.Stalls {
		visit(&stalledBy, []string{stall.Topic, string(stall.Cause)}, oneIf(lasts))
	}
	if s.Delivery.HasPace {
		visit(&paced, nil, oneIf(s.Delivery.SincePaced < time.Second))
	}
	if s.Delivery.HasStandby {
		visit(&onStandby, nil, oneIf(s.Delivery.OnStandby))
	}
	visit(&bufferBytes, nil, float64(s.Buffer.Bytes))
	visit(&bufferLimit, nil, float64(s.Buffer.Limit))
	visit(&oldestPending, nil, s.OldestAge().Seconds())
	visit(&stalledTopics, nil, float64(s.StalledTopics()))
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
