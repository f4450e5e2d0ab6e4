package pipeline

import "time"

// BeginShutdown starts shutdown_timeout, if it has not started yet. Fluent Bit hands its workers' queued
// chunks over before it stops the output, and from now on those share that time instead of adding to it.
func (p *Pipeline) BeginShutdown() {
	if !p.stopping() {
		p.stopBy.CompareAndSwap(nil, new(time.Now().Add(p.settings.ShutdownTimeout)))
	}
}

// LiftPace is for a shutdown that is no reload. What a memory buffer kept back for max_bytes_per_second would be lost.
func (p *Pipeline) LiftPace() {
	if p.buffer != nil && !p.buffer.Durable() {
		p.writer.LiftPace()
	}
}

func (p *Pipeline) stopping() bool { return p.stopBy.Load() != nil }

func (p *Pipeline) flushDeadline() time.Time {
	deadline := time.Now().Add(p.settings.FlushTimeout)
	if stopBy := p.stopBy.Load(); stopBy != nil && stopBy.Before(deadline) {
		return *stopBy
	}
	return deadline
}

// Close delivers for up to shutdown_timeout, says what is left, and releases everything.
func (p *Pipeline) Close() {
	p.LiftPace()
	p.stopDelivering()
	p.release()
}

// Suspend is Close for a hot reload. A memory buffer keeps what it could not deliver, until HandOver.
func (p *Pipeline) Suspend() {
	p.stopDelivering()
	if p.buffer != nil && p.buffer.Durable() {
		p.release() // The next output needs the directory's lock.
	}
}

// RememberSafe is for a chunk whose Safe verdict came after Fluent Bit had stopped listening. If it is offered again
// after a reload, it is safe at once.
func (p *Pipeline) RememberSafe(chunk Chunk) {
	if p.settings.Enabled {
		p.tickets.leave(identify(chunk.Tag, chunk.Data), ticket{entered: true})
	}
}

func (p *Pipeline) stopDelivering() {
	if p.buffer == nil {
		return
	}
	p.BeginShutdown()
	p.stopCheck()
	p.stopSubjects()
	p.writer.Close(max(time.Until(*p.stopBy.Load()), 0))
	p.check.Wait()
}

func (p *Pipeline) release() {
	if p.buffer == nil {
		return
	}
	left := p.Status()
	if err := p.buffer.Close(); err != nil {
		p.log.Warnf("buffer_dir: %v", err)
	}
	switch {
	case left.Buffer.Records == 0:
	case p.buffer.Durable():
		p.log.Warnf("%d records (%s) are not delivered; they stay in %s for the next start",
			left.Buffer.Records, left.pendingByTopic(), p.settings.Buffer.Dir)
	case p.settings.WaitForDelivery:
		p.log.Errorf("%d records (%s) are not delivered. None was reported safe: with storage.type filesystem "+
			"Fluent Bit sends them again at the next start, and otherwise they are lost",
			left.Buffer.Records, left.pendingByTopic())
	default:
		p.log.Errorf("%d records (%s) are not delivered, and are lost. Set buffer_dir to keep them",
			left.Buffer.Records, left.pendingByTopic())
	}
	p.log.Infof("stopped: %s", p.Status())
}
