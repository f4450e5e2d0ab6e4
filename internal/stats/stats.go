// Package stats keeps one output's counters.
//
// For each topic, accepted = delivered + pending + dead-lettered + dropped + diverted. A diverted
// record is counted as delivered under fallback_topic.
package stats

import (
	"maps"
	"slices"
	"sync"
	"time"
)

// Counter names one of the counts kept by topic.
type Counter uint8

// The counters.
const (
	Accepted Counter = iota
	Delivered
	DeadLettered
	Dropped
	SentBytes
	Retries
	Fallbacks
	Resized
	Diverted
	Errors
	Redactions
	Unplaced
	Ignored
	Counters // how many there are
)

// Reason says why a record left the usual path, or what an error was.
type Reason string

// Why a record is dropped or dead-lettered.
const (
	BufferFull      Reason = "buffer_full"
	Disabled        Reason = "disabled"
	Shutdown        Reason = "shutdown"
	Damaged         Reason = "damaged"
	Oversize        Reason = "oversize"
	Invalid         Reason = "invalid_record"
	BadTimestamp    Reason = "invalid_timestamp"
	NoSuchPartition Reason = "no_such_partition"
	MaxAttempts     Reason = "max_attempts"
	TooDeep         Reason = "too_deep"
	DoesNotFit      Reason = "does_not_fit"
)

// Why a record was moved to fallback_topic after it had been accepted.
const (
	TopicMissing Reason = "topic_missing"
	TopicDenied  Reason = "topic_denied"
)

// Slow is why records wait when nothing has failed, but flush_timeout has passed.
const Slow Reason = "slow"

// Series identifies one count. Topic and Reason are empty where they do not apply.
type Series struct {
	Counter Counter
	Topic   string
	Reason  Reason
}

// OtherTopics stands for the topics past the ledger's limit. It is not a legal topic name.
const OtherTopics = "(other)"

// LatencyBounds are the upper bounds, in seconds, of the delivery latency buckets.
var LatencyBounds = [...]float64{.005, .025, .1, .5, 2.5, 10, 60, 300, 1800}

// Latency is a histogram of the time from acceptance to acknowledgement.
type Latency struct {
	AtMost  [len(LatencyBounds)]uint64 // cumulative
	Count   uint64
	Seconds float64
}

// Ledger is safe for concurrent use.
type Ledger struct {
	mu        sync.Mutex
	maxTopics int
	topics    map[string]bool
	counts    map[Series]int64
	latency   Latency
}

// NewLedger returns a ledger that tells at most maxTopics topics apart, since a series lives forever.
func NewLedger(maxTopics int) *Ledger {
	return &Ledger{maxTopics: maxTopics, topics: map[string]bool{"": true}, counts: map[Series]int64{}}
}

// Add counts n more.
func (l *Ledger) Add(counter Counter, topic string, reason Reason, n int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.counts[Series{counter, l.label(topic), reason}] += int64(n)
}

// Label returns the name that a topic is counted under.
func (l *Ledger) Label(topic string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.label(topic)
}

func (l *Ledger) label(topic string) string {
	if !l.topics[topic] {
		if len(l.topics) > l.maxTopics {
			topic = OtherTopics
		}
		l.topics[topic] = true
	}
	return topic
}

// Observe records that n records took this long to be acknowledged.
func (l *Ledger) Observe(took time.Duration, n int) {
	seconds := max(took.Seconds(), 0)
	first, _ := slices.BinarySearch(LatencyBounds[:], seconds)
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := first; i < len(LatencyBounds); i++ {
		l.latency.AtMost[i] += uint64(n)
	}
	l.latency.Count += uint64(n)
	l.latency.Seconds += seconds * float64(n)
}

// Snapshot is the ledger at one moment.
type Snapshot struct {
	Counts  map[Series]int64
	Latency Latency
}

// Snapshot copies the counts.
func (l *Ledger) Snapshot() Snapshot {
	l.mu.Lock()
	defer l.mu.Unlock()
	return Snapshot{maps.Clone(l.counts), l.latency}
}

// Total sums a counter over all topics and reasons.
func (s Snapshot) Total(counter Counter) int64 {
	var total int64
	for series, n := range s.Counts {
		if series.Counter == counter {
			total += n
		}
	}
	return total
}
