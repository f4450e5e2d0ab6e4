// Package format turns a Fluent Bit chunk into finished Kafka messages, sorted by topic. It does no I/O.
//
// A record is never decoded into Go values. The chunk reader checks it and indexes its top-level
// fields; paths, templates and the value writers then read the msgpack where it lies and append
// to the topic's message set. Records that differ only in their scalars share that work (shape.go).
// In steady state nothing is allocated per record.
package format

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"sync"

	"kafka_go/internal/bytepool"
	"kafka_go/internal/message"
	"kafka_go/internal/stats"
)

// Formatter is safe for concurrent use.
type Formatter struct {
	Config
	timeKey       string
	timeMember    snippet // `"<timeKey>":`
	timeFormat    TimeFormat
	dottedTimeKey bool
	templateTime  TimeFormat
	fixedTopics   []string // for each of Topics, its name if that is constant
	topics        topicGate
	filterRules   filterRules
	encoders      sync.Pool
}

// New prepares a formatter.
func New(cfg Config) *Formatter {
	f := &Formatter{Config: cfg, templateTime: cmp.Or(cfg.TimeFormat, rfc3339)}
	f.timeKey, f.timeFormat = cfg.Timestamp()
	f.timeMember = newSnippet(append(appendString(nil, []byte(f.timeKey)), ':'))
	f.dottedTimeKey = strings.Contains(f.timeKey, ".")
	f.filterRules = newFilterRules(&cfg)
	f.topics = newTopicGate(&cfg)
	for _, topic := range cfg.Topics {
		name, _ := topic.Constant(cfg.Identity)
		f.fixedTopics = append(f.fixedTopics, name)
	}
	return f
}

// Fallback is one way in which a record did not give a setting what it asked for.
type Fallback uint8

// The fallbacks. None loses the record.
const (
	TopicUnresolved Fallback = iota
	TopicIllegal
	TopicNotAllowed
	TopicLimit
	KeyUnresolved
	HeaderUnresolved
	HeaderReserved
	PartitionUnresolved
	ValueUnresolved
	fallbackKinds
)

// Reason is the fallback's name in metrics and logs.
func (f Fallback) Reason() stats.Reason {
	return [...]stats.Reason{
		"topic_unresolved", "topic_illegal", "topic_not_allowed", "topic_limit", "key_unresolved",
		"header_unresolved", "header_reserved", "partition_unresolved", "value_unresolved",
	}[f]
}

// Result is a formatted chunk. It does not point into the chunk.
type Result struct {
	Sets      []message.Set
	Fallbacks [fallbackKinds]int
	// Damage is set if the chunk could not be read to its end. Sets holds the records before that.
	Damage error
}

// encoder is the working state for one chunk. It is pooled for the sake of its scratch space.
type encoder struct {
	*Formatter
	reader   chunkReader
	record   *record
	tag      string
	result   Result
	setOf    map[string]int // the names that the gate has admitted, to their place in result.Sets
	targets  []int          // the sets that the current record goes to
	message  message.Message
	fallback fallbackRoute
	routed   reusable  // targets and message
	varies   variation // of the work that is being watched

	allowance allowance

	json     jsonWriter
	filter   filter
	filtered []field // nil until the current record's are asked for
	metadata eventMap
	group    groupState
	cast     cast
	lookups  lookupCache
	clock    clock
	meta     metaFields
	flat     flattener
	scratch  []byte
	styled   bytes.Buffer
	growth   float64 // bytes written per byte read, in the last chunk
}

// Format encodes every record of a chunk.
func (f *Formatter) Format(tag string, chunk []byte) Result {
	e, pooled := f.encoders.Get().(*encoder)
	if !pooled {
		e = f.newEncoder()
	}
	result := e.format(tag, chunk)
	// An encoder is not reused if it panicked, or if an outsize message may have swollen its scratch space.
	if e.allowance.rare == rareReserve {
		f.encoders.Put(e)
	}
	return result
}

func (f *Formatter) newEncoder() *encoder {
	e := &encoder{Formatter: f, setOf: map[string]int{}, growth: 1.5}
	e.record, e.reader.json, e.filter = &e.reader.record, &e.json, filter{filterRules: f.filterRules, json: &e.json}
	if f.Kind != Msgpack && f.Kind != GELF { // those two read every field anyway
		e.reader.shapes = newShapeCache()
	}
	return e
}

func (e *encoder) format(tag string, chunk []byte) Result {
	e.tag, e.lookups, e.routed, e.meta.leadHolds = tag, e.lookups[:0], reusable{}, reusable{}
	e.allowance, e.group.source = newAllowance(len(chunk)), nil
	clear(e.setOf)
	if e.reader.reset(chunk); e.reader.shapes != nil {
		e.reader.shapes.begin(tag, len(chunk))
	}
	for unread := len(chunk); e.reader.next(); unread = len(e.reader.rest) {
		e.encodeRecord(unread-len(e.reader.rest), unread)
	}
	return e.finish(len(chunk))
}

func (e *encoder) finish(chunkSize int) Result {
	result := e.result
	e.result = Result{}
	if unread := len(e.reader.rest); unread > 0 {
		result.Damage = fmt.Errorf("the chunk is damaged at byte %d; the %d bytes from there on cannot be read", chunkSize-unread, unread)
	}
	if len(result.Sets) > 0 {
		e.growth = min(float64(len(result.Sets[0].Data))/float64(chunkSize), 4)
	}
	for i := range result.Sets {
		result.Sets[i].Data = bytepool.Fit(result.Sets[i].Data)
	}
	return result
}

// encodeRecord adds the current record, of size bytes, to each of its topics' sets.
func (e *encoder) encodeRecord(size, unread int) {
	e.json.tooDeep, e.filtered = false, nil
	if e.filter.lines != nil && e.record.shape != nil && !e.lineFitsShape() {
		e.record.shape = nil
	}
	if !e.routed.holdsFor(e.record) {
		e.routed = e.watch((*encoder).route)
	}
	if e.EventTimestamp {
		e.message.Time = max(e.record.time.millis(), 0) // Kafka has no times before 1970
	}

	set := &e.result.Sets[e.targets[0]]
	// These are guesses, to save copying: append makes up for one that is too small.
	expected := size
	if set.Data == nil && e.targets[0] == 0 {
		expected = max(size, int(1.03*e.growth*float64(unread)))
	}
	room := expected + min(size, 4<<10) + 256
	start := len(set.Data)
	dst := message.Begin(bytepool.Grow(set.Data, room))
	valueAt := len(dst)
	e.allowance.begin(size, len(e.targets))
	dst = e.appendValue(dst, &e.message.Flags)
	total := e.messageSize(len(dst) - valueAt)
	if e.allowance.isOwn(total) || e.allowance.borrow(total) {
		set.Data = message.Finish(dst, start, &e.message)
	} else {
		set.Data = e.appendTooWide(dst[:start])
	}
	set.Count++

	encoded := set.Data[start:]
	for _, target := range e.targets[1:] {
		other := &e.result.Sets[target]
		other.Data = bytepool.Grow(other.Data, len(encoded))
		if e.fallback.taken && target == e.fallback.target {
			e.addLabelled(other, encoded)
			continue
		}
		other.Data = append(other.Data, encoded...)
		other.Count++
	}
}

// messageSize is what the current record's message takes with a value of valueSize bytes.
func (e *encoder) messageSize(valueSize int) int {
	return valueSize + len(e.message.Key) + len(e.message.HashKey) + len(e.message.Headers.Data)
}
