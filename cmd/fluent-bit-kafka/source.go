package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"kafka_go/internal/flbconf"
	"kafka_go/internal/settings"
)

// source is the flags that say where settings come from.
type source struct {
	Config   string   `short:"c" placeholder:"FILE" predictor:"file" help:"A Fluent Bit file, classic or YAML."`
	Property []string `short:"p" sep:"none" placeholder:"KEY=VALUE" predictor:"key" help:"Set a key, over the file."`
	Output   string   `short:"o" placeholder:"NAME" help:"Use only the output with this alias or instance name."`
}

// section is one kafka_go output, not yet checked.
type section struct {
	flbconf.Section
	name   string
	number int
}

// sections returns the chosen outputs, and warnings about their file.
// If the file can be read but Fluent Bit would refuse it, there are both outputs and an error.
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
		Outputs: []flbconf.Section{{Properties: []flbconf.Property{{Key: "name", Value: settings.PluginName}}}},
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
			if settings.LooksCommented(output.Get("name")) {
				config.Warnings = append(config.Warnings, output.Place+": name: "+settings.CommentHint)
			}
			continue
		}
		output.Properties = append(slices.DeleteFunc(output.Properties, func(p flbconf.Property) bool {
			return slices.ContainsFunc(overrides, func(o flbconf.Property) bool { return o.Key == p.Key })
		}), overrides...)
		name := cmp.Or(output.Get("alias"), fmt.Sprintf("%s.%d", settings.PluginName, instance))
		all = append(all, section{output, name, len(all)})
	}
	if len(all) == 0 {
		missing := fmt.Errorf("%s has no output with Name %s", s.Config, settings.PluginName)
		return nil, config.Warnings, cmp.Or(config.Refusal, missing)
	}
	chosen := slices.DeleteFunc(slices.Clone(all), func(candidate section) bool {
		return s.Output != "" && candidate.name != s.Output
	})
	if len(chosen) == 0 {
		return nil, nil, fmt.Errorf("no output is named %s; there are %s", s.Output, names(all))
	}
	for _, candidate := range chosen {
		config.Warnings = append(config.Warnings, candidate.commentWarnings()...)
	}
	return chosen, config.Warnings, config.Refusal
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
	if sections == nil {
		return nil, err
	}
	if err != nil {
		warnings = append(warnings, err.Error())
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
	var written []settings.Property
	for _, p := range s.Properties {
		written = append(written, settings.Property(p))
	}
	var problems settings.Problems
	use.Get, problems = settings.Gather(written)
	use.Name, use.Number = s.name, s.number
	loaded, err := settings.Load(use)
	more, _ := errors.AsType[settings.Problems](err)
	return loaded, append(problems, more...)
}

// commentWarnings covers the keys that the plugin never sees. With a comment after it, Match matches nothing.
func (s *section) commentWarnings() (warnings []string) {
	for _, p := range s.Properties {
		if settings.IsHostKey(p.Key) && settings.LooksCommented(p.Value) {
			warnings = append(warnings, fmt.Sprintf("%s: %.80s: %s", p.Place, p.Key, settings.CommentHint))
		}
	}
	return warnings
}
