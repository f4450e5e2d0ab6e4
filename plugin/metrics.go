package main

import (
	"time"

	"kafka_go/internal/pipeline"
	"kafka_go/internal/stats"
	"kafka_go/plugin/host"
)

// metrics copies an output's status into the host's metrics.
type metrics struct {
	host     *host.Metrics
	families map[*pipeline.Metric]host.Family
	latency  *host.Histogram // It is nil where the host cannot export a histogram.
}

// newMetrics returns nil on a host without metrics.
func newMetrics(instance *host.Instance, outputName string) *metrics {
	m := &metrics{host: instance.NewMetrics(outputName), families: map[*pipeline.Metric]host.Family{}}
	if m.host == nil {
		return nil
	}
	m.addFamilies(pipeline.Metrics()...)
	bounds := stats.LatencyBounds
	m.latency = m.host.AddHistogram(pipeline.LatencyMetric.Name, pipeline.LatencyMetric.Help, bounds[:])
	if m.latency == nil {
		m.addFamilies(latencyBucket, latencySum, latencyCount)
	}
	return m
}

func (m *metrics) addFamilies(declared ...*pipeline.Metric) {
	for _, metric := range declared {
		m.families[metric] = m.host.AddFamily(metric.Name, metric.Help, metric.IsGauge, metric.Labels)
	}
}

func (m *metrics) publish(status pipeline.Status) {
	now := time.Now()
	set := func(metric *pipeline.Metric, labels []string, value float64) {
		m.host.Set(m.families[metric], now, labels, value)
	}
	status.EachSample(set)
	if m.latency == nil {
		eachLatencySample(status.Latency, set)
		return
	}
	buckets := append(status.Latency.AtMost[:], status.Latency.Count)
	m.host.SetHistogram(m.latency, now, buckets, status.Latency.Seconds)
}
