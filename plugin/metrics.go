package main

// #include "host.h"
import "C"

import (
	"time"
	"unsafe"

	"kafka_go/internal/pipeline"
	"kafka_go/internal/stats"
)

// metrics copies an output's status into the host's metrics. The host frees the families with the instance.
type metrics struct {
	name     string
	families map[*pipeline.Metric]unsafe.Pointer
	latency  unsafe.Pointer // is nil where the host cannot export a histogram
	strings  map[string]*C.char
	labels   []*C.char
}

// newMetrics returns nil on a host without metrics.
func newMetrics(host C.struct_host_output, name string) *metrics {
	context := C.metrics_context(host)
	if context == nil {
		return nil
	}
	m := &metrics{name: name, families: map[*pipeline.Metric]unsafe.Pointer{}, strings: map[string]*C.char{}}
	for _, metric := range pipeline.Metrics() {
		m.addFamily(context, metric)
	}
	if registered().hostVersion.copiesHistograms() {
		m.addLatencyHistogram(context)
	} else {
		m.addFamily(context, latencyBucket)
		m.addFamily(context, latencySum)
		m.addFamily(context, latencyCount)
	}
	return m
}

func (m *metrics) addFamily(context unsafe.Pointer, metric *pipeline.Metric) {
	name, help := m.cString(metric.Name), m.cString(metric.Help)
	count, labels := m.cLabels("name", metric.Labels)
	m.families[metric] = C.metrics_family(context, C.bool(metric.IsGauge), name, help, count, labels)
}

func (m *metrics) addLatencyHistogram(context unsafe.Pointer) {
	name, help := m.cString(pipeline.LatencyMetric.Name), m.cString(pipeline.LatencyMetric.Help)
	bounds := stats.LatencyBounds
	_, label := m.cLabels("name", nil)
	m.latency = C.metrics_histogram(context, name, help, (*C.double)(&bounds[0]), C.size_t(len(bounds)), label)
}

func (m *metrics) publish(status pipeline.Status) {
	now := C.uint64_t(time.Now().UnixNano())
	set := func(metric *pipeline.Metric, values []string, value float64) {
		count, labels := m.cLabels(m.name, values)
		C.metrics_set(m.families[metric], C.bool(metric.IsGauge), now, C.double(value), count, labels)
	}
	status.EachSample(set)
	if m.latency == nil {
		eachLatencySample(status.Latency, set)
		return
	}
	buckets := append(status.Latency.AtMost[:], status.Latency.Count)
	sum, count := C.double(status.Latency.Seconds), C.uint64_t(status.Latency.Count)
	_, label := m.cLabels(m.name, nil)
	C.metrics_set_histogram(m.latency, now, (*C.uint64_t)(&buckets[0]), sum, count, label)
}

// cLabels returns a C array that is valid until the next call.
func (m *metrics) cLabels(first string, rest []string) (C.int, **C.char) {
	m.labels = append(m.labels[:0], m.cString(first))
	for _, label := range rest {
		m.labels = append(m.labels, m.cString(label))
	}
	return C.int(len(m.labels)), &m.labels[0]
}

func (m *metrics) cString(text string) *C.char {
	if m.strings[text] == nil {
		m.strings[text] = C.CString(text)
	}
	return m.strings[text]
}

func (m *metrics) close() {
	if m == nil {
		return
	}
	for _, text := range m.strings {
		C.free(unsafe.Pointer(text))
	}
}
