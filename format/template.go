package format

import (
	"bytes"
	"slices"
	"strings"
)

// Template is text with placeholders, compiled once. Text from a record is only ever copied into it.
type Template struct{ parts []part }

// part is a placeholder's alternatives, or one literal.
type part []source

type sourceKind uint8

const (
	fromLiteral sourceKind = iota
	fromHostname
	fromForwarderName
	fromForwarderID
	// The kinds from here on differ between records.
	fromTimestamp
	fromTag
	fromTagPart
	fromField
)

type source struct {
	kind    sourceKind
	literal string
	index   int // of the tag's part
	path    *Path
}

var builtins = map[string]sourceKind{
	"tag": fromTag, "$TAG": fromTag, "hostname": fromHostname, "timestamp": fromTimestamp,
	"forwarder_name": fromForwarderName, "forwarder_id": fromForwarderID,
}

// ParseTemplate compiles one template.
func ParseTemplate(text string) (*Template, error) {
	s := scanner{text: text}
	return s.template(false)
}

// ParseTemplates compiles a comma-separated list of templates.
func ParseTemplates(text string) ([]*Template, error) {
	return parseList(text, func(s *scanner) (*Template, error) { return s.template(true) })
}

// ParsePaths compiles a comma-separated list of paths.
func ParsePaths(text string) ([]*Path, error) { return parseList(text, (*scanner).path) }

// ParsePatterns compiles a comma-separated list of paths that may hold *.
func ParsePatterns(text string) ([]*Path, error) {
	return parseList(text, func(s *scanner) (*Path, error) {
		s.wildcards = true
		return s.path()
	})
}

// Pair is one entry of a name=template list.
type Pair struct {
	Name  string
	Value *Template
}

// ParsePairs compiles a comma-separated list of name=template.
func ParsePairs(text string) ([]Pair, error) {
	return parseList(text, func(s *scanner) (Pair, error) {
		rest := s.text[s.at:]
		end := strings.IndexAny(rest, "=,{}")
		if end <= 0 || rest[end] != '=' {
			return Pair{}, s.fail(`expected name=value (write a comma in a value as \,)`)
		}
		s.at += end + 1
		s.skipSpace()
		value, err := s.template(true)
		return Pair{strings.TrimSpace(rest[:end]), value}, err
	})
}

func parseList[T *Template | *Path | Pair](text string, parse func(*scanner) (T, error)) ([]T, error) {
	s := scanner{text: text}
	var items []T
	for s.skipSpace(); !s.done(); s.skipSpace() {
		if s.take(",") {
			continue
		}
		item, err := parse(&s)
		if err != nil {
			return nil, err
		}
		if s.skipSpace(); !s.done() && !s.sees(",") {
			return nil, s.fail("expected a comma (put a key with odd characters in double quotes)")
		}
		items = append(items, item)
	}
	return items, nil
}

func (s *scanner) skipSpace() {
	for s.take(" ") || s.take("\t") || s.take("\n") || s.take("\r") {
	}
}

func (s *scanner) template(inList bool) (*Template, error) {
	var t Template
	var literal []byte
	endLiteral := func() {
		if len(literal) > 0 {
			t.parts, literal = append(t.parts, part{{literal: string(literal)}}), nil
		}
	}
	for !s.done() && (!inList || !s.sees(",")) {
		switch {
		case s.take(`\{`) || s.take(`\}`) || s.take(`\,`):
			literal = append(literal, s.text[s.at-1])
		case s.sees("${"):
			return nil, s.fail("Fluent Bit leaves ${VAR} unexpanded once a {placeholder} has come before it; put the variables first")
		case s.sees("}"):
			return nil, s.fail(`} closes nothing (write \} for the character)`)
		case s.take("{"):
			endLiteral()
			placeholder, err := s.placeholder()
			if err != nil {
				return nil, err
			}
			t.parts = append(t.parts, placeholder)
		default:
			literal = append(literal, s.text[s.at])
			s.at++
		}
	}
	if inList {
		literal = bytes.TrimRight(literal, " \t\r\n")
	}
	endLiteral()
	return &t, nil
}

func (s *scanner) placeholder() (part, error) {
	closing := "}"
	if s.take("{") {
		closing = "}}"
	}
	var alternatives part
	for {
		s.skipSpace()
		alternative, err := s.source()
		if err != nil {
			return nil, err
		}
		alternatives = append(alternatives, alternative)
		if s.skipSpace(); s.take(closing) {
			return alternatives, nil
		}
		if !s.take("||") {
			return nil, s.fail("expected " + closing + ` or || (write \{ for the character)`)
		}
	}
}

func (s *scanner) source() (source, error) {
	if s.seesQuote() {
		literal, err := s.quoted()
		return source{literal: literal}, err
	}
	start := s.at
	path, err := s.path()
	if err != nil {
		return source{}, err
	}
	name, _, _ := strings.Cut(s.text[start:s.at], "[")
	kind, builtin := builtins[name]
	switch steps := path.steps; {
	case builtin && len(steps) == 1:
		return source{kind: kind}, nil
	case kind == fromTag && len(steps) == 2 && steps[1].names == nil:
		return source{kind: fromTagPart, index: steps[1].index}, nil
	default:
		return source{kind: fromField, path: path}, nil
	}
}

// Constant returns the template's text, if that is the same for every record.
func (t *Template) Constant(id Identity) (string, bool) {
	var text strings.Builder
	for _, alternatives := range t.parts {
		if alternatives[0].kind >= fromTimestamp {
			return "", false
		}
		text.WriteString(id.text(&alternatives[0]))
	}
	return text.String(), true
}

// readsRecord reports whether a field can fill one of the placeholders.
func (t *Template) readsRecord() bool {
	return slices.ContainsFunc(t.parts, func(alternatives part) bool {
		return slices.ContainsFunc(alternatives, func(s source) bool { return s.kind == fromField })
	})
}

// Identity holds the built-in values that never change.
type Identity struct{ Hostname, ForwarderName, ForwarderID string }

func (id *Identity) text(s *source) string {
	switch s.kind {
	case fromHostname:
		return id.Hostname
	case fromForwarderName:
		return id.ForwarderName
	case fromForwarderID:
		return id.ForwarderID
	default:
		return s.literal
	}
}

// accepts says which field values may fill a placeholder; the others count as absent.
type accepts uint8

const (
	acceptStrings accepts = iota
	acceptScalars
	acceptAll
)

func (a accepts) value(value []byte) bool {
	switch k := kindOf(value); {
	case isText(k):
		return len(payload(value)) > 0
	case k == kindNil:
		return false
	case isContainer(k):
		return a == acceptAll
	default:
		return a != acceptStrings
	}
}

// rendering is what became of a template's placeholders.
type rendering struct {
	incomplete bool // one had no usable alternative, and was left empty
	fromInput  bool // one took its text from the record or the tag
	fromRecord bool // one took it from the record
}

// render appends the template's text for the current record.
func (e *encoder) render(dst []byte, t *Template, accept accepts) ([]byte, rendering) {
	var result rendering
	for _, alternatives := range t.parts {
		filled := false
		for i := 0; i < len(alternatives) && !filled; i++ {
			s, before := &alternatives[i], len(dst)
			dst = e.appendSource(dst, s, accept)
			filled = len(dst) > before || s.kind == fromLiteral
			result.fromInput = result.fromInput || filled && s.kind >= fromTimestamp
			result.fromRecord = result.fromRecord || filled && s.kind == fromField
		}
		result.incomplete = result.incomplete || !filled
	}
	return dst, result
}

func (e *encoder) appendSource(dst []byte, s *source, accept accepts) []byte {
	switch s.kind {
	case fromField:
		if value := e.lookup(s.path); accept.value(value) {
			return e.json.text(dst, value)
		}
		return dst
	case fromTag:
		return append(dst, e.tag...)
	case fromTagPart:
		piece, rest := "", e.tag
		for i := 0; i <= s.index; i++ {
			if rest == "" {
				return dst
			}
			piece, rest, _ = strings.Cut(rest, ".")
		}
		return append(dst, piece...)
	case fromTimestamp:
		e.varies = byRecord
		return e.clock.append(dst, e.record.time, e.templateTime)
	default:
		return append(dst, e.Identity.text(s)...)
	}
}

// Outline returns the template's own text, with a letter in place of each placeholder.
func (t *Template) Outline() string {
	var text strings.Builder
	for _, alternatives := range t.parts {
		if first := alternatives[0]; first.kind == fromLiteral {
			text.WriteString(first.literal)
		} else {
			text.WriteString("x")
		}
	}
	return text.String()
}
