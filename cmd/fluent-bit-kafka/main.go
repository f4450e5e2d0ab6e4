// Command fluent-bit-kafka checks, previews and drains kafka_go outputs without running Fluent Bit.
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

	"kafka_go/internal/version"
)

type commands struct {
	Version kong.VersionFlag `help:"Print the version."`

	Check   checkCommand   `cmd:"" help:"Check the settings, and every step from here to Kafka. Writes nothing."`
	Preview previewCommand `cmd:"" help:"Show the messages that records would become. Needs no broker."`
	Buffer  struct {
		Ls    listCommand  `cmd:"" help:"Show what a buffer directory holds."`
		Drain drainCommand `cmd:"" help:"Send the backlog of a buffer directory that is no longer in use."`
	} `cmd:"" help:"Work with a disk buffer."`
}

const overview = `Tools for the kafka_go output of Fluent Bit.

Examples:

  fluent-bit-kafka check -c /fluent-bit/etc/fluent-bit.conf
  echo '{"log":"hello"}' | fluent-bit-kafka preview -p topic=logs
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

const (
	exitFailure = 1
	exitUsage   = 2
)

func main() {
	os.Exit(run(os.Args[1:], &console{context.Background(), os.Stdin, os.Stdout, os.Stderr}))
}

func run(args []string, c *console) int {
	if len(args) == 0 {
		args = []string{"--help"}
	}
	parser := kong.Must(&commands{}, kong.Name("fluent-bit-kafka"), kong.Description(overview),
		kong.Vars{"version": "fluent-bit-kafka " + version.Version}, kong.Writers(c.out, c.err))
	command, err := parser.Parse(args)
	if err != nil {
		c.notef("%v\nSee fluent-bit-kafka --help.", err)
		return exitUsage
	}
	err = command.Run(c)
	if err == nil {
		return 0
	}
	if !errors.Is(err, errReported) {
		c.notef("%v", err)
	}
	return exitFailure
}

// interruptible returns a context that a signal ends, for a command that must tidy up.
func (c *console) interruptible() (context.Context, context.CancelFunc) {
	return signal.NotifyContext(c.ctx, os.Interrupt, syscall.SIGTERM)
}
