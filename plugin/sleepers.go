package main

import (
	"maps"
	"slices"
	"sync"

	"kafka_go/internal/pipeline"
	"kafka_go/plugin/host"
)

// sleepers holds an output's flushes that are asleep. Kafka's answer, a panic and the output's exit may each try to
// wake one, and only the first must. The zero value is ready to use.
type sleepers struct {
	mu    sync.Mutex
	calls map[*pipeline.Flush]host.Flush
}

func (s *sleepers) add(flush *pipeline.Flush, call host.Flush) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.calls == nil {
		s.calls = map[*pipeline.Flush]host.Flush{}
	}
	s.calls[flush] = call
}

// wake runs wakeCall unless the flush has been woken already. Either way it has been woken when this returns.
func (s *sleepers) wake(flush *pipeline.Flush, wakeCall func(host.Flush)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if call, asleep := s.calls[flush]; asleep {
		delete(s.calls, flush)
		wakeCall(call)
	}
}

func (s *sleepers) all() []*pipeline.Flush {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.calls))
}
