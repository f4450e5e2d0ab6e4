package main

import (
	"strconv"
	"strings"

	"kafka_go/internal/pipeline"
	"kafka_go/internal/stats"
)

// Where the host cannot export a histogram, these counters stand in for it. Prometheus gets the same series.
var (
	latencyBucket = latencyCounter("_bucket", "le")
	latencySum    = latencyCounter("_sum")
	latencyCount  = latencyCounter("_count")
)

func latencyCounter(suffix string, labels ...string) *pipeline.Metric {
	histogram := pipeline.LatencyMetric
	return &pipeline.Metric{Name: histogram.Name + suffix, Help: histogram.Help, Labels: labels}
}

func eachLatencySample(latency stats.Latency, set func(metric *pipeline.Metric, labels []string, value float64)) {
	for i, bound := range stats.LatencyBounds {
		set(latencyBucket, []string{boundLabel(bound)}, float64(latency.AtMost[i]))
	}
	set(latencyBucket, []string{"+Inf"}, float64(latency.Count))
	set(latencySum, nil, latency.Seconds)
	set(latencyCount, nil, float64(latency.Count))
}

// boundLabel writes 10 as 10.0, as the host does, so that the series of old and new hosts can be added up.
func boundLabel(bound float64) string {
	label := strconv.FormatFloat(bound, 'f', -1, 64)
	if !strings.Contains(label, ".") {
		label += ".0"
	}
	return label
}
