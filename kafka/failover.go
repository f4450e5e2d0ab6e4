package kafka

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"kafka_go/buffer"
	"kafka_go/internal/logs"
	"kafka_go/internal/stats"
)

const (
	// The cluster in use is looked at this many times in failover_after, and the first one in failback_after.
	looksPerFailover, probesPerFailback = 20, 10
	shortestLook, longestLook           = 10 * time.Millisecond, 3 * time.Second
	// A trial is looked at more often, so that its success is known soon.
	trialLook = 100 * time.Millisecond
	// longestTrial bounds the delay that a cluster causes by answering probes and taking no records.
	longestTrial = 30 * time.Second
	// Each failback in a row after which the first cluster takes nothing doubles the wait, at most this many times.
	mostDoublings = 3
)

// failover moves a delivery between two clusters, by closing one writer and starting another on the same buffer.
//
//	        it takes nothing for failover_after, and a probe finds the standby usable
//	first ───────────────────────────────────────────────────────────────────────────▶ standby
//	      ◀───────────────────────────────────────────────────────────────────────────
//	        probes find the first healthy for failback_after; or as above, in reverse
//
// Only records can show that a cluster takes records. So a move begins as a trial, and is reported and remembered
// once the new cluster has acknowledged something, or has had nothing to take.
type failover struct {
	Standby
	name           string // It tells this pair of clusters from any other.
	first, standby *site
	writer         *atomic.Pointer[Writer]
	buffer         *buffer.Buffer
	ledger         *stats.Ledger
	log            *logs.Logger
	onStandby      atomic.Bool // A trial does not change it.

	cancel       context.CancelFunc
	watching     sync.WaitGroup
	stopPatience atomic.Int64 // It is a duration, and is set before cancel is called.

	// These belong to the watching goroutine while there is one.
	current      *site // The writer sends to it.
	movedAt      time.Time
	probeAt      time.Time // The first cluster is next probed then.
	healthySince time.Time // It is zero unless the first cluster passed its last probe.
	failbacks    int       // There were this many since the first cluster last took records.
}

// site is one of the two clusters.
type site struct {
	prober
	title string // It names the cluster in the log.
}

func newSite(cfg Config, title string, failoverAfter time.Duration, log *logs.Logger) *site {
	// A cluster that has recovered must be tried again before it is given up.
	cfg.BackoffMax = min(cfg.BackoffMax, failoverAfter/4)
	cfg.BackoffInit = min(cfg.BackoffInit, cfg.BackoffMax)
	title = fmt.Sprintf("%s (%s)", title, strings.Join(cfg.Brokers, ", "))
	return &site{prober{&cfg, cfg.NewDialer(), log}, title}
}

func newFailover(
	cfg Config, writer *atomic.Pointer[Writer], buf *buffer.Buffer, ledger *stats.Ledger, log *logs.Logger,
) *failover {
	standbyLog := logs.New(logs.Debug, func(level logs.Level, line string) { log.Each(level, "standby: "+line) })
	sorted := func(brokers []string) string { return strings.Join(slices.Sorted(slices.Values(brokers)), ",") }
	return &failover{
		Standby: *cfg.Standby, name: sorted(cfg.Brokers) + " " + sorted(cfg.Standby.Brokers),
		first:   newSite(cfg, "the first cluster", cfg.Standby.FailoverAfter, log),
		standby: newSite(cfg.ForStandby(), "the standby", cfg.Standby.FailoverAfter, standbyLog),
		writer:  writer, buffer: buf, ledger: ledger, log: log,
	}
}

// start begins on the cluster that the last run ended on.
func (f *failover) start() error {
	at := f.first
	if f.buffer.StandbyMark() == f.name {
		at = f.standby
	}
	if err := f.startWriter(at); err != nil {
		return err
	}
	f.settle()
	f.watch()
	return nil
}

func (f *failover) resumeOnStandby() {
	if !f.onStandby.Load() {
		f.stop(0)
		f.move(f.standby)
		f.settle()
		f.watch()
	}
}

// stop ends the watch. A move that is waiting for answers gets at most patience more.
func (f *failover) stop(patience time.Duration) {
	f.stopPatience.Store(int64(patience))
	f.cancel()
	f.watching.Wait()
}

func (f *failover) watch() {
	ctx, cancel := context.WithCancel(context.Background())
	f.cancel = cancel
	f.watching.Go(func() {
		for sleep(ctx, f.lookInterval()) {
			f.look(ctx)
		}
	})
}

func (f *failover) onTrial() bool { return (f.current == f.standby) != f.onStandby.Load() }

func (f *failover) lookInterval() time.Duration {
	interval := min(f.FailoverAfter/looksPerFailover, longestLook)
	if f.onTrial() && time.Since(f.movedAt) < longestTrial {
		interval = min(interval, trialLook)
	}
	if f.current == f.standby {
		interval = min(interval, f.FailbackAfter/probesPerFailback)
	}
	return max(interval, shortestLook)
}

func (f *failover) look(ctx context.Context) {
	defer f.log.Recover(nil)
	h, answered := f.writer.Load().health(ctx)
	if !answered {
		return
	}
	tookRecords, limit := len(h.working) > 0, f.FailoverAfter
	if tookRecords && f.current == f.first {
		f.failbacks = 0
	}
	if f.onTrial() {
		trial := min(limit, longestTrial)
		if tookRecords || !h.waiting && time.Since(f.movedAt) >= trial {
			f.settle()
		} else {
			limit = trial
		}
	}
	if h.outage >= limit {
		f.escapeOutage(ctx, limit)
	} else if f.current == f.standby && !f.onTrial() && !time.Now().Before(f.probeAt) {
		f.considerFailback(ctx, h.working)
	}
}

// escapeOutage moves to the other cluster, unless that would be no better.
func (f *failover) escapeOutage(ctx context.Context, limit time.Duration) {
	from, to := f.current, f.first
	if from == f.first {
		to = f.standby
	}
	var waiting []string
	for name, topic := range f.buffer.State().Topics {
		if topic.Records > 0 {
			waiting = append(waiting, name)
		}
	}
	useless := to.whyUseless(ctx, waiting)
	h, answered := f.writer.Load().health(ctx) // The outage may have ended during the probe.
	if !answered || ctx.Err() != nil || h.outage < limit {
		return
	}
	if useless != nil {
		f.healthySince = time.Time{}
		f.log.Warnf("%s has taken nothing for %v, but %s is no better, so records wait: %v",
			from.title, limit, to.title, useless)
		return
	}
	why := "it does not answer."
	if h.problem != nil {
		why = h.problem.Error()
	}
	f.log.Each(logs.Warn, fmt.Sprintf("%s has taken nothing for %v, so %s is tried. The last failure: %s",
		from.title, limit, to.title, why))
	f.move(to)
}

// considerFailback probes the first cluster, and moves back once that has been healthy for long enough.
func (f *failover) considerFailback(ctx context.Context, working []string) {
	problem := f.first.whyUnhealthy(ctx, working)
	now, wait := time.Now(), f.FailbackAfter<<min(f.failbacks, mostDoublings)
	f.probeAt = now.Add(f.FailbackAfter / probesPerFailback)
	switch {
	case ctx.Err() != nil:
	case problem != nil:
		f.healthySince = time.Time{}
		f.log.Warnf("records stay on the standby, since %s is not healthy: %v", f.first.title, problem)
	case f.healthySince.IsZero():
		f.healthySince = now
		f.log.Infof("%s answers; it is tried again if it stays healthy for %v", f.first.title, wait)
	case now.Sub(f.healthySince) >= wait:
		f.log.Each(logs.Info, fmt.Sprintf("%s has been healthy for %v, so it is tried again", f.first.title, wait))
		f.failbacks++
		f.awaitAnswers(ctx)
		f.move(f.first)
	}
}

// awaitAnswers lets the writer see through the batches that it has begun, so that none is in both clusters.
// It gives up after write_timeout, or when that cluster has an outage of its own.
func (f *failover) awaitAnswers(ctx context.Context) {
	w := f.writer.Load()
	w.loop.post(func() { w.leaving = true })
	left, cancel := context.WithTimeout(w.loop.ctx, w.cfg.WriteTimeout)
	defer cancel()
	unhook := context.AfterFunc(ctx, func() { time.AfterFunc(time.Duration(f.stopPatience.Load()), cancel) })
	defer unhook()
	for sleep(left, f.lookInterval()) {
		if h, _ := w.health(left); h.outage >= f.FailoverAfter {
			break
		}
	}
	if w.loop.ctx.Err() == nil {
		f.log.Warnf("the standby has not answered for its last batches, which may now be in both clusters")
	}
}

// move replaces the writer. The batches that the old one has had no answer for are sent again by the new one.
func (f *failover) move(to *site) {
	f.writer.Load().Close(0)
	for name := range f.buffer.State().Topics {
		backlog := f.buffer.Backlog(name)
		backlog.ClearCause() // The new writer knows nothing of it, and so would never end it.
		backlog.Release()
	}
	if err := f.startWriter(to); err != nil {
		f.log.Errorf("cannot send to %s: %v", to.title, err) // The same codec has been set up once already.
	}
}

func (f *failover) startWriter(at *site) error {
	w, err := startWriter(*at.cfg, f.buffer, f.ledger, at.log)
	if err != nil {
		return err
	}
	f.writer.Store(w)
	f.current, f.movedAt, f.probeAt, f.healthySince = at, time.Now(), time.Time{}, time.Time{}
	return nil
}

// settle reports the cluster in use, and has the next run begin there.
func (f *failover) settle() {
	level, mark := logs.Info, ""
	if f.current == f.standby {
		level, mark = logs.Warn, f.name
	}
	f.buffer.MarkStandby(mark)
	f.log.Each(level, "records now go to "+f.current.title)
	f.onStandby.Store(f.current == f.standby)
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, span time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(span):
		return true
	}
}
