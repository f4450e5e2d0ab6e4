package main

import (
	"fmt"
	"strings"
)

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
	if r.nested != nil {
		nested := r.outputCPU(r.nested)
		aim(true, fmt.Sprintf("`nested`'s %.0f ns", nested), r.outputCPU(r.ours) <= nested)
	}
	aim(r.sameSize, "bytes within 10%", size <= 1.1)
	fmt.Printf("| %s | %.0f | %.0f | %.0f | %.1f | %.0fk | %.0fk | %.2f | %s | %s |\n",
		r.name, r.null.median().cpu, r.outputCPU(r.peer), r.outputCPU(r.ours), cheaper,
		peer.perSecond/1000, own.perSecond/1000, size, strings.Join(targets, ", "), strings.Join(results, ", "))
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
			fmt.Printf("| %s, peak memory at full load | %.0f MiB; built-in %.0f MiB | no higher | %s |\n",
				r.name, own.peak/mebibyte, peer.peak/mebibyte, verdict(own.peak <= peer.peak))
			least := perByte * own.wireBytes
			fmt.Printf("| %s, distance to the floor | %.1f× the %.0f ns to copy and write its %.0f bytes | | |\n",
				r.name, r.outputCPU(r.ours)/least, least, own.wireBytes)
		}
	}
}
