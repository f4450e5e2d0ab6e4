// Package shipped reads the Fluent Bit configurations that the project ships, for tests and the benchmark.
package shipped

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"

	"kafka_go/test/rig"
)

// The files that hold a configuration, from the top of the repository.
const (
	DaemonSet      = "deploy/daemonset.yaml"
	HelmValues     = "deploy/helm-values.yaml"
	Sidecar        = "deploy/sidecar.yaml"
	Image          = "deploy/image/fluent-bit.conf"
	ClassicExample = "fluent-bit.conf.example"
	YAMLExample    = "fluent-bit.yaml.example"
)

// The configurations by what they read.
var (
	OnNodes = []string{DaemonSet, HelmValues}
	Tailing = []string{DaemonSet, HelmValues, Sidecar, ClassicExample, YAMLExample}
	All     = []string{DaemonSet, HelmValues, Sidecar, ClassicExample, YAMLExample, Image}
)

// Config is a configuration's sections, with the keys in lower case. Each has at most one section of a kind.
type Config struct{ Service, Input, Filter, Output rig.Keys }

// File returns a file of the repository.
func File(t rig.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(rig.Root(), name))
	rig.Check(t, err)
	return string(text)
}

// Text returns the configuration as Fluent Bit gets it, out of its ConfigMap or Helm values if it is in one.
// The Helm release is taken to be in the DaemonSet's namespace.
func Text(t rig.T, name string) string {
	t.Helper()
	if filepath.Ext(name) != ".yaml" {
		return File(t, name)
	}
	config, _ := unwrap(t, name)
	return strings.ReplaceAll(config, "{{ .Release.Namespace }}", "logging")
}

// Parsers returns what the Parsers_File of a configuration for nodes holds.
func Parsers(t rig.T, name string) string {
	t.Helper()
	_, parsers := unwrap(t, name)
	return strings.TrimSpace(parsers) + "\n"
}

func unwrap(t rig.T, name string) (config, parsers string) {
	for document := range strings.SplitSeq(File(t, name), "\n---\n") {
		var holder struct {
			Data   map[string]string
			Config struct {
				Service, Inputs, Filters, Outputs string
				Parsers                           string `yaml:"customParsers"`
			}
		}
		rig.Check(t, yaml.Unmarshal([]byte(document), &holder))
		chart := holder.Config
		config += holder.Data["fluent-bit.conf"] + chart.Service + chart.Inputs + chart.Filters + chart.Outputs
		parsers += holder.Data["custom_parsers.conf"] + chart.Parsers
	}
	return config, parsers
}

// ImageEnvironment returns the variables that the Dockerfile sets, each as NAME=value.
func ImageEnvironment(t rig.T) (variables []string) {
	t.Helper()
	for line := range strings.Lines(File(t, "Dockerfile")) {
		if strings.HasPrefix(line, "ENV ") {
			variables = append(variables, strings.Fields(line)[1:]...)
		}
	}
	return variables
}

// ForHost returns the image's configuration as the Dockerfile adapts it to a Fluent Bit image.
func ForHost(t rig.T, config, image string) string {
	t.Helper()
	cmd := exec.Command("sh", filepath.Join(rig.Root(), "deploy/image/for-host.sh"), image)
	cmd.Stdin = strings.NewReader(config)
	adapted, err := cmd.Output()
	rig.Check(t, err)
	return string(adapted)
}

// Read returns the configuration's sections.
func Read(t rig.T, name string) Config {
	t.Helper()
	if name == YAMLExample {
		return readYAML(t, name)
	}
	sections, current := map[string]rig.Keys{}, rig.Keys{}
	for line := range strings.Lines(Text(t, name)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		switch {
		case key == "" || strings.HasPrefix(key, "#"):
		case sections[key] != nil:
			t.Fatalf("%s has %s twice", name, key)
		case strings.HasPrefix(key, "["):
			current = rig.Keys{}
			sections[key] = current
		default:
			current[strings.ToLower(key)] = strings.TrimSpace(value)
		}
	}
	return Config{sections["[SERVICE]"], sections["[INPUT]"], sections["[FILTER]"], sections["[OUTPUT]"]}
}

func readYAML(t rig.T, name string) Config {
	var file struct {
		Service  rig.Keys
		Pipeline struct{ Inputs, Outputs []rig.Keys }
	}
	rig.Check(t, yaml.Unmarshal([]byte(Text(t, name)), &file))
	inputs, outputs := file.Pipeline.Inputs, file.Pipeline.Outputs
	if len(inputs) != 1 || len(outputs) != 1 {
		t.Fatalf("%s has %d inputs and %d outputs, want one of each", name, len(inputs), len(outputs))
	}
	return Config{Service: file.Service, Input: inputs[0], Output: outputs[0]}
}
