// Command bench runs the null output, the built-in kafka output and kafka_go side by side in
// the real Fluent Bit, and prints the tables of docs/performance.md.
package main

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"

	"kafka_go/test/rig"
)

type bench struct {
	runs   int
	seed   uint64
	linger string
	trials map[string]*trial
}

func main() {
	b := &bench{trials: map[string]*trial{}}
	flag.IntVar(&b.runs, "runs", 5, "runs of each output, to take the median of")
	flag.Uint64Var(&b.seed, "seed", 1, "seed of the generated records")
	flag.StringVar(&b.linger, "linger", "", "the built-in output's linger.ms; by default its cheapest is found")
	only := flag.String("only", "", "a regular expression for the cases to run")
	chartPath := flag.String("chart", "", "where to write an SVG chart")
	flag.Parse()
	chosen, err := regexp.Compile(*only)
	if err != nil || rig.FluentBit() == "" || b.runs < 1 {
		fmt.Fprintln(os.Stderr, "bench needs fluent-bit on PATH or named by FLUENT_BIT, a valid -only, and at least one run")
		os.Exit(2)
	}
	debug.SetGCPercent(50) // so that the broker reuses memory instead of faulting in more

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
	if *chartPath != "" {
		rig.Check(&rig.Script{}, os.WriteFile(*chartPath, []byte(chart(rows)), 0o644))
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
