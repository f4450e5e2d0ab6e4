package main

import (
	"cmp"
	"errors"
	"fmt"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"

	"kafka_go/buffer"
	"kafka_go/internal/logs"
	"kafka_go/internal/settings"
	"kafka_go/internal/stats"
	"kafka_go/kafka"
)

type listCommand struct {
	Dir  string `arg:"" help:"The output's buffer_dir. It may be in use."`
	JSON bool   `name:"json" help:"Print the result as JSON."`
}

func (cmd *listCommand) Run(c *console) error {
	contents, err := buffer.Inspect(cmd.Dir)
	if err != nil {
		return err
	}
	if cmd.JSON {
		return indentedJSON.NewEncoder(c.out).Encode(contents)
	}
	if len(contents.Topics) == 0 {
		c.printf("No backlog.\n")
	} else {
		table := tabwriter.NewWriter(c.out, 0, 0, 2, ' ', 0)
		rows := console{out: table}
		rows.printf("TOPIC\tRECORDS\tSIZE\tOLDEST\n")
		for _, t := range contents.Topics {
			rows.printf("%s\t%d\t%s\t%s\n", t.Topic, t.Records, humanize.IBytes(uint64(t.Bytes)),
				t.Oldest.Format(time.RFC3339))
		}
		err = table.Flush()
	}
	if contents.DeadLetters > 0 {
		c.printf("Dead letters in %s: %d\n", buffer.DeadLetterFile, contents.DeadLetters)
	}
	if contents.UnreadableBytes > 0 {
		c.printf("Damaged bytes among the backlog: %d\n", contents.UnreadableBytes)
	}
	if contents.LostRecords > 0 {
		c.printf("Records lost to damage: %d\n", contents.LostRecords)
	}
	for _, name := range contents.DamagedFiles {
		c.printf("Set aside: %s\n", name)
	}
	return err
}

type drainCommand struct {
	Dir string `arg:"" optional:"" help:"The directory. The default is the output's buffer_dir."`
	source
	DeadLetters bool          `help:"Also send the dead letters again, each to the topic first meant for it."`
	Patience    time.Duration `default:"1m" help:"Give up when nothing has been delivered for this long."`
}

func (*drainCommand) Help() string {
	return `The records are already formatted and have their topics, so only the connection and sending ` +
		`settings apply. Whatever is not delivered stays in the directory, and the command exits with 1.

Examples:

  fluent-bit-kafka buffer drain /var/lib/fluent-bit/kafka -p brokers=kafka:9092
  fluent-bit-kafka buffer drain -c fluent-bit.conf --dead-letters`
}

func (cmd *drainCommand) Run(c *console) error {
	s, err := cmd.one(c, settings.Section{NoRouting: true})
	if err != nil {
		return err
	}
	s.Buffer.Dir = cmp.Or(cmd.Dir, s.Buffer.Dir)
	if s.Buffer.Dir == "" {
		return errors.New("name the directory to drain, or an output that has buffer_dir")
	}
	if !s.Enabled {
		return errors.New("enabled is off; add -p enabled=on to drain")
	}
	if _, err := buffer.Inspect(s.Buffer.Dir); err != nil { // Open would make a new buffer of a mistyped path.
		return err
	}
	ledger := stats.NewLedger(s.Format.MaxTopics)
	log := logs.New(logs.Warn, func(level logs.Level, line string) { c.notef("%s: %s", level, line) })
	backlog, err := buffer.Open(s.Buffer, ledger, log)
	if err != nil {
		return err
	}
	return errors.Join(cmd.drain(c, s, backlog, ledger, log), backlog.Close())
}

func (cmd *drainCommand) drain(
	c *console, s *settings.Settings, backlog *buffer.Buffer, ledger *stats.Ledger, log *logs.Logger,
) error {
	if cmd.DeadLetters {
		requeued, err := backlog.RequeueDeadLetters()
		if err != nil {
			return err
		}
		c.notef("dead letters queued again: %d", requeued)
	}
	writer, err := kafka.Start(s.Kafka, backlog, ledger, log)
	if err != nil {
		return err
	}
	cmd.watch(c, backlog, writer, s.Kafka.Standby)
	writer.Close(min(s.ShutdownTimeout, cmd.Patience))

	counts := ledger.Snapshot()
	left, _ := backlog.Pending()
	c.printf("delivered %d, dead-lettered %d, dropped %d, left %d\n",
		counts.Total(stats.Delivered), counts.Total(stats.DeadLettered), counts.Total(stats.Dropped), left)
	if left > 0 {
		return fmt.Errorf("%d records are still in %s", left, s.Buffer.Dir)
	}
	// Damage can hide how many records it took, so the counts alone may show no loss.
	damage := counts.Counts[stats.Series{Counter: stats.Errors, Reason: stats.Damaged}]
	if damage > 0 || counts.Total(stats.Delivered) < counts.Total(stats.Accepted) {
		return errReported
	}
	return nil
}

// watch shows progress each second until the backlog is gone, stuck or the command is interrupted.
// To wait for max_bytes_per_second or failover_after is not to be stuck.
func (cmd *drainCommand) watch(c *console, backlog *buffer.Buffer, writer *kafka.Delivery, standby *kafka.Standby) {
	patience := cmd.Patience
	if standby != nil {
		patience += standby.FailoverAfter
	}
	ctx, stop := c.interruptible()
	defer stop()
	total, _ := backlog.Pending()
	last, movedAt, shownAt := total, time.Now(), time.Now()
	for ; last > 0 && ctx.Err() == nil && time.Since(movedAt) < patience; time.Sleep(20 * time.Millisecond) {
		left, size := backlog.Pending()
		if left != last || writer.Status().SincePaced == 0 {
			last, movedAt = left, time.Now()
		}
		if time.Since(shownAt) >= time.Second {
			shownAt = time.Now()
			c.notef("%d of %d records sent, %s left", max(total-left, 0), total, humanize.IBytes(uint64(size)))
		}
	}
}
