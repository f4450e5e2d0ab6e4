package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"syscall"

	"kafka_go/internal/logs"
	"kafka_go/internal/pipeline"
	"kafka_go/internal/settings"
	"kafka_go/internal/version"
	"kafka_go/plugin/host"
)

// enoughDescriptors is one for each chunk that Fluent Bit can have waiting for a retry.
const enoughDescriptors = 16384

// output is one [OUTPUT] section.
type output struct {
	instance *host.Instance
	name     string
	number   int
	log      *logs.Logger
	pipeline *pipeline.Pipeline
	onDisk   bool
	demand   coreDemand
	// askedForRetry is set once Fluent Bit may be holding a chunk for this output.
	askedForRetry atomic.Bool
	sleepers      sleepers
	recommended   sync.Once
	stopReporting func()
}

func newOutput(instance *host.Instance, number int) *output {
	o := &output{instance: instance, number: number}
	o.name = cmp.Or(instance.Name(), fmt.Sprintf("%s.%d", settings.PluginName, number))
	o.log = logs.New(instance.LogLevel(), func(level logs.Level, line string) {
		host.Log(level, fmt.Sprintf("[output:%s:%s] %s", settings.PluginName, o.name, line))
	})
	return o
}

// start reports whether the output is running. If not, the log says why.
func (o *output) start(get func(key string) string) bool {
	s, problems := o.loadSettings(get)
	if problems != nil {
		o.log.Each(logs.Error, problems...)
		return false
	}
	o.name, o.onDisk = s.Format.Identity.ForwarderName, s.Buffer.Dir != ""
	var err error
	o.pipeline, err = pipeline.Start(s, o.log)
	if err != nil {
		o.log.Errorf("%v", err)
		return false
	}
	if s.Enabled {
		o.log.Infof("version %s, sending to %s through a buffer in %s",
			version.Version, s.Kafka.Destination(), cmp.Or(s.Buffer.Dir, "memory"))
		o.secureRetries(s)
		o.warnOfMissingSignals(s)
	}
	o.logAbilities()
	o.demand.workers = max(o.instance.HoldBackWorkers(), 1)
	o.demand.writerRunsApart = o.onDisk || !s.WaitForDelivery
	o.stopReporting = o.startReporting()
	return true
}

func (o *output) logAbilities() {
	abilities := o.instance.Abilities
	if abilities.Version.IsNewerThanPlugin() {
		o.log.Warnf("Fluent Bit %s is newer than this plugin, which therefore keeps out of its internals. "+
			"Upgrade the plugin", abilities.Version)
	}
	if abilities.SlowsFlushes() {
		o.log.Warnf("%s", abilities)
	} else {
		o.log.Infof("%s", abilities)
	}
}

func (o *output) warnOfMissingSignals(s *settings.Settings) {
	if running := o.instance.Abilities.Version; s.Format.Kind.OTLP != 0 && !running.PassesMetricsAndTraces() {
		o.log.Warnf("on Fluent Bit %s this output gets only logs: metrics and traces cannot come to a Go output "+
			"unless it finds Fluent Bit %s or later", running, host.FirstWithEventTypes)
	}
}

// secureRetries keeps Fluent Bit from discarding a chunk that was told to retry.
func (o *output) secureRetries(s *settings.Settings) {
	if s.Buffer.Drop && !s.Schemas.NeedsRegistry() { // Under any policy, a chunk waits for its schema.
		return
	}
	if s.HonorRetryLimit {
		o.log.Infof("honor_retry_limit is on: Fluent Bit discards a chunk that the buffer has no room for within " +
			"Retry_Limit")
	} else {
		o.liftRetryLimit()
	}
	var limit syscall.Rlimit
	err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit)
	if err == nil && limit.Cur < enoughDescriptors {
		o.log.Warnf("the limit on open files is %d. Each chunk that waits for a retry needs one, and Fluent Bit "+
			"discards a chunk when there is none; raise RLIMIT_NOFILE to %d or more", limit.Cur, enoughDescriptors)
	}
}

func (o *output) liftRetryLimit() {
	lifted := o.instance.LiftRetryLimit()
	if lifted {
		o.log.Infof("Retry_Limit is lifted, so that backpressure loses nothing; honor_retry_limit on keeps it")
	} else {
		o.log.Warnf("Retry_Limit cannot be lifted on this host. Set Retry_Limit no_limits, or Fluent Bit discards " +
			"a chunk after one retry")
	}
}

// stalledReloadGrace is Fluent Bit's default Grace.
const stalledReloadGrace = 5

// keepReloadFromHanging is for a reload that waits for chunks which only the new configuration may be able to deliver.
func (o *output) keepReloadFromHanging() {
	defer o.log.Recover(nil)
	if !o.askedForRetry.Load() || o.pipeline.Status().StalledTopics() == 0 {
		return
	}
	limited := host.LimitReloadWait(stalledReloadGrace)
	if limited {
		o.log.Warnf("reloading while Kafka is not taking records, so the wait for pending chunks ends after %d seconds",
			stalledReloadGrace)
	} else if !o.instance.Abilities.SeesEngineStop {
		o.log.Warnf("reloading while Kafka is not taking records. If Fluent Bit holds chunks for this output, the " +
			"reload waits for them without limit, unless Hot_Reload.Ensure_Thread_Safety is off")
	}
}

func (o *output) recordsInMemory() int {
	if o.onDisk {
		return 0
	}
	return int(o.pipeline.Status().Buffer.Records)
}

// releaseMemory is for the last output to stop. The Go runtime outlives a reload, and would keep its memory.
func (o *output) releaseMemory() {
	o.pipeline = nil
	runtime.GC() // The first collection only ages the pools.
	debug.FreeOSMemory()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	o.log.Debugf("released: goroutines=%d heap_bytes=%d", runtime.NumGoroutine(), memory.HeapAlloc)
}
