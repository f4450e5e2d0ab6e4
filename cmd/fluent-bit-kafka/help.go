package main

import (
	"github.com/alecthomas/kong"

	"kafka_go/internal/version"
)

type versionCommand struct{}

func versionLine() string { return programName + " " + version.Version }

func (*versionCommand) Run(c *console) error {
	c.printf("%s\n", versionLine())
	return nil
}

type helpCommand struct {
	Command []string `arg:"" optional:"" predictor:"command" help:"Such as replay, or buffer drain."`
}

func (cmd *helpCommand) Run(parsed *kong.Context) error {
	subject, err := kong.Trace(parsed.Kong, cmd.Command)
	if err != nil {
		return err
	}
	if subject.Error != nil {
		return usageError{subject.Error}
	}
	return subject.PrintUsage(false)
}
