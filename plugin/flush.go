package main

import (
	"kafka_go/internal/pipeline"
	"kafka_go/plugin/host"
)

// flush begins a group. A call that it leaves unanswered, as after a panic, is retried.
func (o *output) flush(calls []host.Flush) {
	defer o.log.Recover(nil)
	if host.EngineHasStopped() {
		o.pipeline.BeginShutdown()
		if !reloads.isReloading() {
			o.pipeline.LiftPace() // Otherwise chunks that wait for room would use up shutdown_timeout.
		}
	}
	chunks := make([]pipeline.Chunk, len(calls))
	for i, call := range calls {
		data, ok := call.Data()
		if !ok {
			o.log.Warnf("Fluent Bit unmapped a chunk during its flush, and is asked to retry. 3.0.2 and later do not")
			return
		}
		chunks[i] = pipeline.Chunk{Tag: call.Tag(), Data: data}
		if o.demand.noteInput(len(data)) {
			adjustCores()
		}
	}
	flushes := o.pipeline.BeginGroup(chunks)
	maySleep := o.pipeline.HasSlack()
	for i, call := range calls {
		flush := &flushes[i]
		if flush.Waits() {
			o.recommendWorkers()
		}
		if flush.Waits() && maySleep && call.CanSleep() {
			o.sleep(call, flush)
		} else {
			call.Answer(o.result(flush))
		}
	}
}

// result waits for the flush's verdict.
func (o *output) result(flush *pipeline.Flush) (result host.Result) {
	defer o.log.Recover(func() { result = host.Retry })
	switch flush.Verdict() {
	case pipeline.Safe:
		return host.OK
	case pipeline.Failed:
		return host.Error
	default:
		o.askedForRetry.Store(true)
		return host.Retry
	}
}

// sleep lets the call's thread go on until Kafka has answered for the flush.
func (o *output) sleep(call host.Flush, flush *pipeline.Flush) {
	o.sleepers.add(flush, call)
	call.Sleep()
	// A flush that nothing wakes would keep its worker from ever stopping.
	defer o.log.Recover(func() { o.sleepers.wake(flush, wakeToRetry) })
	flush.Notify(func(safe bool) {
		o.sleepers.wake(flush, func(call host.Flush) {
			if safe {
				call.Wake(host.OK)
			} else {
				// The verdict needs the buffer, whose lock is held here.
				call.WakeAndAsk(func() host.Result { return o.result(flush) })
			}
		})
	})
}

func wakeToRetry(call host.Flush) { call.Wake(host.Retry) }

// abandonFlushes ends the flushes that the engine's thread still had when Grace ended. Their records stay queued, and
// each leaves a ticket, so that a chunk that Fluent Bit offers again after a reload is not queued twice.
func (o *output) abandonFlushes() {
	defer o.log.Recover(nil)
	host.BeginOpenGroup()
	for _, flush := range o.sleepers.all() {
		o.sleepers.wake(flush, func(call host.Flush) {
			call.WakeAndAsk(func() host.Result {
				defer o.log.Recover(nil)
				flush.Abandon()
				return host.Retry
			})
		})
	}
	host.AbandonWokenFlushes()
}

// rememberSafe leaves a ticket for a chunk that is safe, but that Fluent Bit may offer again after a reload.
func (o *output) rememberSafe(call host.Flush) {
	defer o.log.Recover(nil)
	if data, ok := call.Data(); ok {
		o.pipeline.RememberSafe(pipeline.Chunk{Tag: call.Tag(), Data: data})
	}
}

func (o *output) recommendWorkers() {
	if host.OnEngineThread() {
		o.recommended.Do(func() {
			o.log.Warnf("flushes wait for Kafka on Fluent Bit's main thread, where they can hold up every input and " +
				"output; set workers 1 on this output")
		})
	}
}
