package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"kafka_go/test/rig"
)

// nodeSuite measures the outputs on a Kubernetes node's logs, at a steady rate.
type nodeSuite struct {
	rounds   int
	seed     uint64
	linger   string // This is the built-in output's linger.ms.
	span     time.Duration
	inTurn   bool
	plugin   string
	perfData string
	tailKeys rig.Keys
}

func (s *nodeSuite) setTailKey(setting string) error {
	key, value, found := strings.Cut(setting, "=")
	if !found {
		return errors.New("want key=value")
	}
	s.tailKeys[strings.ToLower(key)] = value
	return nil
}

// pluginPath returns the plugin to load. For a profile it builds one with symbols, which the usual build strips.
func (s *nodeSuite) pluginPath() string {
	var t rig.Script
	if s.plugin == "" && s.perfData == "" {
		return rig.Build(&t, rig.Plugin)
	}
	path, err := filepath.Abs(cmp.Or(s.plugin, filepath.Join(rig.Root(), "bin/symbols/out_kafka_go.so")))
	rig.Check(&t, err)
	if s.plugin == "" {
		build := exec.Command("go", "build", "-C", rig.Root(), "-trimpath", "-buildmode=c-shared",
			"-o", path, "./plugin")
		build.Stderr = os.Stderr
		rig.Check(&t, build.Run())
	}
	return path
}

// run runs the chosen rows in turn, round after round, and prints their tables.
func (s *nodeSuite) run(chosen *regexp.Regexp) {
	s.plugin = s.pluginPath()
	rows := slices.DeleteFunc(nodeRows(s.seed), func(r *nodeRow) bool { return !chosen.MatchString(r.name) })
	if len(rows) == 0 {
		return
	}
	if err := canShiftClocks(); err != nil && !s.inTurn {
		fmt.Fprintf(os.Stderr, "The outputs run in turn, which takes three times as long: %v.\n", err)
		s.inTurn = true
	}
	for round := range s.rounds {
		for _, r := range rows {
			samples := s.runRow(r, round)
			null, peer, own := samples[0], samples[1], samples[2]
			r.null, r.peer, r.ours = append(r.null, null), append(r.peer, peer), append(r.ours, own)
			fmt.Fprintf(os.Stderr, "round %d of %d, %s: null %.1f µs, built-in %.1f more, kafka_go %.1f more\n",
				round+1, s.rounds, r.name, null.output, peer.output-null.output, own.output-null.output)
		}
	}
	fmt.Print("\n| Case | Built-in, µs | kafka_go, µs | Times cheaper | Target | Result |",
		" Engine, µs: null, built-in, kafka_go |\n|---|--:|--:|--:|--:|---|--:|\n")
	for _, r := range rows {
		r.printCPU()
	}
	fmt.Print("\nEach pair is the built-in output's figure, then that of kafka_go.\n\n",
		"| Case | Requests a second | Within 1.5× | Bytes a record | Disk within 5% of memory |",
		" Mean delay, ms | Within 100 ms | 99th percentile, ms |\n|---|--:|---|--:|---|--:|---|--:|\n")
	for _, r := range rows {
		r.printTraffic()
	}
}

func (s *nodeSuite) runRow(r *nodeRow, round int) (samples []nodeSample) {
	peerKeys := rig.Keys{"rdkafka.compression.type": "lz4"}
	ourKeys := rig.Keys{"compression": "lz4", "key_field": "kubernetes.pod_name", "buffer_dir": onDisk}
	if r.inMemory {
		delete(ourKeys, "buffer_dir")
	}
	if r.routed {
		peerKeys = peerKeys.With(rig.Keys{"topic_key": topicField, "dynamic_topic": "on"})
		ourKeys = ourKeys.With(rig.Keys{"topic": "logs-{kubernetes.namespace_name}", "fallback_topic": "logs"})
	}
	outputs := []contender{null(), builtin(s.linger, peerKeys), ours(ourKeys)}
	if !s.inTurn {
		return s.runNode(r, round, outputs)
	}
	for _, output := range outputs {
		samples = append(samples, s.runNode(r, round, []contender{output})...)
	}
	return samples
}
