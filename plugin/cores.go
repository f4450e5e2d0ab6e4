package main

import (
	"os"
	"runtime"
	"sync"
	"sync/atomic"
)

// Go would spread a core's worth of work over every core of the node, each with its own pooled
// buffers and its own wake-ups. So it is given only the cores that the outputs can keep busy.

// availableCores already allows for a container's CPU limit.
var availableCores = runtime.GOMAXPROCS(0)

const (
	// busyBytes is how much input in a second makes an output busy. One core takes several times as much.
	busyBytes = 32 << 20
	// calmSeconds is how many seconds below that make it quiet again.
	calmSeconds = 10
)

// coreDemand is how many cores one output can keep busy.
type coreDemand struct {
	workers int
	// writerRunsApart is set if flushes do not wait for the writer, so that under load it needs a core of its own.
	writerRunsApart bool

	bytesThisSecond atomic.Int64
	// busyFor counts down the seconds for which the output still counts as busy.
	busyFor atomic.Int32
}

func (d *coreDemand) cores() int {
	if d.writerRunsApart && d.busyFor.Load() > 0 {
		return d.workers + 1
	}
	return d.workers
}

// noteInput reports whether these bytes have made the output busy.
func (d *coreDemand) noteInput(bytes int) (changed bool) {
	return d.writerRunsApart && d.bytesThisSecond.Add(int64(bytes)) >= busyBytes && d.busyFor.Swap(calmSeconds) == 0
}

// noteSecond reports whether the second that has just passed has made the output quiet.
func (d *coreDemand) noteSecond() (changed bool) {
	d.bytesThisSecond.Store(0)
	return d.busyFor.Load() > 0 && d.busyFor.Add(-1) == 0
}

var adjustingCores sync.Mutex

// adjustCores gives Go what the running outputs need now, and returns how many that is.
// The GOMAXPROCS variable overrides it.
func adjustCores() int {
	adjustingCores.Lock()
	defer adjustingCores.Unlock()
	needed := 0
	for _, o := range running.all() {
		needed += o.demand.cores()
	}
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(min(needed, availableCores))
	}
	return runtime.GOMAXPROCS(0)
}
