package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"kafka_go/buffer"
	"kafka_go/internal/recovery"
	"kafka_go/internal/settings"
	"kafka_go/internal/stats"
	"kafka_go/kafka"
)

type drainCommand struct {
	Dir string `arg:"" optional:"" predictor:"dir" help:"The directory. The default is the output's buffer_dir."`
	cluster
	Topic       topicName `placeholder:"NAME" help:"Send only this topic's records."`
	To          topicName `placeholder:"NAME" help:"Send the backlog of --topic to this topic instead."`
	DeadLetters bool      `help:"Also send the dead letters again, as replay does. The directory may then be in use."`
}

func (*drainCommand) Help() string {
	return `The records are already formatted and have their topics, so only the connection and sending ` +
		`settings apply. Whatever is not delivered stays in the directory, and the command exits with 1.

Examples:

  fluent-bit-kafka buffer drain /var/lib/fluent-bit/kafka -p brokers=kafka:9092
  fluent-bit-kafka buffer drain -c fluent-bit.conf --topic logs-typo --to logs`
}

// Validate is called by kong.
func (cmd *drainCommand) Validate() error {
	switch {
	case cmd.To != "" && cmd.Topic == "":
		return errors.New("--to needs --topic, to say whose backlog goes there")
	case cmd.To != "" && cmd.DeadLetters:
		return errors.New("--to is for a backlog; dead letters go only to the topics first meant for them")
	default:
		return nil
	}
}

// drainer is one run of the command.
type drainer struct {
	*drainCommand
	console *console
	bar     *progress
	replay  *recovery.Replay
	ledger  *stats.Ledger
	left    int64 // This many records were to be sent, and are still in the backlog.
}

func (cmd *drainCommand) Run(c *console) error {
	d := drainer{drainCommand: cmd, console: c, bar: newProgress(c)}
	d.bar.inLines = true
	options, err := cmd.options(c, d.bar, settings.Section{NoRouting: true, WithSchemas: cmd.DeadLetters})
	if err != nil {
		return err
	}
	s := options.Settings
	s.Buffer.Dir = cmp.Or(cmd.Dir, s.Buffer.Dir)
	d.replay, d.ledger = recovery.NewReplay(options), stats.NewLedger(s.Format.MaxTopics)
	defer d.replay.Close()
	d.replay.Progress = func(done, total int64) { d.bar.show(fmt.Sprintf("%d%% done", percent(done, total))) }

	ctx, stop := c.interruptible()
	defer stop()
	backlog, err := openBacklog(s.Buffer, d.ledger, d.bar)
	if _, inUse := errors.AsType[backlogInUseError](err); inUse && cmd.DeadLetters {
		c.notef("%s is in use, so its backlog is left to the output that has it", s.Buffer.Dir)
	} else if err != nil {
		return err
	} else if err := errors.Join(d.sendBacklog(ctx, backlog), backlog.Close()); err != nil {
		return d.finish(err)
	}
	return d.finish(d.sendDeadLetters(ctx))
}

func (d *drainer) sendBacklog(ctx context.Context, backlog *buffer.Buffer) error {
	s := d.replay.Settings
	if topic := string(d.Topic); topic != "" {
		if _, err := backlogOf(backlog, topic); err != nil {
			if d.DeadLetters {
				return nil
			}
			return err
		}
		defer func() { d.left = backlog.State().Topics[topic].Records }()
		return d.replay.FromBacklog(ctx, backlog, topic, string(cmp.Or(d.To, d.Topic)))
	}
	writer, err := kafka.Start(s.Kafka, backlog, d.ledger, d.replay.Log)
	if err != nil {
		return err
	}
	d.watch(ctx, backlog, writer)
	writer.Close(min(s.ShutdownTimeout, d.Patience))
	d.left, _ = backlog.Pending()
	return ctx.Err()
}

// watch shows progress until the backlog is gone or stuck, or the command is interrupted.
// To wait for max_bytes_per_second or failover_after is not to be stuck.
func (d *drainer) watch(ctx context.Context, backlog *buffer.Buffer, writer *kafka.Delivery) {
	patience := d.Patience
	if standby := d.replay.Settings.Kafka.Standby; standby != nil {
		patience += standby.FailoverAfter
	}
	total, _ := backlog.Pending()
	last, movedAt := total, time.Now()
	for ; last > 0 && ctx.Err() == nil && time.Since(movedAt) < patience; time.Sleep(20 * time.Millisecond) {
		left, size := backlog.Pending()
		if left != last || writer.Status().SincePaced == 0 {
			last, movedAt = left, time.Now()
		}
		sent := max(total-left, 0)
		d.bar.show(fmt.Sprintf("%d of %d records sent, %s left", sent, total, humanize.IBytes(uint64(size))))
	}
}

func (d *drainer) sendDeadLetters(ctx context.Context) error {
	if !d.DeadLetters {
		return nil
	}
	if d.Topic != "" {
		d.replay.Topics = []string{string(d.Topic)}
	}
	return d.replay.FromFile(ctx, d.replay.Settings.Buffer.Dir)
}

// finish prints the counts. The ledger has those of the writer, and the report the others.
func (d *drainer) finish(err error) error {
	d.bar.erase()
	report, counts := &d.replay.Report, d.ledger.Snapshot()
	printRows(d.console, report)
	delivered, deadLettered := report.Sent, report.Failed
	if d.Topic == "" {
		delivered, deadLettered = delivered+counts.Total(stats.Delivered), deadLettered+counts.Total(stats.DeadLettered)
	}
	dropped := counts.Total(stats.Dropped)
	d.console.printf("delivered %d, dead-lettered %d, dropped %d, left %d\n", delivered, deadLettered, dropped, d.left)
	// Damage can hide how many records it took, so the counts alone may show no loss.
	damage := counts.Counts[stats.Series{Counter: stats.Errors, Reason: stats.Damaged}]
	switch {
	case d.left > 0:
		return errors.Join(err, fmt.Errorf("%d records are still in %s", d.left, d.replay.Settings.Buffer.Dir))
	case err == nil && damage+deadLettered+dropped > 0:
		return errReported
	default:
		return err
	}
}
