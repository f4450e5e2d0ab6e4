package main

// #include "host.h"
import "C"

import (
	"runtime/cgo"
	"unsafe"

	flb "github.com/fluent/fluent-bit-go/output"

	"kafka_go/internal/pipeline"
)

// kafkaGoFlush begins a group of flushes, which may be for several outputs. It sets each one's result
// to its verdict, or else to FLUSH_PENDING, and then wakes it later.
//
//export kafkaGoFlush
func kafkaGoFlush(first *C.struct_flush) {
	for first != nil {
		context := first.context
		var group []*C.struct_flush
		var nextOutputs *C.struct_flush
		for f := first; f != nil; f = f.next {
			if f.context == context && !f.begun {
				f.begun = true
				group = append(group, f)
			} else if nextOutputs == nil && !f.begun {
				nextOutputs = f
			}
		}
		if o := running.find(uintptr(context)); o != nil {
			o.flush(group)
		}
		first = nextOutputs
	}
}

// flush leaves a result as it finds it, at FLB_RETRY, wherever nothing says that the records are safe.
func (o *output) flush(group []*C.struct_flush) {
	defer o.log.Recover(nil)
	if C.host_has_stopped(o.host) {
		o.pipeline.BeginShutdown()
	}
	chunks, ok := o.chunksOf(group)
	if !ok {
		return
	}
	flushes := o.pipeline.BeginGroup(chunks)
	maySleep := o.pipeline.HasSlack()
	for i, f := range group {
		flush := &flushes[i]
		if flush.Waits() {
			o.recommendWorkers()
		}
		if flush.Waits() && maySleep && f.sleeper != nil {
			sleeper := f.sleeper
			f.result = C.FLUSH_PENDING
			flush.Notify(func(safe bool) { wake(sleeper, waitingFlush{o, flush}, safe) })
		} else {
			f.result = returnCode(flush.Verdict())
		}
	}
}

func (o *output) chunksOf(group []*C.struct_flush) (chunks []pipeline.Chunk, ok bool) {
	chunks = make([]pipeline.Chunk, len(group))
	for i, f := range group {
		data := unsafe.Slice((*byte)(f.data), f.size)
		if registered().hostVersion.unmapsChunksInUse() {
			data, ok = copyChunk(data)
			if !ok {
				o.log.Warnf("Fluent Bit unmapped a chunk during its flush, and is asked to retry. 3.0.2 and later do not")
				return nil, false
			}
		}
		chunks[i] = pipeline.Chunk{Tag: C.GoString(f.tag), Data: data}
	}
	return chunks, true
}

// waitingFlush is a flush whose coroutine has been woken without a verdict.
type waitingFlush struct {
	output *output
	flush  *pipeline.Flush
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
