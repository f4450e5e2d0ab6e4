package kafka

import (
	"context"
	"sync/atomic"
	"time"

	"kafka_go/buffer"
	"kafka_go/internal/logs"
	"kafka_go/internal/stats"
)

// Delivery sends what a buffer holds. It has one writer at a time: for the first cluster, or for the standby.
// Status and LiftPace may be called at any time, and the other methods by one goroutine.
type Delivery struct {
	writer   atomic.Pointer[Writer]
	failover *failover   // It is nil if there is no standby.
	unpaced  atomic.Bool // LiftPace was called.
}

// Status is a delivery's state at one moment.
type Status struct {
	HasStandby, OnStandby bool
	HasPace               bool
	// SincePaced is how long ago a batch last waited for max_bytes_per_second. It is 0 while one does.
	SincePaced time.Duration
}

// Start begins delivering. It does not connect until there is something to send, or it is on the standby.
func Start(cfg Config, buf *buffer.Buffer, ledger *stats.Ledger, log *logs.Logger) (*Delivery, error) {
	d := &Delivery{}
	// A sender that still has its records loses nothing by waiting, and keeps its place in one cluster.
	if cfg.Standby != nil && !cfg.HandBackRefused {
		d.failover = newFailover(cfg, &d.writer, buf, ledger, log)
		return d, d.failover.start()
	}
	buf.MarkStandby("")
	w, err := startWriter(cfg, buf, ledger, log)
	d.writer.Store(w)
	return d, err
}

// Status takes a snapshot.
func (d *Delivery) Status() Status {
	w := d.writer.Load()
	return Status{
		HasStandby: d.failover != nil, OnStandby: d.failover != nil && d.failover.onStandby.Load(),
		HasPace: w.cfg.MaxBytesPerSecond > 0, SincePaced: max(time.Since(w.pacer.lastHeld()), 0),
	}
}

// Succeed is for a hot reload. If old, which is closed, had moved to the same standby from the same first cluster,
// d goes on there.
func (d *Delivery) Succeed(old *Delivery) {
	if d.failover != nil && old.Status().OnStandby && old.failover.name == d.failover.name {
		d.failover.resumeOnStandby()
	}
}

// LiftPace disregards max_bytes_per_second from now on. It is for records that would otherwise be lost.
func (d *Delivery) LiftPace() {
	d.unpaced.Store(true)
	if w := d.writer.Load(); w.cfg.MaxBytesPerSecond > 0 {
		w.loop.post(func() { w.pacer.rate = 0 })
	}
}

// Close delivers what it can within timeout, then releases every goroutine and connection.
// The records that are left are free in the buffer again.
func (d *Delivery) Close(timeout time.Duration) {
	deadline := time.Now().Add(timeout)
	if d.failover != nil {
		d.awaitDueMove(timeout / 2)
		d.failover.stop(time.Until(deadline) / 2)
	}
	if d.unpaced.Load() {
		d.LiftPace() // A move may have replaced the writer.
	}
	d.writer.Load().Close(max(time.Until(deadline), 0))
}

// awaitDueMove keeps the watch on an outage going, if that will have lasted for failover_after within patience.
func (d *Delivery) awaitDueMove(patience time.Duration) {
	w, end := d.writer.Load(), time.Now().Add(patience)
	ctx, cancel := context.WithDeadline(w.loop.ctx, end) // A move ends the writer's loop.
	defer cancel()
	for last := time.Duration(-1); last < 0 || sleep(ctx, shortestLook); {
		h, answered := w.health(ctx)
		if !answered || !h.waiting || h.outage <= last || d.failover.FailoverAfter-h.outage > time.Until(end) {
			return
		}
		last = h.outage
	}
}
