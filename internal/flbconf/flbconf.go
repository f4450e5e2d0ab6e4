// Package flbconf reads a Fluent Bit configuration, classic or YAML, by Fluent Bit's rules, and keeps its outputs.
package flbconf

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"kafka_go/internal/textfile"
)

// maxFiles is Fluent Bit's own limit on includes.
const maxFiles = 1000

// Config is what the files say, with includes followed and variables expanded.
type Config struct {
	Outputs []Section
	// Refusal is the first thing that is understood here, but that would keep Fluent Bit from starting.
	Refusal error
	// Warnings name what Fluent Bit would accept, but is unlikely to take as it was meant.
	Warnings []string

	root      string
	variables map[string]string
	files     []os.FileInfo
	sections  []*Section
}

// Section is one plugin's keys.
type Section struct {
	Place      string // It has the form file:line.
	Properties []Property

	kind string // This is its list's name in YAML, such as outputs.
}

// Property is one key of a section. Each item of a YAML list is a property of its own, as in Fluent Bit.
type Property struct {
	Key, Value string // The key is in lower case.
	Place      string
}

// Get returns a key's first value, as Fluent Bit does.
func (s *Section) Get(key string) string {
	if at := slices.IndexFunc(s.Properties, func(p Property) bool { return p.Key == key }); at >= 0 {
		return s.Properties[at].Value
	}
	return ""
}

// Read loads the configuration at path.
func Read(path string) (*Config, error) {
	c := &Config{root: filepath.Dir(path), variables: map[string]string{}}
	if link, err := os.Lstat(path); err == nil && link.Mode()&os.ModeSymlink != 0 {
		if target, err := filepath.EvalSymlinks(path); err == nil {
			c.root = filepath.Dir(target)
		}
	}
	parse := c.parseClassic
	if extension := strings.ToLower(filepath.Ext(path)); extension == ".yaml" || extension == ".yml" {
		parse = c.parseYAML
	}
	if err := c.read(path, parse); err != nil {
		return nil, err
	}
	c.collectOutputs()
	return c, nil
}

// parser reads one file. An included file has the format of the one that includes it, whatever its name.
type parser func(path, text string) error

func (c *Config) read(path string, parse parser) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(c.files, func(seen os.FileInfo) bool { return os.SameFile(seen, info) }) {
		return fmt.Errorf("%s is included twice", path)
	}
	c.files = append(c.files, info)
	if len(c.files) > maxFiles {
		return fmt.Errorf("more than %d files are included", maxFiles)
	}
	text, hasMark, err := readText(path)
	if err != nil {
		return err
	}
	if strings.ContainsRune(text, 0) {
		return fmt.Errorf("%s is not text, or is UTF-16 with no byte-order mark; save it as UTF-8", path)
	}
	if hasMark {
		text = byteOrderMark + text
	}
	return parse(path, text)
}

const byteOrderMark = "\uFEFF"

// readText also reports whether the file began with a byte-order mark, which the text leaves out.
func readText(path string) (text string, hasMark bool, err error) {
	text, err = textfile.Read(path)
	if err != nil {
		return "", false, err
	}
	info, err := os.Stat(path)
	return text, err == nil && info.Mode().IsRegular() && info.Size() != int64(len(text)), nil
}

// include reads the files that pattern names, from the first of dirs that has any.
func (c *Config) include(place, pattern string, parse parser, dirs ...string) error {
	if filepath.IsAbs(pattern) {
		dirs = []string{""}
	}
	for _, dir := range dirs {
		paths := matchingFiles(dir, pattern)
		for _, path := range paths {
			if err := c.read(path, parse); err != nil {
				return err
			}
		}
		if len(paths) > 0 {
			return nil
		}
	}
	return fmt.Errorf("%s: there is no file %s to include", place, pattern)
}

// matchingFiles follows Fluent Bit, for which only a name with a * is a pattern, and a * skips hidden files.
func matchingFiles(dir, pattern string) []string {
	path := filepath.Join(dir, pattern)
	if !strings.Contains(pattern, "*") {
		if _, err := os.Stat(path); err != nil {
			return nil
		}
		return []string{path}
	}
	isHidden := func(path string) bool { return strings.HasPrefix(filepath.Base(path), ".") }
	paths, _ := filepath.Glob(path) // A malformed pattern matches nothing.
	return slices.DeleteFunc(paths, func(match string) bool { return isHidden(match) && !isHidden(pattern) })
}

// pluginKinds are the kinds of section that start a plugin.
var pluginKinds = []string{"customs", "inputs", "filters", "outputs"}

func (c *Config) addSection(kind, place string) *Section {
	section := &Section{Place: place, kind: kind}
	c.sections = append(c.sections, section)
	return section
}

func (c *Config) collectOutputs() {
	for _, section := range c.sections {
		if slices.Contains(pluginKinds, section.kind) && section.Get("name") == "" {
			c.refuse(section.Place, "this section has no name")
		}
		if section.kind == "outputs" {
			for i := range section.Properties {
				c.expand(&section.Properties[i])
			}
			c.Outputs = append(c.Outputs, *section)
		}
	}
}

func (c *Config) warn(place, warning string) { c.Warnings = append(c.Warnings, place+": "+warning) }

func (c *Config) refuse(place, reason string) {
	if c.Refusal == nil {
		c.Refusal = fmt.Errorf("%s: %s", place, reason)
	}
}
