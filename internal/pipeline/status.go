package pipeline

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"kafka_go/buffer"
	"kafka_go/internal/stats"
	"kafka_go/kafka"
)

// Status is an output's counts and backlog at one moment.
type Status struct {
	stats.Snapshot
	Buffer   buffer.State
	Delivery kafka.Status
	// Stalls has every stall seen so far, since a series cannot be removed, and whether it lasts.
	Stalls map[Stall]bool
}

// Stall is a topic whose records wait, and why.
type Stall struct {
	Topic string
	Cause stats.Reason
}

// stallHistory remembers the stalls that a status has shown.
type stallHistory struct {
	mu   sync.Mutex
	seen map[Stall]bool
}

func (h *stallHistory) update(state buffer.State, ledger *stats.Ledger) map[Stall]bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	stalls := make(map[Stall]bool, len(h.seen))
	for stall := range h.seen {
		stalls[stall] = false
	}
	for name, topic := range state.Topics {
		if topic.Cause != "" {
			stalls[Stall{ledger.Label(name), topic.Cause}] = true
		}
	}
	h.seen = stalls
	return stalls
}

// forgiveSlowness takes back the stalls that only a flush's timeout has caused.
func forgiveSlowness(state buffer.State) {
	for name, topic := range state.Topics {
		if topic.Cause == stats.Slow {
			topic.Cause = ""
			state.Topics[name] = topic
		}
	}
}

// OldestAge is how long the oldest pending record has waited, or 0.
func (s Status) OldestAge() (age time.Duration) {
	for _, topic := range s.Buffer.Topics {
		if !topic.Oldest.IsZero() {
			age = max(age, time.Since(topic.Oldest))
		}
	}
	return age
}

// StalledTopics counts the topics that are failing with records waiting.
func (s Status) StalledTopics() (stalled int) {
	for _, topic := range s.Buffer.Topics {
		if topic.Cause != "" {
			stalled++
		}
	}
	return stalled
}

// String is the status as one log line.
func (s Status) String() string {
	var latency float64
	if s.Latency.Count > 0 {
		latency = s.Latency.Seconds / float64(s.Latency.Count)
	}
	line := fmt.Sprintf("accepted=%d delivered=%d pending=%d dead_lettered=%d dropped=%d diverted=%d "+
		"sent_bytes=%d retries=%d errors=%d buffer_bytes=%d oldest_pending_seconds=%.0f mean_latency_seconds=%.3f",
		s.Total(stats.Accepted), s.Total(stats.Delivered), s.Buffer.Records,
		s.Total(stats.DeadLettered), s.Total(stats.Dropped), s.Total(stats.Diverted),
		s.Total(stats.SentBytes), s.Total(stats.Retries), s.Total(stats.Errors),
		s.Buffer.Bytes, s.OldestAge().Seconds(), latency)
	if s.Delivery.HasStandby {
		line += fmt.Sprintf(" on_standby=%.0f", oneIf(s.Delivery.OnStandby))
	}
	return line
}

func (s Status) pendingByTopic() string {
	const mostNamed = 20
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(s.Buffer.Topics)) {
		if records := s.Buffer.Topics[name].Records; records > 0 {
			parts = append(parts, fmt.Sprintf("%s: %d", name, records))
		}
	}
	if len(parts) > mostNamed {
		parts = append(parts[:mostNamed], fmt.Sprintf("and %d more topics", len(parts)-mostNamed))
	}
	return strings.Join(parts, ", ")
}
