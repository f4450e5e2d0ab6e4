package main

// #include "host.h"
import "C"

import (
	"fmt"
	"os"
	"slices"
	"sync"
	"time"
	"unsafe"

	"kafka_go/internal/logs"
)

// hostLog is where every output's logger prints. It lets a logger outlive its output, as one must across a reload.
var hostLog logDestination

// logDestination prints through any instance that the host has not yet freed, since they all share one log.
type logDestination struct {
	mu        sync.RWMutex
	instances []C.struct_host_output
}

func (d *logDestination) attach(instance C.struct_host_output) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.instances = append(d.instances, instance)
}

// detach must be called before the host frees the instance.
func (d *logDestination) detach(instance C.struct_host_output) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.instances = slices.DeleteFunc(d.instances, func(other C.struct_host_output) bool { return other == instance })
}

// print falls back on standard error, as Fluent Bit itself does between two configurations.
func (d *logDestination) print(level logs.Level, line string) {
	d.mu.RLock()
	defer d.mu.RUnlock()
	if len(d.instances) == 0 {
		fmt.Fprintf(os.Stderr, "[%s] [%5s] %s\n", time.Now().Format("2006/01/02 15:04:05.000"), level, line)
		return
	}
	text := C.CString(line)
	defer C.free(unsafe.Pointer(text))
	C.host_log(d.instances[0], C.int(level), text)
}
