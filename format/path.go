package format

import (
	"fmt"
	"strconv"
	"strings"
)

// Path names a field of a record, such as kubernetes.labels."app.kubernetes.io/name" or items[0].sku.
type Path struct{ steps []step }

// step is one key or array index.
type step struct {
	// names[i] is this key joined by dots with the i keys after it: a dotted path also finds
	// a literal key with those dots. It is empty for an index.
	names []string
	index int
}

const (
	anyIndex = -1
	// wildcard stands for an unquoted * in a step's names, so that a quoted one stays literal.
	wildcard = '\x00'
	// maxSteps bounds the joined names, which grow with its square.
	maxSteps = 32
)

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
	var steps []step
	anyDepths := 0
	for {
		var next step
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
		if len(steps) == 0 && next.names == nil {
			return nil, s.fail("a path starts with a key, not an index")
		}
		if next.isAnyDepth() {
			anyDepths++
		}
		if anyDepths > maxAnyDepths {
			return nil, s.fail(fmt.Sprintf("a path has ** at most %d times", maxAnyDepths))
		}
		if steps = append(steps, next); len(steps) > maxSteps {
			return nil, s.fail(fmt.Sprintf("a path has at most %d parts", maxSteps))
		}
	}
}

func newPath(steps []step) *Path {
	for i := len(steps) - 2; i >= 0; i-- {
		if steps[i].names == nil {
			continue
		}
		for _, tail := range steps[i+1].names {
			steps[i].names = append(steps[i].names, steps[i].names[0]+"."+tail)
		}
	}
	return &Path{steps}
}

func (s *scanner) seesQuote() bool { return s.sees(`"`) || s.sees("'") }

func (s *scanner) keyStep() (step, error) {
	if s.seesQuote() {
		name, err := s.quoted()
		return step{names: []string{name}}, err
	}
	start := s.at
	for !s.done() && !strings.ContainsRune(".[]{}|,\"' \t", rune(s.text[s.at])) {
		if s.sees("*") && !s.wildcards {
			return step{}, s.fail("* works only in include_fields and exclude_fields")
		}
		s.at++
	}
	if s.at == start {
		return step{}, s.fail("a field name is missing")
	}
	return step{names: []string{strings.ReplaceAll(s.text[start:s.at], "*", string(wildcard))}}, nil
}

func (s *scanner) bracketStep() (next step, err error) {
	switch {
	case s.seesQuote():
		next, err = s.keyStep()
	case s.wildcards && s.take("*"):
		next.index = anyIndex
	default:
		rest := s.text[s.at:]
		digits := rest[:len(rest)-len(strings.TrimLeft(rest, "0123456789"))]
		if next.index, err = strconv.Atoi(digits); err != nil {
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
