package main

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"kafka_go/internal/logs"
	"kafka_go/internal/pipeline"
)

func TestQueueOutlastsASlowStart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lines := make(chan string, 10)
		log := logs.New(logs.Info, func(_ logs.Level, line string) { lines <- line })
		handedOver := 0
		tracker := newReloadTracker(func(suspended []*pipeline.Pipeline, _ *logs.Logger) {
			handedOver += len(suspended)
		})
		tracker.register(1)
		tracker.outputStarting()
		tracker.register(2)
		tracker.outputSuspended(&pipeline.Pipeline{}, 7, log)
		tracker.unregister(1)

		time.Sleep(time.Hour)
		if line, want := <-lines, "7 records from before the reload are waiting"; !strings.Contains(line, want) {
			t.Errorf("logged %q, want %q", line, want)
		}
		if handedOver != 0 {
			t.Fatalf("%d queues were given up before an output started, want 0", handedOver)
		}
		tracker.outputStarting()
		tracker.allOutputsStarted()
		if handedOver != 1 {
			t.Fatalf("%d queues were handed over, want 1", handedOver)
		}
	})
}
