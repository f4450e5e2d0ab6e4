package main

import (
	"maps"
	"slices"
	"sync"

	"kafka_go/plugin/host"
)

// running maps the context that the host holds to its output. fluent-bit-go's own
// contexts are never freed, so each reload would leak a pipeline.
var running = registry{outputs: map[host.Context]*output{}}

type registry struct {
	mu      sync.Mutex
	outputs map[host.Context]*output
	last    host.Context
}

func (r *registry) add(o *output) (context host.Context) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.last++
	r.outputs[r.last] = o
	return r.last
}

func (r *registry) remove(o *output) {
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.outputs, func(_ host.Context, other *output) bool { return other == o })
}

// find returns the output with this context. The calls that have no context pass 0, and get the sole output.
func (r *registry) find(context host.Context) *output {
	r.mu.Lock()
	defer r.mu.Unlock()
	if context == 0 && len(r.outputs) == 1 {
		for context = range r.outputs {
			break
		}
	}
	return r.outputs[context]
}

func (r *registry) all() []*output {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Values(r.outputs))
}
