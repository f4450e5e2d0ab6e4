package format

import (
	"encoding/binary"
	"encoding/hex"
	"slices"
	"unsafe"

	"kafka_go/format/expr"
	"kafka_go/format/msgpack"
	"kafka_go/format/otlp"
	"kafka_go/internal/bytepool"
	"kafka_go/internal/message"
)

// requestRoute says where an export request goes. Records may share a request if they have the same route.
type requestRoute struct {
	signal  otlp.Signal
	targets []requestTarget
}

// requestTarget is the index of a topic's set, and all but the value of the messages for it.
type requestTarget struct {
	set     int
	message message.Message
}

// routedResource is a resource as routing sees it. It remembers what was worked out, since it may be large, and its
// records may take turns with another's.
type routedResource struct {
	attributes []byte // This is a msgpack map or nil, from before any filter.
	lookups    lookupCache
	knownKey   []byte
}

// lookup returns the attribute that a path finds, or nil.
func (r *routedResource) lookup(path *expr.Path) []byte {
	value := r.lookups.descend(path, unsafe.SliceData(r.attributes), r.attributes, path.Steps)
	if len(value) > maxGroupValue {
		return nil
	}
	return value
}

// key returns the key that otlp_partition_by resource gives. With no attributes there is none, so that the records
// of all plain inputs do not go to one partition.
func (r *routedResource) key() []byte {
	if r == nil || msgpack.KindOf(r.attributes) != msgpack.Map || msgpack.IfNotEmpty(r.attributes) == nil {
		return nil
	}
	if r.knownKey == nil {
		r.knownKey = otlp.ResourceKey(r.attributes)
	}
	return r.knownKey
}

// routeResource routes metrics or spans by their resource, whose attributes are a msgpack map or nil. They are as
// redaction left them, before any filter. The route holds until the end of the chunk. It has the key that
// otlp_partition_by resource gives, and for that the caller puts only this resource in a request.
func (r *router) routeResource(signal otlp.Signal, attributes []byte, at msgpack.Time) requestRoute {
	r.record.becomeEmpty()
	r.record.Time = at
	r.setResource(signal, &routedResource{attributes: attributes})
	r.route()
	return r.requestRoute(signal)
}

// requestRoute returns a copy of the current route.
func (r *router) requestRoute(signal otlp.Signal) requestRoute {
	route := requestRoute{signal, make([]requestTarget, len(r.topics.targets))}
	m := r.message
	m.Key, m.HashKey, m.Flags = slices.Clone(m.Key), slices.Clone(m.HashKey), otlp.Flags(signal, r.config.Kind.OTLP)
	m.Headers = m.Headers.With(otlp.SignalHeader, signal.HeaderValue())
	for i, set := range r.topics.targets {
		route.targets[i] = requestTarget{set, m}
		if labels := r.topics.labelsFor(set); labels != nil && i > 0 {
			headers := &route.targets[i].message.Headers
			headers.Data = slices.Clip(headers.Data)
			headers.Append(*labels)
		}
	}
	return route
}

// appendRouteKey appends bytes that are the same for two records only if their routes are.
func (r *router) appendRouteKey(dst []byte) []byte {
	m := &r.message
	dst = binary.AppendVarint(binary.AppendVarint(dst, int64(m.Partition)), int64(len(r.topics.targets)))
	for _, set := range r.topics.targets {
		dst = binary.AppendVarint(dst, int64(set))
	}
	for _, part := range [...][]byte{m.Key, m.HashKey, m.Headers.Data} {
		dst = append(binary.AppendVarint(dst, int64(len(part))), part...)
	}
	if r.topics.fallback.taken {
		dst = append(dst, r.topics.fallback.labels.Data...)
	}
	return dst
}

// withTraceID returns the route with the key that otlp_partition_by trace_id gives.
func (r requestRoute) withTraceID(id []byte) requestRoute {
	r.targets = slices.Clone(r.targets)
	key := hex.AppendEncode(nil, id)
	for i := range r.targets {
		r.targets[i].message.Key = key
	}
	return r
}

// room returns the size of the largest value that fits in a message of the route.
func (r requestRoute) room(cfg *Config) int {
	overhead := 0
	for i := range r.targets {
		overhead = max(overhead, r.targets[i].message.Size())
	}
	return cfg.MaxMessageSize - overhead
}

// addRequest adds a finished protobuf request to each topic of a route: cut to fit, in the format's encoding, and
// counted in records. It keeps no reference to the request. An error means that the request is malformed, and
// that nothing was added.
func (w *worker) addRequest(route requestRoute, request []byte) error {
	room := route.room(w.config)
	pieces, err := otlp.Fit(route.signal, w.config.Kind.OTLP, request, room)
	if err != nil {
		return err
	}
	for _, piece := range pieces {
		if len(piece.Value) > room {
			w.misfits.Oversize += piece.Records
		}
		for _, target := range route.targets {
			m, set := target.message, &w.output.sets[target.set]
			m.Value, m.Records = piece.Value, piece.Records
			set.Data = bytepool.Grow(set.Data, m.Size()+len(m.HashKey)+message.MostFraming)
			set.Add(&m)
		}
		if w.config.Kind.OTLP == otlp.JSON { // Protobuf may be the caller's request itself.
			bytepool.Put(piece.Value)
		}
	}
	return nil
}
