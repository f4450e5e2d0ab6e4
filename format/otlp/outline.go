package otlp

import (
	"errors"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

var errMalformed = errors.New("it is not a valid OTLP export request")

// pathTo lists, for each level from the request down, the fields that lead to a signal's records.
func pathTo(s Signal) [][]Field {
	if s == Metrics {
		return pathToDataPoints
	}
	return pathToDataPoints[:3]
}

// A metric has its data points in one of gauge, sum, histogram, exponential_histogram and summary.
var pathToDataPoints = [][]Field{{RequestResources}, {ResourceScopes}, {ScopeItems}, {5, 7, 9, 10, 11}, {1}}

// container is a message that lies between a request and its records: a resource's, a scope's or a metric's.
type container struct {
	parent *container // It is nil for the request.
	field  Field
	own    []byte // These are its fields that do not lead to records. Every piece repeats them.
}

// outlinedRecord is one record, with its tag and length.
type outlinedRecord struct {
	in   *container
	wire []byte
}

// outline lists the records of a protobuf request in order.
type outline []outlinedRecord

func outlineOf(s Signal, request []byte) (outline, error) {
	var records outline
	err := records.read(&container{}, request, pathTo(s))
	return records, err
}

func (o *outline) read(c *container, content []byte, path [][]Field) error {
	return eachField(content, path[0], func(field Field, wire, inner []byte) error {
		switch {
		case inner == nil:
			c.own = append(c.own, wire...)
		case len(path) == 1:
			*o = append(*o, outlinedRecord{c, wire})
		default:
			return o.read(&container{parent: c, field: field}, inner, path[1:])
		}
		return nil
	})
}

// countRecords counts the records under a message. It allocates nothing.
func countRecords(content []byte, path [][]Field) (total int, err error) {
	err = eachField(content, path[0], func(_ Field, _, inner []byte) (err error) {
		records := 0
		switch {
		case inner == nil:
		case len(path) == 1:
			records = 1
		default:
			records, err = countRecords(inner, path[1:])
		}
		total += records
		return err
	})
	return total, err
}

// eachField visits the fields of a message. inner is the content of one that is among wanted, and otherwise nil.
func eachField(content []byte, wanted []Field, visit func(field Field, wire, inner []byte) error) error {
	for len(content) > 0 {
		field, wireType, tagSize := protowire.ConsumeTag(content)
		if tagSize < 0 {
			return errMalformed
		}
		var inner []byte
		var size int
		if wireType == protowire.BytesType && slices.Contains(wanted, field) {
			inner, size = protowire.ConsumeBytes(content[tagSize:])
		} else {
			size = protowire.ConsumeFieldValue(field, wireType, content[tagSize:])
		}
		if size < 0 {
			return errMalformed
		}
		if err := visit(field, content[:tagSize+size], inner); err != nil {
			return err
		}
		content = content[tagSize+size:]
	}
	return nil
}

// holds reports whether inner is c or lies inside it.
func (c *container) holds(inner *container) bool {
	for inner != nil && inner != c {
		inner = inner.parent
	}
	return inner != nil
}

// sizeAfter returns the most bytes that c and those around it add to a piece whose last record is in previous.
func (c *container) sizeAfter(previous *container) (size int) {
	for ; c != nil && !c.holds(previous); c = c.parent {
		size += len(c.own) + MostFraming
	}
	return size
}

// childOf returns the container that is directly in outer, and is c or holds it. For nil, that is the request.
func (c *container) childOf(outer *container) *container {
	for c.parent != outer {
		c = c.parent
	}
	return c
}

// resource returns the container of the record's resource.
func (r outlinedRecord) resource() *container { return r.in.childOf(r.in.childOf(nil)) }

// request returns a request of just these records, each under its own resource, scope and metric.
func (o outline) request() []byte {
	request, _ := o.appendContent(nil, o[0].in.childOf(nil))
	return request
}

// appendContent appends c's own fields and the first records, as long as they are in c. It returns the others.
func (o outline) appendContent(dst []byte, c *container) ([]byte, outline) {
	dst = append(dst, c.own...)
	for len(o) > 0 && c.holds(o[0].in) {
		if o[0].in == c {
			dst, o = append(dst, o[0].wire...), o[1:]
			continue
		}
		var start int
		child := o[0].in.childOf(c)
		dst, start = Begin(dst, child.field)
		dst, o = o.appendContent(dst, child)
		dst = End(dst, start)
	}
	return dst, o
}
