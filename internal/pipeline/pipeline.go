// Package pipeline joins one output's formatter, buffer and writer, and answers for each chunk.
package pipeline

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"kafka_go/buffer"
	"kafka_go/format"
	"kafka_go/internal/logs"
	"kafka_go/internal/registry"
	"kafka_go/internal/settings"
	"kafka_go/internal/stats"
	"kafka_go/kafka"
	"kafka_go/kafka/check"
)

// Pipeline is one running output. Its methods are safe for concurrent use.
type Pipeline struct {
	settings  *settings.Settings
	log       *logs.Logger
	ledger    *stats.Ledger
	formatter *format.Formatter
	subjects  *registry.Subjects // It is nil unless schemas come from a registry.
	buffer    *buffer.Buffer
	writer    *kafka.Delivery
	explainer explainer
	tickets   tickets
	stalls    stallHistory
	unplaced  unplacedNames
	// saidIgnored logs the first metrics or traces that the format cannot carry.
	saidIgnored sync.Once
	// stopBy is when shutdown_timeout ends. It is nil until the shutdown begins.
	stopBy atomic.Pointer[time.Time]

	stopSubjects func()
	stopCheck    context.CancelFunc
	check        sync.WaitGroup
}

// Start opens the buffer and begins delivering.
func Start(s *settings.Settings, log *logs.Logger) (*Pipeline, error) {
	log.Each(logs.Warn, s.Warnings...)
	p := &Pipeline{
		settings: s, log: log, stopCheck: func() {},
		ledger: stats.NewLedger(s.Format.MaxTopics + len(s.KnownTopics())),
	}
	p.formatter, p.subjects = newFormatter(s, log)
	p.explainer = explainer{s, log, p.ledger, p.isPaced}
	if !s.Enabled {
		log.Warnf("enabled is off: every record is discarded")
		return p, nil
	}
	if s.CheckOnStart == settings.CheckFail && !p.runCheck(context.Background(), logs.Error) {
		return nil, errors.New("check_on_start is fail, and the check did not pass")
	}
	var err error
	if p.buffer, err = buffer.Open(s.Buffer, p.ledger, log); err != nil {
		return nil, fmt.Errorf("buffer_dir: %w", err)
	}
	if records, _ := p.buffer.Pending(); records > 0 {
		log.Infof("buffer_dir holds %d records from an earlier run; they are sent first", records)
	}
	if p.writer, err = kafka.Start(s.SendingConfig(p.formatter), p.buffer, p.ledger, log); err != nil {
		return nil, errors.Join(err, p.buffer.Close())
	}
	p.stopSubjects = p.startSubjects()
	if s.CheckOnStart == settings.CheckWarn {
		var ctx context.Context
		ctx, p.stopCheck = context.WithCancel(context.Background())
		p.check.Go(func() {
			defer log.Recover(nil)
			p.runCheck(ctx, logs.Warn)
		})
	}
	return p, nil
}

// Status takes a snapshot.
func (p *Pipeline) Status() Status {
	status := Status{Snapshot: p.ledger.Snapshot()}
	if p.buffer != nil {
		status.Buffer, status.Delivery = p.buffer.State(), p.writer.Status()
		if p.isPaced() {
			forgiveSlowness(status.Buffer)
		}
		p.addHeldUp(status.Buffer)
		status.Stalls = p.stalls.update(status.Buffer, p.ledger)
	}
	return status
}

// isPaced reports whether max_bytes_per_second explains why a flush has timed out, or the buffer is full.
// That stays so while the last batch that it held back is on its way.
func (p *Pipeline) isPaced() bool {
	const timeToAnswer = 2 * time.Second
	return p.writer.Status().SincePaced < max(p.settings.FlushTimeout, timeToAnswer)
}

// runCheck logs what the check finds, failures at level, and reports whether records can be delivered.
// An outage of one cluster does not prevent that if there are two.
func (p *Pipeline) runCheck(ctx context.Context, level logs.Level) (passed bool) {
	brokersPassed := p.checkBrokers(ctx, level)
	return p.checkRegistry(ctx, level) && brokersPassed
}

func (p *Pipeline) checkBrokers(ctx context.Context, level logs.Level) (passed bool) {
	cfg, topics := p.settings.Kafka, p.settings.KnownTopics()
	first, standby := check.Run(ctx, cfg, topics), check.RunStandby(ctx, cfg, topics)
	if ctx.Err() != nil {
		return false
	}
	passed = p.logCheck(first, cfg.Brokers, level)
	if cfg.Standby == nil {
		return passed
	}
	standbyPassed := p.logCheck(standby, cfg.Standby.Brokers, logs.Warn)
	return passed || standbyPassed && check.OnlyOutages(first)
}

func (p *Pipeline) logCheck(steps []check.Step, brokers []string, level logs.Level) (passed bool) {
	passed = true
	for _, step := range steps {
		line := fmt.Sprintf("start-up check: %s %s: %s", step.Name, step.Subject, step.Detail)
		switch step.Status {
		case check.Failed:
			passed = false
			p.log.Each(level, line)
		case check.Warned:
			p.log.Each(logs.Warn, line)
		default:
			p.log.Each(logs.Debug, line)
		}
	}
	if passed {
		p.log.Infof("start-up check passed for %s", strings.Join(brokers, ", "))
	}
	return passed
}
