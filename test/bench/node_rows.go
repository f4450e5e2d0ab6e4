package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"time"

	"kafka_go/test/rig"
)

// nodeRow compares the outputs on one Kubernetes node.
type nodeRow struct {
	name       string
	rate, pods int  // rate is in lines a second, over all pods
	even       bool // every pod logs as much as any other
	inMemory   bool
	secure     bool
	routed     bool     // each namespace has a topic
	tail       rig.Keys // replaces keys of the DaemonSet's input

	// twin, for a row on disk, is the same row in memory.
	twin             *nodeRow
	null, peer, ours []nodeSample // one for each round
}

func (b *bench) nodeRows() (rows []*nodeRow) {
	const pods = 100
	for _, rate := range []int{200, 2000, 20_000} {
		name := fmt.Sprintf("node, %d/s, ", rate)
		memory := &nodeRow{name: name + "memory", rate: rate, pods: pods, inMemory: true}
		rows = append(rows,
			&nodeRow{name: name + "disk", rate: rate, pods: pods, twin: memory},
			memory,
			&nodeRow{name: name + "SASL_SSL", rate: rate, pods: pods, secure: true},
			&nodeRow{name: name + "20 topics", rate: rate, pods: pods, routed: true},
		)
	}
	drawn := int(200 * math.Pow(100, rand.New(rand.NewPCG(b.seed, 3)).Float64()))
	return append(rows,
		&nodeRow{name: "node, 200/s, even pods", rate: 200, pods: pods, even: true},
		&nodeRow{name: "node, 2000/s, 10 pods", rate: 2000, pods: 10},
		&nodeRow{name: "node, 2000/s, 500 pods", rate: 2000, pods: 500},
		&nodeRow{name: fmt.Sprintf("node, %d/s, drawn from the seed", drawn), rate: drawn, pods: pods},
	)
}

// target is how many times cheaper than the built-in output ours must be. It is 1 at 200 lines a second, 2 at 2,000
// and 2.5 at 20,000, and between those it follows the rate's logarithm.
func (r *nodeRow) target() float64 {
	decades := math.Log10(float64(r.rate) / 200)
	return min(1+decades, 1.5+decades/2)
}

// node runs the chosen rows in turn, round after round, and prints their tables.
func (b *bench) node(chosen *regexp.Regexp, rounds int) {
	rows := slices.DeleteFunc(b.nodeRows(), func(r *nodeRow) bool { return !chosen.MatchString(r.name) })
	if len(rows) == 0 {
		return
	}
	if err := canShiftClocks(); err != nil && !b.inTurn {
		fmt.Fprintf(os.Stderr, "The outputs run in turn, which takes three times as long: %v.\n", err)
		b.inTurn = true
	}
	for round := range rounds {
		for _, r := range rows {
			samples := b.runNodeRow(r, round)
			null, peer, own := samples[0], samples[1], samples[2]
			r.null, r.peer, r.ours = append(r.null, null), append(r.peer, peer), append(r.ours, own)
			fmt.Fprintf(os.Stderr, "round %d of %d, %s: null %.1f µs, built-in %.1f more, kafka_go %.1f more\n",
				round+1, rounds, r.name, null.output, peer.output-null.output, own.output-null.output)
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

func (b *bench) runNodeRow(r *nodeRow, round int) (samples []nodeSample) {
	peerKeys := rig.Keys{"rdkafka.compression.type": "lz4"}
	ourKeys := rig.Keys{"compression": "lz4", "key_field": "kubernetes.pod_name", "buffer_dir": onDisk}
	if r.inMemory {
		delete(ourKeys, "buffer_dir")
	}
	if r.routed {
		peerKeys = peerKeys.With(rig.Keys{"topic_key": topicField, "dynamic_topic": "on"})
		ourKeys = ourKeys.With(rig.Keys{"topic": "logs-{kubernetes.namespace_name}", "fallback_topic": "logs"})
	}
	outputs := []contender{null(), b.builtin(peerKeys), ours(ourKeys)}
	if !b.inTurn {
		return b.runNode(r, round, outputs)
	}
	for _, output := range outputs {
		samples = append(samples, b.runNode(r, round, []contender{output})...)
	}
	return samples
}

func (r *nodeRow) printCPU() {
	null, peer, own := nodeMedian(r.null), nodeMedian(r.peer), nodeMedian(r.ours)
	peerCPU, ownCPU := peer.output-null.output, own.output-null.output
	fmt.Printf("| %s | %.1f | %.1f | %.2f | %.2g | %s | %.0f, %.0f, %.0f |\n", r.name, peerCPU, ownCPU, peerCPU/ownCPU,
		r.target(), verdict(peerCPU >= r.target()*ownCPU), null.engine, peer.engine, own.engine)
}

func (r *nodeRow) printTraffic() {
	const millisecond = float64(time.Millisecond)
	peer, own := nodeMedian(r.peer), nodeMedian(r.ours)
	asSmall := ""
	if r.twin != nil && r.twin.ours != nil {
		asSmall = verdict(own.wireBytes <= 1.05*nodeMedian(r.twin.ours).wireBytes)
	}
	fmt.Printf("| %s | %.1f, %.1f | %s | %.0f, %.0f | %s | %.0f, %.0f | %s | %.0f, %.0f |\n", r.name,
		peer.requests, own.requests, verdict(own.requests <= 1.5*peer.requests), peer.wireBytes, own.wireBytes, asSmall,
		peer.meanDelay/millisecond, own.meanDelay/millisecond, verdict(own.meanDelay <= peer.meanDelay+100*millisecond),
		peer.tailDelay/millisecond, own.tailDelay/millisecond)
}

func nodeMedian(samples []nodeSample) nodeSample {
	return nodeSample{
		output:    medianOf(samples, func(s nodeSample) float64 { return s.output }),
		engine:    medianOf(samples, func(s nodeSample) float64 { return s.engine }),
		requests:  medianOf(samples, func(s nodeSample) float64 { return s.requests }),
		wireBytes: medianOf(samples, func(s nodeSample) float64 { return s.wireBytes }),
		meanDelay: medianOf(samples, func(s nodeSample) float64 { return s.meanDelay }),
		tailDelay: medianOf(samples, func(s nodeSample) float64 { return s.tailDelay }),
	}
}
