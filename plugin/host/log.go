package host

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

// Log prints a line in Fluent Bit's log. It needs no instance, so a logger can outlive its output across a reload.
func Log(level logs.Level, line string) { sharedLog.print(level, line) }

var sharedLog logDestination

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
