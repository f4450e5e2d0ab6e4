package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"text/tabwriter"
	"unicode"

	"kafka_go/buffer"
	"kafka_go/internal/recovery"
	"kafka_go/internal/settings"
)

type replayCommand struct {
	cluster
	Fallback bool            `help:"Replay fallback_topic, and not the dead letters."`
	DryRun   bool            `short:"n" help:"Say what would be sent, and change nothing."`
	Topic    []topicName     `placeholder:"NAME" help:"Send only what was meant for these topics, and trust them."`
	From     *recovery.Start `placeholder:"WHERE" predictor:"start" help:"With no place yet: start, end, or an age."`
	Group    string          `placeholder:"NAME" help:"Remember the place in this group, not kafka_go.replay.SOURCE."`
	Reformat bool            `help:"Allow another format or schema than a record was meant to have."`
}

func (*replayCommand) Help() string {
	return `Repair the cause first. The dead letters are those in dead_letter_topic, and those in buffer_dir if this ` +
		`host has it. Fluent Bit may be running. A record that cannot be sent stays for the next run, and the ` +
		`command then exits with 1. A second run sends nothing twice.

Examples:

  fluent-bit-kafka replay -c fluent-bit.conf --dry-run
  fluent-bit-kafka replay -c fluent-bit.conf --fallback --topic logs-payments`
}

func (cmd *replayCommand) Run(c *console) error {
	bar := newProgress(c)
	options, err := cmd.options(c, bar, settings.Section{})
	if err != nil {
		return err
	}
	s := options.Settings
	switch {
	case cmd.Fallback && s.Format.FallbackTopic == "":
		return errors.New("the output has no fallback_topic in use, so there is nothing to replay with --fallback")
	case !cmd.Fallback && s.Kafka.DeadLetterTopic == "" && s.Buffer.Dir == "":
		return errors.New("the output has neither dead_letter_topic nor buffer_dir, so it keeps no dead letters. " +
			"For fallback_topic, add --fallback")
	}
	mentionStandby(c, s)
	options.Topics = topicNames(cmd.Topic)
	replay := recovery.NewReplay(options)
	defer replay.Close()
	replay.DryRun, replay.Reformat = cmd.DryRun, cmd.Reformat
	replay.Progress = func(done, total int64) {
		bar.show(fmt.Sprintf("%d%% read, %d records sent", percent(done, total), replay.Report.Sent))
	}
	ctx, stop := c.interruptible()
	defer stop()
	err = cmd.replay(ctx, replay)
	bar.erase()
	if err == nil || len(replay.Report.Rows()) > 0 {
		printReport(c, replay)
	}
	if err == nil && replay.Report.Failed > 0 {
		return errReported
	}
	return err
}

// replay goes on to the file whatever became of the topic: the file has what that topic would not take.
func (cmd *replayCommand) replay(ctx context.Context, replay *recovery.Replay) (err error) {
	s := replay.Settings
	hasTopic := cmd.Fallback || s.Kafka.DeadLetterTopic != ""
	if hasTopic {
		err = replay.FromTopic(ctx, recovery.Source{Fallback: cmd.Fallback, Group: cmd.Group, From: cmd.From})
	}
	if cmd.Fallback || s.Buffer.Dir == "" || ctx.Err() != nil {
		return err
	}
	if notHere := buffer.CheckDirectory(s.Buffer.Dir); notHere != nil {
		if !hasTopic {
			return fmt.Errorf("the dead letters are in buffer_dir, so run this where that is: %w", notHere)
		}
		replay.Log.Warnf("any dead letters in buffer_dir are not replayed: %v", notHere)
		return err
	}
	fileErr := replay.FromFile(ctx, s.Buffer.Dir)
	if err != nil && fileErr != nil && err.Error() == fileErr.Error() {
		return err
	}
	return errors.Join(err, fileErr)
}

// printReport ends with one line of totals.
func printReport(c *console, replay *recovery.Replay) {
	report := &replay.Report
	others := printRows(c, report) - report.Sent - report.Failed
	if report.Copied > 0 {
		c.printf("Too many were left to remember them all, so %d were written to the end of their topic again.\n",
			report.Copied)
	}
	if replay.DryRun {
		c.printf("dry run: would send %d, leave %d, pass over %d\n", report.Sent, report.Failed, others)
		return
	}
	c.printf("sent %d, left %d, passed over %d\n", report.Sent, report.Failed, others)
}

// printRows returns how many records the rows count.
func printRows(c *console, report *recovery.Report) (total int64) {
	table := tabwriter.NewWriter(c.out, 0, 0, 2, ' ', 0)
	lines := console{out: table}
	for i, row := range report.Rows() {
		if i == 0 {
			lines.printf("TOPIC\tRECORDS\tRESULT\n")
		}
		lines.printf("%s\t%d\t%s\n", row.Topic, row.Records, strings.Map(printable, row.Result))
		total += row.Records
	}
	_ = table.Flush() // There is nowhere left to report it.
	return total
}

func printable(r rune) rune {
	if steersTerminal(r) {
		return ' '
	}
	return r
}

// steersTerminal is true for control characters, and for those that reorder the text around them.
func steersTerminal(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }
