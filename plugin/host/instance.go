package host

// #include "host.h"
import "C"

import "kafka_go/internal/logs"

// Instance is Fluent Bit's side of one [OUTPUT] section. It is valid from Init until Close.
type Instance struct {
	Abilities   Abilities
	output      C.struct_host_output
	heldWorkers C.int
}

func newInstance(output C.struct_host_output) *Instance {
	sharedLog.attach(output)
	return &Instance{Abilities: findAbilities(output), output: output}
}

// Close must be called before Exit returns, since Fluent Bit then frees the instance.
func (i *Instance) Close() { sharedLog.detach(i.output) }

// Name returns the alias or the instance's name, or "" if the host does not tell.
func (i *Instance) Name() string { return C.GoString(C.host_output_name(i.output)) }

// LogLevel returns the most detailed level that is printed.
func (i *Instance) LogLevel() logs.Level {
	level := logs.Debug
	for level > 0 && !C.host_logs_at(i.output, C.int(level)) {
		level--
	}
	return level
}

// LiftRetryLimit sets Retry_Limit to no_limits, and reports whether it could.
func (i *Instance) LiftRetryLimit() bool { return bool(C.host_lift_retry_limit(i.output)) }

// HoldBackWorkers keeps Fluent Bit from starting the workers twice, and returns how many it held back. Call it in Init.
func (i *Instance) HoldBackWorkers() int {
	if i.Abilities.StartsWorkers {
		i.heldWorkers = C.workers_hold_back(i.output)
	}
	return int(i.heldWorkers)
}

// StartWorkers starts the workers that are still held back. Call it in PreRun.
func (i *Instance) StartWorkers() {
	if i.heldWorkers > 0 {
		C.workers_start(i.output, i.heldWorkers)
		i.heldWorkers = 0
	}
}

// OnEngineThread reports whether the caller runs on the thread that serves every input and output.
func OnEngineThread() bool { return bool(C.engine_is_this_thread()) }

// EngineHasStopped reports whether Grace has ended. Call it only from Flush or Exit.
func EngineHasStopped() bool { return bool(C.engine_has_stopped()) }

// LimitReloadWait ends a reload's unlimited wait for pending chunks after so many seconds, and reports whether it did.
// Call it only from Register, while outputs are running.
func LimitReloadWait(seconds int) bool { return bool(C.engine_limit_grace(C.int(seconds))) }
