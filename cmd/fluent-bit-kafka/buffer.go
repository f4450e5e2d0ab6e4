package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"

	"kafka_go/buffer"
	"kafka_go/internal/settings"
	"kafka_go/internal/stats"
)

type listCommand struct {
	Dir  string `arg:"" predictor:"dir" help:"The output's buffer_dir. It may be in use."`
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

type purgeCommand struct {
	Dir string `arg:"" optional:"" predictor:"dir" help:"The directory. The default is the output's buffer_dir."`
	source
	Topic topicName `required:"" placeholder:"NAME" help:"Discard this topic's backlog."`
	Yes   bool      `short:"y" help:"Do not ask."`
}

func (*purgeCommand) Help() string {
	return `The records are gone for good. Other topics' backlogs and the dead letters stay.

Example:

  fluent-bit-kafka buffer purge /var/lib/fluent-bit/kafka --topic logs-typo`
}

func (cmd *purgeCommand) Run(c *console) error {
	cfg, err := cmd.bufferConfig(c)
	if err != nil {
		return err
	}
	bar := newProgress(c)
	backlog, err := openBacklog(cfg, stats.NewLedger(1), bar)
	if err != nil {
		return err
	}
	return errors.Join(cmd.purge(c, backlog, cfg.Dir, bar), backlog.Close())
}

// bufferConfig needs no settings if the directory is named.
func (cmd *purgeCommand) bufferConfig(c *console) (buffer.Config, error) {
	from := cmd.source
	if from.Config == "" && from.Property == nil {
		from.Property = []string{"buffer_dir=" + cmd.Dir}
	}
	s, err := from.one(c, settings.Section{NoRouting: true, NoConnection: true})
	if err != nil {
		return buffer.Config{}, err
	}
	s.Buffer.Dir = cmp.Or(cmd.Dir, s.Buffer.Dir)
	return s.Buffer, nil
}

func (cmd *purgeCommand) purge(c *console, backlog *buffer.Buffer, dir string, bar *progress) error {
	topic := string(cmd.Topic)
	total, err := backlogOf(backlog, topic)
	if err != nil {
		return err
	}
	if !cmd.Yes {
		_, _ = fmt.Fprintf(c.err, "Discard the %d records for topic %s in %s, for good? [y/N] ", total, topic, dir)
		answer, _ := bufio.NewReader(c.in).ReadString('\n')
		if !slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer))) {
			return errors.New("nothing was discarded. Answer y, or add --yes")
		}
	}
	left := func() int64 { return backlog.State().Topics[topic].Records }
	err = buffer.Purge(backlog, topic, func() { bar.show(fmt.Sprintf("%d%% discarded", percent(total-left(), total))) })
	bar.erase()
	c.printf("discarded %d\n", total-left())
	return err
}

// openBacklog locks a directory that is a buffer already.
func openBacklog(cfg buffer.Config, ledger *stats.Ledger, bar *progress) (*buffer.Buffer, error) {
	if cfg.Dir == "" {
		return nil, errors.New("name the directory, or an output that has buffer_dir")
	}
	if err := buffer.CheckDirectory(cfg.Dir); err != nil { // Open would make a new buffer of a mistyped path.
		return nil, err
	}
	backlog, err := buffer.Open(cfg, ledger, bar.logger())
	if errors.Is(err, buffer.ErrInUse) {
		return nil, backlogInUseError(cfg.Dir)
	}
	return backlog, err
}

// backlogInUseError is the path of a directory that is locked.
type backlogInUseError string

func (dir backlogInUseError) Error() string {
	return string(dir) + " is in use by another output or process. Stop Fluent Bit, or give the output a new " +
		"buffer_dir and reload it"
}

// backlogOf returns how many records wait for a topic. If none does, the name is likely mistyped.
func backlogOf(backlog *buffer.Buffer, topic string) (int64, error) {
	if records := backlog.State().Topics[topic].Records; records > 0 {
		return records, nil
	}
	return 0, fmt.Errorf("no records wait for topic %s; buffer ls shows the topics that have a backlog", topic)
}
