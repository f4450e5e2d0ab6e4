package filter

import (
	"bytes"
	"encoding/json"
	"strings"

	"kafka_go/format/byteview"
	"kafka_go/format/msgpack"
)

// A JSON line is filtered as text, so all that stays keeps its bytes. Only its structure is checked: a NaN,
// a raw tab or a missing end must not let an excluded field through, and a strict parser would give up on those.

// rewriteLine appends what is left of a line that starts with a JSON object, or with several.
func (f *Filter) rewriteLine(dst, line []byte, s *selection) []byte {
	start, wellFormed := len(dst), true
	for wellFormed && startsWith(skipToObject(line), '{') {
		object := skipToObject(line)
		dst = append(dst, upTo(line, object)...)
		dst, line, wellFormed = f.rewriteJSON(dst, object, *s)
	}
	switch {
	case s.included:
		return append(dst, line...)
	case !wellFormed || len(skipToObject(dst[start:])) == 0:
		return dst[:start] // Where an included field ends is not known, or there was none.
	case len(skipSpace(line)) == 0:
		return append(dst, line...)
	default:
		return dst
	}
}

// rewriteJSON is rewrite for the JSON object or array at the start of text.
// If that is not well formed, rest starts where it could be read no further.
func (f *Filter) rewriteJSON(dst, text []byte, s selection) (out, rest []byte, wellFormed bool) {
	start, isObject := len(dst), text[0] == '{'
	rest = skipSpace(text[1:])
	dst = append(dst, upTo(text, rest)...)
	survivors, stacked := 0, len(f.stack)
	for index := 0; ; index++ {
		next, found := nextJSONEntry(rest, index, isObject)
		if !found {
			break
		}
		f.stack = f.stack[:stacked]
		entry := f.selectEntry(&s, next.name, next.index, jsonKind(next.value[0]))
		before := len(dst)
		if survivors > 0 {
			dst = append(dst, next.comma...)
		}
		dst = append(dst, next.key...)
		valueAt := len(dst)
		dst, rest, wellFormed = f.appendJSONValue(dst, next.value, entry)
		if len(dst) == valueAt {
			dst = dst[:before]
		} else {
			survivors++
		}
		if !wellFormed {
			return dst, rest, false
		}
	}
	end := skipSpace(rest)
	if isObject && !startsWith(end, '}') || !isObject && !startsWith(end, ']') {
		return dst, rest, false
	}
	if survivors == 0 && !s.included {
		return dst[:start], end[1:], true
	}
	return append(dst, upTo(rest, end[1:])...), end[1:], true
}

// appendJSONValue appends what s keeps of the value at the start of text.
func (f *Filter) appendJSONValue(dst, text []byte, s selection) (out, rest []byte, wellFormed bool) {
	switch {
	case s.keepsNothing():
		return dst, skipJSONValue(text), true
	case len(s.patterns) == 0:
		rest = skipJSONValue(text)
		return append(dst, upTo(text, rest)...), rest, true
	default:
		return f.rewriteJSON(dst, text, s)
	}
}

// jsonEntry is a member of an object, or an element of an array.
type jsonEntry struct {
	comma []byte // It has the space around it, and is empty for the first entry.
	key   []byte // It is as written, with its colon, and is empty in an array.
	name  []byte // This is the key, unescaped.
	index int    // It is noIndex in an object.
	value []byte // It runs from the value's first byte to the end of the line.
}

// nextJSONEntry reads up to the value of a container's next entry. text follows the entry before it.
func nextJSONEntry(text []byte, index int, inObject bool) (entry jsonEntry, found bool) {
	rest := skipSpace(text)
	if index > 0 {
		if !startsWith(rest, ',') {
			return entry, false
		}
		rest = skipSpace(rest[1:])
	}
	entry = jsonEntry{comma: upTo(text, rest), index: index, value: rest}
	if inObject {
		if !startsWith(rest, '"') {
			return entry, false
		}
		afterKey := skipJSONString(rest)
		colon := skipSpace(afterKey)
		if !startsWith(colon, ':') {
			return entry, false
		}
		entry.value = skipSpace(colon[1:])
		entry.key, entry.name, entry.index = upTo(rest, entry.value), unquote(upTo(rest, afterKey)), noIndex
	}
	return entry, len(entry.value) > 0 && !endsScalar(entry.value[0])
}

// unquote returns the text of a JSON string, or what is between its quotes if an escape is malformed.
func unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') >= 0 {
		var text string
		if json.Unmarshal(quoted, &text) == nil {
			return byteview.Bytes(text)
		}
	}
	return quoted[1 : len(quoted)-1]
}

// jsonKind tells containers from scalars by their first byte.
func jsonKind(first byte) msgpack.Kind {
	switch first {
	case '{':
		return msgpack.Map
	case '[':
		return msgpack.Array
	default:
		return msgpack.String
	}
}

// skipJSONValue returns what follows the value at the start of text, which is nothing if the value is cut short.
// It counts instead of recursing, so no nesting can exhaust the stack.
func skipJSONValue(text []byte) []byte {
	if text[0] == '"' {
		return skipJSONString(text)
	}
	for open := 0; len(text) > 0; {
		switch c := text[0]; {
		case open == 0 && endsScalar(c):
			return text
		case c == '"':
			text = skipJSONString(text)
			continue
		case c == '{' || c == '[':
			open++
		case c == '}' || c == ']':
			open--
			if open == 0 {
				return text[1:]
			}
		}
		text = text[1:]
	}
	return nil
}

// skipJSONString returns what follows the string at the start of text, which is nothing if it is never closed.
func skipJSONString(text []byte) []byte {
	for at := 1; at < len(text); at++ {
		switch text[at] {
		case '\\':
			at++
		case '"':
			return text[at+1:]
		}
	}
	return nil
}

func endsScalar(c byte) bool { return c == ',' || c == '}' || c == ']' || isSpace(c) }

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\r' || c == '\t' }

func skipSpace(text []byte) []byte {
	for len(text) > 0 && isSpace(text[0]) {
		text = text[1:]
	}
	return text
}

// skipToObject skips what may come before a line's object: space, and the byte-order mark that starts some files.
func skipToObject(line []byte) []byte {
	return skipSpace(byteview.Bytes(strings.TrimPrefix(byteview.String(line), "\uFEFF")))
}

func startsWith(text []byte, c byte) bool { return len(text) > 0 && text[0] == c }

// upTo returns the part of text that comes before rest, which is its end.
func upTo(text, rest []byte) []byte { return text[:len(text)-len(rest)] }
