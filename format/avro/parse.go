package avro

import (
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

	library "github.com/twmb/avro"

	"kafka_go/format/schema"
)

// parse parses the references, each once those that it needs are known, and then the schema itself.
func parse(definition schema.Definition) (*library.Schema, error) {
	if err := checkDefaults(slices.Concat(definition.References, []schema.Text{definition.Text})); err != nil {
		return nil, err
	}
	var cache library.SchemaCache
	for left := slices.Clone(definition.References); len(left) > 0; {
		var failure error
		before := len(left)
		left = slices.DeleteFunc(left, func(reference schema.Text) bool {
			_, err := parseText(&cache, reference)
			// A type may be unknown only because of the fault in another reference.
			if err != nil && (failure == nil || !strings.Contains(err.Error(), "unknown type")) {
				failure = err
			}
			return err == nil
		})
		if len(left) == before {
			return nil, failure
		}
	}
	return parseText(&cache, definition.Text)
}

func parseText(cache *library.SchemaCache, text schema.Text) (*library.Schema, error) {
	content := text.WithoutBOM()
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(content), new(json.RawMessage))); ok {
		line := lineAt(content, max(int(syntax.Offset)-1, 0))
		return nil, &schema.ParseError{File: text.Name, Line: line, Problem: "it is not JSON: " + syntax.Error()}
	}
	parsed, err := cache.Parse(content)
	if err != nil {
		return nil, located(text, err)
	}
	return parsed, nil
}

var quoted = regexp.MustCompile(`"[^"]*"`)

// located gives an error its line. The library does not know lines, but its errors quote the names that lead to the
// fault, outermost first. So the line is where the text has those names in that order.
func located(text schema.Text, err error) error {
	content, problem := text.WithoutBOM(), strings.TrimPrefix(err.Error(), "avro: ")
	at := 0
	if !quoted.MatchString(problem) {
		at = firstObjectWith(problem, content)
	}
	for _, name := range quoted.FindAllString(problem, -1) {
		found := strings.Index(content[at:], name)
		if dot := strings.LastIndexByte(name, '.'); found < 0 && dot >= 0 {
			name = `"` + name[dot+1:] // The text may leave the namespace out.
			found = strings.Index(content[at:], name)
		}
		at += max(found, 0)
		if isRepeat := strings.Contains(problem, "duplicate") && strings.HasSuffix(problem, name[1:]); isRepeat {
			at += 1 + strings.Index(content[at+1:], name)
		}
	}
	return &schema.ParseError{File: text.Name, Line: lineAt(content, at), Problem: problem}
}

// firstObjectWith finds the innermost type or field that has the same problem when it is parsed alone.
func firstObjectWith(problem, content string) (offset int) {
	cause := strings.TrimSpace(problem[strings.LastIndexByte(problem, ':')+1:]) // Each level adds to the start.
	var open []int
	for decoder := json.NewDecoder(strings.NewReader(content)); ; {
		token, err := decoder.Token()
		end := int(decoder.InputOffset())
		switch {
		case err != nil:
			return 0
		case token == json.Delim('{'):
			open = append(open, end-1)
		case token == json.Delim('}'):
			offset, open = open[len(open)-1], open[:len(open)-1]
			object := content[offset:end]
			if !strings.Contains(object, `"name"`) && !strings.Contains(object, `"type"`) {
				continue
			}
			_, asType := library.Parse(object)
			_, asField := library.Parse(`{"type":"record","name":"kafka_go.Holder","fields":[` + object + `]}`)
			if asType != nil && asField != nil && strings.Contains(errors.Join(asType, asField).Error(), cause) {
				return offset
			}
		}
	}
}

func lineAt(content string, offset int) int { return 1 + strings.Count(content[:offset], "\n") }
