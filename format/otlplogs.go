package format

import (
	"encoding/binary"

	"kafka_go/format/otlp"
	"kafka_go/internal/bytepool"
	"kafka_go/internal/message"
)

// logsEncoder makes export requests of a chunk of logs. Records that have the same route share a request, until it
// is full. otlplogrecord.go writes each record, and otlpsources.go its resource and scope.
type logsEncoder struct {
	*worker
	records logRecordWriter
	sources logSources

	requests []*openRequest // These are in the order of their first records.
	byRoute  map[string]*openRequest
	routeKey []byte

	// These are for the last record.
	source  *logSource
	request *openRequest
	choice  requestChoice

	encoded []byte // This is the current record.
}

// openRequest is a request that may take more records.
type openRequest struct {
	otlp.Builder
	route requestRoute
	room  int
}

// usualRecordsSize ends a request early, so that it stays in the processor's cache while it is built.
const usualRecordsSize = 192 << 10

// isFullFor reports whether the request has to be finished before it takes an item of a source.
func (r *openRequest) isFullFor(source *otlp.Source, item []byte, e otlp.Encoding) bool {
	size := r.Size(e, item)
	if !r.Has(source) {
		size += source.Size()
	}
	return r.Items() > 0 && (size > r.room || r.ItemsSize() > max(usualRecordsSize, source.Size()))
}

// requestChoice is what decides a record's request. While it stays the same, so does the request.
type requestChoice struct {
	routings int          // The router had worked out this many routes.
	traceID  otlp.TraceID // It is zero unless otlp_partition_by is trace_id.
	// minute is that of the message's timestamp. A broker may refuse a timestamp, or soon delete what has it, so
	// records that are far apart in time must not share one.
	minute int64
}

func newLogsEncoder(w *worker) *logsEncoder {
	values := otlp.NewWriter(&w.record.json)
	return &logsEncoder{
		worker: w, records: newLogRecordWriter(w, values), sources: logSources{record: &w.record, values: values},
	}
}

func (e *logsEncoder) encodeChunk() error {
	e.sources.startChunk()
	e.byRoute = map[string]*openRequest{}
	defer e.endChunk()
	for e.record.next() {
		if err := e.addRecord(); err != nil {
			return err
		}
	}
	for _, request := range e.requests {
		if request.Items() == 0 {
			continue
		}
		if err := e.finish(request); err != nil {
			return err
		}
	}
	return nil
}

func (e *logsEncoder) endChunk() {
	clear(e.requests)
	e.requests, e.byRoute, e.source, e.request = e.requests[:0], nil, nil, nil
	e.sources.endChunk()
}

const tooDeepForOTLP = "it nests more than 128 levels deep"

func (e *logsEncoder) addRecord() error {
	source := e.findSource()
	e.route(source)
	if source == nil {
		e.reject("")
		return nil
	}
	e.encoded = e.records.append(e.encoded[:0])
	if e.record.json.TooDeep || source.tooDeep {
		e.reject(tooDeepForOTLP)
		return nil
	}
	return e.addEncoded(e.findRequest(), &source.Source)
}

// addEncoded adds the current record to a request, which is finished first if it is full.
func (e *logsEncoder) addEncoded(request *openRequest, source *otlp.Source) error {
	if request.isFullFor(source, e.encoded, e.config.Kind.OTLP) {
		if err := e.finish(request); err != nil {
			return err
		}
	}
	size, isFirst := len(e.encoded), request.Items() == 0
	if !request.Has(source) {
		size += source.Size()
	}
	if isFirst {
		size += e.router.overhead()
	}
	e.allowance.begin(e.record.size, len(request.route.targets))
	if !e.allowance.isOwn(size) && !e.allowance.useReserves(size) {
		e.reject("")
		return nil
	}
	request.Add(source, e.encoded)
	if isFirst && len(e.requests) == 1 { // Most chunks have only one.
		request.Reserve(min(len(e.record.Rest), usualRecordsSize, max(request.room, 0)))
	}
	return nil
}

// findSource returns the record's resource and scope. It returns nil if they are too large to be worth encoding,
// as when each of many small records has its own kubernetes map and all share a very large group.
func (e *logsEncoder) findSource() *logSource {
	e.records.start()
	kubernetes := e.records.kubernetes
	if source := e.sources.find(kubernetes); source != nil {
		return source
	}
	e.allowance.begin(e.record.size, 1)
	if size := len(e.record.Group); !e.allowance.isOwn(size) && !e.allowance.useReserves(size) {
		return nil
	}
	return e.sources.add(kubernetes)
}

func (e *logsEncoder) route(source *logSource) {
	switch {
	case source == nil:
		e.router.setResource(otlp.Logs, nil)
	case source != e.source:
		e.router.setResource(otlp.Logs, &source.routed)
	}
	e.source = source
	e.router.route()
}

// findRequest returns the request for the current record, which is routed and encoded.
func (e *logsEncoder) findRequest() *openRequest {
	const millisInMinute = 60_000
	choice := requestChoice{routings: e.router.routings, minute: e.router.message.Time / millisInMinute}
	if e.config.PartitionBy == ByTraceID {
		choice.traceID = e.records.fields.TraceID
	}
	if e.request != nil && choice == e.choice {
		return e.request
	}
	e.routeKey = binary.AppendVarint(append(e.routeKey[:0], choice.traceID[:]...), choice.minute)
	e.routeKey = e.router.appendRouteKey(e.routeKey)
	e.choice, e.request = choice, e.byRoute[string(e.routeKey)]
	if e.request == nil {
		route := e.router.requestRoute(otlp.Logs)
		if choice.traceID != (otlp.TraceID{}) {
			route = route.withTraceID(choice.traceID[:])
		}
		e.request = &openRequest{route: route, room: route.room(e.config)}
		e.byRoute[string(e.routeKey)], e.requests = e.request, append(e.requests, e.request)
	}
	return e.request
}

// finish adds a request to the output, and leaves it empty.
func (e *logsEncoder) finish(request *openRequest) error {
	targets, size := request.route.targets, request.Size(otlp.Proto, nil)
	if e.config.Kind.OTLP != otlp.Proto || len(targets) > 1 || size > request.room {
		value := request.Take()
		defer bytepool.Put(value)
		return e.addRequest(request.route, value)
	}
	// It needs no cutting, converting or copying, so it is written where it belongs.
	m, set := targets[0].message, &e.output.sets[targets[0].set]
	m.Records = request.Items()
	e.output.makeRoom(targets[0].set, size+m.Size(), len(e.record.Rest))
	start := len(set.Data)
	set.Data = request.MoveTo(message.Begin(set.Data))
	set.Finish(start, &m)
	return nil
}
