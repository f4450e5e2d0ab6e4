package filter

import (
	"slices"

	"kafka_go/format/expr"
)

// metadataRoots are the maps of event_metadata and event_group whose keys a filter may name with no path before them.
// Fluent Bit keeps a log record's attributes under otlp, unless logs_metadata_key gives another name, and those of
// its group under resource and scope.
var metadataRoots = [][]string{
	{"event_metadata"}, {"event_metadata", "otlp"}, {"event_metadata", expr.AnyKey, "attributes"},
	{"event_group"}, {"event_group", expr.AnyKey, "attributes"},
}

// metadataPatterns compiles a filter's path as it is written, and once more under each of metadataRoots.
func metadataPatterns(path *expr.Path, act action) []*pattern {
	patterns := []*pattern{compilePattern(path.Steps, act)}
	for _, root := range metadataRoots {
		var steps []expr.Step
		for _, name := range root {
			steps = append(steps, expr.Step{Names: []string{name}})
		}
		patterns = append(patterns, compilePattern(slices.Concat(steps, path.Steps), act))
	}
	return patterns
}
