package format

import (
	"encoding/binary"

	"kafka_go/format/otlp"
	"kafka_go/internal/bytepool"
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
	request := e.findRequest()
	if !request.IsEmpty() && request.SizeWith(&source.Source, e.encoded, e.config.Kind.OTLP) > request.room {
		if err := e.finish(request); err != nil {
			return err
		}
	}
	if !e.mayAdd(request, source) {
		e.reject("")
		return nil
	}
	request.Add(&source.Source, e.encoded)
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
		e.router.setResource(otlp.Logs, source.attributes)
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

// mayAdd applies the record's allowance to all that it would add to a request.
func (e *logsEncoder) mayAdd(request *openRequest, source *logSource) bool {
	size := len(e.encoded)
	if request.IsEmpty() {
		size += e.router.overhead()
	}
	if !request.Has(&source.Source) {
		size += source.Size()
	}
	e.allowance.begin(e.record.size, len(request.route.targets))
	return e.allowance.isOwn(size) || e.allowance.useReserves(size)
}

// finish adds a request to the output, and leaves it empty.
func (e *logsEncoder) finish(request *openRequest) error {
	value := request.Take()
	defer bytepool.Put(value)
	return e.addRequest(request.route, value)
}
