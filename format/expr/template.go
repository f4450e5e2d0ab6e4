package expr

import (
	"bytes"
	"slices"
	"strings"
)

// Template is text with placeholders, compiled once. Text from a record is only ever copied into it.
type Template struct{ Parts []Part }

// Part is a placeholder's alternatives, or one literal.
type Part []Source

// SourceKind says where a Source takes its text from.
type SourceKind uint8

// These are the kinds of source.
const (
	FromLiteral SourceKind = iota
	FromHostname
	FromForwarderName
	FromForwarderID
	FromSignal
	// The kinds from here on differ between records.
	FromTimestamp
	FromTag
	FromTagPart
	FromField
)

// Source is a literal, or one alternative of a placeholder.
type Source struct {
	Kind    SourceKind
	Literal string
	Index   int // This says which part of the tag FromTagPart takes.
	Path    *Path

	isSignal bool // It was written {signal}, and not {.signal}.
}

// FieldTemplate returns the template that is one field's value.
func FieldTemplate(path *Path) *Template { return &Template{[]Part{{{Kind: FromField, Path: path}}}} }

var builtins = map[string]SourceKind{
	"tag": FromTag, "$TAG": FromTag, "hostname": FromHostname, "timestamp": FromTimestamp,
	"forwarder_name": FromForwarderName, "forwarder_id": FromForwarderID,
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
		s.skipSpace()
		if !s.done() && !s.sees(",") {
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
			t.Parts, literal = append(t.Parts, Part{{Literal: string(literal)}}), nil
		}
	}
	for !s.done() && (!inList || !s.sees(",")) {
		switch {
		case s.take(`\{`) || s.take(`\}`) || s.take(`\,`):
			literal = append(literal, s.text[s.at-1])
		case s.sees("${"):
			return nil, s.fail("Fluent Bit leaves ${VAR} unexpanded once a {placeholder} has come before it; " +
				"put the variables first")
		case s.sees("}"):
			return nil, s.fail(`} closes nothing (write \} for the character)`)
		case s.take("{"):
			endLiteral()
			placeholder, err := s.placeholder()
			if err != nil {
				return nil, err
			}
			t.Parts = append(t.Parts, placeholder)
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

func (s *scanner) placeholder() (Part, error) {
	closing := "}"
	if s.take("{") {
		closing = "}}"
	}
	var alternatives Part
	for {
		s.skipSpace()
		alternative, err := s.alternative()
		if err != nil {
			return nil, err
		}
		alternatives = append(alternatives, alternative)
		s.skipSpace()
		if s.take(closing) {
			return alternatives, nil
		}
		if !s.take("||") {
			return nil, s.fail("expected " + closing + ` or || (write \{ for the character)`)
		}
	}
}

func (s *scanner) alternative() (Source, error) {
	if s.seesQuote() {
		literal, err := s.quoted()
		return Source{Literal: literal}, err
	}
	start := s.at
	path, err := s.path()
	if err != nil {
		return Source{}, err
	}
	name, _, _ := strings.Cut(s.text[start:s.at], "[")
	kind, builtin := builtins[name]
	switch steps := path.Steps; {
	case builtin && len(steps) == 1:
		return Source{Kind: kind}, nil
	case kind == FromTag && len(steps) == 2 && steps[1].Names == nil:
		return Source{Kind: FromTagPart, Index: steps[1].Index}, nil
	default:
		return Source{Kind: FromField, Path: path, isSignal: s.text[start:s.at] == "signal"}, nil
	}
}

// BindSignal makes {signal} read Identity.Signal, and not a field of that name.
func (t *Template) BindSignal() {
	for _, alternatives := range t.Parts {
		for i := range alternatives {
			if alternatives[i].isSignal {
				alternatives[i] = Source{Kind: FromSignal}
			}
		}
	}
}

// Constant returns the template's text, if that is the same for every record.
func (t *Template) Constant(id Identity) (string, bool) {
	var text strings.Builder
	for _, alternatives := range t.Parts {
		if alternatives[0].Kind >= FromTimestamp {
			return "", false
		}
		text.WriteString(id.Text(&alternatives[0]))
	}
	return text.String(), true
}

// ReadsRecord reports whether a field can fill one of the placeholders.
func (t *Template) ReadsRecord() bool {
	return slices.ContainsFunc(t.Parts, func(alternatives Part) bool {
		return slices.ContainsFunc(alternatives, func(s Source) bool { return s.Kind == FromField })
	})
}

// Identity holds the built-in values that are the same for all of a chunk's records.
type Identity struct {
	Hostname, ForwarderName, ForwarderID string
	// Signal is what an OTLP format is sending.
	Signal string
}

// Text returns the text of a source that is the same for every record.
func (id *Identity) Text(s *Source) string {
	switch s.Kind {
	case FromHostname:
		return id.Hostname
	case FromForwarderName:
		return id.ForwarderName
	case FromForwarderID:
		return id.ForwarderID
	case FromSignal:
		return id.Signal
	default:
		return s.Literal
	}
}

// Outline returns the template's own text, with a letter in place of each placeholder.
func (t *Template) Outline() string {
	var text strings.Builder
	for _, alternatives := range t.Parts {
		if first := alternatives[0]; first.Kind == FromLiteral {
			text.WriteString(first.Literal)
		} else {
			text.WriteString("x")
		}
	}
	return text.String()
}
