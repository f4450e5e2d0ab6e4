package main

import (
	"errors"

	"kafka_go/internal/settings"
)

// loadSettings reads the output's section. On a host whose keys cannot be listed, it asks get for each that it knows.
func (o *output) loadSettings(get func(key string) string) (*settings.Settings, settings.Problems) {
	var problems settings.Problems
	if listed, ok := o.instance.Properties(); ok {
		var properties []settings.Property
		for _, p := range listed {
			properties = append(properties, settings.Property{Key: p.Key, Value: p.Value})
		}
		get, problems = settings.Gather(properties)
	}
	s, err := settings.Load(settings.Section{Get: get, Name: o.name, Number: o.number})
	more, _ := errors.AsType[settings.Problems](err)
	return s, append(problems, more...)
}
