package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"kafka_go/internal/flbconf"
	"kafka_go/internal/settings"
)

// source is the flags that say where settings come from.
type source struct {
	Config   string   `short:"c" placeholder:"FILE" help:"A Fluent Bit configuration, classic or YAML."`
	Property []string `short:"p" sep:"none" placeholder:"KEY=VALUE" help:"Set one key, over the file. Repeatable."`
	Output   string   `short:"o" placeholder:"NAME" help:"Use only the output with this alias or instance name."`
}

// section is one kafka_go output, not yet checked.
type section struct {
	flbconf.Output
	name   string
	number int
}

// sections returns the chosen outputs, and warnings about their file.
func (s *source) sections() ([]section, []string, error) {
	var overrides []flbconf.Property
	for i, text := range s.Property {
		key, value, ok := strings.Cut(text, "=")
		if !ok {
			return nil, nil, fmt.Errorf("-p number %d is not key=value", i+1)
		}
		overrides = append(overrides, flbconf.Property{
			Key: strings.ToLower(strings.TrimSpace(key)), Value: value, Place: "-p",
		})
	}
	config := &flbconf.Config{
		Outputs: []flbconf.Output{{Properties: []flbconf.Property{{Key: "name", Value: settings.PluginName}}}},
	}
	if s.Config != "" {
		var err error
		config, err = flbconf.Read(s.Config)
		if err != nil {
			return nil, nil, err
		}
	} else if overrides == nil {
		return nil, nil, errors.New("no settings: give a configuration with -c FILE, or settings with -p key=value")
	}
	var all []section
	for instance, output := range config.Outputs {
		if !strings.EqualFold(output.Get("name"), settings.PluginName) {
			continue
		}
		output.Properties = append(slices.DeleteFunc(output.Properties, func(p flbconf.Property) bool {
			return slices.ContainsFunc(overrides, func(o flbconf.Property) bool { return o.Key == p.Key })
		}), overrides...)
		name := cmp.Or(output.Get("alias"), fmt.Sprintf("%s.%d", settings.PluginName, instance))
		all = append(all, section{output, name, len(all)})
	}
	if len(all) == 0 {
		return nil, nil, fmt.Errorf("%s has no output with Name %s", s.Config, settings.PluginName)
	}
	chosen := slices.DeleteFunc(slices.Clone(all), func(candidate section) bool {
		return s.Output != "" && candidate.name != s.Output
	})
	if len(chosen) == 0 {
		return nil, nil, fmt.Errorf("no output is named %s; there are %s", s.Output, names(all))
	}
	return chosen, config.Warnings, nil
}

func names(sections []section) string {
	var all []string
	for _, s := range sections {
		all = append(all, s.name)
	}
	return strings.Join(all, ", ")
}

// one loads the only chosen output, and shows its warnings.
func (s *source) one(c *console, use settings.Section) (*settings.Settings, error) {
	sections, warnings, err := s.sections()
	if err != nil {
		return nil, err
	}
	if len(sections) > 1 {
		return nil, fmt.Errorf("%s has several outputs; choose one with --output: %s", s.Config, names(sections))
	}
	loaded, problems := sections[0].load(use)
	if problems == nil {
		warnings = append(warnings, loaded.Warnings...)
	}
	for _, warning := range warnings {
		c.notef("warning: %s", warning)
	}
	if problems != nil {
		return nil, problems
	}
	return loaded, nil
}

func (s *section) load(use settings.Section) (*settings.Settings, settings.Problems) {
	use.Get, use.Name, use.Number = s.Get, s.name, s.number
	loaded, err := settings.Load(use)
	problems, _ := errors.AsType[settings.Problems](err)
	return loaded, append(s.keyProblems(), problems...)
}

// keyProblems finds what a running plugin cannot see: unknown and repeated keys.
func (s *section) keyProblems() (problems settings.Problems) {
	var known []string
	for _, key := range settings.Keys() {
		known = append(known, key.Name)
	}
	seen := map[string]bool{}
	for _, p := range s.Properties {
		problem := p.Problem
		on, _ := settings.ParseBool(p.Value)
		switch {
		case p.Key == "tls" && on:
			problem = "Fluent Bit's own TLS settings cannot reach this plugin; remove it, and set security_protocol SSL"
		case isHostKey(p.Key):
			problem = ""
		case !slices.Contains(known, p.Key):
			problem = "unknown setting; the nearest is " + nearest(p.Key, append(known, hostKeys...))
		case seen[p.Key]:
			problem = "it is set twice, and only the first would count; a list is one value, with commas"
		}
		seen[p.Key] = true
		if problem != "" {
			problems = append(problems, fmt.Sprintf("%.80s (%s): %s", p.Key, p.Place, problem))
		}
	}
	return problems
}

// hostKeys are those that Fluent Bit keeps for itself.
var hostKeys = strings.Fields(`name match match_regex alias host port ipv6 workers retry_limit log_level
	log_suppress_interval storage.total_limit_size tls processors active condition`)

func isHostKey(key string) bool {
	return slices.Contains(hostKeys, key) || strings.HasPrefix(key, "net.") || strings.HasPrefix(key, "tls.") ||
		strings.HasPrefix(key, "oauth2")
}

func nearest(key string, known []string) string {
	key = key[:min(len(key), 80)]
	return slices.MinFunc(known, func(a, b string) int {
		return levenshtein.ComputeDistance(key, a) - levenshtein.ComputeDistance(key, b)
	})
}
