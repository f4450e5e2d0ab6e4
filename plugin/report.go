package main

import (
	"time"

	"kafka_go/plugin/host"
)

const (
	publishInterval = time.Second
	summaryInterval = time.Minute
)

// startReporting publishes the metrics, or logs them on a host that has none, until stop is called.
func (o *output) startReporting() (stop func()) {
	metrics := newMetrics(o.instance, o.name)
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		o.report(metrics, stopping)
	}()
	return func() {
		close(stopping)
		<-stopped
	}
}

func (o *output) report(metrics *metrics, stopping <-chan struct{}) {
	defer o.log.Recover(nil)
	if metrics != nil {
		defer metrics.host.Close()
	}
	ticker := time.NewTicker(publishInterval)
	defer ticker.Stop()
	summaryAt := time.Now().Add(summaryInterval)
	for {
		host.RestoreSignalHandlers()
		if metrics != nil {
			metrics.publish(o.pipeline.Status())
		} else if time.Now().After(summaryAt) {
			summaryAt = time.Now().Add(summaryInterval)
			o.log.Infof("status: %s", o.pipeline.Status())
		}
		select {
		case <-ticker.C:
			if o.demand.noteSecond() {
				adjustCores()
			}
		case <-stopping:
			return
		}
	}
}
