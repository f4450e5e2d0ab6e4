package pipeline

import "kafka_go/internal/stats"

// Metric is a family of series. Every one also has the label `name`, the output's forwarder_name.
type Metric struct {
	Name, Help string
	Labels     []string
	IsGauge    bool
}

var (
	byTopic          = []string{"topic"}
	byTopicAndReason = []string{"topic", "reason"}
)

var counters = [stats.Counters]Metric{
	stats.Accepted:     {Name: "accepted_records_total", Help: "Records taken from Fluent Bit, or found in buffer_dir at start.", Labels: byTopic},
	stats.Delivered:    {Name: "delivered_records_total", Help: "Records that Kafka acknowledged.", Labels: byTopic},
	stats.DeadLettered: {Name: "dead_lettered_records_total", Help: "Records moved to dead_letter_topic or the dead-letter file.", Labels: byTopicAndReason},
	stats.Dropped:      {Name: "dropped_records_total", Help: "Records that will not be delivered.", Labels: byTopicAndReason},
	stats.SentBytes:    {Name: "delivered_bytes_total", Help: "Bytes of acknowledged batches, after compression.", Labels: byTopic},
	stats.Retries:      {Name: "retries_total", Help: "Batches sent again.", Labels: byTopic},
	stats.Resized:      {Name: "oversize_records_total", Help: "Records delivered split or truncated.", Labels: byTopic},
	stats.Diverted:     {Name: "diverted_records_total", Help: "Records delivered to fallback_topic because their topic is missing or denied.", Labels: byTopicAndReason},
	stats.Fallbacks:    {Name: "fallbacks_total", Help: "Times that a record lacked what a setting asked of it.", Labels: []string{"reason"}},
	stats.Errors:       {Name: "errors_total", Help: "Failures that held records up.", Labels: []string{"cause"}},
	stats.Redactions:   {Name: "redactions_total", Help: "Secrets replaced.", Labels: []string{"rule"}},
}

var (
	pendingRecords = Metric{"pending_records", "Records in the buffer.", byTopic, true}
	bufferBytes    = Metric{"buffer_bytes", "Bytes that count against buffer_size.", nil, true}
	bufferLimit    = Metric{"buffer_limit_bytes", "buffer_size.", nil, true}
	oldestPending  = Metric{"oldest_pending_seconds", "How long the oldest record in the buffer has waited.", nil, true}
	stalledTopics  = Metric{"stalled_topics", "Topics that are failing with records waiting.", nil, true}
	stalledBy      = Metric{"stalled", "1 while a topic's records wait for this cause.", []string{"topic", "cause"}, true}

	// LatencyMetric is the histogram in Status.Latency.
	LatencyMetric = Metric{Name: "delivery_latency_seconds", Help: "Time from acceptance to Kafka's acknowledgement."}
)

// Metrics lists the counters and gauges.
func Metrics() []*Metric {
	all := []*Metric{&pendingRecords, &bufferBytes, &bufferLimit, &oldestPending, &stalledTopics, &stalledBy}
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
		value := 0.0
		if lasts {
			value = 1
		}
		visit(&stalledBy, []string{stall.Topic, string(stall.Cause)}, value)
	}
	visit(&bufferBytes, nil, float64(s.Buffer.Bytes))
	visit(&bufferLimit, nil, float64(s.Buffer.Limit))
	visit(&oldestPending, nil, s.OldestAge().Seconds())
	visit(&stalledTopics, nil, float64(s.StalledTopics()))
}
