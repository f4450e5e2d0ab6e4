// Command bench runs the null output, the built-in kafka output and kafka_go side by side in
// the real Fluent Bit, on a Kubernetes node's logs and at saturation. It prints the tables of docs/performance.md.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"regexp"
	"runtime/debug"
	"slices"
	"time"

	"kafka_go/test/rig"
)

func main() {
	node, saturation := &nodeSuite{tailKeys: rig.Keys{}}, &saturationSuite{trials: map[string]*trial{}}
	suite := flag.String("suite", "all", "node, saturation, all (both), or input for the cost of tail's settings")
	only := flag.String("only", "", "a regular expression for the cases to run")
	runs := flag.Int("runs", 0, "runs of each output, to take the median of (default 3 on the node, 5 at saturation)")
	seed := flag.Uint64("seed", 1, "seed of the generated records")
	linger := flag.String("linger", "", "the built-in output's linger.ms (default its own on the node, "+
		"and the cheapest at saturation)")
	flag.StringVar(&saturation.chartPath, "chart", "", "saturation: where to write an SVG chart")
	seconds := flag.Int("seconds", 10, "node: how long each run is measured for")
	flag.BoolVar(&node.inTurn, "in-turn", false, "node: run the three outputs one after another, not side by side")
	flag.StringVar(&node.plugin, "plugin", "", "node: another build of the plugin to load")
	flag.StringVar(&node.perfData, "perf", "", "node: a `file` for perf record's profile of kafka_go's last run")
	flag.Func("tail", "node: a `key=value` that replaces the DaemonSet's on the tail input; may repeat",
		node.setTailKey)
	flag.Parse()
	chosen, err := regexp.Compile(*only)
	switch {
	case err != nil:
		refuse("-only: " + err.Error())
	case !slices.Contains([]string{"node", "saturation", "all", "input"}, *suite):
		refuse("-suite is node, saturation, all or input")
	case *runs < 0 || *seconds < 1:
		refuse("-runs and -seconds are at least 1")
	case rig.FluentBit() == "":
		refuse("bench needs fluent-bit on PATH or named by FLUENT_BIT")
	}
	debug.SetGCPercent(50) // The broker then reuses memory instead of faulting in more.

	node.rounds, node.seed, node.linger = cmp.Or(*runs, 3), *seed, *linger
	saturation.rounds, saturation.seed, saturation.linger = cmp.Or(*runs, 5), *seed, *linger
	node.span = time.Duration(*seconds) * time.Second
	if *suite == "input" {
		node.runInput(chosen)
	}
	if *suite == "node" || *suite == "all" {
		node.run(chosen)
	}
	if *suite == "saturation" || *suite == "all" {
		saturation.run(chosen)
	}
}

func refuse(reason string) {
	fmt.Fprintln(os.Stderr, reason)
	os.Exit(2)
}
