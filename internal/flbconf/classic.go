package flbconf

import (
	"fmt"
	"strings"
	"unicode"
)

// parseClassic never quotes a line in an error, since it may hold a secret.
func (c *Config) parseClassic(path, text string) error {
	var section string
	var current int // This indexes c.Outputs, to which an include may add others.
	number := 0
	for line := range strings.Lines(text) {
		number++
		place, trimmed := fmt.Sprintf("%s:%d", path, number), strings.TrimSpace(line)
		key, value := trimmed, ""
		if gap := strings.IndexFunc(trimmed, unicode.IsSpace); gap >= 0 {
			key, value = trimmed[:gap], strings.TrimSpace(trimmed[gap:])
		}
		switch {
		case strings.Contains(trimmed, "\r"):
			return fmt.Errorf("%s: its lines end in a bare carriage return; save it with LF or CRLF line ends", path)
		case trimmed == "" || trimmed[0] == '#':
		case trimmed[0] == '@':
			if err := c.directive(place, strings.ToUpper(key), value); err != nil {
				return err
			}
		case trimmed[0] == '[':
			name, _, closed := strings.Cut(trimmed[1:], "]")
			if !closed {
				return fmt.Errorf("%s: the section's name has no closing ]", place)
			}
			if line[0] != '[' {
				c.warn(place, "Fluent Bit takes a section's name only at the start of a line; remove the indentation")
			}
			section = strings.ToUpper(strings.TrimSpace(name))
			if section == "OUTPUT" {
				current, c.Outputs = len(c.Outputs), append(c.Outputs, Output{Place: place})
			}
		case section == "":
			return fmt.Errorf("%s: expected a section such as [OUTPUT] (a YAML file's name must end in .yaml)", place)
		case value == "":
			return fmt.Errorf("%s: expected a key, a space and a value", place)
		default:
			c.checkSpacing(place, line, trimmed[len(key)])
			if section == "OUTPUT" {
				property := Property{Key: strings.ToLower(key), Value: value, Place: place}
				c.Outputs[current].Properties = append(c.Outputs[current].Properties, property)
			}
		}
	}
	return nil
}

func (c *Config) checkSpacing(place, line string, afterKey byte) {
	if line[0] != ' ' && line[0] != '\t' {
		c.warn(place, "Fluent Bit needs the keys of a section indented with spaces or tabs")
	}
	if afterKey != ' ' {
		c.warn(place, "Fluent Bit needs a plain space after the key, not a tab or a special space")
	}
}

func (c *Config) directive(place, name, argument string) error {
	switch name {
	case "@INCLUDE":
		return c.include(place, argument, ".", c.root)
	case "@SET":
		variable, value, ok := strings.Cut(argument, "=")
		if !ok {
			return fmt.Errorf("%s: expected @SET name=value", place)
		}
		c.variables[strings.TrimSpace(variable)] = strings.TrimSpace(value)
		return nil
	default:
		return fmt.Errorf("%s: the only directives are @INCLUDE and @SET", place)
	}
}
