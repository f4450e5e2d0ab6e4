package flbconf

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// yamlMistakes are the usual causes behind the parser's terse errors.
var yamlMistakes = []struct {
	pattern *regexp.Regexp
	hint    string
}{
	{regexp.MustCompile(`(?m)^\[[A-Za-z_]+\]`), "this is the classic format, which cannot be mixed with YAML"},
	{regexp.MustCompile(`(?m)^ *\t+\S`), "YAML is indented with spaces, and this file has tabs"},
	{regexp.MustCompile(`\x{a0}`), "this file has no-break spaces, as text copied from a web page does"},
	{regexp.MustCompile("(?m)^```"), "remove the ``` lines"},
	{regexp.MustCompile(`(?m)^[^#]*?: +[{*@]`), "a value that starts with {, * or @ needs quotes"},
}

var (
	camelCase = regexp.MustCompile(`^[a-z][^_]*$`)
	capital   = regexp.MustCompile(`[A-Z]`)
)

// yamlFile reads one YAML file.
type yamlFile struct {
	*Config
	path string
}

func (c *Config) parseYAML(path, text string) error {
	f, decoder := yamlFile{c, path}, yaml.NewDecoder(strings.NewReader(text))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return explainYAML(path, text, err)
		}
		if err := f.readDocument(document.Content[0]); err != nil {
			return err
		}
	}
}

func explainYAML(path, text string, err error) error {
	for _, mistake := range yamlMistakes {
		if mistake.pattern.MatchString(text) {
			return fmt.Errorf("%s: %w (%s)", path, err, mistake.hint)
		}
	}
	return fmt.Errorf("%s: %w", path, err)
}

func (f yamlFile) place(node *yaml.Node) string { return fmt.Sprintf("%s:%d", f.path, node.Line) }

func (f yamlFile) readDocument(root *yaml.Node) error {
	f.refuseAliases(root)
	for key, content := range f.entries("a configuration", root) {
		switch name := strings.ToLower(key.Value); name {
		case "env":
			f.readEnv(content)
		case "includes":
			for _, file := range f.items(name, content) {
				if err := f.include(f.place(file), file.Value, f.parseYAML, filepath.Dir(f.path)); err != nil {
					return err
				}
			}
		case "pipeline":
			f.readPipeline(content)
		case "customs":
			f.readPlugins(name, content)
		case "plugins", "parsers", "multiline_parsers", "stream_processor", "upstream_servers":
			f.items(name, content)
		case "service":
			if slices.ContainsFunc(f.sections, func(s *Section) bool { return s.kind == name }) {
				f.refuse(f.place(key), "Fluent Bit takes only one service section, with all included files counted")
			}
			f.addSection(name, f.place(key))
			f.expect(name, content, yaml.MappingNode)
		case "extensions":
			f.expect(name, content, yaml.MappingNode)
		default:
			f.readUnknownSection(key, content)
		}
	}
	return nil
}

func (f yamlFile) refuseAliases(node *yaml.Node) {
	if node.Kind == yaml.AliasNode {
		f.refuse(f.place(node), "Fluent Bit does not follow YAML aliases; a value that starts with * needs quotes")
	}
	for _, child := range node.Content {
		f.refuseAliases(child)
	}
}

func (f yamlFile) readUnknownSection(key, content *yaml.Node) {
	unknown := fmt.Sprintf("Fluent Bit knows no section named %.40q; check its spelling and indentation", key.Value)
	isNested := func(node *yaml.Node) bool { return node.Kind != yaml.ScalarNode }
	if content.Kind != yaml.MappingNode || slices.ContainsFunc(content.Content, isNested) {
		f.refuse(f.place(key), unknown)
	} else {
		f.warn(f.place(key), unknown)
	}
}

// readEnv takes a map of variables, or a list of maps that have a name, and a value or uri.
func (f yamlFile) readEnv(content *yaml.Node) {
	set := func(at *yaml.Node, name, value string) {
		if err := f.setVariable(f.place(at), name, value); err != nil {
			f.refuse(f.place(at), err.Error())
		}
	}
	if content.Kind != yaml.SequenceNode {
		for name, value := range f.entries("env", content) {
			set(name, name.Value, f.text(name.Value, value))
		}
		return
	}
	for _, item := range content.Content {
		var name, value, uri string
		for key, node := range f.entries("an item of env", item) {
			switch text := f.text(key.Value, node); strings.ToLower(key.Value) {
			case "name":
				name = text
			case "value":
				value = text
			case "uri":
				uri = text
			case "refresh_interval":
			default:
				if name == "" {
					name, value = key.Value, text
				} else {
					f.warn(f.place(key), "Fluent Bit reads one variable from each item of env, and ignores this one")
				}
			}
		}
		set(item, name, cmp.Or(uri, value))
	}
}

func (f yamlFile) readPipeline(content *yaml.Node) {
	for key, plugins := range f.entries("pipeline", content) {
		switch kind := strings.ToLower(key.Value); kind {
		case "inputs", "filters", "outputs":
			f.readPlugins(kind, plugins)
		default:
			f.refuse(f.place(key), "a pipeline has only inputs, filters and outputs")
		}
	}
}

func (f yamlFile) readPlugins(kind string, plugins *yaml.Node) {
	for _, plugin := range f.items(kind, plugins) {
		section := f.addSection(kind, f.place(plugin))
		for key, value := range f.entries("an item of "+kind, plugin) {
			name := key.Value
			if name == "processors" || name == "routes" || name == "telemetry" && kind == "inputs" {
				continue // These are nested, and Fluent Bit's own.
			}
			if camelCase.MatchString(name) { // Fluent Bit reads bufferDir as buffer_dir.
				name = capital.ReplaceAllString(name, "_$0")
			}
			for _, text := range f.values(name, value) {
				section.Properties = append(section.Properties, Property{strings.ToLower(name), text, f.place(key)})
			}
		}
	}
}

// values returns a plugin's setting as one text, or as the items of a list.
func (f yamlFile) values(name string, node *yaml.Node) (texts []string) {
	if node.Kind != yaml.SequenceNode {
		return []string{strings.TrimSpace(f.text(name, node))}
	}
	if len(node.Content) == 0 {
		f.refuse(f.place(node), fmt.Sprintf("%.80s is an empty list; leave the key out", name))
	}
	for _, item := range node.Content {
		texts = append(texts, f.text("an item of "+name, item))
	}
	return texts
}

var kindNames = map[yaml.Kind]string{
	yaml.ScalarNode:   "text; a value that starts with { or [, or has a colon and a space, needs quotes",
	yaml.SequenceNode: "a list, with a - before each item",
	yaml.MappingNode:  "a map of keys and values",
}

func (f yamlFile) expect(what string, node *yaml.Node, kind yaml.Kind) bool {
	if node.Kind != kind {
		f.refuse(f.place(node), fmt.Sprintf("%.80s must be %s", what, kindNames[kind]))
	}
	return node.Kind == kind
}

func (f yamlFile) text(what string, node *yaml.Node) string {
	f.expect(what, node, yaml.ScalarNode)
	return node.Value
}

func (f yamlFile) items(what string, node *yaml.Node) []*yaml.Node {
	if !f.expect(what, node, yaml.SequenceNode) {
		return nil
	}
	return node.Content
}

func (f yamlFile) entries(what string, node *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	isMap := f.expect(what, node, yaml.MappingNode)
	return func(yield func(key, value *yaml.Node) bool) {
		for i := 0; isMap && i+1 < len(node.Content); i += 2 {
			if !yield(node.Content[i], node.Content[i+1]) {
				return
			}
		}
	}
}
