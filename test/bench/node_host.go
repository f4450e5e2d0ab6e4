package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"kafka_go/test/rig"
	"kafka_go/test/shipped"
)

// topicField names a record's topic for the built-in output, which reads only top-level fields.
const topicField = "topic"

// nodeHost is a Fluent Bit that tails a node's logs, and the broker that it sends to.
type nodeHost struct {
	*rig.Process
	t      rig.T
	name   string // This is its output's name.
	pid    int
	broker *sink
}

// nodeConfig is the shipped DaemonSet's service, input and filter, moved to the directories of a run.
func nodeConfig(t rig.T, row *nodeRow, tailKeys rig.Keys, logs, state string) string {
	daemonSet := shipped.Read(t, shipped.DaemonSet)
	containers := filepath.Join(logs, "var/log/containers")
	service := daemonSet.Service.With(rig.Keys{
		"http_server": "off", "storage.path": filepath.Join(state, "storage"),
		"parsers_file": rig.WriteFile(t, state, "parsers.conf", shipped.Parsers(t, shipped.DaemonSet)),
	})
	input := daemonSet.Input.With(rig.Keys{"path": containers + "/*.log", "db": filepath.Join(state, "tail.db")})
	filter := daemonSet.Filter.With(rig.Keys{
		"kube_tag_prefix":             "kube" + strings.ReplaceAll(containers, "/", ".") + ".",
		"kube_meta_preload_cache_dir": filepath.Join(logs, "meta"),
		// Every pod is in the cache, so the filter has no use for this address.
		"kube_url": "http://" + rig.FreeAddress(t),
		// Without these files it does not take itself for a pod, even where the benchmark runs in one.
		"kube_namespace_file": filepath.Join(state, "none"), "kube_token_file": filepath.Join(state, "none"),
	})
	input = input.With(tailKeys).With(row.tail)
	text := service.Section("SERVICE") + input.Section("INPUT") + filter.Section("FILTER")
	if row.routed {
		for i := range namespaces {
			match, field := fmt.Sprintf("*_team-%d_*", i), fmt.Sprintf("%s logs-team-%d", topicField, i)
			text += "[FILTER]\n    name record_modifier\n    match " + match + "\n    record " + field + "\n"
		}
	}
	return text
}

// threads returns the id of the engine's thread, and those of all the others.
func (h *nodeHost) threads() (engine string, others []string) {
	tasks, err := os.Open(fmt.Sprintf("/proc/%d/task", h.pid))
	rig.Check(h.t, err)
	ids, err := tasks.Readdirnames(0)
	rig.Check(h.t, err)
	rig.Check(h.t, tasks.Close())
	// Threads that the engine starts inherit its name, but they are listed after it.
	for _, id := range ids {
		name, _ := os.ReadFile(filepath.Join(tasks.Name(), id, "comm")) // It may have ended.
		if engine == "" && string(name) == "flb-pipeline\n" {
			engine = id
		} else {
			others = append(others, id)
		}
	}
	return engine, others
}

// usage is what a host has used since it started.
type usage struct {
	engine, others           time.Duration
	requests, records, bytes int64
}

func (h *nodeHost) usage() usage {
	id, _ := h.threads()
	schedstat, err := os.ReadFile(fmt.Sprintf("/proc/%d/task/%s/schedstat", h.pid, id))
	rig.Check(h.t, err)
	// The process's clock is the sum of its threads' schedstat, and includes threads that have ended.
	all := h.CPU()
	engine, err := strconv.ParseInt(strings.Fields(string(schedstat))[0], 10, 64)
	rig.Check(h.t, err)
	return usage{
		engine: time.Duration(engine), others: all - time.Duration(engine),
		requests: h.broker.requests.Load(), records: h.broker.records.Load(), bytes: h.broker.bytes.Load(),
	}
}

// awaitRecords waits until the broker has this many. The null output sends none.
func (h *nodeHost) awaitRecords(count int) {
	deadline := time.Now().Add(rig.Patience)
	for h.name != "null" && h.broker.records.Load() < int64(count) {
		if h.Ended() || time.Now().After(deadline) {
			h.t.Fatalf("%s delivered %d of %d lines:\n%s", h.name, h.broker.records.Load(), count, h.Tail())
		}
		time.Sleep(10 * time.Millisecond)
	}
}
