package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"kafka_go/test/rig"
	"kafka_go/test/workload"
)

// nodeSample is one output's part in a run, or the median of several.
type nodeSample struct {
	output, engine float64 // These are microseconds a record, off the engine's thread and on it.
	requests       float64 // This counts produce requests a second.
	wireBytes      float64 // This is per record.

	// These are the mean and the 99th percentile of the nanoseconds from a line's write to its arrival.
	meanDelay, tailDelay float64
}

// runNode has a Fluent Bit for each output tail the same logs, and measures them once the load is steady.
func (s *nodeSuite) runNode(row *nodeRow, round int, outputs []contender) (samples []nodeSample) {
	const warmUp = 2 * time.Second
	var t rig.Script
	defer t.Close()
	logs := newNodeLogs(&t, row, rand.New(rand.NewPCG(s.seed, uint64(round))))
	for pod := range logs.pods {
		logs.print(pod) // This line has the pod looked up, and its topic too, before the measurement.
	}
	var hosts []*nodeHost
	for i, output := range outputs {
		shift := time.Duration(i) * time.Second / time.Duration(len(outputs))
		hosts = append(hosts, s.startHost(&t, row, logs.root, output, shift))
	}
	for _, h := range hosts {
		h.Await("stream processor started", 1)
		requireConfigured(&t, h.Log())
	}
	logs.run(warmUp)
	// Only a machine that is busy with something else needs more.
	for waited := warmUp; slices.ContainsFunc(hosts, isSilent) && waited < rig.Patience; waited += time.Second {
		logs.run(time.Second)
	}

	stopProfile := s.profile(&t, hosts)
	first, before := len(logs.written), usages(hosts)
	lines := logs.run(s.span)
	after := usages(hosts)
	stopProfile()

	for _, h := range hosts {
		h.awaitRecords(len(logs.written))
	}
	for i, h := range hosts {
		h.Kill()
		records := after[i].records - before[i].records
		if h.name == "null" {
			records = int64(lines)
		}
		if share := float64(records) / float64(lines); share < 0.8 || share > 1.2 {
			fmt.Fprintf(os.Stderr, "%s: %s sent %d records while %d were written. Is the machine busy?\n",
				row.name, h.name, records, lines)
		}
		perRecord := float64(records) * float64(time.Microsecond)
		sample := nodeSample{
			output:   float64(after[i].others-before[i].others) / perRecord,
			engine:   float64(after[i].engine-before[i].engine) / perRecord,
			requests: float64(after[i].requests-before[i].requests) / s.span.Seconds(),
		}
		if h.name != "null" {
			sample.wireBytes = float64(after[i].bytes-before[i].bytes) / float64(records)
			sample.meanDelay, sample.tailDelay = meanAndTail(h.audit(row, logs.written)[first:])
		}
		samples = append(samples, sample)
	}
	return samples
}

func (s *nodeSuite) startHost(t rig.T, row *nodeRow, logs string, output contender, shift time.Duration) *nodeHost {
	h := &nodeHost{t: t, name: output["name"], broker: startSink(t, network{secure: row.secure, keeps: true})}
	state := t.TempDir()
	config := nodeConfig(t, row, s.tailKeys, logs, state) +
		output.keys(t, h.broker).With(rig.Keys{"match": "*"}).Section("OUTPUT")
	cmd := exec.Command(rig.FluentBit(), "-c", rig.WriteFile(t, state, "fluent-bit.conf", config))
	cmd.Dir = state
	if h.name == "kafka_go" {
		cmd.Args = append(cmd.Args, "-e", s.plugin)
	}
	h.Process = runWithShiftedClock(t, cmd, shift)
	h.pid = cmd.Process.Pid
	return h
}

func isSilent(h *nodeHost) bool { return h.name != "null" && h.broker.records.Load() == 0 }

func usages(hosts []*nodeHost) (all []usage) {
	for _, h := range hosts {
		all = append(all, h.usage())
	}
	return all
}

// audit checks that each line arrived once, in its topic and with its pod's labels, and returns how long each took.
func (h *nodeHost) audit(row *nodeRow, written []time.Time) []time.Duration {
	delays, seen := make([]time.Duration, len(written)), make([]bool, len(written))
	h.broker.eachRecord(h.t, func(topic string, value []byte, arrived time.Time) {
		n, namespace := workload.LineNumber(value), strings.TrimPrefix(topic, "logs-")
		switch {
		case n < 0 || n >= len(written) || seen[n]:
			h.t.Fatalf("%s sent a line twice, or one that was not written: %s", h.name, value)
		case !bytes.Contains(value, []byte("pod-template-hash")):
			h.t.Fatalf("%s sent a line without its pod's labels: %s", h.name, value)
		case row.routed && !bytes.Contains(value, []byte(`"namespace_name":"`+namespace+`"`)):
			h.t.Fatalf("%s sent this to %s: %s", h.name, topic, value)
		}
		delays[n], seen[n] = arrived.Sub(written[n]), true
	})
	if lost := slices.Index(seen, false); lost >= 0 {
		h.t.Fatalf("%s lost line %d:\n%s", h.name, lost, h.Tail())
	}
	return delays
}

func meanAndTail(delays []time.Duration) (mean, percentile99 float64) {
	slices.Sort(delays)
	for _, delay := range delays {
		mean += float64(delay) / float64(len(delays))
	}
	return mean, float64(delays[len(delays)*99/100])
}

// profile has perf record the threads that count as kafka_go's output CPU, if -perf asks for that.
func (s *nodeSuite) profile(t rig.T, hosts []*nodeHost) (stop func()) {
	at := slices.IndexFunc(hosts, func(h *nodeHost) bool { return h.name == "kafka_go" })
	if s.perfData == "" || at < 0 {
		return func() {}
	}
	_, threads := hosts[at].threads()
	args := []string{"record", "-g", "-F", "10000", "-o", s.perfData, "-t", strings.Join(threads, ",")}
	perf := rig.Run(t, exec.Command("perf", args...))
	return func() {
		perf.Signal(syscall.SIGINT)
		perf.Await("Captured and wrote", 1)
	}
}
