// Command fluent-bit-kafka checks and previews kafka_go outputs, and gets their records back, without Fluent Bit.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"
	jsoniter "github.com/json-iterator/go"
)

type commands struct {
	VersionFlag kong.VersionFlag `name:"version" help:"Print the version."`

	Check   checkCommand   `cmd:"" help:"Check the settings, and every step from here to Kafka. Writes nothing."`
	Preview previewCommand `cmd:"" help:"Show the messages that records would become. Needs no broker."`
	Read    readCommand    `cmd:"" help:"Show what is in the output's topics."`
	Replay  replayCommand  `cmd:"" help:"Send dead letters, or fallback records, to the topics meant for them."`
	Buffer  struct {
		Ls    listCommand  `cmd:"" help:"Show what a buffer directory holds."`
		Drain drainCommand `cmd:"" help:"Send the backlog of a buffer directory that is no longer in use."`
		Purge purgeCommand `cmd:"" help:"Discard one topic's backlog, in a directory that is no longer in use."`
	} `cmd:"" help:"Work with a disk buffer."`
	Completion completionCommand `cmd:"" help:"Print the script that completes these commands in a shell."`
	Version    versionCommand    `cmd:"" help:"Print the version."`
	Help       helpCommand       `cmd:"" help:"Show help, for all commands or for one."`
}

const programName = "fluent-bit-kafka"

const overview = `Tools for the kafka_go output of Fluent Bit.

Examples:

  fluent-bit-kafka check -c /fluent-bit/etc/fluent-bit.conf
  echo '{"log":"hello"}' | fluent-bit-kafka preview -p topic=logs
  fluent-bit-kafka replay -c /fluent-bit/etc/fluent-bit.conf --dry-run
  fluent-bit-kafka buffer ls /var/lib/fluent-bit/kafka`

// console is the process's streams and its lifetime.
type console struct {
	ctx      context.Context
	in       io.Reader
	out, err io.Writer
}

// printf and notef ignore a failed write: there is nowhere left to report it.
func (c *console) printf(format string, args ...any) { _, _ = fmt.Fprintf(c.out, format, args...) }

func (c *console) notef(format string, args ...any) { _, _ = fmt.Fprintf(c.err, format+"\n", args...) }

var indentedJSON = jsoniter.Config{IndentionStep: 2}.Froze()

// errReported ends a command that has already said what is wrong.
var errReported = errors.New("failed")

// usageError is a fault in the command line.
type usageError struct{ error }

const (
	exitFailure = 1
	exitUsage   = 2
)

func main() {
	os.Exit(run(os.Args[1:], &console{context.Background(), os.Stdin, os.Stdout, os.Stderr}))
}

func run(args []string, c *console) int {
	if len(args) == 0 {
		args = []string{"help"}
	}
	parser := kong.Must(&commands{}, kong.Name(programName), kong.Description(overview),
		kong.Vars{"version": versionLine()}, kong.Writers(c.out, c.err))
	completeIfAsked(parser)
	command, err := parser.Parse(args)
	if err != nil {
		err = usageError{err}
	} else {
		err = command.Run(c)
	}
	if err == nil {
		return 0
	}
	if _, wrongUsage := errors.AsType[usageError](err); wrongUsage {
		c.notef("%v\nSee fluent-bit-kafka --help.", err)
		return exitUsage
	}
	if errors.Is(err, context.Canceled) {
		c.notef("interrupted; nothing is lost, and the command can be run again")
	} else if !errors.Is(err, errReported) {
		c.notef("%v", err)
	}
	return exitFailure
}

// interruptible returns a context that a signal ends, for a command that must tidy up. A second signal
// ends the process.
func (c *console) interruptible() (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(c.ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
