package events

import (
	"bytes"
	"slices"
	"strconv"
	"time"

	"github.com/tinylib/msgp/msgp"

	"kafka_go/format/byteview"
)

// maxDepth is where encoding/json gives up too.
const maxDepth = 10000

// AppendJSON appends an event whose record is a JSON object. It reports false, and appends nothing, for other text.
// Keys keep their order, and repeated ones are kept.
func AppendJSON(dst []byte, at time.Time, text []byte) ([]byte, bool) {
	c := converter{text: text}
	if c.peek() != '{' {
		return dst, false
	}
	c.out = AppendHeader(dst, at)
	if !c.value(0) || c.peek() != 0 || c.at < len(text) {
		return dst, false
	}
	c.widenHeaders()
	return c.out, true
}

// converter checks JSON and writes it as msgpack, in one pass. Its methods report whether the text is valid.
// With json-iterator, which copies each string and needs a check beforehand, this was most of a preview's time.
type converter struct {
	text []byte
	at   int
	out  []byte
	wide []wideHeader
}

// wideHeader is the header of a container that has too many entries for the one byte that was left for it.
type wideHeader struct {
	at     int
	header []byte
}

// peek skips white space, and returns the next byte, or 0 at the end.
func (c *converter) peek() byte {
	for ; c.at < len(c.text); c.at++ {
		if b := c.text[c.at]; b > ' ' || b != ' ' && b != '\t' && b != '\r' && b != '\n' {
			return b
		}
	}
	return 0
}

// take moves past the next byte, if it is b.
func (c *converter) take(b byte) bool {
	if c.at < len(c.text) && c.text[c.at] == b {
		c.at++
		return true
	}
	return false
}

func (c *converter) punctuation(b byte) bool { return c.peek() == b && c.take(b) }

func (c *converter) value(depth int) bool {
	switch c.peek() {
	case '"':
		return c.string()
	case '{':
		return c.container(depth, '}', msgp.AppendMapHeader)
	case '[':
		return c.container(depth, ']', msgp.AppendArrayHeader)
	case 't':
		c.out = msgp.AppendBool(c.out, true)
		return c.word("true")
	case 'f':
		c.out = msgp.AppendBool(c.out, false)
		return c.word("false")
	case 'n':
		c.out = msgp.AppendNil(c.out)
		return c.word("null")
	default:
		return c.number()
	}
}

func (c *converter) word(word string) bool {
	rest, found := bytes.CutPrefix(c.text[c.at:], []byte(word))
	c.at = len(c.text) - len(rest)
	return found
}

func (c *converter) container(depth int, closer byte, appendHeader func([]byte, uint32) []byte) bool {
	const mostInOneByte = 15
	if depth == maxDepth {
		return false
	}
	start, count := len(c.out), uint32(0)
	c.at, c.out = c.at+1, append(c.out, 0)
	for ; !c.punctuation(closer); count++ {
		if count > 0 && !c.take(',') {
			return false
		}
		if closer == '}' && (c.peek() != '"' || !c.string() || !c.punctuation(':')) {
			return false
		}
		if !c.value(depth + 1) {
			return false
		}
	}
	if count <= mostInOneByte {
		appendHeader(c.out[:start], count)
	} else {
		c.wide = append(c.wide, wideHeader{start, appendHeader(nil, count)})
	}
	return true
}

// widenHeaders makes room for all the wide headers at once, from the end, so that no byte moves twice.
func (c *converter) widenHeaders() {
	end, shift := len(c.out), 0
	for _, w := range c.wide {
		shift += len(w.header) - 1
	}
	c.out = append(c.out, make([]byte, shift)...)
	slices.SortFunc(c.wide, func(a, b wideHeader) int { return b.at - a.at })
	for _, w := range c.wide {
		copy(c.out[w.at+1+shift:], c.out[w.at+1:end])
		end, shift = w.at, shift-(len(w.header)-1)
		copy(c.out[w.at+shift:], w.header)
	}
}

func (c *converter) number() bool {
	start := c.at
	c.take('-')
	valid, whole := c.take('0') || c.digits(), true
	if c.take('.') {
		valid, whole = valid && c.digits(), false
	}
	if c.take('e') || c.take('E') {
		_ = c.take('+') || c.take('-')
		valid, whole = valid && c.digits(), false
	}
	if valid {
		c.out = appendNumber(c.out, byteview.String(c.text[start:c.at]), whole)
	}
	return valid
}

func (c *converter) digits() bool {
	start := c.at
	for c.at < len(c.text) && '0' <= c.text[c.at] && c.text[c.at] <= '9' {
		c.at++
	}
	return c.at > start
}

func appendNumber(dst []byte, text string, whole bool) []byte {
	if whole && text[0] == '-' {
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return msgp.AppendInt64(dst, n)
		}
	} else if whole {
		if n, err := strconv.ParseUint(text, 10, 64); err == nil {
			return msgp.AppendUint64(dst, n)
		}
	}
	f, _ := strconv.ParseFloat(text, 64) // Past its range it is infinite, as in Fluent Bit.
	return msgp.AppendFloat64(dst, f)
}
