package schema

import (
	"fmt"
	"strconv"
	"strings"

	"kafka_go/format/msgpack"
)

// misfit is why a record does not fit. It is put in words only when asked, since a union may yet find another branch.
type misfit struct {
	problem problem
	got     msgpack.Kind
	detail  string
}

type problem uint8

const (
	none problem = iota
	wrongValue
	otherProblem
	// No other branch of a union is tried after one of these.
	tooDeep
	tooLarge
	tooManyRetries
)

func (p problem) isLimit() bool { return p >= tooDeep }

var kindNames = [...]string{
	msgpack.Nil: "null", msgpack.Bool: "a boolean", msgpack.Int: "an integer", msgpack.Uint: "an integer",
	msgpack.Float: "a float", msgpack.String: "a string", msgpack.Binary: "binary", msgpack.Ext: "an extension",
	msgpack.Array: "an array", msgpack.Map: "a map",
}

func (m *misfit) describe(at path) string {
	field := "the record "
	if len(at) > 0 {
		field = "field " + strings.ToValidUTF8(string(at.appendTo(nil, withIndexes)), "\uFFFD") + " "
	}
	switch m.problem {
	case wrongValue:
		return fmt.Sprintf("%sis %s that does not fit: the schema wants %s", field, kindNames[m.got], m.detail)
	case tooDeep:
		return fmt.Sprintf("%snests more than %d levels deep", field, msgpack.MaxDepth)
	case tooLarge:
		return field + "makes the value far larger than the record"
	case tooManyRetries:
		return field + "takes too long to match to the branches of the schema's unions"
	default:
		return field + m.detail
	}
}

// path leads from the top of a record to one of its values.
type path []pathStep

// pathStep is a member's name, or an element's index.
type pathStep struct {
	name  []byte
	index int // It is -1 for a member.
}

type pathStyle uint8

const (
	withIndexes    pathStyle = iota // items[0].sku
	withoutIndexes                  // items[].sku
	flattened                       // items.0.sku. Only this style is never cut short.
)

// LongestShownPath is how many bytes of a field's path are put in a log line or a dead letter's detail.
const LongestShownPath = 200

func (p path) appendTo(dst []byte, style pathStyle) []byte {
	end := len(dst) + LongestShownPath
	for i, step := range p {
		if i > 0 && (step.index < 0 || style == flattened) {
			dst = append(dst, '.')
		}
		switch {
		case step.index < 0 && style == flattened:
			dst = append(dst, step.name...)
		case step.index < 0:
			dst = append(dst, step.name[:min(len(step.name), LongestShownPath)]...)
		case style == flattened:
			dst = strconv.AppendInt(dst, int64(step.index), 10)
		case style == withIndexes:
			dst = append(strconv.AppendInt(append(dst, '['), int64(step.index), 10), ']')
		default:
			dst = append(dst, "[]"...)
		}
		if len(dst) > end && style != flattened {
			return dst[:end]
		}
	}
	return dst
}
