package host

import "fmt"

// Version is 50101 for Fluent Bit 5.1.1. Its methods hold all that the plugin concludes from a version.
type Version int

const (
	// unknownVersion is that of a host built without the NATS output. It is assumed to have every fault.
	unknownVersion Version = 0
	// The plugin's C code was compared with the source of each release from firstChecked until firstUnchecked.
	firstChecked   Version = 20200
	firstUnchecked Version = 50200
)

func (v Version) String() string {
	if v == unknownVersion {
		return "of unknown version"
	}
	return fmt.Sprintf("%d.%d.%d", v/10000, v/100%100, v%100)
}

// IsNewerThanPlugin reports whether the plugin's C code has yet to be compared with this version's source.
func (v Version) IsNewerThanPlugin() bool { return v >= firstUnchecked }

// hasKnownLayouts reports whether the host's structs are as the C files declare them.
func (v Version) hasKnownLayouts() bool { return v >= firstChecked && v < firstUnchecked }

// FirstWithEventTypes is the first release in which a Go output can ask for metrics and traces.
const FirstWithEventTypes Version = 40203

// PassesMetricsAndTraces reports whether the registration has a field to ask for them. That field is part of the
// promised interface, so releases that have not been checked have it too.
func (v Version) PassesMetricsAndTraces() bool { return v >= FirstWithEventTypes }

// takesKeyList reports whether the host can be given a list of keys, so that it rejects the others.
func (v Version) takesKeyList() bool { return v >= 50101 && v.hasKnownLayouts() }

// copiesHistograms reports whether cmt_cat, through which every metric is exported, leaves a histogram whole.
// Up to 3.0.1 it copies a bucket for each observation and overruns the heap. Later it leaves out the +Inf bucket.
func (v Version) copiesHistograms() bool { return v >= 40202 || (v >= 40006 && v <= 40009) }

// unmapsChunksInUse reports whether one output's retry can unmap a chunk on disk that another output is flushing.
func (v Version) unmapsChunksInUse() bool { return v == unknownVersion || v <= 30001 }
