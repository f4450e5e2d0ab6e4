// Command plugin is the kafka_go output for Fluent Bit, built with -buildmode=c-shared.
//
// It is a thin shell: it alone knows C and Fluent Bit's return codes, and it gives each [OUTPUT]
// a pipeline of its own. entry.c holds the entry points that lead here.
package main

/*
#cgo CFLAGS: -O2 -Wall -Wextra -Wno-unused-parameter
#cgo LDFLAGS: -ldl
#include "host.h"
*/
import "C"

import (
	"runtime/cgo"
	"sync"
	"unsafe"

	flb "github.com/fluent/fluent-bit-go/output"

	"kafka_go/internal/pipeline"
	"kafka_go/internal/settings"
	"kafka_go/internal/version"
)

func main() {}

type registration struct {
	hostVersion       hostVersion
	name, description *C.char
	keys              unsafe.Pointer // nil if the host cannot take them
}

// registered is made once and never freed: every hot reload registers the plugin again.
var registered = sync.OnceValue(func() registration {
	C.signals_save()
	r := registration{
		hostVersion: hostVersion(C.host_version()),
		name:        C.CString(settings.PluginName),
		description: C.CString("Apache Kafka (kafka_go " + version.Version + ")"),
	}
	if r.hostVersion.hasKnownLayouts() {
		C.sleep_prepare()
	}
	if r.hostVersion.takesKeyList() {
		keys := settings.Keys()
		r.keys = C.host_key_list_new(C.size_t(len(keys)))
		for i, key := range keys {
			C.host_key_list_set(r.keys, C.size_t(i), C.CString(key.Name), C.CString(key.Doc))
		}
	}
	return r
})

//export FLBPluginRegister
func FLBPluginRegister(definition unsafe.Pointer) C.int {
	r := registered()
	C.host_register(definition, r.name, r.description)
	if r.keys != nil {
		C.host_register_keys(definition, r.keys)
	}
	reloads.register(uintptr(definition))
	for _, o := range running.all() { // there are some only during a reload
		o.warnIfReloadMayHang()
	}
	return 0
}

//export kafkaGoUnregister
func kafkaGoUnregister(definition unsafe.Pointer) {
	reloads.unregister(uintptr(definition))
}

//export kafkaGoInit
func kafkaGoInit(init *C.struct_host_init) (result C.int) {
	reloads.outputStarting()
	o := newOutput(C.host_output_of(init), len(running.all()))
	hostLog.attach(o.host)
	defer func() {
		if result != flb.FLB_OK {
			hostLog.detach(o.host)
		}
	}()
	defer o.log.Recover(func() { result = flb.FLB_ERROR })
	if !o.start(func(key string) string { return flb.FLBPluginConfigKey(unsafe.Pointer(init), key) }) {
		return flb.FLB_ERROR
	}
	switch v := registered().hostVersion; {
	case v.hasKnownLayouts():
		o.heldWorkers = C.workers_hold_back(o.host)
	case v >= firstUnchecked:
		o.log.Warnf("Fluent Bit %s is newer than this plugin, which therefore keeps out of its internals: flushes do "+
			"not overlap, unknown keys are ignored, and Fluent Bit starts the workers. Upgrade the plugin", v)
	}
	init.context.remote_context = C.uintptr_t(running.add(o))
	o.cores += max(int(o.heldWorkers), 1)
	o.log.Debugf("cores in use by all %s outputs: %d", settings.PluginName, useCoresFor(running.all()))
	return flb.FLB_OK
}

// FLBPluginOutputPreRun is called once for each output when all have started, and is not told which.
//
//export FLBPluginOutputPreRun
func FLBPluginOutputPreRun(_ C.int) C.int {
	reloads.allOutputsStarted()
	for _, o := range running.all() {
		if o.heldWorkers > 0 {
			C.workers_start(o.host, o.heldWorkers)
			o.heldWorkers = 0
		}
	}
	return 0
}

// waitingFlush is a flush whose coroutine has been woken without a verdict.
type waitingFlush struct {
	output *output
	flush  *pipeline.Flush
}

// kafkaGoFlush returns the chunk's verdict, or else FLUSH_PENDING with a sleeper to wait on.
//
//export kafkaGoFlush
func kafkaGoFlush(
	context C.uintptr_t, data unsafe.Pointer, size C.size_t, tag *C.char,
) (result C.int, _ *C.struct_sleeper) {
	o := running.find(uintptr(context))
	if o == nil {
		return flb.FLB_RETRY, nil
	}
	// After a panic the chunk stays with Fluent Bit: nothing says that its records are safe.
	defer o.log.Recover(func() { result = flb.FLB_RETRY })

	chunk := unsafe.Slice((*byte)(data), size)
	if registered().hostVersion.unmapsChunksInUse() {
		copied, ok := copyChunk(chunk)
		if !ok {
			o.log.Warnf("Fluent Bit unmapped a chunk during its flush, and is asked to retry. 3.0.2 and later do not")
			return flb.FLB_RETRY, nil
		}
		chunk = copied
	}
	flush := o.pipeline.Begin(C.GoString(tag), chunk)
	if flush.Waits() {
		o.recommendWorkers()
		if o.pipeline.HasSlack() {
			if sleeper := C.sleeper_new(); sleeper != nil {
				flush.Notify(func(safe bool) { wake(sleeper, waitingFlush{o, flush}, safe) })
				return C.FLUSH_PENDING, sleeper
			}
		}
	}
	return returnCode(flush.Verdict()), nil
}

// wake spares a chunk that is safe a second call into Go, which is dear from a coroutine's stack.
func wake(sleeper *C.struct_sleeper, waiting waitingFlush, safe bool) {
	if safe {
		C.sleeper_wake(sleeper, C.FLUSH_SAFE)
		return
	}
	handle := cgo.NewHandle(waiting)
	if !C.sleeper_wake(sleeper, C.uintptr_t(handle)) {
		handle.Delete()
	}
}

// abandonSleepers lets go of the flushes that are asleep on the engine's thread, whose event loop has ended.
func abandonSleepers() {
	for handle := C.sleep_abandon(); handle != 0; handle = C.sleep_abandon() {
		cgo.Handle(handle).Delete()
	}
}

//export kafkaGoVerdict
func kafkaGoVerdict(handle C.uintptr_t) (result C.int) {
	waiting, _ := cgo.Handle(handle).Value().(waitingFlush)
	cgo.Handle(handle).Delete()
	defer waiting.output.log.Recover(func() { result = flb.FLB_RETRY })
	return returnCode(waiting.flush.Verdict())
}

func returnCode(verdict pipeline.Verdict) C.int {
	return [...]C.int{pipeline.Safe: flb.FLB_OK, pipeline.Retry: flb.FLB_RETRY, pipeline.Failed: flb.FLB_ERROR}[verdict]
}

//export kafkaGoExit
func kafkaGoExit(context C.uintptr_t) {
	o := running.find(uintptr(context))
	if o == nil {
		return
	}
	defer hostLog.detach(o.host)
	defer o.log.Recover(nil)
	running.remove(o)
	abandonSleepers()
	reloading := reloads.isReloading()
	if reloading {
		defer reloads.outputStopped(o.log)
	}
	o.stop(reloading)
}
