package main

import "fmt"

// hostVersion is 50101 for Fluent Bit 5.1.1. Its methods hold all that the plugin concludes from a version.
type hostVersion int

const (
	// unknownVersion is that of a host built without the NATS output. It is assumed to have every fault.
	unknownVersion hostVersion = 0
	// The plugin's C code was compared with the source of each release from firstChecked until firstUnchecked.
	firstChecked   hostVersion = 20200
	firstUnchecked hostVersion = 50200
)

func (v hostVersion) String() string { return fmt.Sprintf("%d.%d.%d", v/10000, v/100%100, v%100) }

// hasKnownLayouts reports whether the host's structs are as host.c, sleep.c and workers.c declare them.
func (v hostVersion) hasKnownLayouts() bool { return v >= firstChecked && v < firstUnchecked }

// takesKeyList reports whether the host can be given a list of keys, so that it rejects the others.
func (v hostVersion) takesKeyList() bool { return v >= 50101 && v.hasKnownLayouts() }

// copiesHistograms reports whether cmt_cat, through which every metric is exported, leaves a histogram whole.
// Up to 3.0.1 it copies a bucket for each observation and overruns the heap. Later it leaves out the +Inf bucket.
func (v hostVersion) copiesHistograms() bool { return v >= 40202 || (v >= 40006 && v <= 40009) }

// unmapsChunksInUse reports whether one output's retry can unmap a chunk on disk that another output is flushing.
func (v hostVersion) unmapsChunksInUse() bool { return v == unknownVersion || v <= 30001 }
