package format

import (
	"math"
	"slices"
	"strconv"

	"kafka_go/internal/message"
)

// KeyFrom returns the template for a key that is one field's value.
func KeyFrom(path *Path) *Template { return &Template{[]part{{{kind: fromField, path: path}}}} }

// route chooses the current record's topics, and fills in all of its message but the value and the time.
func (e *encoder) route() {
	e.chooseTopics()
	m := &e.message
	m.Partition = message.AnyPartition
	if e.Key != nil {
		m.Key = e.appendKey(m.Key[:0])
	}
	m.Headers = message.Headers{Data: m.Headers.Data[:0]}
	e.addConfiguredHeaders(&m.Headers)
	e.addRecordHeaders(&m.Headers)
	if e.fallback.taken && len(e.targets) == 1 {
		m.Headers.Append(e.fallback.labels)
	}
	if e.PartitionID != nil {
		m.Partition = e.partitionID()
	}
	if e.PartitionFields != nil {
		m.HashKey = e.appendHashKey(m.HashKey[:0])
	}
}

func (e *encoder) appendKey(dst []byte) []byte {
	accept := acceptScalars
	if e.KeyFromStrings {
		accept = acceptStrings
	}
	key, rendered := e.render(dst, e.Key, accept)
	if rendered.incomplete {
		e.result.Fallbacks[KeyUnresolved]++
		return key[:0]
	}
	return key
}

func (e *encoder) addConfiguredHeaders(headers *message.Headers) {
	for _, header := range e.Headers {
		var rendered rendering
		if e.scratch, rendered = e.render(e.scratch[:0], header.Value, acceptAll); rendered.incomplete {
			e.result.Fallbacks[HeaderUnresolved]++
			continue
		}
		headers.Add([]byte(header.Name), e.scratch)
	}
}

func (e *encoder) addRecordHeaders(headers *message.Headers) {
	if e.HeadersKey == nil {
		return
	}
	source := e.lookup(e.HeadersKey)
	if kindOf(source) != kindMap {
		e.result.Fallbacks[HeaderUnresolved]++
		return
	}
	count, body := header(source)
	for range count {
		var name, value []byte
		name, body = e.json.cutKey(body)
		value, body = cut(body)
		switch {
		case e.ownsHeader(viewString(name)):
			e.result.Fallbacks[HeaderReserved]++
		case kindOf(value) == kindNil:
			headers.Add(name, nil)
		default:
			e.scratch = e.json.text(e.scratch[:0], value)
			headers.Add(name, e.scratch)
		}
	}
}

// ownsHeader keeps a record from posing as a split piece, or overriding a configured header.
func (e *encoder) ownsHeader(name string) bool {
	return message.IsOwnHeader(name) || slices.ContainsFunc(e.Headers, func(h Pair) bool { return h.Name == name })
}

func (e *encoder) partitionID() int32 {
	value := e.lookup(e.PartitionID)
	id, ok := intOf(value)
	if text, isText := stringOf(value); isText && len(text) > 0 && text[0] >= '0' && text[0] <= '9' {
		parsed, err := strconv.ParseInt(viewString(text), 10, 64)
		id, ok = parsed, err == nil
	} else if kindOf(value) == kindFloat {
		id = int64(floatOf(value))
		ok = float64(id) == floatOf(value)
	}
	if !ok || id < 0 || id > math.MaxInt32 {
		e.result.Fallbacks[PartitionUnresolved]++
		return message.AnyPartition
	}
	return int32(id)
}

// appendHashKey joins the partition fields that the record has.
func (e *encoder) appendHashKey(dst []byte) []byte {
	for _, path := range e.PartitionFields {
		if value := e.lookup(path); acceptScalars.value(value) {
			dst = e.json.text(dst, value)
		}
	}
	if len(dst) == 0 {
		e.result.Fallbacks[PartitionUnresolved]++
	}
	return dst
}
