package flbconf

import (
	"cmp"
	"fmt"
	"os"
	"strings"
)

// setVariable reads the value from a file if it starts with file://.
func (c *Config) setVariable(place, name, value string) error {
	if path, isFile := strings.CutPrefix(value, "file://"); isFile && path != "" {
		text, hasMark, err := readText(path)
		if err != nil {
			return fmt.Errorf("the variable %.80s cannot be read: %w", name, err)
		}
		if hasMark {
			c.warn(place, path+" has a byte-order mark, which Fluent Bit takes as part of the value")
		}
		// Fluent Bit takes off one byte only, so a CRLF leaves its CR.
		value = text
		if strings.HasSuffix(text, "\n") || strings.HasSuffix(text, "\r") {
			value = text[:len(text)-1]
		}
		if value == "" {
			return fmt.Errorf("the variable %.80s cannot be read: %s is empty", name, path)
		}
	}
	c.variables[name] = value
	return nil
}

// expand replaces each ${name} and ${name:-default}.
func (c *Config) expand(p *Property) {
	var expanded strings.Builder
	rest := p.Value
	for {
		start, end := strings.Index(rest, "${"), strings.Index(rest, "}")
		if start < 0 || end < 0 {
			break
		}
		if end <= start+len("${") {
			c.warn(p.Place, "Fluent Bit expands no variable after a } that closes something else, and may drop "+
				"the text before it; put the variables first")
			if len(rest) < len(p.Value) {
				rest = rest[end+1:]
			}
			break
		}
		expanded.WriteString(rest[:start] + c.lookUp(p.Place, rest[start+len("${"):end]))
		rest = rest[end+1:]
	}
	p.Value = expanded.String() + rest
}

func (c *Config) lookUp(place, reference string) string {
	name, fallback, hasFallback := strings.Cut(reference, ":-")
	value, set := c.variables[name]
	if !set {
		value, set = os.LookupEnv(name)
	}
	if !set && name == "HOSTNAME" { // Fluent Bit supplies this one.
		value, _ = os.Hostname()
	} else if !set && !hasFallback {
		c.warn(place, fmt.Sprintf("the variable %.80s is not set", name))
	}
	return cmp.Or(value, fallback)
}
