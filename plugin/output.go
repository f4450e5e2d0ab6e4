package main

// #include "host.h"
import "C"

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"syscall"
	"time"

	"kafka_go/internal/logs"
	"kafka_go/internal/pipeline"
	"kafka_go/internal/settings"
	"kafka_go/internal/version"
)

const (
	publishInterval = time.Second
	summaryInterval = time.Minute
	// enoughDescriptors is one for each chunk that Fluent Bit can have waiting for a retry.
	enoughDescriptors = 16384
)

// output is one [OUTPUT] section.
type output struct {
	host         C.struct_host_output
	name         string
	number       int
	log          *logs.Logger
	pipeline     *pipeline.Pipeline
	engineThread C.uintptr_t
	heldWorkers  C.int // see workers.c
	cores        int   // that it can keep busy
	recommended  sync.Once
	stopping     chan struct{}
	reporter     sync.WaitGroup
}

func newOutput(host C.struct_host_output, number int) *output {
	o := &output{host: host, number: number, engineThread: C.host_thread(), stopping: make(chan struct{})}
	o.name = cmp.Or(C.GoString(C.host_output_name(host)), fmt.Sprintf("%s.%d", settings.PluginName, number))
	level := logs.Debug
	for level > 0 && !C.host_logs_at(host, C.int(level)) {
		level--
	}
	o.log = logs.New(level, func(level logs.Level, line string) {
		hostLog.print(level, fmt.Sprintf("[output:%s:%s] %s", settings.PluginName, o.name, line))
	})
	return o
}

// start reports whether the output is running. If not, the log says why.
func (o *output) start(get func(key string) string) bool {
	s, err := settings.Load(settings.Section{Get: get, Name: o.name, Number: o.number})
	if problems, ok := errors.AsType[settings.Problems](err); ok {
		o.log.Each(logs.Error, problems...)
		return false
	}
	o.name = s.Format.Identity.ForwarderName
	if o.pipeline, err = pipeline.Start(s, o.log); err != nil {
		o.log.Errorf("%v", err)
		return false
	}
	if s.Enabled {
		o.log.Infof("version %s, sending to %s through a buffer in %s", version.Version, strings.Join(s.Kafka.Brokers, ", "), cmp.Or(s.Buffer.Dir, "memory"))
		o.secureRetries(s)
	}
	if s.Buffer.Dir != "" || !s.WaitForDelivery {
		o.cores++ // the writer's own, so that it and the flushes do not wait for each other
	}
	metrics := newMetrics(o.host, o.name)
	o.reporter.Go(func() { o.report(metrics) })
	return true
}

// secureRetries keeps Fluent Bit from discarding a chunk that was told to retry.
func (o *output) secureRetries(s *settings.Settings) {
	switch {
	case s.Buffer.Drop:
		return
	case s.HonorRetryLimit:
		o.log.Infof("honor_retry_limit is on: Fluent Bit discards a chunk that the buffer has no room for within Retry_Limit")
	case bool(C.host_lift_retry_limit(o.host)):
		o.log.Infof("Retry_Limit is lifted, so that backpressure loses nothing; honor_retry_limit on keeps it")
	default:
		o.log.Warnf("Retry_Limit cannot be lifted on this host. Set Retry_Limit no_limits, or Fluent Bit discards a chunk after one retry")
	}
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) == nil && limit.Cur < enoughDescriptors {
		o.log.Warnf("the limit on open files is %d. Each chunk that waits for a retry needs one, and Fluent Bit discards "+
			"a chunk when there is none; raise RLIMIT_NOFILE to %d or more", limit.Cur, enoughDescriptors)
	}
}

// report publishes the metrics, or logs them on a host that has none, until the output stops.
func (o *output) report(metrics *metrics) {
	defer o.log.Recover(nil)
	defer metrics.close()
	ticker := time.NewTicker(publishInterval)
	defer ticker.Stop()
	for summaryAt := time.Now().Add(summaryInterval); ; {
		C.signals_restore()
		if metrics != nil {
			metrics.publish(o.pipeline.Status())
		} else if time.Now().After(summaryAt) {
			summaryAt = time.Now().Add(summaryInterval)
			o.log.Infof("status: %s", o.pipeline.Status())
		}
		select {
		case <-ticker.C:
		case <-o.stopping:
			return
		}
	}
}

func (o *output) recommendWorkers() {
	if C.host_thread() == o.engineThread {
		o.recommended.Do(func() {
			o.log.Warnf("flushes wait for Kafka on Fluent Bit's main thread, where they can hold up every input and output; set workers 1 on this output")
		})
	}
}

func (o *output) warnIfReloadMayHang() {
	defer o.log.Recover(nil)
	if o.pipeline.Status().StalledTopics() > 0 {
		o.log.Warnf("reloading while Kafka is not taking records. If Fluent Bit holds chunks for this output, the reload waits " +
			"for them without limit, unless Hot_Reload.Ensure_Thread_Safety is off")
	}
}

// stop is told whether a hot reload is about to start a configuration that has loaded the plugin.
func (o *output) stop(reloading bool) {
	o.log.Debugf("stopping: reloading=%t", reloading)
	close(o.stopping)
	o.reporter.Wait()
	if reloading {
		o.pipeline.Suspend()
		suspended.add(o.pipeline)
	} else {
		o.pipeline.Close()
	}
	if len(running.all()) > 0 {
		return
	}
	// The Go runtime outlives a reload, and would sit on this output's memory.
	o.pipeline = nil
	runtime.GC() // the first collection only ages the pools
	debug.FreeOSMemory()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	o.log.Debugf("released: goroutines=%d heap_bytes=%d", runtime.NumGoroutine(), memory.HeapAlloc)
}
