package main

import (
	"os"
	"runtime"
)

// Go would spread a core's worth of work over every core of the node, each with its own pooled
// buffers and its own wake-ups. So it is given only the cores that the outputs can keep busy.

// availableCores already allows for a container's CPU limit.
var availableCores = runtime.GOMAXPROCS(0)

// useCoresFor returns how many cores Go now uses. The GOMAXPROCS variable overrides it.
func useCoresFor(outputs []*output) int {
	needed := 0
	for _, o := range outputs {
		needed += o.cores
	}
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(min(needed, availableCores))
	}
	return runtime.GOMAXPROCS(0)
}
