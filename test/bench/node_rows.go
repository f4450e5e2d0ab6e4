package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"kafka_go/test/rig"
)

// nodeRow compares the outputs on one Kubernetes node.
type nodeRow struct {
	name       string
	rate, pods int  // The rate is in lines a second, over all pods.
	even       bool // Every pod logs as much as any other.
	inMemory   bool
	secure     bool
	routed     bool     // Each namespace has a topic.
	tail       rig.Keys // These replace keys of the DaemonSet's input.

	// twin, for a row on disk, is the same row in memory.
	twin             *nodeRow
	null, peer, ours []nodeSample // Each has a sample for every round.
}

func nodeRows(seed uint64) (rows []*nodeRow) {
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
	drawn := int(200 * math.Pow(100, rand.New(rand.NewPCG(seed, 3)).Float64()))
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
