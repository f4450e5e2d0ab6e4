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
	"sync"
	"unsafe"

	flb "github.com/fluent/fluent-bit-go/output"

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
		C.sleep_prepare(C.bool(!r.hostVersion.unmapsChunksInUse()))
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
	if registered().hostVersion.hasKnownLayouts() {
		o.host.running = C.host_running_flag(o.host)
	}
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
