package main

import (
	"sync"
	"time"

	"kafka_go/internal/logs"
	"kafka_go/internal/pipeline"
)

// A hot reload calls the plugin in this order:
//
//  1. Register, for the new configuration. If that proves invalid, Unregister follows and the old one runs on.
//  2. Exit for each old output, then Unregister for the old configuration.
//  3. Init for each new output, then PreRun. If the start fails, Exit and Unregister follow and the process ends.
//
// Fluent Bit passes a flag to FLBPluginOutputPreExit that should tell a reload from a shutdown, but it stays set after
// a reload is abandoned. So the registrations are followed instead.

// successorWait is how long a new configuration has to start its first output. One without a kafka_go output makes no
// call at all, and only time tells it from one that is slow to start.
const successorWait = time.Minute

var reloads = reloadTracker{unstarted: map[uintptr]bool{}}

// reloadTracker works out from the host's calls where a hot reload begins and ends.
type reloadTracker struct {
	mu         sync.Mutex
	registered int              // counts the definitions that the host holds
	unstarted  map[uintptr]bool // holds those of them that were registered after the last Init
	log        *logs.Logger     // belongs to an output that the reload stopped, and is nil outside a reload
	timer      *time.Timer      // runs from the last old output's exit to the first new one's Init
}

func (r *reloadTracker) register(definition uintptr) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.finish() // The reload before this one may have started no output.
	r.registered++
	r.unstarted[definition] = true
}

func (r *reloadTracker) unregister(definition uintptr) {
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

// outputStopped notes that a reload has stopped an output, which logs to log.
func (r *reloadTracker) outputStopped(log *logs.Logger) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.log = log
	r.stopTimer()
	if len(running.all()) > 0 {
		return
	}
	var timer *time.Timer
	timer = time.AfterFunc(successorWait, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.timer == timer { // It may have been stopped while this waited for the lock.
			r.finish()
		}
	})
	r.timer = timer
}

func (r *reloadTracker) outputStarting() {
	r.mu.Lock()
	defer r.mu.Unlock()
	clear(r.unstarted)
	r.stopTimer()
}

func (r *reloadTracker) allOutputsStarted() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.finish()
}

func (r *reloadTracker) stopTimer() {
	if r.timer != nil {
		r.timer.Stop()
		r.timer = nil
	}
}

func (r *reloadTracker) finish() {
	if r.log == nil {
		return
	}
	log := r.log
	r.log = nil
	r.stopTimer()
	defer log.Recover(nil)
	reloadFinished(log)
}

// reloadFinished is called once for each reload that stopped an output, when no more outputs will start in its place.
// No output starts while it runs. The logger is that of the last output that was stopped.
func reloadFinished(log *logs.Logger) {
	var started []*pipeline.Pipeline
	for _, o := range running.all() {
		started = append(started, o.pipeline)
	}
	pipeline.HandOver(suspended.takeAll(), started)
	log.Debugf("the reload has finished; outputs running: %d", len(started))
}

// suspended holds the pipelines that a reload has stopped, until it is known what succeeds them.
var suspended pipelineList

type pipelineList struct {
	mu        sync.Mutex
	pipelines []*pipeline.Pipeline
}

func (l *pipelineList) add(p *pipeline.Pipeline) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pipelines = append(l.pipelines, p)
}

func (l *pipelineList) takeAll() (all []*pipeline.Pipeline) {
	l.mu.Lock()
	defer l.mu.Unlock()
	all, l.pipelines = l.pipelines, nil
	return all
}
