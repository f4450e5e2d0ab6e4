package flbconf

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// yamlMistakes are the usual causes behind the parser's terse errors.
var yamlMistakes = []struct {
	pattern *regexp.Regexp
	hint    string
}{
	{regexp.MustCompile(`(?m)^ *\t+\S`), "YAML is indented with spaces, and this file has tabs"},
	{regexp.MustCompile(`\x{a0}`), "this file has no-break spaces, as text copied from a web page does"},
	{regexp.MustCompile("(?m)^```"), "remove the ``` lines"},
	{regexp.MustCompile(`(?m)^[^#]*?: +[{*@]`), "a value that starts with {, * or @ needs quotes"},
}

var (
	camelCase = regexp.MustCompile(`^[a-z][^_]*$`)
	capital   = regexp.MustCompile(`[A-Z]`)
)

func (c *Config) parseYAML(path, text string) error {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		for _, mistake := range yamlMistakes {
			if mistake.pattern.MatchString(text) {
				return fmt.Errorf("%s: %w (%s)", path, err, mistake.hint)
			}
		}
		return fmt.Errorf("%s: %w", path, err)
	}
	if len(document.Content) == 0 {
		return nil
	}
	place := func(node *yaml.Node) string { return fmt.Sprintf("%s:%d", path, node.Line) }
	for section, content := range entries(document.Content[0]) {
		switch strings.ToLower(section.Value) {
		case "env":
			for name, value := range entries(content) {
				c.variables[name.Value] = value.Value
			}
		case "includes":
			for _, file := range content.Content {
				if err := c.include(place(file), file.Value, filepath.Dir(path)); err != nil {
					return err
				}
			}
		case "pipeline":
			for stage, plugins := range entries(content) {
				if strings.EqualFold(stage.Value, "outputs") {
					for _, plugin := range plugins.Content {
						c.Outputs = append(c.Outputs, yamlOutput(plugin, place))
					}
				}
			}
		}
	}
	return nil
}

func yamlOutput(plugin *yaml.Node, place func(*yaml.Node) string) Output {
	output := Output{Place: place(plugin)}
	for key, value := range entries(plugin) {
		property := Property{Key: key.Value, Value: value.Value, Place: place(key)}
		if camelCase.MatchString(property.Key) { // Fluent Bit reads bufferDir as buffer_dir.
			property.Key = capital.ReplaceAllString(property.Key, "_$0")
		}
		property.Key = strings.ToLower(property.Key)
		switch value.Kind {
		case yaml.SequenceNode:
			property.Problem = "Fluent Bit passes a plugin only the first item of a YAML list; " +
				"write one string, with commas"
		case yaml.MappingNode:
			property.Problem = "this is a YAML map, not text; a value that starts with { needs quotes"
		case yaml.AliasNode:
			property.Problem = "Fluent Bit does not follow YAML aliases; a value that starts with * needs quotes"
		}
		output.Properties = append(output.Properties, property)
	}
	return output
}

// entries yields the keys and values of a mapping, and nothing for any other node.
func entries(node *yaml.Node) func(yield func(key, value *yaml.Node) bool) {
	return func(yield func(key, value *yaml.Node) bool) {
		for i := 0; node.Kind == yaml.MappingNode && i+1 < len(node.Content); i += 2 {
			if !yield(node.Content[i], node.Content[i+1]) {
				return
			}
		}
	}
}
