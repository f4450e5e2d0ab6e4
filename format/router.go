package format

import (
	"math"
	"slices"
	"strconv"

	"kafka_go/format/byteview"
	"kafka_go/format/expr"
	"kafka_go/format/msgpack"
	"kafka_go/format/otlp"
	"kafka_go/internal/message"
)

// router chooses a record's topics, and fills in all of its message but the value.
type router struct {
	config    *Config
	record    *record
	templates *renderer

	topics   topicChooser
	message  message.Message
	routed   reusable // This says for which records topics and message still hold.
	routings int      // This counts the times that they were worked out.
	scratch  []byte

	resourceKey []byte // It is empty unless otlp_partition_by gives the current resource a key.
}

func newRouter(w *worker, policy *topicPolicy) router {
	return router{config: w.config, record: &w.record, templates: &w.templates, topics: newTopicChooser(w, policy)}
}

func (r *router) startChunk() {
	r.routed = reusable{}
	r.topics.startChunk()
}

// setResource says what the next records of an OTLP format are, and which resource they have. That may be nil.
func (r *router) setResource(signal otlp.Signal, resource *routedResource) {
	if name := signal.String(); name != r.templates.identity.Signal {
		r.templates.identity.Signal = name
		r.topics.findFixedTopics()
	}
	r.record.resource, r.routed, r.resourceKey = resource, reusable{}, nil
	if by := r.config.PartitionBy; by == ByResource || by == LogsByResource && signal == otlp.Logs {
		r.resourceKey = resource.key()
	}
}

// route routes the current record.
func (r *router) route() {
	if !r.routed.holdsFor(r.record) {
		r.routeAfresh()
	}
	if r.config.EventTimestamp {
		r.message.Time = max(r.record.Time.Millis(), 0) // Kafka has no times before 1970.
	}
}

// overhead returns the bytes that the routed message takes beside its value.
func (r *router) overhead() int {
	return len(r.message.Key) + len(r.message.HashKey) + len(r.message.Headers.Data)
}

func (r *router) routeAfresh() {
	r.routed.start(r.record)
	r.routings++
	r.topics.choose()
	m := &r.message
	m.Partition = message.AnyPartition
	m.Key = append(m.Key[:0], r.resourceKey...)
	if r.config.Key != nil && len(m.Key) == 0 {
		m.Key = r.appendKey(m.Key)
	}
	m.Headers = message.Headers{Data: m.Headers.Data[:0]}
	r.addConfiguredHeaders(&m.Headers)
	r.addRecordHeaders(&m.Headers)
	if r.topics.fallback.taken && len(r.topics.targets) == 1 {
		m.Headers.Append(r.topics.fallback.labels)
	}
	if r.config.PartitionID != nil {
		m.Partition = r.partitionID()
	}
	if r.config.PartitionFields != nil {
		m.HashKey = r.appendHashKey(m.HashKey[:0])
	}
	r.routed.finish(r.record)
}

func (r *router) appendKey(dst []byte) []byte {
	accept := acceptScalars
	if r.config.KeyFromStrings {
		accept = acceptStrings
	}
	key, rendered := r.templates.render(dst, r.config.Key, accept)
	if rendered.incomplete {
		r.record.countFallback(KeyUnresolved)
		return key[:0]
	}
	return key
}

func (r *router) addConfiguredHeaders(headers *message.Headers) {
	for _, header := range r.config.Headers {
		var rendered rendering
		r.scratch, rendered = r.templates.render(r.scratch[:0], header.Value, acceptAll)
		if rendered.incomplete {
			r.record.countFallback(HeaderUnresolved)
			continue
		}
		headers.Add([]byte(header.Name), r.scratch)
	}
}

func (r *router) addRecordHeaders(headers *message.Headers) {
	if r.config.HeadersKey == nil {
		return
	}
	source := r.record.lookup(r.config.HeadersKey)
	if msgpack.KindOf(source) != msgpack.Map {
		r.record.countFallback(HeaderUnresolved)
		return
	}
	count, body := msgpack.Header(source)
	for range count {
		var name, value []byte
		name, body = r.record.json.CutKey(body)
		value, body = msgpack.Cut(body)
		switch {
		case r.ownsHeader(byteview.String(name)):
			r.record.countFallback(HeaderReserved)
		case msgpack.KindOf(value) == msgpack.Nil:
			headers.Add(name, nil)
		default:
			r.scratch = r.record.json.Text(r.scratch[:0], value)
			headers.Add(name, r.scratch)
		}
	}
}

// ownsHeader keeps a record from posing as a split piece, or overriding a configured header.
func (r *router) ownsHeader(name string) bool {
	return message.IsOwnHeader(name) || r.config.Kind.OTLP != 0 && name == otlp.SignalHeader ||
		slices.ContainsFunc(r.config.Headers, func(h expr.Pair) bool { return h.Name == name })
}

func (r *router) partitionID() int32 {
	value := r.record.lookup(r.config.PartitionID)
	id, ok := msgpack.IntOf(value)
	if text, isText := msgpack.StringOf(value); isText && len(text) > 0 && text[0] >= '0' && text[0] <= '9' {
		parsed, err := strconv.ParseInt(byteview.String(text), 10, 64)
		id, ok = parsed, err == nil
	} else if msgpack.KindOf(value) == msgpack.Float {
		id = int64(msgpack.FloatOf(value))
		ok = float64(id) == msgpack.FloatOf(value)
	}
	if !ok || id < 0 || id > math.MaxInt32 {
		r.record.countFallback(PartitionUnresolved)
		return message.AnyPartition
	}
	return int32(id)
}

// appendHashKey joins the partition fields that the record has.
func (r *router) appendHashKey(dst []byte) []byte {
	for _, path := range r.config.PartitionFields {
		if value := r.record.lookup(path); acceptScalars.allows(value) {
			dst = r.record.json.Text(dst, value)
		}
	}
	if len(dst) == 0 {
		r.record.countFallback(PartitionUnresolved)
	}
	return dst
}
