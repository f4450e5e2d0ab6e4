package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"kafka_go/test/rig"
	"kafka_go/test/workload"
)

const namespaces = 20

// nodeLogs is a node's pods, which log numbered lines at a steady rate.
type nodeLogs struct {
	t       rig.T
	root    string
	rate    int
	random  *rand.Rand
	pods    []*workload.Pod
	shares  []float64   // This is the running sum of the pods' shares of the lines.
	written []time.Time // A line's number is its index here.
}

// newNodeLogs makes the pods' log files, and their metadata for the kubernetes filter's cache in root/meta.
func newNodeLogs(t rig.T, row *nodeRow, random *rand.Rand) *nodeLogs {
	n := &nodeLogs{t: t, root: t.TempDir(), rate: row.rate, random: random}
	var sum float64
	for i := range row.pods {
		namespace, name := fmt.Sprint("team-", i%namespaces), fmt.Sprintf("app-%d-%08x", i, random.Uint32())
		pod, err := workload.NewPod(n.root, namespace, name, "app", random)
		rig.Check(t, err)
		t.Cleanup(func() { _ = pod.Close() })
		rig.WriteFile(t, n.root, fmt.Sprintf("meta/%s_%s.meta", namespace, name), pod.Object())
		share := 1 / float64(i+1) // By Zipf's law, a few pods write most of the lines.
		if row.even {
			share = 1
		}
		sum += share
		n.pods, n.shares = append(n.pods, pod), append(n.shares, sum)
	}
	return n
}

func (n *nodeLogs) print(pod int) {
	rig.Check(n.t, n.pods[pod].Print(workload.ContainerLine(n.random, pod, len(n.written))))
	n.written = append(n.written, time.Now())
}

// run logs for this long, and returns how many lines that was.
func (n *nodeLogs) run(span time.Duration) (lines int) {
	const step = 5 * time.Millisecond
	start := time.Now()
	for elapsed := time.Duration(0); elapsed < span; {
		time.Sleep(min(step, span-elapsed))
		elapsed = min(time.Since(start), span)
		for due := int(elapsed.Seconds() * float64(n.rate)); lines < due; lines++ {
			pod, _ := slices.BinarySearch(n.shares, n.random.Float64()*n.shares[len(n.shares)-1])
			n.print(pod)
		}
	}
	return lines
}
