// Package host is all that the plugin knows of Fluent Bit: the entry points that it calls, and the calls back into it.
//
// Fluent Bit promises a Go plugin little. The rest is looked up at run time, and Abilities says what was found.
package host

/*
#cgo CFLAGS: -O2 -Wall -Wextra -Wno-unused-parameter
#cgo LDFLAGS: -ldl
#include "host.h"
*/
import "C"

import (
	"os"
	"sync"
	"sync/atomic"
	"unsafe"

	flb "github.com/fluent/fluent-bit-go/output"
)

// Plugin receives Fluent Bit's calls.
type Plugin interface {
	// Describe is called once, before any other method.
	Describe() Description
	// Register is called for each configuration that loads the plugin, and Unregister when that one is freed.
	Register(Definition)
	Unregister(Definition)
	// Init starts one output. The function that reads its keys is valid only during the call.
	Init(instance *Instance, get func(key string) string) (context Context, ok bool)
	// PreRun is called once for each output when all have started, and is not told which.
	PreRun()
	// Flush begins a group of one output's flushes, in order. One that it does not answer or put to sleep is retried.
	Flush(Context, []Flush)
	// SafeTooLate reports a flush that ended with OK after the engine stopped, so that Fluent Bit keeps its chunk.
	SafeTooLate(Context, Flush)
	// Exit stops one output. It runs on the engine's thread, after the output's workers have ended.
	Exit(Context)
}

// Description is what Fluent Bit is told about the plugin.
type Description struct {
	Name, Summary string
	Keys          []Key
}

// Key is a key that an output's section may have.
type Key struct {
	Name, Doc string
	Repeats   bool
}

// Definition identifies one registration of the plugin.
type Definition uintptr

// Context identifies a running output. The entry points that have no context pass 0.
type Context uintptr

var plugin Plugin

// Serve sends Fluent Bit's calls to p. Call it from an init function.
func Serve(p Plugin) { plugin = p }

type registration struct {
	name, summary *C.char
	keys          unsafe.Pointer // It is nil if the host cannot take them.
}

// registered is made once and never freed, since every hot reload registers the plugin again.
var registered = sync.OnceValue(func() registration {
	C.signals_save()
	C.timers_restore_slack()
	description := plugin.Describe()
	r := registration{name: C.CString(description.Name), summary: C.CString(description.Summary)}
	if processAbilities().Version.takesKeyList() {
		r.keys = C.host_key_list_new(C.size_t(len(description.Keys)))
		for i, key := range description.Keys {
			C.host_key_list_set(r.keys, C.size_t(i), C.CString(key.Name), C.CString(key.Doc), C.bool(key.Repeats))
		}
	}
	return r
})

var registeredBefore atomic.Bool

// RestoreSignalHandlers puts Go's handlers for faults back if the host has replaced them.
func RestoreSignalHandlers() { C.signals_restore() }

//export FLBPluginRegister
func FLBPluginRegister(definition unsafe.Pointer) C.int {
	r := registered()
	C.host_register(definition, r.name, r.summary)
	if processAbilities().Version.PassesMetricsAndTraces() {
		C.host_register_event_types(definition)
	}
	if isReload := registeredBefore.Swap(true); r.keys != nil && hostMustCheckKeys(isReload, os.Args) {
		C.host_register_keys(definition, r.keys)
	}
	plugin.Register(Definition(definition))
	return 0
}

//export kafkaGoUnregister
func kafkaGoUnregister(definition unsafe.Pointer) { plugin.Unregister(Definition(definition)) }

//export kafkaGoInit
func kafkaGoInit(init *C.struct_host_init) C.int {
	instance := newInstance(C.host_output_of(init))
	get := func(key string) string { return flb.FLBPluginConfigKey(unsafe.Pointer(init), key) }
	context, ok := plugin.Init(instance, get)
	if !ok {
		instance.Close()
		return C.int(Error)
	}
	init.context.remote_context = C.uintptr_t(context)
	return C.int(OK)
}

//export FLBPluginOutputPreRun
func FLBPluginOutputPreRun(_ C.int) C.int {
	plugin.PreRun()
	return 0
}

//export kafkaGoExit
func kafkaGoExit(context C.uintptr_t) { plugin.Exit(Context(context)) }
