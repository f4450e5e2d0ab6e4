package host

// #include "host.h"
import "C"

import (
	"fmt"
	"strings"
	"sync"
)

// Abilities says what this Fluent Bit lets the plugin do, beyond what it promises to every Go plugin.
type Abilities struct {
	Version            Version
	OverlapsFlushes    bool // See sleep.c.
	GroupsChunks       bool // See group.c.
	StartsWorkers      bool // See workers.c.
	SeesEngineStop     bool // See engine.c.
	LiftsRetryLimit    bool
	PublishesMetrics   bool
	RejectsUnknownKeys bool // See properties.c.
	ReachesLogFile     bool
}

// processAbilities finds and enables the abilities that need no instance.
var processAbilities = sync.OnceValue(func() Abilities {
	version := Version(C.host_version())
	a := Abilities{
		Version:            version,
		LiftsRetryLimit:    bool(C.host_can_set_properties()),
		PublishesMetrics:   bool(C.metrics_find_functions()),
		RejectsUnknownKeys: version.hasKnownLayouts(),
	}
	if version.hasKnownLayouts() {
		a.OverlapsFlushes = bool(C.sleep_enable())
		a.StartsWorkers = bool(C.workers_find_functions() && C.host_can_set_properties())
	}
	// A chunk that may be unmapped must be copied at once, so it cannot wait for a group.
	a.GroupsChunks = a.OverlapsFlushes && !version.unmapsChunksInUse()
	if a.GroupsChunks {
		C.group_enable()
	}
	return a
})

// findAbilities must be called during the instance's Init.
func findAbilities(output C.struct_host_output) Abilities {
	a := processAbilities()
	a.StartsWorkers = a.StartsWorkers && C.engine_config(output) != nil
	if a.Version.hasKnownLayouts() {
		a.SeesEngineStop = bool(C.engine_watch(output))
	}
	a.ReachesLogFile = output.log_worker != nil
	return a
}

// SlowsFlushes reports whether an ability that saves time or CPU is missing.
func (a Abilities) SlowsFlushes() bool { return !a.OverlapsFlushes || !a.GroupsChunks }

// String tells a user what was found, and what follows from each ability that was not.
func (a Abilities) String() string {
	var found, missing []string
	for _, ability := range []struct {
		found         bool
		name, without string
	}{
		{a.OverlapsFlushes, "overlap flushes", "each worker sends one chunk per round trip"},
		{a.GroupsChunks, "group small chunks", "they cost more CPU, syncs and requests"},
		{a.StartsWorkers, "start its own workers", "a hot reload with workers may crash Fluent Bit"},
		{a.SeesEngineStop, "see Grace end", "an exit may take longer than shutdown_timeout"},
		{a.LiftsRetryLimit, "lift Retry_Limit", "set it to no_limits yourself"},
		{a.PublishesMetrics, "publish metrics", "they are logged each minute"},
		{a.RejectsUnknownKeys, "reject unknown keys", "they are ignored, as is all of a YAML list but its start"},
		{a.ReachesLogFile, "log to Log_File", "some lines go to standard error"},
	} {
		if ability.found {
			found = append(found, ability.name)
		} else {
			missing = append(missing, fmt.Sprintf("%s (%s)", ability.name, ability.without))
		}
	}
	var clauses []string
	if len(found) > 0 {
		clauses = append(clauses, "can "+strings.Join(found, ", "))
	}
	if len(missing) > 0 {
		clauses = append(clauses, "cannot "+strings.Join(missing, ", "))
	}
	return fmt.Sprintf("on Fluent Bit %s the plugin %s", a.Version, strings.Join(clauses, "; it "))
}
