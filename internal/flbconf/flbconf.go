// Package flbconf reads the [OUTPUT] sections of a Fluent Bit configuration, classic or YAML.
package flbconf

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"kafka_go/internal/textfile"
)

// maxFiles is Fluent Bit's own limit on includes.
const maxFiles = 1000

// Config is what the files say, with includes followed and variables expanded.
type Config struct {
	Outputs []Output
	// Warnings name what is understood here, but that Fluent Bit itself would trip over.
	Warnings []string

	root      string
	variables map[string]string
	files     []string
}

// Output is one section.
type Output struct {
	Place      string // It has the form file:line.
	Properties []Property
}

// Property is one key of a section.
type Property struct {
	Key, Value string // The key is in lower case.
	Place      string
	// Problem is set if the value is written in a way that cannot reach a plugin.
	Problem string
}

// Get returns a key's first value, as Fluent Bit does.
func (o *Output) Get(key string) string {
	if at := slices.IndexFunc(o.Properties, func(p Property) bool { return p.Key == key }); at >= 0 {
		return o.Properties[at].Value
	}
	return ""
}

// Read loads the configuration at path.
func Read(path string) (*Config, error) {
	c := &Config{root: filepath.Dir(path), variables: map[string]string{}}
	if err := c.read(path); err != nil {
		return nil, err
	}
	for _, output := range c.Outputs {
		for i := range output.Properties {
			c.expand(&output.Properties[i])
		}
	}
	return c, nil
}

func (c *Config) read(path string) error {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	if slices.Contains(c.files, absolute) {
		return fmt.Errorf("%s is included twice", path)
	}
	c.files = append(c.files, absolute)
	if len(c.files) > maxFiles {
		return fmt.Errorf("more than %d files are included", maxFiles)
	}
	text, err := textfile.Read(path)
	if err != nil {
		return err
	}
	if strings.ContainsRune(text, 0) {
		return fmt.Errorf("%s is not text, or is UTF-16 with no byte-order mark; save it as UTF-8", path)
	}
	if extension := strings.ToLower(filepath.Ext(path)); extension == ".yaml" || extension == ".yml" {
		return c.parseYAML(path, text)
	}
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() != int64(len(text)) {
		c.warn(path, "it has a byte-order mark, which Fluent Bit cannot read; save it as plain UTF-8")
	}
	return c.parseClassic(path, text)
}

// include reads the files that pattern names, from the first of dirs that has any.
func (c *Config) include(place, pattern string, dirs ...string) error {
	if filepath.IsAbs(pattern) {
		dirs = []string{""}
	}
	for _, dir := range dirs {
		paths, err := filepath.Glob(filepath.Join(dir, pattern))
		if err != nil {
			return fmt.Errorf("%s: %q is not a file pattern", place, pattern)
		}
		for _, path := range paths {
			if err := c.read(path); err != nil {
				return err
			}
		}
		if len(paths) > 0 {
			return nil
		}
	}
	return fmt.Errorf("%s: there is no file %s to include", place, pattern)
}

func (c *Config) warn(place, warning string) { c.Warnings = append(c.Warnings, place+": "+warning) }

// variable matches at the start only: Fluent Bit stops expanding at a } that closes something else.
var variable = regexp.MustCompile(`^([^}]*?)\$\{([^}]+)\}`)

func (c *Config) expand(p *Property) {
	var expanded strings.Builder
	rest := p.Value
	for match := variable.FindStringSubmatch(rest); match != nil; match = variable.FindStringSubmatch(rest) {
		name, fallback, hasFallback := strings.Cut(match[2], ":-")
		value, set := c.variables[name]
		if !set {
			value, set = os.LookupEnv(name)
		}
		if !set && name == "HOSTNAME" { // Fluent Bit supplies this one.
			value, _ = os.Hostname()
		} else if !set && !hasFallback {
			c.warn(p.Place, fmt.Sprintf("the variable %.80s is not set", name))
		}
		expanded.WriteString(match[1] + cmp.Or(value, fallback))
		rest = rest[len(match[0]):]
	}
	p.Value = expanded.String() + rest
}
