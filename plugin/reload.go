package main

import (
	"sync"
	"time"

	"kafka_go/internal/logs"
	"kafka_go/internal/pipeline"
	"kafka_go/plugin/host"
)

// A hot reload calls the plugin in this order:
//
//  1. Register, for the new configuration. If that proves invalid, Unregister follows and the old one runs on.
//  2. Exit for each old output, then Unregister for the old configuration.
//  3. Init for each new output, then PreRun. If the start fails, Exit and Unregister follow and the process ends.
//
// Fluent Bit passes a flag to FLBPluginOutputPreExit that should tell a reload from a shutdown, but it stays set after
// a reload is abandoned. So the registrations are followed instead.
//
// A new configuration without a kafka_go output makes no call at step 3, and so looks like one that is slow to start.
// The old queues are therefore kept until an output starts, the next reload begins or the process ends.

// successorWarningDelay is how long records wait for a new output before the log says so.
const successorWarningDelay = time.Minute

var reloads = newReloadTracker(handOver)

func handOver(suspended []*pipeline.Pipeline, log *logs.Logger) {
	var started []*pipeline.Pipeline
	for _, o := range running.all() {
		started = append(started, o.pipeline)
	}
	pipeline.HandOver(suspended, started)
	log.Debugf("the reload has finished; outputs running: %d", len(started))
}

// reloadTracker works out from the host's calls where a hot reload begins and ends.
type reloadTracker struct {
	// onFinish is called once for each reload that suspended an output, when no more will start in its place.
	onFinish func(suspended []*pipeline.Pipeline, log *logs.Logger)

	mu         sync.Mutex
	registered int                      // It counts the definitions that the host holds.
	unstarted  map[host.Definition]bool // It holds those of them that were registered after the last Init.
	suspended  []*pipeline.Pipeline
	log        *logs.Logger // It belongs to the output that was suspended last.
	warnings   []*time.Timer
}

func newReloadTracker(onFinish func([]*pipeline.Pipeline, *logs.Logger)) *reloadTracker {
	return &reloadTracker{onFinish: onFinish, unstarted: map[host.Definition]bool{}}
}

func (r *reloadTracker) register(definition host.Definition) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.finish() // The reload before this one may have started no output.
	r.registered++
	r.unstarted[definition] = true
}

func (r *reloadTracker) unregister(definition host.Definition) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.registered--
	delete(r.unstarted, definition)
	if r.registered == 0 {
		r.finish()
	}
}

// isReloading reports whether a configuration that has loaded the plugin is waiting to replace the running one.
func (r *reloadTracker) isReloading() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.unstarted) > 0
}

// outputSuspended keeps the pipeline of an output that a reload has stopped, until it is known what succeeds it.
func (r *reloadTracker) outputSuspended(p *pipeline.Pipeline, recordsInMemory int, log *logs.Logger) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.suspended, r.log = append(r.suspended, p), log
	if recordsInMemory == 0 {
		return
	}
	r.warnings = append(r.warnings, time.AfterFunc(successorWarningDelay, func() {
		log.Warnf("%d records from before the reload are waiting for the new configuration to start an output. "+
			"If it has none, they are never delivered", recordsInMemory)
	}))
}

func (r *reloadTracker) outputStarting() {
	r.mu.Lock()
	defer r.mu.Unlock()
	clear(r.unstarted)
}

func (r *reloadTracker) allOutputsStarted() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.finish()
}

func (r *reloadTracker) finish() {
	if len(r.suspended) == 0 {
		return
	}
	for _, warning := range r.warnings {
		warning.Stop()
	}
	suspended, log := r.suspended, r.log
	r.suspended, r.log, r.warnings = nil, nil, nil
	defer log.Recover(nil)
	r.onFinish(suspended, log)
}
