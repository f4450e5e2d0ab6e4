package host

// #include "host.h"
import "C"

import (
	"time"
	"unsafe"
)

// Metrics adds series to Fluent Bit's own endpoint. Each has the output's name as its first label.
// Its methods are not safe for concurrent use. The host frees the families with the instance.
type Metrics struct {
	context    unsafe.Pointer
	outputName string
	strings    map[string]*C.char
	labels     []*C.char
}

// Family is a counter or a gauge, with a series for each set of label values.
type Family struct {
	pointer unsafe.Pointer
	isGauge C.bool
}

// Histogram is a family with one series.
type Histogram struct{ pointer unsafe.Pointer }

// NewMetrics returns nil on a host without metrics.
func (i *Instance) NewMetrics(outputName string) *Metrics {
	if !i.Abilities.PublishesMetrics {
		return nil
	}
	context := C.metrics_context(i.output)
	if context == nil {
		return nil
	}
	return &Metrics{context: context, outputName: outputName, strings: map[string]*C.char{}}
}

// AddFamily adds a counter or a gauge.
func (m *Metrics) AddFamily(name, help string, isGauge bool, labelNames []string) Family {
	count, labels := m.cLabels("name", labelNames)
	pointer := C.metrics_family(m.context, C.bool(isGauge), m.cString(name), m.cString(help), count, labels)
	return Family{pointer, C.bool(isGauge)}
}

// Set sets one series.
func (m *Metrics) Set(family Family, now time.Time, labelValues []string, value float64) {
	count, labels := m.cLabels(m.outputName, labelValues)
	C.metrics_set(family.pointer, family.isGauge, C.uint64_t(now.UnixNano()), C.double(value), count, labels)
}

// AddHistogram returns nil on a host that cannot export a histogram.
func (m *Metrics) AddHistogram(name, help string, bounds []float64) *Histogram {
	if !processAbilities().Version.copiesHistograms() {
		return nil
	}
	_, label := m.cLabels("name", nil)
	first, count := (*C.double)(&bounds[0]), C.size_t(len(bounds))
	return &Histogram{C.metrics_histogram(m.context, m.cString(name), m.cString(help), first, count, label)}
}

// SetHistogram takes a cumulative count for each bound, and then the total.
func (m *Metrics) SetHistogram(histogram *Histogram, now time.Time, buckets []uint64, sum float64) {
	_, label := m.cLabels(m.outputName, nil)
	first, total := (*C.uint64_t)(&buckets[0]), C.uint64_t(buckets[len(buckets)-1])
	C.metrics_set_histogram(histogram.pointer, C.uint64_t(now.UnixNano()), first, C.double(sum), total, label)
}

// cLabels returns a C array that is valid until the next call.
func (m *Metrics) cLabels(first string, rest []string) (C.int, **C.char) {
	m.labels = append(m.labels[:0], m.cString(first))
	for _, label := range rest {
		m.labels = append(m.labels, m.cString(label))
	}
	return C.int(len(m.labels)), &m.labels[0]
}

func (m *Metrics) cString(text string) *C.char {
	if m.strings[text] == nil {
		m.strings[text] = C.CString(text)
	}
	return m.strings[text]
}

// Close frees the names that were passed to the host, which has its own copies.
func (m *Metrics) Close() {
	for _, text := range m.strings {
		C.free(unsafe.Pointer(text))
	}
}
