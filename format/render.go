package format

import (
	"cmp"
	"strings"

	"kafka_go/format/expr"
	"kafka_go/format/msgpack"
)

// renderer fills templates from the current record.
type renderer struct {
	record     *record
	identity   expr.Identity
	timeFormat TimeFormat
	times      timeWriter
}

func newRenderer(w *worker) renderer {
	return renderer{record: &w.record, identity: w.config.Identity, timeFormat: cmp.Or(w.config.TimeFormat, rfc3339)}
}

// accepts says which field values may fill a placeholder; the others count as absent.
type accepts uint8

const (
	acceptStrings accepts = iota
	acceptScalars
	acceptAll
)

func (a accepts) allows(value []byte) bool {
	switch k := msgpack.KindOf(value); {
	case msgpack.IsText(k):
		return len(msgpack.Payload(value)) > 0
	case k == msgpack.Nil:
		return false
	case msgpack.IsContainer(k):
		return a == acceptAll
	default:
		return a != acceptStrings
	}
}

// rendering is what became of a template's placeholders.
type rendering struct {
	incomplete bool // One had no usable alternative, and was left empty.
	fromInput  bool // One took its text from the record or the tag.
	fromRecord bool // One took it from the record.
}

// render appends the template's text for the current record.
func (r *renderer) render(dst []byte, t *expr.Template, accept accepts) ([]byte, rendering) {
	var result rendering
	for _, alternatives := range t.Parts {
		filled := false
		for i := 0; i < len(alternatives) && !filled; i++ {
			s, before := &alternatives[i], len(dst)
			dst = r.appendSource(dst, s, accept)
			filled = len(dst) > before || s.Kind == expr.FromLiteral
			result.fromInput = result.fromInput || filled && s.Kind >= expr.FromTimestamp
			result.fromRecord = result.fromRecord || filled && s.Kind == expr.FromField
		}
		result.incomplete = result.incomplete || !filled
	}
	return dst, result
}

// renderOr appends the template's text, or fallback if the record leaves that incomplete.
func (r *renderer) renderOr(dst []byte, t *expr.Template, fallback string) []byte {
	out, rendered := r.render(dst, t, acceptScalars)
	if rendered.incomplete {
		r.record.countFallback(ValueUnresolved)
		return append(out[:len(dst)], fallback...)
	}
	return out
}

func (r *renderer) appendSource(dst []byte, s *expr.Source, accept accepts) []byte {
	switch s.Kind {
	case expr.FromField:
		if value := r.record.lookup(s.Path); accept.allows(value) {
			return r.record.json.Text(dst, value)
		}
		return dst
	case expr.FromTag:
		return append(dst, r.record.tag...)
	case expr.FromTagPart:
		piece, rest := "", r.record.tag
		for i := 0; i <= s.Index; i++ {
			if rest == "" {
				return dst
			}
			piece, rest, _ = strings.Cut(rest, ".")
		}
		return append(dst, piece...)
	case expr.FromTimestamp:
		r.record.varies = byRecord
		return r.times.append(dst, r.record.Time, r.timeFormat)
	default:
		return append(dst, r.identity.Text(s)...)
	}
}
