// Command bench runs the null output, the built-in kafka output and kafka_go side by side in
// the real Fluent Bit, on a Kubernetes node's logs and at saturation. It prints the tables of docs/performance.md.
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"kafka_go/test/rig"
)

type bench struct {
	runs   int
	seed   uint64
	linger string
	trials map[string]*trial

	// These are for the node's rows.
	span     time.Duration
	inTurn   bool
	plugin   string
	perfData string
	tailKeys rig.Keys
}

func main() {
	b := &bench{trials: map[string]*trial{}, tailKeys: rig.Keys{}}
	suite := flag.String("suite", "all", "node, saturation, all (both), or input for the cost of tail's settings")
	only := flag.String("only", "", "a regular expression for the cases to run")
	runs := flag.Int("runs", 0, "runs of each output, to take the median of (default 3 on the node, 5 at saturation)")
	flag.Uint64Var(&b.seed, "seed", 1, "seed of the generated records")
	flag.StringVar(&b.linger, "linger", "", "the built-in output's linger.ms (default its own on the node, "+
		"and the cheapest at saturation)")
	chartPath := flag.String("chart", "", "saturation: where to write an SVG chart")
	seconds := flag.Int("seconds", 10, "node: how long each run is measured for")
	flag.BoolVar(&b.inTurn, "in-turn", false, "node: run the three outputs one after another, not side by side")
	flag.StringVar(&b.plugin, "plugin", "", "node: another build of the plugin to load")
	flag.StringVar(&b.perfData, "perf", "", "node: a `file` for perf record's profile of kafka_go's last run")
	flag.Func("tail", "node: a `key=value` that replaces the DaemonSet's on the tail input; may repeat", b.setTailKey)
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
	debug.SetGCPercent(50) // so that the broker reuses memory instead of faulting in more

	b.span = time.Duration(*seconds) * time.Second
	if *suite == "input" {
		b.input(chosen, cmp.Or(*runs, 3))
	}
	if *suite == "node" || *suite == "all" {
		b.plugin = b.nodePlugin()
		b.node(chosen, cmp.Or(*runs, 3))
	}
	if *suite == "saturation" || *suite == "all" {
		b.runs = cmp.Or(*runs, 5)
		b.saturation(chosen, *chartPath)
	}
}

func refuse(reason string) {
	fmt.Fprintln(os.Stderr, reason)
	os.Exit(2)
}

func (b *bench) setTailKey(setting string) error {
	key, value, found := strings.Cut(setting, "=")
	if !found {
		return errors.New("want key=value")
	}
	b.tailKeys[strings.ToLower(key)] = value
	return nil
}

// nodePlugin returns the plugin to load. For a profile it builds one with symbols, which the usual build strips.
func (b *bench) nodePlugin() string {
	var t rig.Script
	if b.plugin == "" && b.perfData == "" {
		return rig.Build(&t, rig.Plugin)
	}
	path, err := filepath.Abs(cmp.Or(b.plugin, filepath.Join(rig.Root(), "bin/symbols/out_kafka_go.so")))
	rig.Check(&t, err)
	if b.plugin == "" {
		build := exec.Command("go", "build", "-C", rig.Root(), "-trimpath", "-buildmode=c-shared", "-o", path, "./plugin")
		build.Stderr = os.Stderr
		rig.Check(&t, build.Run())
	}
	return path
}

// saturation runs the chosen rows at full load, and prints their tables.
func (b *bench) saturation(chosen *regexp.Regexp, chartPath string) {
	if b.linger == "" {
		b.tuneLinger(kubernetesInput)
	}
	rows := slices.DeleteFunc(b.rows(), func(r *row) bool { return !chosen.MatchString(r.name) })
	var trials []*trial
	for _, r := range rows {
		trials = append(trials, r.trials()...)
	}
	b.alternate(trials)
	fmt.Print("\n| Case | null, ns | built-in, ns | kafka_go, ns | Times cheaper | Records/s, built-in | Records/s, kafka_go | Bytes, against built-in | Target | Result |\n")
	fmt.Println("|---|--:|--:|--:|--:|--:|--:|--:|---|---|")
	for _, r := range rows {
		r.print()
	}
	fmt.Print("\n| Case | Measured | Target | Result |\n|---|---|---|---|\n")
	printDetails(rows)
	for _, scenario := range []struct {
		name string
		run  func()
	}{
		{"tailed", func() { tailed(0); tailed(1); tailed(8) }}, {"idle", b.idle}, {"outage", b.outage},
	} {
		if chosen.MatchString(scenario.name) {
			scenario.run()
		}
	}
	if chartPath != "" {
		rig.Check(&rig.Script{}, os.WriteFile(chartPath, []byte(chart(rows)), 0o644))
	}
}

func verdict(met bool) string {
	if met {
		return "met"
	}
	return "**missed**"
}

func (r *row) print() {
	peer, own := r.peer.median(), r.ours.median()
	cheaper, size := r.outputCPU(r.peer)/r.outputCPU(r.ours), own.wireBytes/peer.wireBytes
	var targets, results []string
	aim := func(applies bool, target string, met bool) {
		if applies {
			targets, results = append(targets, target), append(results, verdict(met))
		}
	}
	aim(r.cheaper > 0, fmt.Sprintf("%g× cheaper", r.cheaper), cheaper >= r.cheaper)
	aim(r.faster > 0, fmt.Sprintf("%g× the rate", r.faster), own.perSecond >= r.faster*peer.perSecond)
	aim(r.sameSize, "bytes within 10%", size <= 1.1)
	fmt.Printf("| %s | %.0f | %.0f | %.0f | %.1f | %.0fk | %.0fk | %.2f | %s | %s |\n", r.name, r.null.median().cpu, r.outputCPU(r.peer), r.outputCPU(r.ours),
		cheaper, peer.perSecond/1000, own.perSecond/1000, size, strings.Join(targets, ", "), strings.Join(results, ", "))
}

// printDetails adds what the same runs show of growth, memory and the floor.
func printDetails(rows []*row) {
	const tolerance = 1.5
	perByte := floor()
	for _, r := range rows {
		own, peer := r.ours.median(), r.peer.median()
		if r.tenfold != nil {
			growth := r.tenfold.outputCPU(r.tenfold.ours) / r.outputCPU(r.ours)
			fmt.Printf("| %s, at ten times that | %.1f× the CPU per record | linear: %g×, or up to %g× that | %s |\n",
				r.name, growth, r.perRecordGrowth, tolerance, verdict(growth <= tolerance*r.perRecordGrowth))
		}
		if r.name == r.ours.input.name && r.tenfold == nil {
			fmt.Printf("| %s, peak memory at full load | %.0f MiB; built-in %.0f MiB | no higher | %s |\n", r.name, own.peak/mebibyte, peer.peak/mebibyte, verdict(own.peak <= peer.peak))
			least := perByte * own.wireBytes
			fmt.Printf("| %s, distance to the floor | %.1f× the %.0f ns to copy and write its %.0f bytes | | |\n", r.name, r.outputCPU(r.ours)/least, least, own.wireBytes)
		}
	}
}
