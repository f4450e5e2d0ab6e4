package host

// #include "host.h"
import "C"

import (
	"runtime/cgo"
	"unsafe"
)

// Result is what a flush returns to Fluent Bit.
type Result int

// The results are FLB_ERROR, FLB_OK and FLB_RETRY.
const (
	Error Result = C.HOST_ERROR
	OK    Result = C.HOST_OK
	Retry Result = C.HOST_RETRY
)

// Flush is Fluent Bit's call to flush one chunk. It must not be used once it is answered or woken.
type Flush struct{ c *C.struct_flush }

// Tag returns the chunk's tag.
func (f Flush) Tag() string { return C.GoString(f.c.tag) }

// Data returns the chunk, which is valid until the flush ends. It reports false if the host has unmapped it.
func (f Flush) Data() (data []byte, ok bool) {
	data = unsafe.Slice((*byte)(f.c.data), f.c.size)
	if processAbilities().Version.unmapsChunksInUse() {
		return copyChunk(data)
	}
	return data, true
}

// Answer sets the result of a flush that does not sleep.
func (f Flush) Answer(result Result) { f.c.result = C.int(result) }

// CanSleep reports whether the flush can wait without holding its thread.
func (f Flush) CanSleep() bool { return f.c.wake_queue != nil }

// Sleep makes the flush yield once Plugin.Flush has returned. One call of Wake or WakeAndAsk must follow.
func (f Flush) Sleep() { f.c.woken_by_go = true }

// Wake ends a sleeping flush. Any goroutine may call it.
func (f Flush) Wake(result Result) {
	f.c.result = C.int(result)
	C.sleep_wake(f.c)
}

// WakeAndAsk is Wake for a caller that cannot work out the result itself: the flush's own thread calls result.
// That takes a second call into Go, which is dear from a coroutine's stack.
func (f Flush) WakeAndAsk(result func() Result) {
	f.c.result_handle = C.uintptr_t(cgo.NewHandle(result))
	C.sleep_wake(f.c)
}

// BeginOpenGroup passes on the flushes that are still gathering on the engine's thread. Call it only from Exit.
func BeginOpenGroup() { C.group_begin() }

// AbandonWokenFlushes ends the woken flushes of the engine's thread, which resumes none after Grace. Call it only from
// Exit. Their chunks are still readable then, since Fluent Bit frees its inputs after its outputs.
func AbandonWokenFlushes() { C.flush_abandon_woken() }

// kafkaGoFlush splits a group by output, and keeps each output's order.
//
//export kafkaGoFlush
func kafkaGoFlush(first *C.struct_flush) {
	var left []Flush
	for f := first; f != nil; f = f.next_in_group {
		left = append(left, Flush{f})
	}
	for len(left) > 0 {
		context := left[0].c.context
		var others []Flush
		own := left[:0]
		for _, f := range left {
			if f.c.context == context {
				own = append(own, f)
			} else {
				others = append(others, f)
			}
		}
		plugin.Flush(Context(context), own)
		left = others
	}
}

//export kafkaGoResult
func kafkaGoResult(handle C.uintptr_t) C.int {
	result, _ := cgo.Handle(handle).Value().(func() Result)
	cgo.Handle(handle).Delete()
	return C.int(result())
}

//export kafkaGoSafeTooLate
func kafkaGoSafeTooLate(f *C.struct_flush) { plugin.SafeTooLate(Context(f.context), Flush{f}) }
