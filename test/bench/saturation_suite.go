package main

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"kafka_go/test/rig"
)

// saturationSuite measures the outputs at full load.
type saturationSuite struct {
	rounds    int
	seed      uint64
	linger    string // This is the built-in output's linger.ms. If it is empty, run finds the cheapest.
	chartPath string
	trials    map[string]*trial
}

// run runs the chosen rows at full load, and prints their tables.
func (s *saturationSuite) run(chosen *regexp.Regexp) {
	if s.linger == "" {
		s.tuneLinger(kubernetesInput)
	}
	rows := slices.DeleteFunc(s.rows(), func(r *row) bool { return !chosen.MatchString(r.name) })
	var trials []*trial
	for _, r := range rows {
		trials = append(trials, r.trials()...)
	}
	s.alternate(trials)
	fmt.Print("\n| Case | null, ns | built-in, ns | kafka_go, ns | Times cheaper |",
		" Records/s, built-in | Records/s, kafka_go | Bytes, against built-in | Target | Result |\n")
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
		{"tailed", func() { tailed(0); tailed(1); tailed(8) }}, {"idle", s.idle}, {"outage", s.outage},
	} {
		if chosen.MatchString(scenario.name) {
			scenario.run()
		}
	}
	if s.chartPath != "" {
		rig.Check(&rig.Script{}, os.WriteFile(s.chartPath, []byte(chart(rows)), 0o644))
	}
}

func (s *saturationSuite) trial(input *feed, n network, output contender) *trial {
	key := fmt.Sprint(input.name, n, output)
	if s.trials[key] == nil {
		s.trials[key] = &trial{input: input, network: n, output: output}
	}
	return s.trials[key]
}

// alternate runs the trials in turn, round after round, so that a slow spell of the machine hits them all.
func (s *saturationSuite) alternate(trials []*trial) {
	for round := range s.rounds {
		fmt.Fprintf(os.Stderr, "round %d of %d\n", round+1, s.rounds)
		for _, tr := range trials {
			if tr.input.sends == nil {
				tr.input.prepare(s.seed)
			}
			if len(tr.samples) <= round {
				tr.samples = append(tr.samples, tr.run())
			}
		}
	}
}

// tuneLinger picks the linger at which the built-in output is cheapest.
func (s *saturationSuite) tuneLinger(input *feed) {
	var report []string
	best, lingers, trials := 0, []string{"5", "50", "200"}, []*trial(nil)
	for _, linger := range lingers {
		trials = append(trials, &trial{input: input, output: builtin(linger, nil)})
	}
	s.alternate(trials)
	for i, tr := range trials {
		report = append(report, fmt.Sprintf("%s ms: %.0f ns", lingers[i], tr.median().cpu))
		if tr.median().cpu < trials[best].median().cpu {
			best = i
		}
	}
	s.linger = lingers[best]
	fmt.Printf("The built-in output's linger is %s ms, its cheapest for the whole process (%s).\n",
		s.linger, strings.Join(report, ", "))
}
