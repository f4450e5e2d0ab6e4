// Package expr parses the paths and templates that settings are written in.
package expr

import (
	"fmt"
	"strconv"
	"strings"

	"kafka_go/format/msgpack"
)

// Path names a field of a record, such as kubernetes.labels."app.kubernetes.io/name" or items[0].sku.
type Path struct{ Steps []Step }

// Step is one key or array index.
type Step struct {
	// Names[i] is this key joined by dots with the i keys after it: a dotted path also finds
	// a literal key with those dots. It is empty for an index.
	Names []string
	Index int
}

const (
	// AnyIndex is the index written [*].
	AnyIndex = -1
	// Wildcard stands for an unquoted * in a step's names, so that a quoted one stays literal.
	Wildcard = '\x00'
	// AnyKey is the name of a step written *, and AnyDepth is that of one written **.
	AnyKey, AnyDepth = string(Wildcard), AnyKey + AnyKey
	// maxAnyDepths bounds the ** in one pattern, since each doubles the ways to match a key with dots in it.
	maxAnyDepths = 4
	// maxSteps bounds the joined names, which grow with its square.
	maxSteps = 32
)

// IsAnyDepth reports whether the step is written **.
func (s Step) IsAnyDepth() bool { return s.Names != nil && s.Names[0] == AnyDepth }

// SyntaxError shows where a path or template is malformed.
type SyntaxError struct {
	Text    string
	Offset  int
	Problem string
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("%s at character %d: %s<-- here", e.Problem,
		len([]rune(e.Text[:e.Offset]))+1, e.Text[:e.Offset])
}

// ParsePath compiles the path of one field.
func ParsePath(text string) (*Path, error) { return parseWholePath(text, false) }

// ParsePattern compiles a path in which * matches any part of a key or any array index, and ** any number of levels.
func ParsePattern(text string) (*Path, error) { return parseWholePath(text, true) }

func parseWholePath(text string, wildcards bool) (*Path, error) {
	s := scanner{text: text, wildcards: wildcards}
	path, err := s.path()
	if err == nil && !s.done() {
		return nil, s.fail("unexpected character (put a key with odd characters in double quotes)")
	}
	return path, err
}

// scanner is the cursor that paths and templates are parsed with.
type scanner struct {
	text      string
	at        int
	wildcards bool
}

func (s *scanner) done() bool { return s.at == len(s.text) }

func (s *scanner) sees(prefix string) bool { return strings.HasPrefix(s.text[s.at:], prefix) }

func (s *scanner) take(prefix string) bool {
	seen := s.sees(prefix)
	if seen {
		s.at += len(prefix)
	}
	return seen
}

func (s *scanner) fail(problem string) error { return &SyntaxError{s.text, s.at, problem} }

func (s *scanner) path() (*Path, error) {
	_ = s.take(".") || s.take("$")
	var steps []Step
	anyDepths := 0
	for {
		var next Step
		var err error
		switch {
		case s.take("["):
			next, err = s.bracketStep()
		case len(steps) == 0 || s.take("."):
			next, err = s.keyStep()
		default:
			return newPath(steps), nil
		}
		if err != nil {
			return nil, err
		}
		if len(steps) == 0 && next.Names == nil {
			return nil, s.fail("a path starts with a key, not an index")
		}
		if next.IsAnyDepth() {
			anyDepths++
		}
		if anyDepths > maxAnyDepths {
			return nil, s.fail(fmt.Sprintf("a path has ** at most %d times", maxAnyDepths))
		}
		steps = append(steps, next)
		if len(steps) > maxSteps {
			return nil, s.fail(fmt.Sprintf("a path has at most %d parts", maxSteps))
		}
	}
}

func newPath(steps []Step) *Path {
	for i := len(steps) - 2; i >= 0; i-- {
		if steps[i].Names == nil {
			continue
		}
		for _, tail := range steps[i+1].Names {
			steps[i].Names = append(steps[i].Names, steps[i].Names[0]+"."+tail)
		}
	}
	return &Path{steps}
}

func (s *scanner) seesQuote() bool { return s.sees(`"`) || s.sees("'") }

func (s *scanner) keyStep() (Step, error) {
	if s.seesQuote() {
		name, err := s.quoted()
		return Step{Names: []string{name}}, err
	}
	start := s.at
	for !s.done() && !strings.ContainsRune(".[]{}|,\"' \t", rune(s.text[s.at])) {
		if s.sees("*") && !s.wildcards {
			return Step{}, s.fail("* works only in include_fields and exclude_fields")
		}
		s.at++
	}
	if s.at == start {
		return Step{}, s.fail("a field name is missing")
	}
	return Step{Names: []string{strings.ReplaceAll(s.text[start:s.at], "*", string(Wildcard))}}, nil
}

func (s *scanner) bracketStep() (next Step, err error) {
	switch {
	case s.seesQuote():
		next, err = s.keyStep()
	case s.wildcards && s.take("*"):
		next.Index = AnyIndex
	default:
		rest := s.text[s.at:]
		digits := rest[:len(rest)-len(strings.TrimLeft(rest, "0123456789"))]
		next.Index, err = strconv.Atoi(digits)
		if err != nil {
			return next, s.fail("expected an index or a quoted key")
		}
		s.at += len(digits)
	}
	if err == nil && !s.take("]") {
		err = s.fail("expected ]")
	}
	return next, err
}

// quoted reads a string in single or double quotes, in which a backslash makes the next character literal.
func (s *scanner) quoted() (string, error) {
	quote := s.text[s.at : s.at+1]
	s.at++
	var text strings.Builder
	for !s.take(quote) {
		s.take(`\`)
		if s.done() {
			return "", s.fail("the closing quote is missing")
		}
		text.WriteByte(s.text[s.at])
		s.at++
	}
	return text.String(), nil
}

// Quote writes text as a quoted key or literal, for use in a path or a placeholder.
func Quote(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + `"`
}

// Descend follows steps into a msgpack value. It returns nil if they lead to nothing.
func Descend(value []byte, steps []Step) []byte {
	if len(steps) == 0 || value == nil {
		return value
	}
	if steps[0].Names == nil {
		return Descend(msgpack.Element(value, steps[0].Index), steps[1:])
	}
	for joined, name := range steps[0].Names {
		if found := Descend(msgpack.Entry(value, name), steps[joined+1:]); found != nil {
			return found
		}
	}
	return nil
}
