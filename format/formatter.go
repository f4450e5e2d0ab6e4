// Package format turns a Fluent Bit chunk into finished Kafka messages, sorted by topic. It does no I/O.
//
// A worker takes a chunk through these steps. Its secrets are replaced (package redact). Then each record is
// read (record.go), routed (router.go), and written by its format's encoder (kind.go has the table) into its topic's
// message set (output.go). Metrics and traces take a way of their own (otlpsignals.go).
//
// A record is never decoded into Go values: each step reads the msgpack where it lies. Records that differ only in
// their scalars share their work (package shape). In steady state nothing is allocated per record.
package format

import (
	"cmp"
	"slices"

	"kafka_go/format/chunk"
	"kafka_go/format/expr"
	"kafka_go/format/filter"
	"kafka_go/format/otlp"
	"kafka_go/format/redact"
	"kafka_go/format/signals"
	"kafka_go/internal/message"
)

// Formatter is safe for concurrent use.
type Formatter struct {
	config      Config
	filterRules filter.Rules
	topics      *topicPolicy
	// idle holds the workers that are not in use.
	// On a quiet node, a sync.Pool would lose their shapes to the collector.
	idle chan *worker
}

// mostIdleWorkers is more than the flushes that an output is likely to run at once.
const mostIdleWorkers = 16

// largestUsualChunk is a few times the size at which Fluent Bit closes a chunk.
const largestUsualChunk = 8 << 20

// New prepares a formatter.
func New(cfg Config) *Formatter {
	rules := filter.Compile(filter.Config{
		Include: cfg.Include, Exclude: cfg.Exclude, HeadersKey: cfg.HeadersKey, LineKey: cfg.LineKey,
	})
	cfg.Kind = cmp.Or(cfg.Kind, Kinds[0])
	if cfg.ReplaceDots {
		cfg.followReplacedDots()
	}
	idle := make(chan *worker, mostIdleWorkers)
	return &Formatter{config: cfg, filterRules: rules, topics: newTopicPolicy(&cfg), idle: idle}
}

// Result is a formatted chunk. It does not point into the chunk.
type Result struct {
	Sets       []message.Set
	Fallbacks  [fallbackKinds]int
	Redactions redact.Counts
	Misfits    Misfits
	// Waiting lists the topics that have no set, because their schemas are not known yet. The other sets are whole.
	Waiting  []Waiting
	Unplaced []Unplaced
	// Damage is set if some of the chunk could not be read. Sets holds the records that could.
	Damage error
	// Retry is set if the chunk cannot be formatted now, but may be later. The rest of the result is then empty.
	Retry error
}

// Misfits counts the records that will not be sent as they are. The writer deals with them, but does not know tags.
type Misfits struct {
	Oversize    int // Their messages exceed Config.MaxMessageSize.
	DeadLetters int // They could not be written in the format.
}

// Format encodes every record of a chunk. Only an OTLP format takes a chunk of metrics or traces.
func (f *Formatter) Format(tag string, chunk []byte) Result {
	var w *worker
	select {
	case w = <-f.idle:
	default:
		w = newWorker(f)
	}
	var result Result
	if w.signals != nil && signals.Of(chunk) != otlp.Logs {
		result = w.signals.format(tag, chunk)
	} else {
		result = w.format(tag, chunk)
	}
	// A worker is not reused if it panicked, or if an outsize chunk or message may have swollen its scratch space.
	if w.allowance.rare == rareReserve && len(chunk) <= largestUsualChunk {
		select {
		case f.idle <- w:
		default:
		}
	}
	return result
}

// VouchesFor reports whether more than a record's text stands behind a topic's name: a template's own
// words, the tag, or allowed_topics. Anyone who can write a log line can choose any other name.
func (f *Formatter) VouchesFor(topic string) bool {
	return !slices.ContainsFunc(f.config.Topics, (*expr.Template).ReadsRecord) || f.topics.vouchesFor(topic)
}

// Count returns how many records can be read from a chunk.
func Count(events []byte) int {
	if signals.Of(events) != otlp.Logs {
		return signals.Count(events)
	}
	return chunk.Count(events)
}
