package main

import (
	"strings"

	"github.com/alecthomas/kong"
	"github.com/posener/complete"
	"github.com/willabides/kongplete"

	"kafka_go/internal/settings"
)

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"One of bash, zsh and fish."`
}

func (*completionCommand) Help() string {
	return `Put one of these in the shell's start-up file:

  source <(fluent-bit-kafka completion bash)
  source <(fluent-bit-kafka completion zsh)
  fluent-bit-kafka completion fish | source`
}

// Each script has the shell run the program with the line so far in COMP_LINE.
var completionScripts = map[string]string{
	"bash": "complete -o default -C NAME NAME\n",
	"zsh": "autoload -Uz compinit bashcompinit\n(( $+functions[compdef] )) || compinit\n" +
		"bashcompinit\ncomplete -C NAME NAME\n",
	"fish": "complete -f -c NAME -a '(COMP_LINE=(commandline -cp) NAME)'\n",
}

func (cmd *completionCommand) Run(c *console) error {
	c.printf("%s", strings.ReplaceAll(completionScripts[cmd.Shell], "NAME", programName))
	return nil
}

// completeIfAsked prints the words that may come next and exits, if a shell has asked for them.
func completeIfAsked(parser *kong.Kong) {
	var commands, keys []string
	for _, command := range parser.Model.Children {
		commands = append(commands, command.Name)
	}
	for _, key := range settings.Keys() {
		keys = append(keys, key.Name)
	}
	kongplete.Complete(parser, kongplete.WithPredictors(map[string]complete.Predictor{
		"command": complete.PredictSet(commands...), "key": complete.PredictSet(keys...),
		"start": complete.PredictSet("start", "end"),
		"dir":   complete.PredictDirs("*"), "file": complete.PredictFiles("*"),
	}))
}
