package format

import (
	"bytes"
	"encoding/json"

	"kafka_go/format/jsonenc"
	"kafka_go/format/msgpack"
	"kafka_go/internal/message"
)

// styler applies json_escape_html and json_pretty.
type styler struct {
	pretty, escapeHTML bool
	allowance          *allowance
	router             *router
	styled             bytes.Buffer
}

// newStyler returns nil if neither setting is on.
func newStyler(w *worker) *styler {
	if !w.config.Pretty && !w.config.EscapeHTML {
		return nil
	}
	return &styler{
		pretty: w.config.Pretty, escapeHTML: w.config.EscapeHTML, allowance: &w.allowance, router: &w.router,
	}
}

// indent is one level of json_pretty.
const indent = "  "

// restyle applies json_escape_html and json_pretty to the JSON at dst[start:].
// It stops short if the value has outgrown its allowance, or would.
func (s *styler) restyle(dst []byte, start int) []byte {
	if !s.allowance.check(len(dst) - start) {
		return dst
	}
	if s.escapeHTML {
		s.styled.Reset()
		json.HTMLEscape(&s.styled, dst[start:])
		dst = append(dst[:start], s.styled.Bytes()...)
	}
	if s.pretty && s.hasRoomToIndent(dst[start:]) {
		s.styled.Reset()
		if json.Indent(&s.styled, dst[start:], "", indent) == nil {
			dst = append(dst[:start], s.styled.Bytes()...)
		}
	}
	return dst
}

// hasRoomToIndent checks the allowance before json_pretty is applied, which can add hundreds of bytes for each one.
func (s *styler) hasRoomToIndent(text []byte) bool {
	lineBreak := func(depth int) int { return len("\n") + depth*len(indent) }
	size, depth := len(text)+s.router.overhead(), 0
	if s.allowance.permits(size + len(text)*lineBreak(msgpack.MaxDepth+1)) { // An envelope adds a level.
		return true
	}
	for at := 0; at < len(text); at++ {
		switch text[at] {
		case '"':
			at = jsonenc.StringEnd(text, at) - 1
		case '{', '[':
			depth++
		case '}', ']':
			depth--
			if last := text[at-1]; last != '{' && last != '[' {
				// One break is for the container's first line, and one is for this line.
				size += lineBreak(depth+1) + lineBreak(depth)
			}
		case ',':
			size += lineBreak(depth)
		case ':':
			size += len(" ")
		}
	}
	return s.allowance.check(size)
}

// styledEncoder restyles the JSON values of another encoder.
type styledEncoder struct {
	inner  recordEncoder
	styler *styler
	record *record
}

// withStyle returns an encoder that follows json_escape_html and json_pretty.
func withStyle(w *worker, inner recordEncoder) recordEncoder {
	if s := newStyler(w); s != nil {
		return &styledEncoder{inner: inner, styler: s, record: &w.record}
	}
	return inner
}

func (e *styledEncoder) startChunk() {
	if starter, ok := e.inner.(chunkStarter); ok {
		starter.startChunk()
	}
}

func (e *styledEncoder) encode(dst []byte, topic string) ([]byte, message.Flags, error) {
	out, flags, err := e.inner.encode(dst, topic)
	if err == nil && flags == message.JSON && !e.record.json.TooDeep {
		out = e.styler.restyle(out, len(dst))
	}
	return out, flags, err
}
