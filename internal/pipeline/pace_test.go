package pipeline_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"kafka_go/internal/pipeline"
	"kafka_go/internal/stats"
	"kafka_go/test/rig"
)

// A slow machine only sends less, so these tests bound the rate from above. `make soak` measures it.

// minutesWorth is a record that takes over a minute to pay for, at the lowest rate.
var minutesWorth = rig.Chunk(fmt.Sprintf(`{"log":%q}`, strings.Repeat("x", 100_000)))

func TestPaceBoundsTheBytesOnTheWire(t *testing.T) {
	inBothModes(t, func(t *testing.T, mode keys) {
		const rate, records = 1_000_000, 10_000
		cluster := clusterWith(t, 1, 5, "logs")
		began := time.Now()
		o := start(t, cluster, mode.With(keys{"max_bytes_per_second": fmt.Sprint(rate), "key_field": "k"}))
		o.deliver(rig.Numbered(0, records)) // This one block is placed in parts.
		sent, took := float64(cluster.Proxies[0].Sent.Load()), time.Since(began).Seconds()
		atLeast(t, "the bytes sent", sent, 1.5*rate)
		const slackAndOneBatch = 0.51
		atMost(t, "the bytes sent", sent, rate*(took+slackAndOneBatch))
		equal(t, cluster.Audit(t, "logs", records), rig.Audit{})
	})
}

func TestWaitingForThePaceIsNoStall(t *testing.T) {
	first, standby, given := twoClusters(t, 1, 1)
	standby.Each((*rig.Proxy).Down)
	o := start(t, first, given.With(keys{
		"max_bytes_per_second": "1000", "flush_timeout": "20ms", "shutdown_timeout": "1m",
	}))
	o.deliver(minutesWorth)
	standby.Each((*rig.Proxy).Up)
	o.Begin("tag", rig.Numbered(0, 100))
	o.awaitGauge("paced", 1)
	errorsBefore := o.Status().Total(stats.Errors)
	equal(t, o.flush(rig.Numbered(100, 200)), pipeline.Retry)
	time.Sleep(3 * failoverAfter)

	status := o.Status()
	equal(t, status.Buffer.Records, 200)
	equal(t, status.StalledTopics(), 0)
	equal(t, status.Total(stats.Errors), errorsBefore)
	equal(t, status.Total(stats.Retries), 0)
	o.wantLogged("waits for max_bytes_per_second")
	o.wantNotLogged("is tried")

	o.close() // What is only in memory is not left to be lost.
	equal(t, first.Count(t, "logs"), 201)
}

func TestPaceHoldsAtAStopIfTheBacklogIsOnDisk(t *testing.T) {
	cluster := clusterWith(t, 1, 1, "logs")
	o := start(t, cluster, keys{"max_bytes_per_second": "1000", "buffer_dir": t.TempDir()})
	o.deliver(minutesWorth)
	equal(t, o.flush(rig.Numbered(0, 100)), pipeline.Safe)
	o.close()
	equal(t, cluster.Count(t, "logs"), 1)
	o.wantLogged("100 records (logs: 100) are not delivered; they stay in")
}

func TestFullBufferNamesThePace(t *testing.T) {
	o := start(t, clusterWith(t, 1, 1, "logs"), keys{
		"max_bytes_per_second": "1000", "buffer_size": "1000", "flush_timeout": "20ms", "wait_for_delivery": "off",
	})
	o.deliver(minutesWorth)
	equal(t, o.flush(rig.Numbered(0, 100)), pipeline.Safe)
	o.awaitGauge("paced", 1)
	equal(t, o.flush(rig.Numbered(100, 200)), pipeline.Retry)
	o.wantLogged("Records come faster than max_bytes_per_second lets them go")
	equal(t, o.Status().StalledTopics(), 0)
}
