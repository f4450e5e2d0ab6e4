package format

import (
	"errors"
	"fmt"
	"slices"

	"kafka_go/format/msgpack"
	"kafka_go/format/otlp"
	"kafka_go/format/signals"
	"kafka_go/internal/bytepool"
	"kafka_go/internal/message"
)

// signalsEncoder makes export requests of a chunk of metrics or traces. It is the signals.Sink of its converter.
//
// Each resource is routed as a record is. As with logs, what has the same route shares a request until that is full.
type signalsEncoder struct {
	*worker
	converter *signals.Converter
	signalsChunk

	// These are for the current resource and scope.
	attributes []byte
	resource   *knownResource
	source     *otlp.Source
	route      *resourceRoute // It is nil until the resource's first item.
}

// signalsChunk is what is kept for the length of one chunk.
type signalsChunk struct {
	signal       otlp.Signal
	resources    map[string]*knownResource // The key is the resource's protobuf.
	routeNumbers map[string]int            // Equal routes have the same number.
	requests     []*openRequest            // These are in the order of their first items.
	requestFor   map[itemChoice]*openRequest
	failure      error
}

// knownResource lets the contexts of one resource, and of one scope, share them again.
type knownResource struct {
	fields  string
	sources map[string]*otlp.Source // The key is the scope's protobuf.
}

type resourceRoute struct {
	requestRoute
	number    int
	fallbacks [fallbackKinds]int // Each of the resource's records takes these.
}

// itemChoice is what decides the request of a metric or a span.
type itemChoice struct {
	route   int
	traceID otlp.TraceID  // It is zero unless otlp_partition_by is trace_id.
	minute  uint64        // It is 0 unless messages have their records' time. See requestChoice.
	misfit  message.Flags // It makes the request a dead letter, unless it is 0.
}

// noSource takes the place of a resource and a scope that are too large to repeat.
var noSource = new(otlp.Source)

func newSignalsEncoder(w *worker) *signalsEncoder {
	r := &w.record
	return &signalsEncoder{worker: w, converter: signals.NewConverter(&r.json, w.redactor, &r.filter, r.dots)}
}

// format is the worker's format for a chunk of metrics or traces.
func (e *signalsEncoder) format(tag string, chunk []byte) Result {
	e.signalsChunk = signalsChunk{
		signal: signals.Of(chunk), resources: map[string]*knownResource{},
		routeNumbers: map[string]int{}, requestFor: map[itemChoice]*openRequest{},
	}
	defer func() { e.signalsChunk, e.resource = signalsChunk{}, nil }()
	if e.redactor != nil {
		e.redactor.StartChunk()
	}
	e.startChunk(tag, chunk)

	faults := e.converter.Convert(chunk, e)
	for _, request := range e.requests {
		e.finish(request)
	}

	result := Result{Sets: e.output.take(len(chunk)), Fallbacks: e.record.fallbacks, Misfits: e.misfits}
	result.Fallbacks[IDMalformed] += faults.BadIDs
	if e.redactor != nil {
		result.Redactions = e.redactor.Counts()
	}
	result.Damage = errors.Join(e.failure, damageAtEnd(len(chunk), faults.Unread))
	if faults.Malformed > 0 {
		malformed := fmt.Errorf("%d of the chunk's %s are malformed", faults.Malformed, e.signal)
		result.Damage = errors.Join(malformed, result.Damage)
	}
	return result
}

// StartResource implements signals.Sink.
func (e *signalsEncoder) StartResource(attributes, fields []byte) {
	e.attributes, e.route = append(e.attributes[:0], attributes...), nil
	e.resource = e.resources[string(fields)]
	if e.resource == nil {
		e.resource = &knownResource{string(fields), map[string]*otlp.Source{}}
		e.resources[e.resource.fields] = e.resource
	}
}

// StartScope implements signals.Sink.
func (e *signalsEncoder) StartScope(fields []byte) {
	e.source = e.resource.sources[string(fields)]
	if e.source == nil {
		e.source = &otlp.Source{Resource: e.resource.fields, Scope: string(fields)}
		e.resource.sources[e.source.Scope] = e.source
	}
}

// Add implements signals.Sink.
func (e *signalsEncoder) Add(item signals.Item) {
	if e.route == nil {
		e.route = e.routeAt(item.Time)
	}
	for kind, count := range e.route.fallbacks {
		e.record.fallbacks[kind] += count * item.Records
	}
	choice, source := e.choose(item), e.source
	request := e.findRequest(choice, item)
	if request.isFullFor(source, item.Content, e.config.Kind.OTLP) {
		e.finish(request)
	}
	if !request.Has(source) && !e.mayRepeatSource(item) {
		choice, source = itemChoice{route: choice.route, misfit: message.TooWide}, noSource
		request = e.findRequest(choice, item)
	}
	if choice.misfit != 0 {
		e.misfits.DeadLetters += item.Records
	}
	request.Add(source, item.Content)
}

// routeAt routes the current resource, as a record of that time.
func (e *signalsEncoder) routeAt(nanos uint64) *resourceRoute {
	earlier := e.record.fallbacks
	e.record.fallbacks = [fallbackKinds]int{}
	at := msgpack.Time{Seconds: int64(nanos / 1e9), Nanos: uint32(nanos % 1e9)}
	route := &resourceRoute{requestRoute: e.router.routeResource(e.signal, e.attributes, at)}
	route.fallbacks, e.record.fallbacks = e.record.fallbacks, earlier

	e.scratch = e.router.appendRouteKey(e.scratch[:0])
	number, isKnown := e.routeNumbers[string(e.scratch)]
	if !isKnown {
		number = len(e.routeNumbers)
		e.routeNumbers[string(e.scratch)] = number
	}
	route.number = number
	return route
}

func (e *signalsEncoder) choose(item signals.Item) itemChoice {
	const nanosInMinute = 60e9
	choice := itemChoice{route: e.route.number}
	if e.config.PartitionBy == ByTraceID {
		choice.traceID = item.TraceID
	}
	if e.config.EventTimestamp {
		choice.minute = item.Time / nanosInMinute
	}
	if item.TooDeep {
		choice.misfit = message.TooDeep
	}
	return choice
}

// findRequest opens a request if there is none for the choice, with the time of this first item.
func (e *signalsEncoder) findRequest(choice itemChoice, item signals.Item) *openRequest {
	if request := e.requestFor[choice]; request != nil {
		return request
	}
	route := e.route.requestRoute
	if choice.traceID != (otlp.TraceID{}) {
		route = route.withTraceID(choice.traceID[:])
	}
	route.targets = slices.Clone(route.targets)
	for i := range route.targets {
		m := &route.targets[i].message
		m.Flags |= choice.misfit
		if e.config.EventTimestamp {
			m.Time = int64(item.Time / 1e6)
		}
	}
	request := &openRequest{route: route, room: route.room(e.config)}
	e.requests, e.requestFor[choice] = append(e.requests, request), request
	return request
}

// mayRepeatSource applies an item's allowance to its resource and scope, which each trace's request has again.
func (e *signalsEncoder) mayRepeatSource(item signals.Item) bool {
	e.allowance.begin(len(item.Content), len(e.route.targets))
	size := len(item.Content) + e.source.Size()
	return e.allowance.isOwn(size) || e.allowance.useReserves(size)
}

// finish adds a request to the output, and leaves it empty. A failure counts as damage, since no retry would help.
func (e *signalsEncoder) finish(request *openRequest) {
	value := request.Take()
	if err := e.addRequest(request.route, value); err != nil {
		e.failure = err
	}
	bytepool.Put(value)
}
