package main

import (
	"fmt"
	"regexp"
	"sync"

	"kafka_go/test/rig"
)

// runInput prints what the DaemonSet's input costs on the engine's thread, and what it would without each saving.
func (s *nodeSuite) runInput(chosen *regexp.Regexp) {
	inotify := rig.Keys{"inotify_watcher": "on"}
	uncached := rig.Keys{"file_cache_advise": "on"}
	unlocked := rig.Keys{"db.locking": "off"}
	filesystem := rig.Keys{"storage.type": "filesystem"}
	variants := []struct {
		name string
		tail rig.Keys
	}{
		{"as shipped", nil},
		{"`Inotify_Watcher On`", inotify},
		{"`File_Cache_Advise On`", uncached},
		{"`DB.locking Off`", unlocked},
		{"`storage.type filesystem`", filesystem},
		{"all four", inotify.With(uncached).With(unlocked).With(filesystem)},
	}
	fmt.Println("| Case | Input | Engine, µs a record |\n|---|---|--:|")
	for _, rate := range []int{200, 2000} {
		name := fmt.Sprintf("input, %d/s", rate)
		if !chosen.MatchString(name) {
			continue
		}
		// Each has logs of its own, because File_Cache_Advise slows the other readers of a file.
		samples := make([][]nodeSample, len(variants))
		var running sync.WaitGroup
		for i, variant := range variants {
			running.Go(func() {
				row := &nodeRow{name: name, rate: rate, pods: 100, tail: variant.tail}
				for round := range s.rounds {
					samples[i] = append(samples[i], s.runNode(row, round, []contender{null()})...)
				}
			})
		}
		running.Wait()
		for i, variant := range variants {
			fmt.Printf("| %s | %s | %.0f |\n", name, variant.name, nodeMedian(samples[i]).engine)
		}
	}
}
